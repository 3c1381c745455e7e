"""An engine's function set: which operator each function is, and how far that can be trusted.

An adapter first reads individuals as *opaque* trees, in which every function has the engine's own
name and no meaning. `Primitives` then computes their outputs with the engine's code, or puts our
operators in place of the functions.
"""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sratlas.engines.calling import Caller, Results, are_of_type
from sratlas.engines.probing import Identification, identify
from sratlas_core.arrays import F64, I64, Bools, spans
from sratlas_core.trees import Kind, Symbol, Trees, operator


@dataclass(frozen=True)
class Primitive:
    """One function of an engine's set."""

    name: str
    function: Callable[..., Any] | None
    """None for a function whose code we do not have, such as an ADF."""
    types: tuple[type, ...]
    """The declared type of each argument: bool, int or float."""
    returns: type = float

    @property
    def symbol(self) -> Symbol:
        return opaque(self.name, len(self.types))


def opaque(name: str, arity: int) -> Symbol:
    """Label an engine's function. The prime keeps its name apart from those of our operators."""
    return Symbol(Kind.OPAQUE, f"{name}'", arity)


class Primitives:
    """The functions of an engine, each identified by probing.

    With `scalars`, the engine calls them on Python numbers. X holds the training rows, if any.
    """

    def __init__(self, primitives: Sequence[Primitive], scalars: bool, X: F64 | None) -> None:
        self._found = {
            p.symbol: identify(Caller(p.function, p.types), scalars, X)
            for p in primitives
            if p.function and p.types
        }
        self.symbols = {p.name: p.symbol for p in primitives}
        """The opaque symbol of each function, by the engine's name for it."""
        self.operators: dict[Symbol, Symbol] = {}
        """The operator that each identified function equals or resembles."""
        self._exact = _exact(primitives, self._found)
        self._count = len(primitives)
        # Exact functions on floats choose first, so that `and_` does not take `mul` from them.
        for p in sorted(primitives, key=lambda p: (p.symbol not in self._exact, bool in p.types)):
            found = self._found.get(p.symbol)
            candidates = [operator(name) for name in found.operators] if found else []
            if set(p.types) == {bool}:
                candidates.sort(key=lambda symbol: not symbol.name.startswith("logical"))
            free = [symbol for symbol in candidates if symbol not in self.operators.values()]
            if choices := free or candidates * (p.symbol in self._exact):
                self.operators[p.symbol] = choices[0]

    @property
    def exact(self) -> bool:
        """Whether every function equals an operator, so that we can evaluate the trees."""
        return len(self._exact) == self._count

    def for_seeds(self, usable: Collection[Symbol] | None = None) -> dict[Symbol, Symbol]:
        """Map each operator that seeds may use to the function that stands for it."""
        pairs = reversed(self.operators.items())  # so that the exact function of two is kept
        return {ours: theirs for theirs, ours in pairs if usable is None or theirs in usable}

    def labelled(self, trees: Trees) -> Trees:
        """Name each function as the operator that it equals or resembles.

        This is right for distances and sizes, which never evaluate a tree.
        """
        return trees.relabel(lambda symbol: self.operators.get(symbol, symbol))

    def trusted(self, trees: Trees, X: F64 | None) -> Trees:
        """Put operators in opaque trees wherever they give the engine's values on X.

        A function that only resembles its operator stays opaque at each node where the two differ
        on a row, and at every node if there are no rows to check.
        """
        doubted = self.operators.keys() - self._exact
        if X is None:
            return self._labelled_except(trees, _nodes_of(trees, doubted))
        return self._labelled_except(trees, self._differing(trees, X, doubted))

    def trusted_anywhere(self, trees: Trees, X: F64) -> Trees:
        """Put in only those operators that no probe and no row of X tells from their functions.

        This is right for a model, which will be evaluated on rows that we have not seen.
        """
        differing = self._differing(trees, X, set(self._exact))
        return self._labelled_except(
            trees, differing | _nodes_of(trees, self.operators.keys() - self._exact)
        )

    def agreeing(self, trees: Trees, X: F64, functions: dict[Symbol, Symbol]) -> Bools:
        """Return which seeds keep their values on X with `functions` in place of the operators."""
        theirs = trees.relabel(lambda symbol: functions.get(symbol, symbol))
        differing = self._differing(theirs, X, self.operators.keys())
        return np.asarray(~np.logical_or.reduceat(differing, trees.offsets[:-1]))

    def outputs(self, trees: Trees, X: F64, rows: I64 | slice = slice(None)) -> F64:
        """Compute the outputs of opaque trees on some rows of X, with the engine's functions."""
        from sratlas.engines.subtrees import outputs_of

        if all(found.elementwise for found in self._found.values()):
            return outputs_of(trees, X[rows], self._apply)
        # A function such as `x - x.mean()` must see all the rows that its engine shows it.
        return outputs_of(trees, X, self._apply, rows)

    def _apply(self, symbol: Symbol, arguments: list[F64], subtrees: I64) -> Results:
        found, size = self._found.get(symbol), len(arguments[0])
        if found is None:
            return Results(np.full(size, math.nan), np.ones(size, bool))
        if found.elementwise:
            return found.call(*arguments)
        parts = (np.split(argument, len(subtrees)) for argument in arguments)
        values, failed = zip(*map(found.call, *parts, strict=True), strict=True)
        return Results(np.concatenate(values), np.concatenate(failed))

    def _differing(self, trees: Trees, X: F64, checked: Collection[Symbol]) -> Bools:
        """Return the nodes at which one of the checked functions differs from its operator on X."""
        differing = np.zeros(len(trees.nodes), bool)
        if holding := trees.find(lambda symbol: symbol in checked):
            from sratlas.engines.subtrees import batches

            for batch in batches(trees, np.array(list(holding)), len(X)):
                nodes = spans(trees.offsets[batch], trees.lengths[batch])
                differing[nodes] = self._differing_in_batch(trees[batch], X, checked)
        return differing

    def _differing_in_batch(self, trees: Trees, X: F64, checked: Collection[Symbol]) -> Bools:
        from sratlas.engines.subtrees import Subtrees, operator_values

        subtrees = Subtrees(trees)
        differing = np.zeros(len(subtrees), bool)

        def apply(symbol: Symbol, arguments: list[F64], numbers: I64) -> Results:
            if symbol not in checked:
                return self._apply(symbol, arguments, numbers)
            # Ours comes first, because a user's function may write into its arguments.
            expected = operator_values(self.operators[symbol], arguments)
            results = self._apply(symbol, arguments, numbers)
            differing[numbers] = ~results.agree(expected).reshape(len(numbers), -1).all(axis=1)
            if differing[numbers].any():
                self._exact.discard(symbol)  # the rows have shown what the probes missed
            return results

        subtrees.outputs(X, apply)
        return differing[subtrees.numbers]

    def _labelled_except(self, trees: Trees, kept: Bools) -> Trees:
        """Label the trees, but leave the nodes in `kept` opaque."""
        labelled = self.labelled(trees)
        if not kept.any():
            return labelled
        nodes = np.where(kept, trees.nodes + len(trees.symbols), trees.nodes)
        return replace(labelled, symbols=labelled.symbols + trees.symbols, nodes=nodes)


def _nodes_of(trees: Trees, symbols: Collection[Symbol]) -> Bools:
    return np.array([symbol in symbols for symbol in trees.symbols], bool)[trees.nodes]


def _exact(primitives: Sequence[Primitive], found: dict[Symbol, Identification]) -> set[Symbol]:
    """Return the functions that equal an operator on every argument that they can be given.

    An argument declared as bool or int is probed only with such values. That proves nothing if
    another function breaks its declaration, as a true division of integers does.
    """
    probed = [p for p in primitives if p.symbol in found]
    broken = {p.returns for p in probed if not are_of_type(found[p.symbol].values, p.returns).all()}
    return {p.symbol for p in probed if found[p.symbol].exact and broken.isdisjoint(p.types)}
