"""Searching among the products of columns that have no unit, of which there are few."""

import math
from dataclasses import replace

import numpy as np

from sratlas_search.laws import scatter, tuning
from sratlas_search.laws.formula import Sum, Term, product_values
from sratlas_search.laws.pool import Pool
from sratlas_search.laws.stages import Stages
from sratlas_search.laws.units import Groups


def guesses_from_units(stages: Stages) -> list[Sum]:
    """Return the best formulas that need no constant with a unit, as starts for the full search."""
    pool, language, tuned = stages.pool, stages.language, tuning.Stages
    if language.dimensions is None or not (groups := Groups.of(language.dimensions)):
        return []
    scale = product_values(groups.scale, pool.X.T) * np.ones(len(pool.y))
    pure = np.array([product_values(group, pool.X.T) for group in groups.pure]).T
    if not groups.pure or not np.isfinite(pool.y / scale + pure.sum(axis=1)).all():
        return [Sum((Term(1.0, groups.scale),))]
    found: list[Sum] = []
    for softness in dict.fromkeys([math.inf, pool.softnesses()[0]]):
        weights = (scale / np.abs(scale).max() / scatter.relative_scale(pool.y, softness)) ** 2
        weights *= 1 if pool.weights is None else pool.weights
        inner = Stages(
            Pool(pure, pool.y / scale, weights / weights.max() + 1e-300),
            replace(language, dimensions=None),
            stages.effort * tuned.units_share,
            lambda _: stages.may_go_on(),
            stages.effort * tuned.units_seconds,
        )
        inner.run([])
        found += [groups.restored(inner.law(law).formula) for law in inner.search.archive.front]
        if inner.settled:
            break
    return found
