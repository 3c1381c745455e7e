"""Changing the scales and the zeros of the columns, in the data and in a formula."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sratlas_core.arrays import F64
from sratlas_core.trees import CONSTANT, Kind, Node, Symbol, fold, operator
from sratlas_search.inference.dimensions import POWERS
from sratlas_search.inference.parametric import Parametric, Rows


class _Part(NamedTuple):
    """A subtree whose value is `factor*(nodes + offset)`.

    The factor and the offset are written as late as possible. By then they may have cancelled, or
    met a constant that can take them in.
    """

    nodes: list[Node]
    factor: float = 1.0
    offset: float = 0.0

    def shifted(self) -> list[Node]:
        if not self.offset:
            return self.nodes
        if _is_number(self.nodes):
            return [(self.nodes[0][0], tidy(self.nodes[0][1] + self.offset))]
        nodes, symbol, total = self.nodes, CONSTANT, self.offset
        if nodes[0][0].name in ("add", "sub") and _is_number(nodes[1:]):
            return [nodes[0], (nodes[1][0], tidy(nodes[1][1] + total)), *nodes[2:]]
        if _ends_in_a_number(nodes):
            (symbol, value), added = nodes[-1], nodes[0][0].name == "add"
            nodes, total = nodes[1:-1], total + (value if added else -value)
        sign = operator("add" if total >= 0 else "sub")
        return [(sign, 1.0), *nodes, (symbol, tidy(abs(total)))]

    def written(self) -> list[Node]:
        nodes = self.shifted()
        if tidy(self.factor) == 1:
            return nodes
        first = next(at for at, (s, _) in enumerate(nodes) if s.name not in ("mul", "div", "neg"))
        if not _is_number(nodes[first : first + 1]):
            product = [(operator("mul"), 1.0), (CONSTANT, tidy(self.factor))]
            return [*nodes[:first], *product, *nodes[first:]]
        symbol, value = nodes[first]
        return [*nodes[:first], (symbol, tidy(value * self.factor)), *nodes[first + 1 :]]


@dataclass(frozen=True)
class Conversion:
    """Each variable, and then the target, becomes `factor*(value + offset)`."""

    factors: F64
    offsets: F64

    @property
    def changes_nothing(self) -> bool:
        return bool((self.factors == 1).all() and not self.offsets.any())

    def inverse(self) -> Conversion:
        return Conversion(1 / self.factors, -self.offsets * self.factors)

    def target(self, y: F64) -> F64:
        return np.asarray(self.factors[-1] * (y + self.offsets[-1]))

    def rows(self, rows: Rows) -> Rows:
        if self.changes_nothing:
            return rows
        X = self.factors[:-1] * (rows.X + self.offsets[:-1])
        return Rows(X, self.target(rows.y), rows.weights)

    def undone(self, model: Parametric) -> Parametric:
        """Rewrite a formula on converted rows for the original ones.

        No name of a constant may occur twice in it.
        """
        if self.changes_nothing:
            return model
        whole = fold(model.nodes, self._visit)
        nodes = whole._replace(factor=whole.factor / self.factors[-1])
        if nodes.factor != 1:
            nodes = _Part(nodes.written())
        return Parametric(tuple(nodes._replace(offset=nodes.offset - self.offsets[-1]).written()))

    def _visit(self, symbol: Symbol, value: float, parts: list[_Part]) -> _Part:
        own, name = [(symbol, value)], symbol.name
        if symbol.kind == Kind.VARIABLE:
            return _Part(own, self.factors[symbol.column], self.offsets[symbol.column])
        if not parts:
            return _Part(own)
        first, last = parts[0], parts[-1]
        if name in ("add", "sub"):
            sign = 1 if name == "add" else -1
            if _is_number(last.nodes) and (first.factor != 1 or first.offset):
                last = _number(last, first.factor, sign * first.offset)
                first = first._replace(offset=0.0)
            elif _is_number(first.nodes) and (last.factor != 1 or last.offset):
                first = _number(first, last.factor, sign * last.offset)
                last = last._replace(offset=0.0)
            if first.factor == last.factor:
                offset = first.offset + sign * last.offset
                return _Part(own + first.nodes + last.nodes, first.factor, offset)
        elif name in ("mul", "div"):
            factor = first.factor * last.factor ** (1 if name == "mul" else -1)
            return _Part(own + first.shifted() + last.shifted(), factor)
        elif name in POWERS:
            return _Part(own + first.shifted(), first.factor ** POWERS[name])
        elif name == "pow" and _is_number(last.nodes):
            return _Part(own + first.shifted() + last.nodes, first.factor ** last.nodes[0][1])
        return _Part(own + [node for part in parts for node in part.written()])


def _is_number(nodes: list[Node]) -> bool:
    return nodes[0][0].kind in (Kind.CONSTANT, Kind.OPAQUE)


def _ends_in_a_number(nodes: list[Node]) -> bool:
    """Tell whether a subtree is a sum or a difference whose second term is a number."""
    needed = np.cumsum([symbol.arity - 1 for symbol, _ in nodes[1:-1]])
    whole = len(needed) and needed[-1] < 0 and (needed[:-1] >= 0).all()
    return bool(nodes[0][0].name in ("add", "sub") and whole and _is_number(nodes[-1:]))


def _number(part: _Part, factor: float, offset: float) -> _Part:
    """Write a number in the scale of the term beside it, and take in that term's offset."""
    [(symbol, value)] = part.nodes
    return _Part([(symbol, tidy(value / factor + offset))], factor)


def tidy(value: float) -> float:
    """Drop the rounding noise of a conversion, as in 0.0010000000000000002."""
    return float(f"{value:.12g}")
