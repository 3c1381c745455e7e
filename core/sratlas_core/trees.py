"""Batches of expression trees as flat arrays."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sratlas_core import limits
from sratlas_core.arrays import F64, I32, I64, Array, Bools, Ragged, offsets_of, plain, spans
from sratlas_core.errors import InputError, unknown
from sratlas_core.lazy import compiled, worth_compiling
from sratlas_core.names import column_spellings
from sratlas_core.operators import OPERATORS, Operator

MODES = ("structural", "hybrid")
"""How trees are compared: by their labels alone, or by their constants and weights too."""
MEASURES = ("length", "depth", "visitation_length", "complexity", "variables")
_EMPTY = "the tree is empty"


class Kind(IntEnum):
    CONSTANT = 1
    VARIABLE = 2
    OPERATOR = 3
    OPAQUE = 4
    """A function or terminal of unknown meaning: it has distances, but no values."""


class Symbol(NamedTuple):
    """The label of a node."""

    kind: Kind
    name: str = ""
    arity: int = 0
    column: int = 0

    @property
    def operator(self) -> Operator | None:
        """The row of the operator table that gives it its meaning, if any."""
        row = OPERATORS.get(self.name) if self.kind == Kind.OPERATOR else None
        return row if row and row.accepts(self.arity) else None


CONSTANT = Symbol(Kind.CONSTANT)

Node = tuple[Symbol, float]
"""A label with a constant's value, a variable's weight, or 1."""


def variable(column: int) -> Symbol:
    return Symbol(Kind.VARIABLE, column=column)


def operator(name: str, arity: int | None = None) -> Symbol:
    return Symbol(Kind.OPERATOR, name, OPERATORS[name].arity if arity is None else arity)


def fold[T](prefix: Sequence[Node], visit: Callable[[Symbol, float, list[T]], T]) -> T:
    """Call `visit(symbol, value, results of the children)` bottom-up, without recursion."""
    stack: list[T] = []
    for symbol, value in reversed(prefix):
        stack.append(visit(symbol, value, [stack.pop() for _ in range(symbol.arity)]))
    return stack[0]


@dataclass(frozen=True, eq=False, repr=False)
class Trees:
    """A batch of expression trees, as `sratlas.parse` returns it.

    It has a length, and is indexed as a NumPy array is. The nodes of all trees lie in flat arrays
    in prefix order, so read backwards, children come before their parents. A tree that could not
    be read has no nodes, and its cause is in `errors`.

    Kernels trust the arrays, so make a batch from your own arrays with `from_arrays`.

    Attributes
    ----------
    symbols : tuple of Symbol
        The distinct labels of the nodes.
    nodes : ndarray of int
        Each node's index in `symbols`.
    values : ndarray of float
        Each node's constant or weight, and 1 for the others. It may be one number, broadcast.
    offsets : ndarray of int
        Where each tree's nodes begin, and lastly their number.
    errors : mapping of int to str
        Why each empty tree could not be read, by its position.
    names : tuple of str or None
        The names of the columns that the variables stand for, if known. They are neither sent to a
        server nor stored.

    Examples
    --------
    >>> trees = sratlas.parse(["x0 + 1", "sin(x0)", "x0 +"], strict=False)
    >>> trees.lengths.tolist(), list(trees.errors)
    ([3, 2, 0], [2])
    >>> sratlas.to_text(trees[:2])
    ['x0 + 1.0', 'sin(x0)']
    """

    symbols: tuple[Symbol, ...]
    nodes: I32
    values: F64
    offsets: I64
    errors: Mapping[int, str] = field(default_factory=dict)
    names: tuple[str, ...] | None = None

    @staticmethod
    def from_arrays(
        symbols: Sequence[Symbol], nodes: ArrayLike, values: ArrayLike, lengths: ArrayLike,
        errors: Mapping[int, str] = {},
    ) -> Trees:  # fmt: skip
        """Make a batch from arrays in prefix order.

        Parameters
        ----------
        symbols : sequence of Symbol
            The distinct labels of the nodes.
        nodes : array of int
            Each node's index in `symbols`.
        values : array of float
            Each node's constant or weight, and 1 for an operator.
        lengths : array of int
            Each tree's number of nodes.
        errors : mapping of int to str, optional
            Why a tree is empty, by its position, if that is known already.

        Returns
        -------
        Trees
            A malformed tree is set aside alone. Arrays that disagree raise `InputError`.

        Examples
        --------
        >>> symbols = sratlas.parse("x0 + 1").symbols  # x0, a constant and add
        >>> sratlas.to_text(sratlas.Trees.from_arrays(symbols, [2, 1, 0], [1, 5, 1], [3]))
        ['5.0 + x0']
        """
        indexes, sizes = np.asarray(nodes), np.asarray(lengths)
        limits.TREES.check(sizes.size)
        limits.NODES.check(indexes.size)
        if any(a.ndim != 1 or (a.size and a.dtype.kind not in "iu") for a in (indexes, sizes)):
            raise InputError("a batch's nodes and lengths must be flat arrays of integers")
        numbers = np.asarray(values)
        if numbers.ndim != 1 or numbers.dtype.kind not in "iuf":
            raise InputError("a batch's values must be a flat array of numbers")
        if not all(isinstance(symbol, Symbol) for symbol in symbols):
            raise InputError("a batch's symbols must each be a Symbol")
        if sizes.size and not 0 <= sizes.min() <= sizes.max() <= indexes.size:
            raise InputError(f"a tree's length is outside 0 to the {indexes.size:,} nodes given")
        offsets = offsets_of(sizes)
        if numbers.size != indexes.size or offsets[-1] != indexes.size:
            raise InputError(
                f"the trees' lengths add up to {offsets[-1]:,}, but there are "
                f"{indexes.size:,} nodes and {numbers.size:,} values"
            )
        if indexes.size and not 0 <= indexes.min() <= indexes.max() < len(symbols):
            raise InputError(f"a node refers to a symbol outside the {len(symbols)} given")
        for symbol in symbols:
            most = limits.TREE_NODES.most if symbol.kind >= Kind.OPERATOR else 0
            if not (0 <= symbol.arity <= most and 0 <= symbol.column < limits.COLUMNS.most):
                raise InputError(f"a symbol has an impossible arity or column: {symbol}")
        if numbers.strides != (0,) or numbers.dtype != np.float64:
            numbers = plain(numbers, np.float64)
        trees = Trees(tuple(symbols), plain(indexes, np.int32), numbers, offsets)
        return trees.without({i: errors.get(i, own) for i, own in trees._malformed().items()})

    @staticmethod
    def from_prefixes(prefixes: Iterable[Sequence[Node]]) -> Trees:
        """Make a batch from lists of nodes.

        Parameters
        ----------
        prefixes : iterable of sequences of (Symbol, float)
            Each tree's nodes in prefix order, as `prefix` returns them.

        Returns
        -------
        Trees
            It is checked as in `from_arrays`.

        Examples
        --------
        >>> trees = sratlas.parse(["sin(x0)", "x1 + 2"])
        >>> sratlas.to_text(sratlas.Trees.from_prefixes([trees.prefix(0)[1:]]))
        ['x0']
        """
        table: dict[Symbol, int] = {}
        nodes: list[int] = []
        values: list[float] = []
        lengths = []
        for prefix in prefixes:
            nodes += [table.setdefault(symbol, len(table)) for symbol, _ in prefix]
            values += [value for _, value in prefix]
            lengths.append(len(prefix))
        return Trees.from_arrays(list(table), nodes, values, lengths)

    @staticmethod
    def concatenate(batches: Sequence[Trees]) -> Trees:
        """Join batches end to end.

        Parameters
        ----------
        batches : sequence of Trees
            Those that know their columns' names are matched by name.

        Returns
        -------
        Trees
            It knows its columns' names if every batch does.

        Examples
        --------
        >>> len(sratlas.Trees.concatenate([sratlas.parse("x0"), sratlas.parse(["1", "2"])]))
        3
        """
        if not batches:
            return Trees.from_prefixes([])
        named = dict.fromkeys(batch.names for batch in batches)
        names = tuple(dict.fromkeys(name for own in named for name in own or ()))
        if len(named) > 1:
            batches = [batch.on_columns(names) for batch in batches]
        table: dict[Symbol, int] = {}
        nodes, count = [], 0
        errors: dict[int, str] = {}
        for batch in batches:
            renumbered = [table.setdefault(symbol, len(table)) for symbol in batch.symbols]
            nodes.append(np.array(renumbered, np.int32)[batch.nodes])
            errors.update((count + tree, cause) for tree, cause in batch.errors.items())
            count += len(batch)
        values = np.concatenate([batch.values for batch in batches])
        offsets = offsets_of(np.concatenate([batch.lengths for batch in batches]))
        known = None if None in named else names
        return Trees(tuple(table), np.concatenate(nodes), values, offsets, errors, known)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[Trees]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, which: int | slice | Sequence[int] | Array) -> Trees:
        """Select as NumPy would. One tree is a batch of one."""
        chosen = np.atleast_1d(self._positions[which])
        lengths = self.lengths[chosen]
        nodes = spans(self.offsets[chosen], lengths)
        errors = {int(i): self.errors.get(chosen[i], _EMPTY) for i in np.flatnonzero(lengths == 0)}
        return self._part(nodes, lengths, errors)

    def __repr__(self) -> str:
        return f"<Trees: {len(self):,} trees, {len(self.nodes):,} nodes>"

    @cached_property
    def lengths(self) -> I64:
        """Each tree's number of nodes.

        Examples
        --------
        >>> trees = sratlas.parse(["sin(x0)", "x1 + 2"])
        >>> trees.lengths.tolist()
        [2, 3]
        """
        return np.diff(self.offsets)

    @cached_property
    def arities(self) -> I32:
        """Each symbol's number of children.

        Examples
        --------
        >>> trees = sratlas.parse(["sin(x0)", "x1 + 2"])
        >>> trees.arities[trees.nodes].tolist()
        [1, 0, 2, 0, 0]
        """
        return np.array([symbol.arity for symbol in self.symbols], np.int32)

    @cached_property
    def _positions(self) -> I64:
        return np.arange(len(self))

    def checked(self) -> Trees:
        """Check a batch again, so that kernels can trust it whoever made or changed it.

        Returns
        -------
        Trees
            It is checked as in `from_arrays`.

        Examples
        --------
        >>> trees = sratlas.parse(["sin(x0)", "x1 + 2"])
        >>> trees.nodes[1] = trees.nodes[0]  # sin(sin( is not a whole tree
        >>> list(trees.checked().errors)
        [0]
        """
        arrays = self.nodes, self.values, np.diff(self.offsets)
        return replace(Trees.from_arrays(self.symbols, *arrays, self.errors), names=self.names)

    def on_columns(self, names: Sequence[str] | None) -> Trees:
        """Renumber the variables for a table that has the same columns in another order.

        Parameters
        ----------
        names : sequence of str or None
            The table's column names. It may lack those that no tree uses.

        Returns
        -------
        Trees
            The batch itself, if either side has no names. A missing column raises `InputError`.

        Examples
        --------
        >>> trees = sratlas.parse("a - b", variables=["a", "b"])
        >>> sratlas.to_text(trees.on_columns(["b", "c", "a"]))
        ['x2 - x0']
        """
        if self.names is None or names is None or self.names == tuple(names):
            return self
        own, places = self.names, column_spellings(names)
        moved = {column: places[name] for column, name in enumerate(own) if name in places}
        missing = self.find(lambda s: s.kind == Kind.VARIABLE and s.column not in moved)
        for tree, symbol in missing.items():
            name = own[symbol.column] if symbol.column < len(own) else f"x{symbol.column}"
            cause = unknown("column", name, names)
            raise InputError(f"expression {tree} needs a column that is missing: {cause}")
        renumbered = self.relabel(
            lambda s: variable(moved.get(s.column, 0)) if s.kind == Kind.VARIABLE else s
        )
        return replace(renumbered, names=tuple(names))

    def prefix(self, tree: int) -> list[Node]:
        """List one tree's nodes in prefix order.

        Parameters
        ----------
        tree : int
            The tree's position.

        Returns
        -------
        list of (Symbol, float)
            Each node's label, with its constant, its weight or 1.

        Examples
        --------
        >>> trees = sratlas.parse(["sin(x0)", "x1 + 2"])
        >>> [(symbol.name, value) for symbol, value in trees.prefix(1)]
        [('add', 1.0), ('', 1.0), ('', 2.0)]
        """
        span = slice(self.offsets[tree], self.offsets[tree + 1])
        symbols = map(self.symbols.__getitem__, self.nodes[span].tolist())
        return list(zip(symbols, self.values[span].tolist(), strict=True))

    def find(self, test: Callable[[Symbol], bool]) -> dict[int, Symbol]:
        """Find the trees that hold a certain kind of symbol.

        Parameters
        ----------
        test : callable
            It takes a `Symbol`, and returns whether that is one of those sought.

        Returns
        -------
        dict of int to Symbol
            The first such symbol in each of those trees, by the tree's position.

        Examples
        --------
        >>> trees = sratlas.parse(["sin(x0)", "x1 + 2"])
        >>> list(trees.find(lambda symbol: symbol.name == "add"))
        [1]
        """
        passes = np.array([test(symbol) for symbol in self.symbols], bool)
        if not passes.any():
            return {}
        at = np.flatnonzero(passes[self.nodes])
        trees, first = np.unique(self.offsets.searchsorted(at, "right") - 1, return_index=True)
        found = map(self.symbols.__getitem__, self.nodes[at[first]].tolist())
        return dict(zip(trees.tolist(), found, strict=True))

    def relabel(self, change: Callable[[Symbol], Symbol]) -> Trees:
        """Replace each symbol by another that has the same number of children.

        Parameters
        ----------
        change : callable
            It takes a `Symbol`, and returns the one to put in its place.

        Returns
        -------
        Trees
            A new batch of the same shapes.

        Examples
        --------
        >>> trees = sratlas.parse(["sin(x0)", "x1 + 2"])
        >>> changed = trees.relabel(lambda s: s._replace(name="cos") if s.name == "sin" else s)
        >>> sratlas.to_text(changed[0])
        ['cos(x0)']
        """
        return replace(self, symbols=tuple(map(change, self.symbols)))

    def without(self, causes: Mapping[int, str]) -> Trees:
        """Empty some trees, and record why.

        Parameters
        ----------
        causes : mapping of int to str
            The reason for each tree to be emptied, by its position.

        Returns
        -------
        Trees
            A batch of the same length, with the reasons among its `errors`.

        Examples
        --------
        >>> trees = sratlas.parse(["sin(x0)", "x1 + 2"])
        >>> kept = trees.without({0: "it is periodic"})
        >>> kept.lengths.tolist(), kept.errors
        ([0, 3], {0: 'it is periodic'})
        """
        if not causes:
            return self
        lengths = self.lengths.copy()
        lengths[list(causes)] = 0
        nodes = spans(self.offsets[:-1], lengths)
        return self._part(nodes, lengths, {**self.errors, **causes})

    def join(self, name: str, groups: Ragged) -> Trees:
        """Combine each group of trees into one, with an operator.

        Parameters
        ----------
        name : str
            A binary operator, which is applied from left to right, or a unary one if each group
            has a single tree.
        groups : Ragged
            The positions of the trees in each group.

        Returns
        -------
        Trees
            One tree for each group.

        Examples
        --------
        >>> from sratlas_core.arrays import Ragged
        >>> trees = sratlas.parse(["sin(x0)", "x1 + 2"])
        >>> sratlas.to_text(trees.join("mul", Ragged.from_labels(np.array([0, 0]))))
        ['sin(x0)*(x1 + 2.0)']
        """
        symbol = operator(name)
        symbols = tuple(dict.fromkeys((*self.symbols, symbol)))
        parts = self[groups.items]
        heads = groups.lengths - (symbol.arity - 1)
        starts = parts.offsets[groups.offsets]
        at = np.repeat(starts[:-1], heads)
        nodes = np.insert(parts.nodes, at, symbols.index(symbol))
        values = np.insert(parts.values, at, 1.0)
        return Trees(symbols, nodes, values, starts + offsets_of(heads), names=self.names)

    def _part(self, nodes: Array, lengths: I64, errors: Mapping[int, str]) -> Trees:
        arrays = self.nodes[nodes], self.values[nodes], offsets_of(lengths)
        return Trees(self.symbols, *arrays, errors, self.names)

    def _malformed(self) -> dict[int, str]:
        run = compiled(_are_whole) if worth_compiling(len(self.nodes)) else _are_whole
        wrong = np.flatnonzero(~run(self.nodes, self.offsets, self.arities)).tolist()
        causes = dict.fromkeys(wrong, "the nodes' arities do not make one tree")
        causes |= dict.fromkeys(np.flatnonzero(self.lengths == 0).tolist(), _EMPTY)
        large = np.flatnonzero(self.lengths > limits.TREE_NODES.most).tolist()
        return causes | dict.fromkeys(large, f"the tree has over {limits.TREE_NODES.most:,} nodes")


def _are_whole(nodes: I32, offsets: I64, arities: I32) -> Bools:
    """Return whose open argument slots first run out at their last node."""
    whole = np.empty(len(offsets) - 1, np.bool_)
    for tree in range(len(whole)):
        slots = fewest = 1
        for symbol in nodes[offsets[tree] : offsets[tree + 1]]:
            fewest = min(fewest, slots)
            slots += int(arities[symbol]) - 1
        whole[tree] = fewest > 0 and slots == 0
    return whole
