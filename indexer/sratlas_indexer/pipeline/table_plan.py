"""The plan for the atlas of a table: a sample of models over all of its columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sratlas_core import limits
from sratlas_core.arrays import F64
from sratlas_core.data import thin
from sratlas_core.threads import side_by_side
from sratlas_core.trees import Trees
from sratlas_indexer.expressions.own import first_of_each
from sratlas_indexer.pipeline.plan import Cost, Plan
from sratlas_proto.tables import one_line, table_key
from sratlas_search.expressions.library import Library
from sratlas_search.expressions.space import Space
from sratlas_search.expressions.terms import Terms
from sratlas_search.sampling.sample import grow_pool, sample_models
from sratlas_search.scores import score_trees
from sratlas_search.seeding.survey_models import fitted_models

_FITTED = 0.25
"""The share of the sample that the search for seeds is asked to supply."""


def plan_for_table(
    library: Library, X: F64, y: F64, names: Sequence[str] | None, size: int, seed: int = 0
) -> Plan:
    """Search for seeds, sample about `size` models from poor to best, and plan their atlas.

    Phenotypes are taken on the rows that `nearest` would compare, so it needs no view of them.
    """
    shown = [one_line(name) for name in names] if names else None
    rows = thin(X, limits.COMPARED_ROWS)
    inputs, target = X[rows], y[rows]
    random = np.random.default_rng(seed)
    # The search keeps little more than one core busy.
    found, pool = side_by_side(
        lambda: fitted_models(
            library, X, y, count=int(size * _FITTED), effort=1.0, random_state=seed
        ),
        lambda: grow_pool(inputs, target, size, random),
    )
    met, seeds = found
    sampled = sample_models(pool, met[seeds:], size - seeds, random)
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
