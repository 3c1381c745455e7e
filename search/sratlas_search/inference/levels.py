"""Giving each level of a category its own value of a formula's constants.

The search takes a level for one more column. It may mimic a constant for each level, but in a
tangle that nobody could read. So a formula without the levels is taken as a base, and each of
its numbers is tried as exact, as fitted, and as fitted for each level.
"""

import math
from collections.abc import Sequence
from enum import IntEnum
from itertools import chain
from typing import NamedTuple

import numpy as np

from sratlas_core.arrays import F64
from sratlas_core.trees import CONSTANT, Kind, Node, Symbol, fold, operator, variable
from sratlas_search.inference.parametric import Parametric, Rows, free_numbers, parameter
from sratlas_search.inference.solving import minimise

_NODE = 1.0
"""What a node costs, in nats. A search chooses each among several, so it is worth about one."""
_MOST_NUMBERS, _MOST_LEVELS = 8, 20
"""Beyond these the fits are slow, and would not give a readable formula."""
_CLEAR = 0.01
"""A smaller gain, in nats, may only mean that one fit went on for longer than another."""
_STEPS, _DAMPING = 10, 1e-3
_ADD, _MUL = (operator("add"), 1.0), (operator("mul"), 1.0)
_FACTOR = 2
"""The place of the factor among the nodes of `factor*base + offset`."""


class _State(IntEnum):
    EXACT = 0
    FITTED = 1
    BY_LEVEL = 2


class Levelled(NamedTuple):
    model: Parametric
    cost: float


def cost_of(model: Parametric, rows: Rows, nodes: int | None = None) -> float:
    """Return Schwarz's criterion in nats, with a price for the nodes, or for so many of them."""
    count = len(rows.y)
    with np.errstate(all="ignore"):
        squares = (model.predict(rows.X) - rows.y) ** 2 + (1e-10 * rows.y) ** 2
        error = float(rows.weights @ squares)
    if not 0 < error < math.inf:
        return math.inf
    constants = len(model.constants) * math.log(count)
    return (count * math.log(error) + constants) / 2 + _NODE * (nodes or len(model.nodes))


def without_levels(model: Parametric, indicators: Sequence[int], row: F64) -> Parametric:
    """Replace each part that varies only with the level by a constant, with its value on a row."""

    def collapsed(nodes: list[Node]) -> list[Node]:
        part = Parametric(tuple(nodes))
        if not part.columns or {*part.columns} - {*indicators}:
            return nodes
        return [parameter("level", float(part.predict(row[None])[0]))]

    def visit(symbol: Symbol, value: float, children: list[list[Node]]) -> list[Node]:
        if any(s.kind == Kind.VARIABLE and s.column not in indicators for s, _ in chain(*children)):
            children = list(map(collapsed, children))
        return [(symbol, value), *chain(*children)]

    return Parametric(tuple(collapsed(fold(model.nodes, visit))))


def by_level(base: Parametric, indicators: Sequence[int], rows: Rows) -> Levelled | None:
    """Let the numbers of `base`, a factor and an offset differ by level where that earns its place.

    `indicators` has a column for each level, or just one for two levels. Return None if no number
    differs.
    """
    nodes = [_ADD, _MUL, (CONSTANT, 1.0), *fold(base.nodes, _added), (CONSTANT, 0.0)]
    added = _FACTOR, len(nodes) - 1
    free = free_numbers(Parametric(tuple(nodes)))
    least = {
        at: _State.FITTED if symbol.kind == Kind.OPAQUE else _State.EXACT
        for at, (symbol, _) in enumerate(nodes)
        if free[at] or symbol.kind == Kind.OPAQUE
    }
    if len(least) > _MOST_NUMBERS or len(indicators) > _MOST_LEVELS:
        return None

    def fit(states: dict[int, _State]) -> Levelled:
        model = _written(nodes, states, indicators)
        model = model.with_values(minimise(model, rows, model.values[None], _STEPS, _DAMPING)[0][0])
        # Which levels there are is known, so a constant for each takes no more nodes to describe.
        described = len(base.nodes) + 2 * sum(s == _State.BY_LEVEL for s in states.values())
        described += 2 * sum(states[at] > _State.EXACT for at in added)
        return Levelled(model, cost_of(model, rows, described))

    # Change one number's state at a time, for as long as that gains.
    states, best = least, fit(least)
    while True:
        changes = ((at, new) for at in states for new in _State if least[at] <= new != states[at])
        trials = [states | dict([change]) for change in changes]
        trial, fitted = min(((own, fit(own)) for own in trials), key=lambda pair: pair[1].cost)
        if not fitted.cost < best.cost - _CLEAR:
            break
        states, best = trial, fitted
    return best if _State.BY_LEVEL in states.values() else None


def _added(symbol: Symbol, value: float, children: list[list[Node]]) -> list[Node]:
    """Write x - 2 as x + -2, so that the levels' constants come with their natural signs."""
    if symbol.name == "sub" and children[1][0][0].kind in (Kind.CONSTANT, Kind.OPAQUE):
        [(number, subtracted)] = children[1]
        return [_ADD, *children[0], (number, -subtracted)]
    return [(symbol, value), *chain(*children)]


def _written(nodes: list[Node], states: dict[int, _State], indicators: Sequence[int]) -> Parametric:
    """Write out the numbers as their states say. An idle factor or offset is left out."""
    written: list[Node] = []
    for at, (symbol, value) in enumerate(nodes):
        state = states.get(at, _State.EXACT)
        if state < _State.BY_LEVEL:
            written.append(parameter(str(at), value) if state else (symbol, value))
            continue
        alone = len(indicators) == 1
        written += [_ADD, parameter(str(at), value)] if alone else [_ADD] * (len(indicators) - 1)
        for column in indicators:
            own = parameter(f"{at}:{column}", 0.0 if alone else value)
            written += [_MUL, own, (variable(column), 1.0)]
    if not states[_FACTOR]:
        del written[1 : _FACTOR + 1]
    return Parametric(tuple(written if states[len(nodes) - 1] else written[1:-1]))
