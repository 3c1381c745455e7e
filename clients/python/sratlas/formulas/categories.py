"""Trying, for each category, a formula that has a constant for each of its levels."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from sratlas.formulas.inputs import Inputs
from sratlas.formulas.reading import with_names
from sratlas_core.trees import Kind
from sratlas_search.inference.levels import by_level, cost_of, without_levels
from sratlas_search.inference.parametric import Parametric, Rows

if TYPE_CHECKING:
    from sratlas.formulas.searching import Candidates

_MOST_CATEGORIES = 3
"""Each takes a search of its own."""
_FEWEST_ROWS, _MOST_ROWS = 4, 4000
"""A level needs so many rows to be searched on, and so many are enough to compare formulas."""


def with_levels(
    found: Candidates, rows: Rows, inputs: Inputs, search: Callable[[Rows], Candidates],
    allows: Callable[[Parametric], bool],
) -> Candidates:  # fmt: skip
    """Choose a formula with constants by level instead, if one describes the rows more briefly."""
    tame = np.flatnonzero(found.weights)
    tame = np.random.default_rng(0).choice(tame, min(len(tame), _MOST_ROWS), replace=False)
    given, weighted = rows.take(tame), rows._replace(weights=found.weights).take(tame)
    best = chosen = found.models[found.chosen]
    least = cost_of(chosen, weighted)
    for indicators in _categories(inputs, chosen):
        flags = given.X[:, indicators]
        flags = flags if indicators[1:] else np.column_stack([flags, 1 - flags])
        commonest = flags[:, flags.sum(axis=0).argmax()] == 1
        if commonest.sum() < _FEWEST_ROWS or not flags.any(axis=0).all():
            continue
        own = search(given.take(commonest))
        # One level has few rows, on which a shorter formula than the law may be chosen.
        bases = own.models[max(own.chosen - 1, 0) : own.chosen + 3]
        for base in (without_levels(chosen, indicators, given.X[commonest][0]), *bases):
            levelled = by_level(base, indicators, weighted)
            if levelled and levelled.cost < least and allows(levelled.model):
                best, least = levelled
    if best is chosen or not np.isfinite(best.predict(rows.X)).all():
        return found
    best = with_names(best.nodes, (s.kind == Kind.OPAQUE for s, _ in best.nodes), inputs.names)
    shorter = [model for model in found.models if len(model.nodes) < len(best.nodes)]
    longer = [model for model in found.models if len(model.nodes) > len(best.nodes)]
    return replace(found, models=[*shorter, best, *longer], chosen=len(shorter))


def _categories(inputs: Inputs, chosen: Parametric) -> Iterator[list[int]]:
    """Yield the indicators of each category, first of those that the search has found to matter."""
    used = inputs.columns_of(chosen.columns)
    for name in sorted(inputs.levels, key=lambda name: name not in used)[:_MOST_CATEGORIES]:
        if indicators := [at for at, own in enumerate(inputs.variables) if own.column == name]:
            yield indicators
