"""Recording a generation's nearest expressions."""

import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from sratlas_core import limits
from sratlas_core.arrays import F64, I64, Array
from sratlas_core.data import thin
from sratlas_core.errors import InputError
from sratlas_proto.results import Deletion, Hits
from sratlas_search.index import Index
from sratlas_search.nearest.hits import nearest
from sratlas_search.nearest.reach import reachable_clusters
from sratlas_search.nearest.views import Views
from sratlas_search.ranking import rank_clusters
from sratlas_service.runs.files import About, RunFiles


def nearest_in_run(
    index: Index, views: Views, runs: RunFiles, X: F64 | None, columns: Sequence[int] | None,
    signed: bool, run: str, generation: int, y: F64 | None, **options: Any,
) -> Hits:  # fmt: skip
    """Find the nearest expressions, and record them if a run is named."""
    hits = nearest(index, views, X=X, columns=columns, signed=signed, **options)
    if run and X is not None:
        chosen = list(columns or range(X.shape[1]))
        _record(index, views, runs, hits, X, y, chosen, signed, run, generation)
    return hits


def delete_run(runs: RunFiles, run: str) -> Deletion:
    """Delete a recorded run, and say whether there was one."""
    return Deletion(runs.delete(run))


def _record(
    index: Index, views: Views, files: RunFiles, hits: Hits, X: F64, y: F64 | None,
    columns: list[int], signed: bool, run: str, generation: int,
) -> None:  # fmt: skip
    """Return once the generation is on disk. The same generation a second time changes nothing."""
    if not (count := len(hits)):
        raise InputError("a generation needs at least one individual")
    rows = thin(X[:, columns], limits.COMPARED_ROWS)
    digests = _digest(X[rows][:, columns]), "" if y is None else _digest(y[rows])
    if not (about := files.about(run)):
        if y is None:
            raise InputError(f"there is no run {run!r}; to start it needs y, to rank clusters")
        clusters = _ranked_clusters(index, views, X, y, rows, columns, signed)
        started = datetime.now(UTC).isoformat(timespec="seconds")
        about = files.create(About(run, files.build_id, started, columns, *digests), clusters)
    advice = "give this run another name, or delete that one"
    if about.rows_digest != digests[0]:
        raise InputError(f"a run named {run!r} was recorded on other rows; {advice}")
    if digests[1] not in ("", about.target_digest):
        raise InputError(f"a run named {run!r} was recorded for another target; {advice}")
    visits = {
        "generation": np.full(count, generation, np.int32),
        "individual": np.arange(count, dtype=np.int32),
        "status": hits.status,
        "expression_id": hits.ids[:, 0].copy(),
        "cluster_id": hits.clusters[:, 0].copy(),
        "correlation": hits.correlation[:, 0].copy(),
    }
    if not files.add(run, generation, visits):
        query = "SELECT coalesce(expression_id, -1) AS id, coalesce(correlation, 0) AS r FROM files"
        ids, r = files.visits(run, f"{query} ORDER BY individual", generation).values()
        same = np.array_equal(ids, hits.ids[:, 0])
        if not (same and np.allclose(r, np.nan_to_num(hits.correlation[:, 0]), atol=1e-5)):
            raise InputError(f"a run named {run!r} has another generation {generation}; {advice}")


def _digest(values: F64) -> str:
    return hashlib.sha256(values.tobytes()).hexdigest()


def _ranked_clusters(
    index: Index, views: Views, X: F64, y: F64, rows: I64, columns: list[int], signed: bool
) -> dict[str, Array]:
    every = len(index.expressions.members)
    ranking = rank_clusters(index, X, y, columns=columns, top=every, members=1, impute=False)
    reachable = reachable_clusters(index, views, X[rows][:, columns], signed)
    return {
        "cluster_id": ranking.clusters,
        "rank": (1 + np.searchsorted(-ranking.mean_r2, -ranking.mean_r2)).astype(np.int32),
        "mean_r2": ranking.mean_r2,
        "defined": ranking.defined,
        "reachable": reachable[ranking.clusters],
    }
