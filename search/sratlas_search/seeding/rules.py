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
    operators: frozenset[str]
    weighted: bool
    max_length: int
    max_depth: float

    @staticmethod
    def of(
        dialect: str, operators: Sequence[str] | None, max_length: int, max_depth: int | None
    ) -> Rules:
        """Return the rules of an engine, given its dialect and its operators in that dialect."""
        engine = dialect_named(dialect)
        meanings = frozenset(engine.printed) if operators is None else engine.meanings(operators)
        rules = Rules(meanings, engine.weighted, max_length, max_depth or np.inf)
        if not {"add", "mul"} <= rules.writable:
            raise InputError(
                "seeds are scaled to fit the target, so the operators must include add or sub, "
                "and mul or div"
            )
        return rules

    @cached_property
    def unprotected(self) -> frozenset[str]:
        return frozenset(OPERATORS[name].protects or name for name in self.operators)

    @property
    def writable(self) -> frozenset[str]:
        """Every operator that the engine has or can express."""
        return expressible(self.unprotected)

    def cost(self, name: str) -> tuple[int, int, int]:
        """Return the nodes that writing an operator adds, and the copies and the added depth of
        its first argument."""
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
        return plain.relabel(lambda s: s._replace(name=own.get(s.name, s.name)))

    def fit(self, plain: Trees) -> Bools:
        return (plain.lengths <= self.max_length) & (measure(plain, "depth") <= self.max_depth)
