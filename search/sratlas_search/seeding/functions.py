"""The functions that the search can apply, which are the operator table's rows with `search`.

Models refer to a function by its number. What a row does not say is worked out from its values.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from sratlas_core.arrays import F64, Array
from sratlas_core.operator_loops import slopes_address_of
from sratlas_core.operator_row import Search
from sratlas_core.operators import OPERATORS
from sratlas_search.proving import rules_of

SEARCH: dict[int, Search] = dict(enumerate((r.search for r in OPERATORS.values() if r.search), 1))
"""What the table tells the search about each function."""
FUNCTIONS = ("", *(name for name, row in OPERATORS.items() if row.search))
"""The functions' names. The first stands for no function at all."""

# The algebra of models has identities for these, such as exp(a)*exp(b) = exp(a + b).
PLAIN, INV, SQUARE, EXP, LOG, SIN, SQRT = map(
    FUNCTIONS.index, ("", "inv", "square", "exp", "log", "sin", "sqrt")
)

_SAMPLES = np.array([0.1, 0.2, 0.3, 0.45])


@np.errstate(all="ignore")
def value_of(function: int, argument: float) -> float:
    """Return a function's value, which is not finite where the function is undefined."""
    name = FUNCTIONS[function]
    return float(OPERATORS[name].function(np.float64(argument))) if name else argument


@cache
def tangent_of(function: int) -> tuple[float, float]:
    """Return a function's value and slope at the argument where it is nearly straight."""
    slopes, argument = OPERATORS[FUNCTIONS[function]].slopes, SEARCH[function].straight_at
    assert slopes, "a function with no slope cannot be fitted"
    value = value_of(function, argument)
    return value, float(slopes(value, argument))


@np.errstate(all="ignore")
def _functions_that(test: Callable[[Callable[[F64], F64]], object]) -> frozenset[int]:
    return frozenset(f for f in SEARCH if test(np.vectorize(partial(value_of, f))))


ODD = _functions_that(lambda f: np.allclose(f(-_SAMPLES), -f(_SAMPLES)))
"""The functions for which f(-a) = -f(a)."""
GUARDED = _functions_that(lambda f: not np.isfinite(f(np.arange(-2.0, 3.0))).all())
"""The functions that are undefined somewhere, so that their argument must be kept in bounds."""
SCALE_FREE = _functions_that(
    lambda f: np.ptp(np.diff(f(2 * _SAMPLES)) / np.diff(f(_SAMPLES))) < 1e-9
)
"""The functions for which scaling the argument only scales and shifts the value."""


class Compiled(NamedTuple):
    """The functions as kernels need them. Both arrays have a record for each function."""

    facts: Array
    rules: Array
    """The interval rules."""


@cache
def compiled_functions() -> Compiled:
    """Compile or load the functions' loops. Their addresses hold for this process only."""
    fields = [("loop", np.int64), ("largest", float), ("guarded", bool), ("takes_zero", bool)]
    facts = np.zeros(len(FUNCTIONS), np.dtype(fields, align=True))
    for f, search in SEARCH.items():
        loop = slopes_address_of(FUNCTIONS[f])
        facts[f] = loop, search.largest, f in GUARDED, np.isfinite(value_of(f, 0.0))
    return Compiled(facts, rules_of(["add", *FUNCTIONS[1:]]))  # `PLAIN` never uses its rule
