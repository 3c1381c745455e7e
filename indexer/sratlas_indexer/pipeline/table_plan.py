"""The plan for the atlas of a table: a sample of models over all of its columns."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sratlas_search.seeding.survey_models import fitted_models

from sratlas_core import limits
from sratlas_core.arrays import F64
from sratlas_core.data import thin
from sratlas_core.errors import InputError
from sratlas_core.names import column_numbers
from sratlas_core.trees import Trees
from sratlas_indexer.expressions.own import first_of_each
from sratlas_indexer.pipeline.plan import Cost, Plan
from sratlas_search.expressions.library import Library
from sratlas_search.expressions.space import Space
from sratlas_search.expressions.terms import Terms
from sratlas_search.sampling.sample import sample_models
from sratlas_search.scores import score_trees

MODELS = 40_000
"""The default size. More cover a run a little better, and take longer in proportion."""
_FITTED = 0.25
"""The share of the sample that the search for seeds is asked to supply."""
_SIZES = 1000, limits.OWN_EXPRESSIONS.most
_COLUMNS = limits.Limit("columns in the atlas of a table", 10_000)


def table_key(X: F64, y: F64, names: Sequence[str] | None, size: int) -> str:
    """Name the atlas of a table by a digest, which only someone who has the table can compute."""
    digest = hashlib.sha256(json.dumps([X.shape, list(names or ()), size]).encode())
    for array in (X, y):
        digest.update(array.data)
    return digest.hexdigest()[:32]


def check_table(X: F64, names: Sequence[str] | None, size: int) -> None:
    """Refuse what cannot be mapped, before any work is done."""
    _COLUMNS.check(X.shape[1])
    if len(X) < 4:
        raise InputError(f"the table has {len(X)} row(s), and an atlas needs at least 4")
    if not _SIZES[0] <= size <= _SIZES[1]:
        raise InputError(f"size must be from {_SIZES[0]:,} to {_SIZES[1]:,}, not {size:,}")
    if names and len(column_numbers(names)) != X.shape[1]:
        raise InputError(f"there are {len(names):,} names for the {X.shape[1]:,} columns of X")


def plan_for_table(
    library: Library, X: F64, y: F64, names: Sequence[str] | None = None, size: int = MODELS,
    seed: int = 0,
) -> Plan:  # fmt: skip
    """Search for seeds, sample about `size` models from poor to best, and plan their atlas.

    Phenotypes are taken on the rows that `nearest` would compare, so it needs no view of them.
    """
    check_table(X, names, size)
    # A stored text is one line, whereas a spreadsheet's heading may have several.
    shown = [" ".join(name.splitlines()) for name in names] if names else None
    found = fitted_models(library, X, y, count=int(size * _FITTED), effort=1.0, random_state=seed)
    met, seeds = found.trees, found.seeds
    rows = thin(X, limits.COMPARED_ROWS)
    inputs, target = X[rows], y[rows]
    sampled = sample_models(inputs, target, met[seeds:], size - seeds, np.random.default_rng(seed))
    models = first_of_each(Trees.concatenate([met[:seeds], sampled]))
    space = Space.of(Terms.of(models), 1, variables=shown)
    settings = {
        "variables": X.shape[1],
        "max_refs": int(space.terms.refs.max()),
        "points": len(rows),
        "seed": seed,
        "table": {
            "key": table_key(X, y, names, size),
            "names": shown or [],
            "rows": len(X),
            "size": size,
        },
    }
    return Plan(
        settings=settings,
        inputs=inputs,
        space=space,
        library=replace(library, own=Trees.concatenate([])),
        sample=len(space),
        seed=seed,
        cost=table_cost(len(X), size),
        r2=score_trees(space.trees(np.arange(len(space))), inputs, target),
    )


def table_cost(rows: int, size: int) -> Cost:
    return Cost.of(size, size, min(rows, limits.COMPARED_ROWS), size, library_refs=4)
