"""Which of the caller's columns feed the atlas's variables."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import cache

from sratlas_core.errors import InputError
from sratlas_search.index import Index

type Columns = tuple[int, ...]
_EXHAUSTIVE = 120
"""Up to this many choices are all tried. That covers two variables among eleven columns."""


def given_columns(columns: Sequence[int] | None, available: int, index: Index) -> Columns | None:
    """Check the caller's choice. None means that there is a choice to make."""
    variables = index.inputs.shape[1]
    if columns is not None:
        if len(columns) != variables:
            raise InputError(
                f"columns lists {len(columns)} column(s), but the atlas has {variables} variable(s)"
            )
        return tuple(columns)
    if available < variables or (available > variables and index.of_table):
        raise InputError(f"X has {available} column(s), but the atlas has {variables} variables")
    return tuple(range(variables)) if available == variables else None


def best_columns(available: int, variables: int, quality: Callable[[Columns], float]) -> Columns:
    """Try every choice if there are few; else change one variable at a time while that helps."""
    if math.perm(available, variables) <= _EXHAUSTIVE:
        return max(itertools.permutations(range(available), variables), key=quality)
    quality = cache(quality)
    best, before = tuple(range(variables)), None
    while best != before:
        before = best
        for variable in range(variables):
            left, right = best[:variable], best[variable + 1 :]
            others = (column for column in range(available) if column not in best)
            best = max([best, *((*left, column, *right) for column in others)], key=quality)
    return best
