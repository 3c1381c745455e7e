"""An engine's own function set: labels for its functions, and values by its own code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from sratlas.engines.probing import probe, quietly
from sratlas_core.arrays import F64
from sratlas_core.trees import Kind, Symbol, Trees

_VALUES = 2**24
"""Values of subtrees in memory at once."""


@dataclass(frozen=True)
class Primitive:
    name: str
    arity: int
    function: Callable[..., Any] | None
    node: Any
    """What stands for it in the engine's trees."""


class Primitives:
    def __init__(self, primitives: Sequence[Primitive], scalars: bool) -> None:
        self._given = primitives, scalars
        self.symbols: dict[str, Symbol] = {}
        """By the engine's name."""
        self.nodes: dict[str, Any] = {}
        """The engine's node for each operator that it has."""
        self.exact = True
        """Whether the operator table gives every function's values."""
        self._functions: dict[Symbol, Callable[..., F64]] = {}
        for primitive in primitives:
            symbol = Symbol(Kind.OPAQUE, f"{primitive.name}'", primitive.arity)
            meaning = primitive.function and probe(primitive.function, primitive.arity, scalars)
            if meaning and meaning.operator and meaning.operator not in self.nodes:
                symbol = Symbol(Kind.OPERATOR, meaning.operator, primitive.arity)
                self.nodes[meaning.operator] = primitive.node
            if meaning:
                self._functions[symbol] = meaning.function
            self.exact &= bool(meaning and meaning.exact and symbol.kind == Kind.OPERATOR)
            self.symbols[primitive.name] = symbol

    def __reduce__(self) -> tuple[Any, ...]:
        return Primitives, self._given

    def outputs(self, trees: Trees, X: F64) -> F64:
        """Return the (trees, rows) outputs of the engine's functions; NaN where one raises."""
        outputs = np.full((len(trees), len(X)), np.nan)
        readable = np.flatnonzero(trees.lengths)
        batches = trees.offsets[readable] * len(X) // _VALUES
        for batch in np.split(readable, np.flatnonzero(np.diff(batches)) + 1):
            if len(batch):
                with quietly():
                    outputs[batch] = self._outputs(trees[batch], X)
        return outputs

    def _outputs(self, trees: Trees, X: F64) -> F64:
        """Evaluate each distinct subtree once, with one call for all of a symbol and a length."""
        from sratlas_core.hashing import subtree_hashes
        from sratlas_core.measures import subtree_lengths

        lengths = subtree_lengths(trees).astype(np.int64)
        hashes = subtree_hashes(trees, "hybrid")
        # Sorted by length and then symbol, children come first and each call fills one run.
        distinct, slots = np.unique(hashes, return_inverse=True)
        roots = np.empty(len(distinct), np.int64)
        roots[slots] = np.arange(len(slots))
        keys = lengths[roots] * len(trees.symbols) + trees.nodes[roots]
        order = np.argsort(keys)
        roots, slots = roots[order], np.argsort(order)[slots]
        values = np.empty((len(roots), len(X)))
        for start, stop in pairwise([0, *np.flatnonzero(np.diff(keys[order])) + 1, len(roots)]):
            symbol, run = trees.symbols[trees.nodes[roots[start]]], values[start:stop]
            if symbol.kind == Kind.CONSTANT:
                run[:] = trees.values[roots[start:stop], None]
            elif symbol.kind == Kind.VARIABLE and symbol.column < X.shape[1]:
                run[:] = X[:, symbol.column]
            elif symbol in self._functions:
                arguments, child = [], roots[start:stop] + 1
                for _ in range(symbol.arity):
                    arguments.append(values.take(slots[child], axis=0).ravel())
                    child = child + lengths[child]
                run.ravel()[:] = self._functions[symbol](*arguments)
            else:
                run[:] = np.nan
        return values[slots[trees.offsets[:-1]]]
