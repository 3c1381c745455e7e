"""Evaluating a batch of trees with functions that are given in Python."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from sratlas.engines.calling import Results, quietly
from sratlas_core.arrays import F64, I64, Bools
from sratlas_core.evaluate import evaluate
from sratlas_core.hashing import subtree_hashes
from sratlas_core.measures import subtree_lengths
from sratlas_core.trees import Kind, Symbol, Trees, variable

_VALUES = 2**24
"""How many values of subtrees are kept in memory at once, which makes 128 MB."""

type Apply = Callable[[Symbol, list[F64], I64], Results]
"""Computes a function for several subtrees at once. It is given the function's symbol, a flat
array for each argument with the subtrees' rows end to end, and the subtrees' numbers."""


class Subtrees:
    """The distinct subtrees of a batch, numbered so that children come before their parents."""

    def __init__(self, trees: Trees) -> None:
        self.trees, self._lengths = trees, subtree_lengths(trees).astype(np.int64)
        distinct, numbers = np.unique(subtree_hashes(trees, "hybrid"), return_inverse=True)
        roots = np.empty(len(distinct), np.int64)
        roots[numbers] = np.arange(len(numbers))
        # Subtrees of one length and one symbol form a group, which one call can compute.
        keys = self._lengths[roots] * len(trees.symbols) + trees.nodes[roots]
        order = np.argsort(keys)
        self._roots = roots[order]
        self._groups = [0, *np.flatnonzero(np.diff(keys[order])) + 1, len(roots)]
        self.numbers: I64 = np.argsort(order)[numbers]
        """The number of the subtree under each node."""

    def __len__(self) -> int:
        return len(self._roots)

    @quietly()
    def outputs(self, X: F64, apply: Apply) -> F64:
        """Return the (trees, rows) outputs. A tree is NaN on a row where any of its calls fails."""
        trees, values = self.trees, np.empty((len(self), len(X)))
        failed: Bools = np.zeros(values.shape, bool)
        for start, stop in pairwise(self._groups):
            roots, group = self._roots[start:stop], values[start:stop]
            symbol = trees.symbols[trees.nodes[roots[0]]]
            if symbol.kind == Kind.CONSTANT:
                group[:] = trees.values[roots, None]
            elif symbol.kind == Kind.VARIABLE and symbol.column < X.shape[1]:
                group[:] = X[:, symbol.column]
            elif symbol.arity:
                arguments, children = [], roots + 1
                for _ in range(symbol.arity):
                    arguments.append(values.take(self.numbers[children], axis=0).ravel())
                    children = children + self._lengths[children]
                results = apply(symbol, arguments, np.arange(start, stop))
                group.ravel()[:], failed[start:stop].ravel()[:] = results
            else:
                group[:], failed[start:stop] = np.nan, True
        outputs: F64 = values[self.numbers[trees.offsets[:-1]]]
        if failed.any():
            outputs[np.logical_or.reduceat(failed[self.numbers], trees.offsets[:-1])] = np.nan
        return outputs


def batches(trees: Trees, chosen: I64, rows: int) -> Iterator[I64]:
    """Split the positions of the chosen trees into batches whose subtrees' values fit in memory."""
    lengths = trees.lengths[chosen]
    filled = (lengths.cumsum() - lengths) * rows // _VALUES
    if len(chosen):
        yield from np.split(chosen, np.flatnonzero(np.diff(filled)) + 1)


def outputs_of(trees: Trees, X: F64, apply: Apply, rows: I64 | slice = slice(None)) -> F64:
    """Evaluate any number of trees on X, and keep the given rows. An empty tree gives NaN."""
    outputs = np.full((len(trees), len(X[rows])), np.nan)
    for batch in batches(trees, np.flatnonzero(trees.lengths), len(X)):
        outputs[batch] = Subtrees(trees[batch]).outputs(X, apply)[:, rows]
    return outputs


def operator_values(symbol: Symbol, arguments: list[F64]) -> F64:
    """Return what `sratlas.evaluate` computes for an operator on these arguments."""
    leaves = [(variable(column), 1.0) for column in range(symbol.arity)]
    tree = Trees.from_prefixes([[(symbol, 1.0), *leaves]])
    return np.asarray(evaluate(tree, np.array(arguments).T)[0])
