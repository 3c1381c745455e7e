"""Calling a user's function on many values, in the way that its engine would call it."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from sratlas_core.arrays import F64, Array, Bools

_TOLERANCE = 1e-9
"""The relative difference that two ways of computing one function may have from rounding."""
_EXACT_INTEGERS = 2.0**53
"""Floats hold every integer up to this size."""


@contextmanager
def quietly() -> Iterator[None]:
    """Silence the warnings of a function that is called on values which it may not expect."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        yield


class Results(NamedTuple):
    """What a function gave for each set of arguments."""

    values: F64
    failed: Bools
    """Where it raised or returned something that is not a real number. The value there is NaN."""

    def agree(self, expected: F64) -> Bools:
        """Return where these results equal the expected ones.

        Infinity and NaN are told apart, because 1/inf is a number and 1/NaN is not. A failure
        has no value to compare, so it agrees with both of them.
        """
        same = np.isclose(self.values, expected, rtol=_TOLERANCE, atol=0, equal_nan=True)
        return np.asarray(same | (self.failed & ~np.isfinite(expected)))


@dataclass(frozen=True)
class Caller:
    """Calls a function on values that are stored as floats, whatever types it takes."""

    function: Callable[..., Any]
    types: Sequence[type]
    """The type of each argument: bool, int or float."""

    def on_arrays(self, *arguments: F64) -> Results:
        """Call the function once, with an array for each argument."""
        size = len(arguments[0])
        try:
            given = self.function(*map(_typed_array, arguments, self.types, strict=True))
            values = np.broadcast_to(np.asarray(given, np.float64), size)
        except Exception:
            return Results(np.full(size, math.nan), np.ones(size, bool))
        return Results(values, np.zeros(size, bool))

    def on_numbers(self, *arguments: F64) -> Results:
        """Call the function once for each position in the arrays, with Python numbers."""
        lists = map(_typed_list, arguments, self.types, strict=True)
        calls = map(float, map(self.function, *lists, strict=True))
        values, failed = list[float](), np.zeros(len(arguments[0]), bool)
        while len(values) < len(failed):
            with suppress(Exception):
                values.extend(calls)  # after an error, this goes on from the next position
            if len(values) < len(failed):
                failed[len(values)] = True
                values.append(math.nan)
        return Results(np.array(values, np.float64), failed)


def are_of_type(values: F64, kind: type) -> Bools:
    """Return which of the floats stand for a value of the type bool, int or float."""
    if kind is bool:
        return np.asarray((values == 0) | (values == 1))
    if kind is int:
        return np.asarray((values == np.rint(values)) & (np.abs(values) <= _EXACT_INTEGERS))
    return np.ones(values.shape, bool)


def _typed_array(values: F64, kind: type) -> Array:
    return values.astype(kind) if kind is not float and are_of_type(values, kind).all() else values


def _typed_list(values: F64, kind: type) -> list[Any]:
    """DEAP does not enforce its types, so a value that is not of the declared one stays a float."""
    fitting = are_of_type(values, kind)
    if fitting.all():
        numbers: Array = values.astype(kind, copy=False)
    else:
        numbers = values.astype(object)
        numbers[fitting] = values[fitting].astype(kind)
    return cast(list[Any], numbers.tolist())
