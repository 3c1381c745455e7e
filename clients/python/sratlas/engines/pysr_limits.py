"""PySR's limits on the shape of an expression. It drops any guess that breaks one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from sratlas_core.trees import Kind, Node, Symbol, fold

_UNLIMITED = -1
"""How PySR writes that an argument may have any complexity."""


class _Subtree(NamedTuple):
    prefix: list[Node]
    complexity: float
    nesting: dict[str, int]
    """The most times that each operator occurs on a path from the root to a leaf."""
    allowed: bool
    depth: int = 1
    factors: tuple[_Subtree, ...] = ()
    """What a product multiplies, however it is bracketed. Any other subtree has none."""


@dataclass(frozen=True)
class ShapeLimits:
    """PySR's options of the same names, with our operators' names as their keys."""

    maxsize: int
    maxdepth: int | None
    constraints: Mapping[str, Sequence[int]]
    nested_constraints: Mapping[str, Mapping[str, int]]
    complexity_of_operators: Mapping[str, float]
    complexity_of_constants: float
    complexity_of_variables: Sequence[float]

    def conforming(self, prefix: Sequence[Node]) -> list[Node] | None:
        """Return the tree in a form that keeps to the limits, or None if it breaks them."""
        tree = fold(prefix, self._subtree)
        too_deep = self.maxdepth is not None and tree.depth > self.maxdepth
        fits = tree.allowed and round(tree.complexity) <= self.maxsize and not too_deep
        return tree.prefix if fits else None

    def _subtree(self, symbol: Symbol, value: float, children: list[_Subtree]) -> _Subtree:
        if symbol.kind == Kind.CONSTANT:
            return _Subtree([(symbol, value)], self.complexity_of_constants, {}, True)
        if symbol.kind == Kind.VARIABLE:
            complexity = self.complexity_of_variables[symbol.column]
            return _Subtree([(symbol, value)], complexity, {}, True)
        tree = self._applied(symbol, children)
        if symbol.name != "mul":
            return tree
        factors = tuple(factor for child in children for factor in child.factors or [child])
        if not tree.allowed:  # (a*x)*sin(x) has two long sides, but (sin(x)*a)*x has one
            ordered = sorted(factors, key=lambda factor: -factor.complexity)
            tree = reduce(lambda left, right: self._applied(symbol, [left, right]), ordered)
        return tree._replace(factors=factors)

    def _applied(self, symbol: Symbol, children: list[_Subtree]) -> _Subtree:
        name, limits = symbol.name, self.constraints.get(symbol.name, ())
        if name == "mul" and limits:  # PySR moves the looser limit of a product to the left
            limits = sorted(limits, key=lambda most: (most != _UNLIMITED, -most))
            children = sorted(children, key=lambda child: -child.complexity)
        inner = {name for child in children for name in child.nesting}
        nesting = {name: max(child.nesting.get(name, 0) for child in children) for name in inner}
        allowed = (
            all(child.allowed for child in children)
            and all(
                most == _UNLIMITED or round(child.complexity) <= most
                for child, most in zip(children, limits, strict=False)
            )
            and all(
                nesting.get(nested, 0) <= most
                for nested, most in self.nested_constraints.get(name, {}).items()
            )
        )
        return _Subtree(
            [(symbol, 1.0), *(node for child in children for node in child.prefix)],
            self.complexity_of_operators.get(name, 1) + sum(child.complexity for child in children),
            nesting | {name: nesting.get(name, 0) + 1},
            allowed,
            1 + max(child.depth for child in children),
        )
