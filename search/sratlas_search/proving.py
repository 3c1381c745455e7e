"""Proving by interval arithmetic that an expression is finite and continuous throughout a box.

The prover reads an expression as a list of steps, each of which may use the ranges of earlier ones.
Intervals overestimate, so a box that is in doubt is split, and its parts are tried one by one.
"""

import math
from collections.abc import Sequence

import numpy as np

from sratlas_core.arrays import F64, I32, I64, Array, plain
from sratlas_core.jit import inner_kernel, kernel
from sratlas_core.operator_loops import address_of, apply
from sratlas_core.operator_row import Provided
from sratlas_core.operators import OPERATORS
from sratlas_core.rewrite import rewrite
from sratlas_core.trees import Kind, Symbol, Trees

CONSTANT, VARIABLE, ADD, MULTIPLY, WIDEN, AT_MOST = range(-6, 0)
"""The kinds of step that need no interval rule. Any other kind is an index among the rules. `WIDEN`
moves both ends of a range out by `value` times its magnitude, and `AT_MOST` is in doubt above
`value`."""

_STEP = np.dtype(
    [
        ("kind", np.int64),
        ("arguments", np.int64, 3),  # earlier steps, or -1
        ("column", np.int64),
        ("value", np.float64),
        ("low", np.float64),
        ("high", np.float64),
        ("blamed", np.bool_),  # whether the step in doubt depends on this one
    ],
    align=True,
)
_RULE = np.dtype(
    [
        ("loop", np.int64),
        ("arity", np.int64),
        ("turns", np.float64, 2),  # unused places hold NaN
        ("breaks", np.float64, 2),
        ("period", np.float64),
        ("argument", np.int64),
        ("provided", np.int64),
    ]
)
_SPLIT = np.dtype(
    [("column", np.int64), ("low", np.float64), ("high", np.float64), ("upper", np.bool_)],
    align=True,
)
"""The range that a column had before it was split, and which of its two parts is being tried."""

_DEPTH = 48
"""The most splits within one another. After so many, a range is only a few floats wide."""
_LARGEST = 1e300
"""Larger values count as infinite, so that sums of proven expressions are finite too."""
_POINTS = 16
"""The most points at which a rule takes values: two ends, two more, and two ends with two turns."""
_CLEAR = -1
_BOUNDED = frozenset(name for name, row in OPERATORS.items() if row.intervals is not None)


def rules_of(names: Sequence[str]) -> Array:
    """Return these operators' interval rules, in the form that the kernels read."""
    rules = np.zeros(len(names), _RULE)
    for at, name in enumerate(names):
        row = OPERATORS[name]
        assert row.intervals is not None, f"{name} has no interval rule"
        turns, breaks, *rest = row.intervals
        padded = [[*points, *[math.nan] * (2 - len(points))] for points in (turns, breaks)]
        rules[at] = (address_of(name), row.arity, *padded, *rest)
    return rules


def ranges(trees: Trees, box: F64, boxes: int) -> F64:
    """Return (trees, 2) bounds on the trees' values in a (columns, 2) box.

    They are NaN for a tree that is not proven finite and continuous within so many `boxes`.
    """
    trees = rewrite(trees, _BOUNDED)
    trees = trees.without(dict.fromkeys(trees.find(_has_no_value), "it has no value"))
    names = [s.name for s in trees.symbols if s.operator and s.name in _BOUNDED]
    kinds = np.array([_kind(symbol, names) for symbol in trees.symbols], np.int64)
    columns = np.array([symbol.column for symbol in trees.symbols], np.int64)
    found, longest = np.full((len(trees), 2), np.nan), int(trees.lengths.max(initial=0))
    arrays = trees.nodes, plain(trees.values, np.float64), trees.offsets, trees.arities
    _prove_trees(*arrays, kinds, columns, longest, rules_of(names), box, boxes, found)
    return found


def _has_no_value(symbol: Symbol) -> bool:
    return symbol.kind > Kind.VARIABLE and symbol.operator is None


def _kind(symbol: Symbol, names: list[str]) -> int:
    if symbol.name not in names:
        return VARIABLE if symbol.kind == Kind.VARIABLE else CONSTANT
    return {"add": ADD, "mul": MULTIPLY}.get(symbol.name, names.index(symbol.name))


@kernel
def _prove_trees(
    nodes: I32, values: F64, offsets: I64, arities: I32, kinds: I64, columns: I64, longest: int,
    rules: Array, box: F64, boxes: int, found: F64,
) -> None:  # fmt: skip
    steps, stack = new_steps(longest), np.empty(longest, np.int64)
    for tree in range(len(found)):
        last, top = -1, 0
        for at in range(offsets[tree + 1] - 1, offsets[tree] - 1, -1):
            symbol = nodes[at]
            last = append_step(steps, last, kinds[symbol], -1, -1, values[at])
            steps[last].column = columns[symbol]
            for argument in range(arities[symbol]):
                top -= 1
                steps[last].arguments[argument] = stack[top]
            stack[top], top = last, top + 1
        if top:
            found[tree, 0], found[tree, 1] = prove(steps[: last + 1], rules, box, boxes, True)


@kernel
def new_steps(count: int) -> Array:
    return np.empty(count, _STEP)


@inner_kernel
def append_step(steps: Array, last: int, kind: int, first: int, second: int, value: float) -> int:
    """Write the step after `last` and return its index. Give -1 for an argument that it lacks."""
    step = steps[last + 1]
    step.kind, step.value = kind, value
    step.arguments[0], step.arguments[1], step.arguments[2] = first, second, -1
    return last + 1


@kernel
def prove(steps: Array, rules: Array, box: F64, boxes: int, at_zero: bool) -> tuple[float, float]:
    """Return bounds on the last step, or NaN if a step is in doubt after trying so many `boxes`.

    A range is split in the middle. With `at_zero`, one that holds zero is split there instead.
    """
    splits, points = np.empty(_DEPTH, _SPLIT), np.empty(3 * _POINTS)
    part, depth, least, most = box.copy(), 0, math.inf, -math.inf
    for _ in range(boxes):
        doubt = _first_in_doubt(steps, rules, part, points)
        if doubt != _CLEAR:
            column = _widest(steps, doubt, part, box)
            if depth == _DEPTH or column < 0:
                break
            split, low, high = splits[depth], part[column, 0], part[column, 1]
            split.column, split.low, split.high, split.upper = column, low, high, False
            part[column, 1] = 0.0 if at_zero and low < 0 < high else (low + high) / 2
            depth += 1
            continue
        least, most = min(least, steps[-1].low), max(most, steps[-1].high)
        while depth and splits[depth - 1].upper:  # both parts are clear
            depth -= 1
            split = splits[depth]
            part[split.column, 0], part[split.column, 1] = split.low, split.high
        if not depth:
            return least, most
        split = splits[depth - 1]
        part[split.column, 0], part[split.column, 1] = part[split.column, 1], split.high
        split.upper = True
    return math.nan, math.nan


@inner_kernel
def _widest(steps: Array, doubt: int, part: F64, box: F64) -> int:
    """Of the columns that a step depends on, return the one that has been split least, or -1."""
    for at in range(doubt + 1):
        steps[at].blamed = at == doubt
    best, widest = -1, 0.0
    for at in range(doubt, -1, -1):
        step = steps[at]
        if step.blamed and step.kind == VARIABLE:
            column = step.column
            share = (part[column, 1] - part[column, 0]) / (box[column, 1] - box[column, 0])
            if share > widest:
                best, widest = column, share
        elif step.blamed:
            for argument in range(3):
                if step.arguments[argument] >= 0:
                    steps[step.arguments[argument]].blamed = True
    return best


@inner_kernel
def _first_in_doubt(steps: Array, rules: Array, box: F64, points: F64) -> int:
    """Work out the steps' ranges in a box, up to the first that is in doubt."""
    for at in range(len(steps)):
        step = steps[at]
        a, b = steps[step.arguments[0]], steps[step.arguments[1]]
        if step.kind == CONSTANT:
            low = high = step.value
        elif step.kind == VARIABLE:
            low, high = box[step.column, 0], box[step.column, 1]
        elif step.kind == ADD:
            low, high = a.low + b.low, a.high + b.high
        elif step.kind == MULTIPLY:
            p, q, r, s = a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high
            low, high = min(min(p, q), min(r, s)), max(max(p, q), max(r, s))
        elif step.kind == WIDEN:
            margin = step.value * max(-a.low, a.high)
            low, high = a.low - margin, a.high + margin
        elif step.kind == AT_MOST:
            low, high = a.low, a.high if a.high <= step.value else math.nan
        else:
            low, high = _image(rules, step.kind, steps, at, points)
        if not -_LARGEST < low <= high < _LARGEST:
            return at
        step.low, step.high = low, high
    return _CLEAR


@inner_kernel
def _image(rules: Array, kind: int, steps: Array, at: int, points: F64) -> tuple[float, float]:
    """Apply an interval rule to a step's arguments. The result is NaN if it is in doubt."""
    rule, arguments = rules[kind], steps[at].arguments
    a, b, special = steps[arguments[0]], steps[arguments[1]], steps[arguments[rule.argument]]
    if (
        _holds(special.low, special.high, rule.breaks[0], rule.period)
        or _holds(special.low, special.high, rule.breaks[1], rule.period)
        or (rule.provided == Provided.APART and a.low <= b.high and b.low <= a.high)
        or (rule.provided == Provided.POSITIVE and a.low <= 0)
        or (rule.provided == Provided.FIXED_EXPONENT and a.low <= 0 and b.low < b.high)
    ):
        return math.nan, math.nan
    count = 0
    for corner in range(1 << rule.arity):
        # Each corner is taken as it is. Those at the upper end are also moved to each turn.
        for turn in range(-1, 2 * (corner >> rule.argument & 1)):
            if turn < 0 or _holds(special.low, special.high, rule.turns[turn], rule.period):
                for argument in range(rule.arity):
                    own = steps[arguments[argument]]
                    end = own.high if corner >> argument & 1 else own.low
                    moved = turn >= 0 and argument == rule.argument
                    points[argument * _POINTS + count] = rule.turns[turn] if moved else end
                count += 1
    apply(rule.loop, points, 0, _POINTS, 2 * _POINTS, count)
    low = high = points[0]
    for point in range(count):
        if math.isnan(points[point]):
            return math.nan, math.nan
        low, high = min(low, points[point]), max(high, points[point])
    return low, math.nan if rule.provided == Provided.CONSTANT and low < high else high


@inner_kernel
def _holds(low: float, high: float, point: float, period: float) -> bool:
    """Whether a range holds a point, or the point plus a multiple of a period that is not 0."""
    if not period:
        return low <= point <= high
    return bool(np.ceil((low - point) / period) <= (high - point) / period)
