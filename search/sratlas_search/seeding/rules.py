"""What the caller's engine allows in a seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sratlas_core.arrays import Bools
from sratlas_core.dialects import dialect_named
from sratlas_core.errors import InputError
from sratlas_core.measures import measure
from sratlas_core.operators import OPERATORS
from sratlas_core.rewrite import expressible, rewrite
from sratlas_core.trees import Trees, operator, variable


@dataclass(frozen=True)
class Rules:
    """An engine's operators, its way of counting nodes, and its limits on a tree's size."""

    operators: frozenset[str]
    weighted: bool
    """Whether a variable carries a coefficient in its own node, as in Operon."""
    max_length: int
    max_depth: float

    @staticmethod
    def of(
        dialect: str, operators: Sequence[str] | None, max_length: int, max_depth: int | None
    ) -> Rules:
        """Return the rules of an engine, given its dialect and its operators in that dialect."""
        engine = dialect_named(dialect)
        meanings = frozenset(engine.printed) if operators is None else engine.meanings(operators)
        return Rules(meanings, engine.weighted, max_length, max_depth or np.inf)

    def __post_init__(self) -> None:
        if not {"add", "mul"} <= self.writable:
            raise InputError(
                "seeds are scaled to fit the target, so the operators must include add or sub, "
                "and mul or div"
            )

    @cached_property
    def unprotected(self) -> frozenset[str]:
        """The engine's operators, with the plain one in place of each protected one."""
        return frozenset(OPERATORS[name].protects or name for name in self.operators)

    @property
    def writable(self) -> frozenset[str]:
        """Every operator that the engine has or can express."""
        return expressible(self.unprotected)

    def cost(self, name: str) -> tuple[int, int, int]:
        """Return what it takes to write an operator with those that the engine has.

        The three numbers are the nodes that it adds, the copies of its first argument that it
        needs, and the levels that it adds above that argument.
        """
        if name not in self.writable:
            return 1, 1, 1
        leaves = [(variable(column), 1.0) for column in range(OPERATORS[name].arity)]
        written = self.plain(Trees.from_prefixes([[(operator(name), 1.0), *leaves]]))
        copies = [symbol for symbol, _ in written.prefix(0)].count(leaves[0][0])
        nodes = int(written.lengths[0]) - copies - len(leaves) + 1
        return nodes, copies, int(measure(written, "depth")[0]) - 1

    def plain(self, trees: Trees) -> Trees:
        """Write trees in the engine's shape, with unprotected operators."""
        return rewrite(trees, self.unprotected, self.weighted)

    def native(self, plain: Trees) -> Trees:
        """Put the engine's protected operators in place of the plain ones, node for node."""
        own = {OPERATORS[name].protects: name for name in sorted(self.operators)}
        own |= {name: name for name in self.operators}
        return plain.relabel(lambda s: s._replace(name=own.get(s.name, s.name)) if s.arity else s)

    def fit(self, plain: Trees) -> Bools:
        """Return which trees are within the limits on length and depth."""
        return (plain.lengths <= self.max_length) & (measure(plain, "depth") <= self.max_depth)
