"""Finding out what an engine's function computes by calling it, since its name proves nothing.

The function is called on many sets of arguments, the probes, and its results are compared with
those of each row of the operator table.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from sratlas.engines.calling import Caller, Results, are_of_type, quietly
from sratlas_core.arrays import F64, I64
from sratlas_core.operators import GUARD, OPERATORS, Operator

_ORDINARY = (0.13, 0.4, 0.77, 1.0, 1.6, 2.0, 2.9)
"""Sizes at which a protected function still equals the plain one."""
_EXTREME = (1e-300, 1e-30, 1e-7, GUARD, 1.1 * GUARD, 0.5, 2.5, 40.0, 600.0, 1e7, 1e150, math.inf)
"""Sizes around which functions are guarded, clipped or rounded, or overflow."""
_INTEGERS = (1.0, 2.0, 3.0, 4.0, 5.0, 12.0, 100.0)
_SCATTERED = 1024
"""Random probes of each kind. They leave gaps of about 3% in size between 1e-6 and 1e6."""
_SINGLES = 32
"""Probes that are repeated alone, to see whether a result depends on the rest of its array."""
_IDENTITY = "re"
"""This row returns its argument. Any clipping resembles it, which tells us nothing."""


@dataclass(frozen=True)
class Identification:
    """What the probes showed about one function."""

    operators: tuple[str, ...]
    """The rows of the operator table that it equals or, if there are none, that it resembles."""
    exact: bool
    """Whether it equals them on every probe. To resemble them is to do so on the ordinary ones."""
    call: Callable[..., Results]
    """The quickest way to call it on arrays that gives the engine's results."""
    elementwise: bool
    """Whether each result depends only on the arguments at its own position."""
    values: F64
    """What it returned on the probes on which it did not fail."""


@quietly()
def identify(caller: Caller, scalars: bool, X: F64 | None = None) -> Identification:
    """Probe a function. With `scalars`, the engine calls it on Python numbers if it takes them.

    Some of the probes are drawn from the training rows X, if those are given.
    """
    arguments, ordinary = _probes(tuple(caller.types))
    if X is not None:
        arguments = np.hstack([arguments, _drawn_from(X, caller.types)])
    call, results, elementwise = _way_to_call(caller, arguments, scalars)
    if results.failed.all() and float in caller.types:  # such as `and_` in a set without types
        integers = Caller(caller.function, [int if t is float else t for t in caller.types])
        found = identify(integers, scalars, X)
        return Identification((), False, found.call, found.elementwise, found.values)

    arity = len(caller.types)
    usual = Results(results.values[ordinary], results.failed[ordinary])
    similar = [
        row
        for row in OPERATORS.values()
        if row.arity == arity and _resembles(usual, _on_ordinary(row, tuple(caller.types)))
    ]
    # A guarded log(|a|) resembles log too, but logabs also has its values at negative numbers.
    similar.sort(key=lambda row: -usual.agree(_on_ordinary(row, tuple(caller.types))).sum())
    equal = [row for row in similar if results.agree(_values(row, arguments)).all()]
    exact = elementwise and bool(equal)
    names = (row.name for row in (equal or similar) if exact or row.name != _IDENTITY)
    return Identification(tuple(names), exact, call, elementwise, results.values[~results.failed])


def _way_to_call(
    caller: Caller, arguments: F64, scalars: bool
) -> tuple[Callable[..., Results], Results, bool]:
    """Return how to call a function, its results on the probes, and whether it is elementwise."""
    if scalars and not (each := caller.on_numbers(*arguments)).failed.all():
        # Integers go into arrays as floats, because NumPy's wrap around where Python's grow.
        quick = Caller(caller.function, [float if t is int else t for t in caller.types])
        if not each.agree(quick.on_arrays(*arguments.copy()).values).all():
            return caller.on_numbers, each, True
        return partial(_on_arrays_or_numbers, quick, caller), each, True
    together = caller.on_arrays(*arguments.copy())
    chosen = np.linspace(0, arguments.shape[1] - 1, _SINGLES).astype(np.int64)
    alone = (caller.on_arrays(*arguments[:, [probe]]) for probe in chosen)
    elementwise = not together.failed.any() and all(
        result.agree(together.values[[probe]]).all()
        for probe, result in zip(chosen, alone, strict=True)
    )
    return caller.on_arrays, together, elementwise


def _on_arrays_or_numbers(quick: Caller, careful: Caller, *arguments: F64) -> Results:
    """Try the quick call on arrays, and go one number at a time if the function refuses it."""
    results = quick.on_arrays(*arguments)
    return careful.on_numbers(*arguments) if results.failed.any() else results


def _resembles(results: Results, expected: F64) -> bool:
    defined = np.isfinite(expected)
    return bool(defined.any() and results.agree(expected)[defined].all())


@cache
def _on_ordinary(row: Operator, types: tuple[type, ...]) -> F64:
    """Return a row's values on the few ordinary probes, which rule out nearly every row."""
    arguments, ordinary = _probes(types)
    return _values(row, arguments[:, ordinary])


def _values(row: Operator, arguments: F64) -> F64:
    """Compute a row without compiling it. Where plain Python raises, the value is NaN."""

    def guarded(*numbers: float) -> float:
        try:
            return float(row.function(*numbers))
        except ArithmeticError, ValueError:
            return math.nan

    return np.fromiter(map(guarded, *arguments, strict=True), np.float64)


@cache
def _probes(types: tuple[type, ...]) -> tuple[F64, I64]:
    """Return the (arguments, probes) array for these types, and the positions of the ordinary."""
    few = len(types) > 2  # the grid grows as a power of the number of arguments
    grid = np.array(list(itertools.product(*(_grid_values(kind, few) for kind in types[:3])))).T
    random = np.random.default_rng(0)
    others = [random.choice(_grid_values(kind, few), grid.shape[1]) for kind in types[3:]]
    grid = np.vstack([grid, *others])
    ordinary = np.all(
        [
            np.isin(np.abs(values), _ORDINARY) | (kind is not float)
            for values, kind in zip(grid, types, strict=True)
        ],
        axis=0,
    )
    sizes = 10 ** random.uniform(-6, 6, (len(types), _SCATTERED))
    scattered = _as_types(sizes * random.choice([-1, 1], sizes.shape), types)
    return np.hstack([grid, scattered]), np.flatnonzero(ordinary)


def _grid_values(kind: type, few: bool) -> list[float]:
    if kind is bool:
        return [0.0, 1.0]
    every = _INTEGERS if kind is int else _ORDINARY if few else _ORDINARY + _EXTREME
    sizes = every[::3] if few else every
    return [*sizes, *(-size for size in sizes), 0.0, *[math.nan] * (kind is float)]


def _drawn_from(X: F64, types: Sequence[type]) -> F64:
    """Return probes made of the training data's values, with its smallest and its largest."""
    random, size = np.random.default_rng(0), min(X.size, _SCATTERED)
    drawn = (X.flat[random.choice(X.size, size, replace=False)] for _ in types)
    return _as_types(np.array([[X.min(), X.max(), *values] for values in drawn]), types)


def _as_types(arguments: F64, types: Sequence[type]) -> F64:
    """Put a small value of the right type in place of each value that is of another."""
    small = np.random.default_rng(0).integers(-20, 20, arguments.shape)
    return np.array(
        [
            np.where(are_of_type(values, kind), values, spare > 0 if kind is bool else spare)
            for values, spare, kind in zip(arguments, small, types, strict=True)
        ]
    )
