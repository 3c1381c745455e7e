"""A formula with named constants, and its derivatives by them."""

import ctypes
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from sratlas_core.arrays import F64, Array
from sratlas_core.trees import CONSTANT, Kind, Node, Symbol, Trees, fold

_BLOCK = 2**14
"""Derivatives are computed for about this many rows at a time, which stay in the cache."""
type _Derivatives = dict[str, Any]
"""A subtree's derivative by each constant that it holds."""


class Rows(NamedTuple):
    """The data of a fit."""

    X: F64
    y: F64
    weights: F64

    def take(self, which: Array | slice) -> Rows:
        return Rows(self.X[which], self.y[which], self.weights[which])


def parameter(name: str, value: float) -> Node:
    """Make the node of a constant that is fitted. Nodes of one name are one constant."""
    return Symbol(Kind.OPAQUE, name), value


@dataclass(frozen=True)
class Parametric:
    """A formula whose fitted constants are nodes made by `parameter`. Its other numbers are exact.

    Its operators must have their usual number of arguments, and its variables no weights.
    """

    nodes: tuple[Node, ...]

    @cached_property
    def constants(self) -> dict[str, float]:
        """The fitted constants, in the order in which they are first written."""
        return {symbol.name: value for symbol, value in self.nodes if symbol.kind == Kind.OPAQUE}

    @property
    def values(self) -> F64:
        return np.array([*self.constants.values()], np.float64)

    @property
    def columns(self) -> list[int]:
        """The columns that it uses, in rising order."""
        return sorted({symbol.column for symbol, _ in self.nodes if symbol.kind == Kind.VARIABLE})

    @cached_property
    def linear(self) -> list[int]:
        """The places of some constants in which the formula is linear, all at once."""
        chosen: list[str] = []

        def degree(symbol: Symbol, value: float, below: list[int]) -> int:
            """Return the degree in the chosen constants, or at least 2 if there is none."""
            if not below:
                return int(symbol.kind == Kind.OPAQUE and symbol.name in chosen)
            if symbol.name in ("add", "sub", "neg", "mul"):
                return sum(below) if symbol.name == "mul" else max(below)
            return below[0] + 2 * below[1] if symbol.name == "div" else 2 * max(below)

        for name in self.constants:
            chosen.append(name)
            if fold(self.nodes, degree) > 1:
                chosen.pop()
        return [at for at, name in enumerate(self.constants) if name in chosen]

    @property
    def tree(self) -> Trees:
        """The formula with numbers in place of the names."""
        plain = [(CONSTANT if s.kind == Kind.OPAQUE else s, value) for s, value in self.nodes]
        return Trees.from_prefixes([plain])

    def with_values(self, values: F64) -> Parametric:
        new = dict(zip(self.constants, values.tolist(), strict=True))
        return Parametric(
            tuple((s, new[s.name] if s.kind == Kind.OPAQUE else old) for s, old in self.nodes)
        )

    def predict(self, X: F64) -> F64:
        from sratlas_core.evaluate import evaluate

        return np.asarray(evaluate(self.tree, X)[0])

    def blocks(self, X: F64, values: F64) -> Iterator[tuple[slice, F64, F64]]:
        """Yield some rows at a time, with the outputs and derivatives for several sets of values.

        `values` is (sets, constants), the outputs are (sets, rows), and the derivatives are
        (sets, constants, rows). Both are good to about twelve digits.
        """
        step = max(256, _BLOCK // len(values))
        for start in range(0, len(X), step):
            rows = slice(start, start + step)
            yield rows, *self._linearise(X[rows], values)

    @np.errstate(all="ignore")
    def _linearise(self, X: F64, values: F64) -> tuple[F64, F64]:
        shape = len(values), len(X)
        named = dict(zip(self.constants, values.T[:, :, None], strict=True))

        def visit(
            symbol: Symbol, value: float, children: list[tuple[F64, _Derivatives]]
        ) -> tuple[F64, _Derivatives]:
            out = np.empty(shape)
            if symbol.kind == Kind.OPAQUE:
                out[:] = named[symbol.name]
                return out, {symbol.name: 1.0}
            if not children:
                out[:] = X[:, symbol.column] if symbol.kind == Kind.VARIABLE else value
                return out, {}
            arguments = [argument.ctypes.data for argument, _ in children]
            _loop(symbol.name)(out.ctypes.data, *(arguments * 3)[:3], out.size)
            total: _Derivatives = {}
            for slope, inner in children:  # The loop has replaced each argument by its slope.
                for name, derivative in inner.items():
                    part = slope * derivative
                    total[name] = total[name] + part if name in total else part
            return out, total

        outputs, derivatives = fold(self.nodes, visit)
        jacobian = np.empty((len(values), len(named), len(X)))
        for at, name in enumerate(named):
            jacobian[:, at] = derivatives[name]
        # A derivative may be undefined where the value is not, as that of sqrt(c*x) is at 0.
        jacobian[~np.isfinite(jacobian)] = 0.0
        return outputs, jacobian


def free_numbers(model: Parametric) -> list[bool]:
    """Mark the exact numbers that could be fitted: all but those in a constant exponent."""

    def visit(
        symbol: Symbol, value: float, children: list[tuple[list[bool], bool]]
    ) -> tuple[list[bool], bool]:
        free = [symbol.kind == Kind.CONSTANT]
        for at, (below, varies) in enumerate(children):
            free += [False] * len(below) if symbol.name == "pow" and at and not varies else below
        return free, symbol.kind == Kind.VARIABLE or any(varies for _, varies in children)

    return fold(model.nodes, visit)[0]


@cache
def _loop(name: str) -> Callable[..., None]:
    """Return the compiled loop that `operator_loops.differentiate` describes."""
    from sratlas_core.operator_loops import slopes_address_of

    signature = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4, ctypes.c_ssize_t)
    return signature(slopes_address_of(name))
