"""Starting a run, and checking that later calls are on the table that it started on."""

import secrets
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from sratlas_core import limits
from sratlas_core.arrays import F64
from sratlas_core.data import thin
from sratlas_core.errors import InputError
from sratlas_search.index import Index
from sratlas_search.nearest.reach import reachable_clusters
from sratlas_search.nearest.views import Views
from sratlas_search.ranking import rank_clusters
from sratlas_service.runs.about import About, Fingerprint, data_name, digest
from sratlas_service.runs.files import RunFiles
from sratlas_service.runs.generations import repeated
from sratlas_service.runs.parquet import Column

ADVICE = "give this run another name, or delete that one"
_RANKED_ROWS = 2048
"""The atlas of a table evaluates each model by itself, which takes a second for this many rows."""


@dataclass(frozen=True)
class Given:
    """The table that a call gives for a run, and the columns of it that are compared."""

    X: F64
    y: F64 | None
    names: tuple[str, ...] | None
    columns: list[int]


def start_run(
    index: Index, views: Views, runs: RunFiles, run: str, given: Given, signed: bool
) -> About:
    """Rank the clusters for a new run's target, and create the run."""
    X, y, columns = given.X, given.y, given.columns
    if y is None:
        raise InputError(f"there is no run {run!r}; to start it needs y, to rank clusters")
    every = len(index.expressions.members)
    rows = thin(X[:, columns], _RANKED_ROWS if index.of_table else len(X))
    ranking = rank_clusters(
        index, X[rows], y[rows], columns=columns, top=every, members=1, impute=False
    )
    compared = X[thin(X[:, columns], limits.COMPARED_ROWS)][:, columns]
    reachable = reachable_clusters(index, views, compared, signed)
    ranks = 1 + np.searchsorted(-ranking.mean_r2, -ranking.mean_r2)
    clusters = {
        "run": repeated(run, len(ranks)),
        "cluster_id": Column(ranking.clusters),
        "rank": Column(ranks.astype(np.int32)),
        "mean_r2": Column(ranking.mean_r2),
        "defined": Column(ranking.defined),
        "reachable": Column(reachable[ranking.clusters]),
    }
    started = datetime.now(UTC).isoformat(timespec="seconds")
    return runs.create(About(run, runs.build_id, started, columns, _table(given)), clusters)


def checked_table(runs: RunFiles, about: About, given: Given) -> Fingerprint:
    """Return a run's table, and refuse a call that gives another."""
    named = f"a run named {about.run!r}"
    if not about.table:
        _check_format_1(about, given)
        if given.y is None:  # the table cannot be described for good until a call gives its target
            return replace(_table(given), names=None, nonce=about.started + about.run)
        about = runs.add_table(about.run, _table(given))
    table = about.table
    assert table
    if given.X.shape != (table.rows, table.width) or digest(given.X) != table.rows_digest:
        raise InputError(f"{named} was recorded on other rows; {ADVICE}")
    if given.y is not None and digest(given.y) != table.target_digest:
        raise InputError(f"{named} was recorded for another target; {ADVICE}")
    if given.columns != about.columns:
        raise InputError(f"{named} is compared on the columns {about.columns}; {ADVICE}")
    return table


def _table(given: Given) -> Fingerprint:
    (rows, width), y = given.X.shape, np.zeros(0) if given.y is None else given.y
    return Fingerprint(
        rows=rows,
        width=width,
        names=given.names if given.names and len(given.names) == width else None,
        rows_digest=digest(given.X),
        target_digest=digest(y),
        data=data_name(given.X, y),
        nonce=secrets.token_hex(8),
    )


def _check_format_1(about: About, given: Given) -> None:
    """Format 1 knew a table only by the rows and columns that were compared."""
    assert about.compared_digests
    named, compared = f"a run named {about.run!r}", given.X[:, given.columns]
    rows = thin(compared, limits.COMPARED_ROWS)
    if digest(compared[rows]) != about.compared_digests[0]:
        if len(compared) > limits.COMPARED_ROWS:
            raise InputError(
                f"{named} was recorded in format 1, which thinned a table of over "
                f"{limits.COMPARED_ROWS} rows to other rows than are compared now, so it can be "
                "read but not continued; give this run another name"
            )
        raise InputError(f"{named} was recorded on other rows; {ADVICE}")
    if given.y is not None and digest(given.y[rows]) != about.compared_digests[1]:
        raise InputError(f"{named} was recorded for another target; {ADVICE}")
