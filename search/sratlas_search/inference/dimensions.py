"""The units that a formula's constants must have for it to be dimensionally sound."""

import numpy as np

from sratlas_core.arrays import F64
from sratlas_core.trees import Kind, Node, Symbol, fold
from sratlas_search.inference.parametric import Parametric

POWERS = {"neg": 1, "abs": 1, "inv": -1, "square": 2, "cube": 3, "sqrt": 1 / 2, "cbrt": 1 / 3}
"""The functions that raise their argument's unit to a power."""
_ALIKE = {"add", "sub", "min", "max", "mod", "relu", "clip"}
"""These take arguments of one unit, and give that unit."""
_COMPARING = set("sign atan2 greater less greater_equal less_equal equal not_equal".split())
"""These take arguments of one unit, and give a pure number."""
_ROUNDING = 1e-9


def constant_units(model: Parametric, dimensions: F64) -> dict[int, F64] | None:
    """Return the unit of each constant by its node, or None if no units make the formula sound.

    A unit is a row of powers, and `dimensions` has one for each column and then the target.
    Where there is a choice, fitted constants take the units, and exact ones are pure numbers.
    """
    nodes = model.nodes
    constants = [at for at, (s, _) in enumerate(nodes) if s.kind in (Kind.OPAQUE, Kind.CONSTANT)]
    constants.sort(key=lambda at: nodes[at][0].kind != Kind.OPAQUE)
    equations = _equations(model, len(dimensions))
    factors, wanted = equations[:, constants], -equations[:, len(nodes) :] @ dimensions
    needed = independent(factors.T)
    units = np.zeros((len(constants), dimensions.shape[1]))
    units[needed] = np.linalg.lstsq(factors[:, needed], wanted)[0]
    if np.abs(factors @ units - wanted).max(initial=0) > _ROUNDING:
        return None
    return dict(zip(constants, units.round(9), strict=True))


def independent(vectors: F64) -> list[int]:
    """List the vectors that are no combination of those before them."""
    kept: list[int] = []
    for at in range(len(vectors) if vectors.size else 0):
        if np.linalg.matrix_rank(vectors[[*kept, at]], tol=_ROUNDING) > len(kept):
            kept.append(at)
    return kept


def _equations(model: Parametric, quantities: int) -> F64:
    """Return sums that must be 0, of the units of the nodes, then of the columns and the target."""
    count, zeros = len(model.nodes), list[F64]()
    places, first = iter(range(count - 1, -1, -1)), dict[str, F64]()

    def unit_at(place: int) -> F64:
        return np.eye(1, count + quantities, place).ravel()

    def visit(
        symbol: Symbol, value: float, children: list[tuple[F64, list[Node]]]
    ) -> tuple[F64, list[Node]]:
        own, name = unit_at(next(places)), symbol.name
        units = [unit for unit, _ in children]
        nodes = [(symbol, value), *(node for _, below in children for node in below)]
        if symbol.kind == Kind.VARIABLE:
            return unit_at(count + symbol.column), nodes
        if not children:
            if symbol.kind == Kind.OPAQUE:
                zeros.append(own - first.setdefault(name, own))
            return own, nodes
        if name in POWERS:
            return units[0] * POWERS[name], nodes
        if name in ("mul", "div"):
            return units[0] + units[1] * (1 if name == "mul" else -1), nodes
        if name == "pow" and not (exponent := Parametric(tuple(children[1][1]))).columns:
            zeros.append(units[1])
            return units[0] * exponent.predict(np.zeros((1, 1)))[0], nodes
        if name in _ALIKE | _COMPARING | {"where"}:
            alike = units[1:] if name == "where" else units
            zeros.extend(unit - alike[0] for unit in alike[1:])
            return alike[0] * (name not in _COMPARING), nodes
        zeros.extend(units)
        return own * 0, nodes

    result = fold(model.nodes, visit)[0]
    return np.array([*zeros, result - unit_at(count + quantities - 1)])
