"""Functions of one argument, tabulated over the scales that the argument's values allow."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from sratlas_core.arrays import F64, I64, Array, Bools
from sratlas_search.laws.atoms import column, product_cost
from sratlas_search.laws.formula import (
    FUNCTIONS,
    ONE,
    Factor,
    Outline,
    Product,
    Sum,
    Term,
    applied,
    product_values,
    substituted,
)

type Scales = Callable[[F64], list[tuple[float, float]]]
"""Given an argument's sorted values, return the slopes and offsets of the lines to apply to it."""

_RATIO, _FEWEST, _MOST = 2.5, 5, 14
"""Scales are about this far apart, from where a fit finds the best, within these counts."""


def _rising(values: F64) -> list[tuple[float, float]]:
    """From where a function is nearly straight on all rows, to where it has bent on nearly all."""
    sizes = np.sort(np.abs(values[values != 0]))
    least, most = 0.4 / sizes[-1], 3.0 / sizes[len(sizes) // 10]
    count = int(min(max(math.log(most / least, _RATIO) + 1, _FEWEST), _MOST))
    return [(least * (most / least) ** (k / (count - 1)), 0.0) for k in range(count)]


def _either_way(values: F64) -> list[tuple[float, float]]:
    return [(sign * slope, 0.0) for slope, _ in _rising(values) for sign in (1, -1)]


def _to_pole(values: F64) -> list[tuple[float, float]]:
    """Bring the argument near -1 at either end, from inside the rows' range and from beyond."""
    low, high = float(values[0]), float(values[-1])
    ends = [(end, (0.5, 0.85, 0.98)) for end in (low, high) if end * (2 * end - low - high) > 0]
    ends += [(min(low, high, key=abs), (1.03, 1.3, 2.5))] if low * high > 0 else []
    return [(-share / end, 0.0) for end, shares in ends for share in shares]


def _around_pole(values: F64) -> list[tuple[float, float]]:
    return _rising(values) + _to_pole(values)


def _through_zero(values: F64) -> list[tuple[float, float]]:
    quartiles = (float(values[len(values) * k // 4]) for k in (1, 2, 3))
    return _around_pole(values) + [(-1 / value, 0.0) for value in quartiles if value]


def _centred(values: F64) -> list[tuple[float, float]]:
    """Put a step or a bump at several places in the range, and give it several widths."""
    low, span = float(values[0]), float(values[-1] - values[0])
    slopes = [sharpness / span for sharpness in (4.0, 12.0)]
    return [(slope, -slope * (low + at * span)) for slope in slopes for at in (0.2, 0.4, 0.6, 0.8)]


def _centred_either_way(values: F64) -> list[tuple[float, float]]:
    return [(sign * slope, sign * offset) for slope, offset in _centred(values) for sign in (1, -1)]


def _turns(values: F64) -> list[tuple[float, float]]:
    """Up to about one cycle. Periodograms find faster waves."""
    largest = float(max(-values[0], values[-1]))
    units = [slope for slope in (0.5, 1.0, 2.0) if 0.5 < slope * largest < 30]
    return [(slope, 0.0) for slope in [*units, *(k / largest for k in (1.0, 1.5, 2.2, 3.0, 4.5))]]


def _within_one(values: F64) -> list[tuple[float, float]]:
    return [(share / float(max(-values[0], values[-1])), 0.0) for share in (0.7, 0.95)]


class Shape(NamedTuple):
    """A function of column 0, and how it is tried."""

    factor: Factor
    scales: Scales
    multiplies: bool
    """Whether a fitted power of it multiplies its site. Otherwise a multiple of it is added."""

    def of(self, argument: Product, slope: float, offset: float) -> Factor:
        """Return the function of a line in an argument."""
        terms = [Term(slope, argument, True), *[Term(offset, (), True)] * bool(offset)]
        wrapped = substituted(Sum((Term(1.0, (self.factor,)),)), [[applied("", *terms)]])
        return wrapped.terms[0].factors[0]


def _of(factor: Factor, coefficient: float = 1.0) -> Term:
    return Term(coefficient, (factor,))


_U = column(0)
_EXP = applied("exp", _U)
_SHAPES = (
    Shape(applied("", ONE, _U), _through_zero, True),
    Shape(applied("", ONE, _of(_EXP, -1.0)), _either_way, True),
    Shape(applied("", ONE, _of(_EXP, -1.0)), _centred_either_way, True),
    Shape(applied("", ONE, _of(_EXP)), _either_way, True),
    Shape(applied("", ONE, _of(_EXP)), _centred_either_way, True),
    Shape(applied("", _of(_EXP), _of(applied("exp", column(0, -1.0)))), _rising, True),
    Shape(applied("log", _U), _rising, True),
    Shape(applied("log", ONE, _U), _around_pole, True),
    Shape(applied("tanh", _U), _rising, True),
    Shape(applied("atan", _U), _rising, True),
    Shape(applied("asin", _U), _within_one, True),
    Shape(applied("sin", _U), _turns, True),
    Shape(applied("cos", _U), _turns, True),
    Shape(_EXP, _either_way, False),
    Shape(applied("", ONE, _U, power=-1.0), _around_pole, False),
    Shape(applied("", ONE, _U, power=0.5), _around_pole, False),
    Shape(applied("log", ONE, _U), _around_pole, False),
    Shape(applied("log", ONE, _of(applied("exp", column(0, -1.0)), -1.0)), _rising, False),
    Shape(applied("log", ONE, _of(_EXP)), _centred, False),
    Shape(applied("", ONE, _of(_EXP), power=-1.0), _centred, False),
    Shape(applied("exp", Term(-0.5, (Factor(0, 2.0),))), _centred, False),
    Shape(applied("", ONE, Term(1.0, (Factor(0, 2.0),)), power=-1.0), _centred, False),
    Shape(applied("tanh", _U), _rising, False),
    Shape(applied("sin", _U), _turns, False),
    Shape(applied("cos", _U), _turns, False),
)


@cache
def shapes_with(functions: frozenset[str]) -> list[Shape]:
    """Return the shapes that need no other functions than these, with those that multiply first."""

    def needs(shape: Shape) -> set[str]:
        return {node.function for node in Outline(Sum((_of(shape.factor),))).sums} - {""}

    others = [
        Shape(applied(function, _U), scales, multiplies)
        for function in sorted(functions - FUNCTIONS.keys())
        for scales, multiplies in ((_rising, True), (_either_way, False), (_centred, False))
    ]
    shapes = [shape for shape in _SHAPES if needs(shape) <= functions] + others
    return sorted(shapes, key=lambda shape: not shape.multiplies)


_cost = cache(product_cost)


class Table(NamedTuple):
    """Shapes of one argument, each at several scales."""

    shapes: list[Shape]
    numbers: I64
    """For each row, its shape."""
    lines: list[tuple[float, float]]
    values: F64
    """A row has the shape's values, or the logarithms of their sizes if it multiplies."""
    signed: Bools
    costs: F64


def tabulate(shapes: list[Shape], argument: F64) -> Table:
    """Compute shapes of an argument that is finite and not constant."""
    ordered, size = np.sort(argument), float(np.abs(argument).max())
    scales = {scales: scales(ordered) for scales in {shape.scales for shape in shapes}}
    unit = (argument / size).astype(np.float32)  # single precision is several times as fast
    inputs: dict[Scales, Array] = {}
    for kind, lines in scales.items():
        slopes, offsets = np.array(lines).T[:, :, None]
        inputs[kind] = ((slopes * size).astype(np.float32) * unit + offsets.astype(np.float32))[
            None
        ]
    blocks = [product_values((shape.factor,), inputs[shape.scales]) for shape in shapes]
    numbers = np.repeat(np.arange(len(shapes)), [len(block) for block in blocks])
    values = np.concatenate(blocks)
    signed = (values < 0).any(axis=1)
    powers = sum(len(b) for b, shape in zip(blocks, shapes, strict=True) if shape.multiplies)
    np.log(np.abs(values[:powers]) + np.float32(1e-30), out=values[:powers])
    values[~np.isfinite(values.sum(axis=1))] = 0
    costs = np.array([_cost((shape.factor,)) for shape in shapes])[numbers]
    lines = [line for shape in shapes for line in scales[shape.scales]]
    return Table(shapes, numbers, lines, values.astype(np.float64), signed, costs)
