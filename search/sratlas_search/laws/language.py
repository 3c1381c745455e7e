"""Which formulas a search may give, and how they are written for its caller."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sratlas_core.arrays import F64
from sratlas_core.operators import OPERATORS as TABLE
from sratlas_core.rewrite import expressible, rewrite
from sratlas_core.trees import Symbol, Trees, fold
from sratlas_search.laws import tuning
from sratlas_search.laws.formula import FUNCTIONS, Sum
from sratlas_search.laws.reading import NAMED_POWERS
from sratlas_search.laws.simple import COEFFICIENTS, POWERS
from sratlas_search.laws.writing import Prefix, write

OPERATORS = frozenset({"add", "sub", "mul", "div", "neg", "pow", "sqrt", *FUNCTIONS})
"""The operators of a formula, unless the caller names others."""

SNAPPED_POWERS = np.array(sorted(POWERS.items(), key=lambda row: row[1]))
SNAPPED_COEFFICIENTS = np.array(
    [(number.value, number.cost + tuning.Costs.simple) for number in COEFFICIENTS.values()]
)


@dataclass(frozen=True)
class Language:
    """The caller's operators and limits."""

    operators: frozenset[str] = OPERATORS
    max_length: int = 50
    nesting: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """For an outer operator, how deeply each other operator may be nested inside it."""
    dimensions: F64 | None = None
    """(columns + 1, base units): the powers of the base units in each column, then the target."""
    named: frozenset[str] = frozenset()
    """Operators that the caller has asked for by name."""
    fits: Callable[[Trees], bool] | None = None
    """Says whether a tree is within limits of the caller's own."""

    @cached_property
    def functions(self) -> frozenset[str]:
        """The functions that the operators can express, and the others that were named."""
        others = {name for name in self.named if TABLE[name].arity == 1} - {"neg", *NAMED_POWERS}
        return frozenset(FUNCTIONS) & expressible(self.operators) | others

    def written(self, formula: Sum) -> Prefix | None:
        """Write a formula with the operators, or return None if it breaks a limit."""
        prefix = write(formula, self.operators)
        if len(prefix) > 2 * self.max_length:
            return None
        if not {symbol.name for symbol, _ in prefix if symbol.arity} <= self.operators:
            prefix = rewrite(Trees.from_prefixes([prefix]), self.operators).prefix(0)
        return prefix if self.allows(prefix) else None

    def allows(self, prefix: Prefix) -> bool:
        """Say whether a tree in the right operators is within the limits."""
        if not 0 < len(prefix) <= self.max_length:
            return False
        if self.nesting and fold(prefix, self._depths) is None:
            return False
        return self.fits is None or self.fits(Trees.from_prefixes([prefix]))

    def _depths(
        self, symbol: Symbol, _: float, children: list[dict[str, int] | None]
    ) -> dict[str, int] | None:
        """Return how deeply each operator is nested in a subtree, or None if that is too deep."""
        depths: dict[str, int] = {}
        for child in children:
            if child is None:
                return None
            depths |= {name: max(depth, depths.get(name, 0)) for name, depth in child.items()}
        limits = self.nesting.get(symbol.name, {})
        if any(depths.get(name, 0) > limit for name, limit in limits.items()):
            return None
        return depths | {symbol.name: depths.get(symbol.name, 0) + 1}
