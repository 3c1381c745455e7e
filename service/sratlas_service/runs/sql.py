"""The views and macros with which SQL reads recorded runs."""

import glob
import json
import os
from collections.abc import Callable
from functools import cache, partial
from importlib import resources
from pathlib import Path
from typing import Any

from sratlas_core.errors import SratlasError
from sratlas_proto.calls import CALLS
from sratlas_proto.rows import block_columns, model_columns
from sratlas_service.runs.about import About
from sratlas_service.runs.family import RunFamily
from sratlas_service.runs.files import CLUSTERS, FITTED_FILE, GENERATIONS, RunFiles
from sratlas_service.table_atlases import TableAtlases

_VISIT = (
    "run VARCHAR, generation INTEGER, individual INTEGER, status VARCHAR, expression_id INTEGER, "
    "cluster_id INTEGER, correlation FLOAT"
)
_MODEL = (
    "model_generation INTEGER, model_individual INTEGER, text VARCHAR, hash UBIGINT, "
    "length INTEGER, constants INTEGER, r2 DOUBLE, scaled_r2 DOUBLE"
)
_CLUSTER = (
    "run VARCHAR, cluster_id INTEGER, rank INTEGER, mean_r2 DOUBLE, defined DOUBLE, "
    "reachable BOOLEAN"
)
_RUN = (
    "run VARCHAR, build_id VARCHAR, started VARCHAR, columns INTEGER[], data VARCHAR, "
    "rows INTEGER, variables VARCHAR[], format_version INTEGER"
)
_VIEWS = """
CREATE TEMP MACRO if_own(name, id) AS CASE WHEN name IN (SELECT o.run FROM own_runs o) THEN id END;

CREATE TEMP VIEW visits AS
SELECT run, generation, individual, status, expression_id, cluster_id, correlation
FROM recorded_rows SEMI JOIN own_runs USING (run) WHERE generation >= 0;

CREATE TEMP VIEW run_clusters AS
SELECT * REPLACE (
    coalesce(reachable, defined > 0)
        OR (run, cluster_id) IN (SELECT (run, cluster_id) FROM visits WHERE cluster_id >= 0)
    AS reachable
) FROM recorded_clusters SEMI JOIN own_runs USING (run);

CREATE TEMP VIEW models AS
SELECT seen.run, nullif(seen.generation, -1) AS generation, seen.individual, model.text,
    model.length, model.r2, model.scaled_r2, model.hash, model.constants, seen.status,
    if_own(seen.run, seen.expression_id) AS expression_id,
    if_own(seen.run, seen.cluster_id) AS cluster_id,
    seen.correlation, seen.generation = -1 AS fitted, runs.data
FROM recorded_rows seen
JOIN recorded_rows model ON model.run = seen.run AND model.generation = seen.model_generation
    AND model.individual = seen.model_individual
JOIN runs ON runs.run = seen.run;
"""


def create_views(database: Any, folder: Path, build_id: str) -> None:
    """Give a DuckDB connection temporary views of a build's runs, and the macros on their models.

    `runs`, `models` and the macros also cover the runs on the atlases of the build's tables. The
    ids of those runs' expressions and clusters mean nothing in this build, so they are left out.
    The views are empty if there are no runs, or if they are private to another user.
    """
    tables, runs = TableAtlases(folder, shared=False), list[tuple[RunFiles, About]]()
    family = RunFamily(tables, build_id, of_table=build_id in tables.builds())
    if os.access(folder, os.X_OK):
        readable = (f for f in family.listed() if os.access(folder / f.build_id, os.X_OK))
        runs = [(files, about) for files in readable for about in files.all()]
    database.execute(f"CREATE TEMP TABLE runs ({_RUN})")
    if runs:
        rows = [_row(about) for _, about in runs]
        database.executemany("INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
    database.execute("CREATE TEMP TABLE own_runs AS FROM runs WHERE build_id = ?", [build_id])
    views = {
        "recorded_rows": (f"{_VISIT}, {_MODEL}", (GENERATIONS, FITTED_FILE)),
        "recorded_clusters": (_CLUSTER, (CLUSTERS,)),
    }
    for view, (columns, names) in views.items():
        typed = (column.split() for column in columns.split(", "))
        sources = [f"SELECT {', '.join(f'NULL::{kind} AS {name}' for name, kind in typed)} LIMIT 0"]
        for old in (False, True):
            chosen = (f.path(about.run) for f, about in runs if (about.format_version == 1) == old)
            patterns = [f"{glob.escape(str(path))}/{name}" for path in chosen for name in names]
            if patterns := [pattern for pattern in patterns if any(glob.iglob(pattern))]:
                sources.append(_source(patterns, old))
        united = " UNION ALL BY NAME ".join(f"({source})" for source in sources)
        database.execute(f"CREATE TEMP VIEW {view} AS {united}")
    database.execute(_VIEWS)
    remembering = cache(partial(_ask, family))  # DuckDB may ask twice for one query

    def ask_runs(query: str, options: str) -> str:
        return remembering(query, options)

    database.create_function("ask_runs", ask_runs)
    database.execute(resources.files(__package__).joinpath("macros.sql").read_text("utf-8"))


def _row(about: About) -> list[Any]:
    table = about.table
    described = [table.data, table.rows, table.names] if table else [None] * 3
    head = [about.run, about.build_id, about.started, about.columns]
    return [*head, *described, about.format_version]


def _source(patterns: list[str], old: bool) -> str:
    """Read files, whose columns differ in a run of format 1 that has been continued.

    Without `hive_partitioning`, a folder named like `generation=50` would give a column's value.
    """
    quoted = ", ".join(f"'{pattern.replace("'", "''")}'" for pattern in patterns)
    return f"FROM read_parquet([{quoted}], hive_partitioning = false, union_by_name = {old})"


def _ask(family: RunFamily, query: str, options: str) -> str:
    """Answer a macro with a list of rows in JSON, or else with the cause of its failure."""
    from sratlas_service.binding import Bound
    from sratlas_service.runs import models

    answers: dict[str, tuple[str, Callable[..., Any], Any]] = {
        "best": ("BestModels", models.best_models, model_columns),
        "front": ("ModelFront", models.model_front, model_columns),
        "matching": ("ModelFront", models.matching_rows, dict),
        "blocks": ("BuildingBlocks", models.building_blocks, block_columns),
    }
    call, function, as_columns = answers[query]
    given = {name: value for name, value in json.loads(options).items() if value is not None}
    if (runs := given.pop("runs", None)) is not None:
        given["run_names"] = [runs] if isinstance(runs, str) else runs
    try:
        found = as_columns(Bound(function)(CALLS[call].request(**given), {"family": family}))
    except SratlasError as error:
        return str(error)
    rows = zip(*found.values(), strict=True)
    return json.dumps([dict(zip(found, row, strict=True)) for row in rows])
