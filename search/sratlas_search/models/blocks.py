"""Building blocks: the small subtrees that models share, with the mean fit of those models.

Blocks are the same if they differ only in their constants' values, in the order of commutative
arguments, or in whether an operator is protected.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from sratlas_core import limits
from sratlas_core.arrays import F64, I32, I64, U64, Array
from sratlas_core.hashing import mix
from sratlas_core.jit import inner_kernel, kernel
from sratlas_core.measures import subtree_lengths
from sratlas_core.trees import Symbol, Trees
from sratlas_search.models.labels import label_hash, unprotected

TALLY = np.dtype(
    [
        ("hash", np.uint64),
        ("models", np.int32),
        ("occurrences", np.int32),
        ("r2", np.float64),
        ("scaled_r2", np.float64),
        ("last_model", np.int32),
        ("length", np.int32),
        ("batch", np.int32),
        ("node", np.int32),
    ],
    align=True,
)
"""What is known of a block: its counts, the sums of its models' fits, and where it first occurs."""
_STEP = 0x9E3779B97F4A7C15
"""An odd factor between the hashes of arguments whose order matters."""
_AT_ONCE = 2**16
"""How many occurrences are added between checks that the table has room."""


class Tally:
    """Counts the blocks of `shortest` to `longest` nodes in batches of trees from `as_binary`.

    With a `depth`, a block is the top so many levels of a subtree, with wildcards below them.
    """

    def __init__(self, shortest: int, longest: int, depth: int | None) -> None:
        self._shortest, self._longest = shortest, longest
        # A block with more levels than `longest` is too long whether or not it is cut.
        self._depth = 0 if depth is None or depth > longest else depth
        self._table, self._blocks, self._models = np.zeros(4 * _AT_ONCE, TALLY), 0, 0

    def add(self, batch: int, trees: Trees, counted: I32, fits: F64) -> None:
        """Count the blocks of the trees at the positions `counted`, with two `fits` each."""
        labels, steps = _labels(trees.symbols)
        arrays = trees.nodes, trees.offsets, counted, trees.arities, labels, steps
        hashes, places = _occurrences(
            *arrays, subtree_lengths(trees), self._depth, self._shortest, self._longest
        )
        for start in range(0, len(hashes), _AT_ONCE):
            if 4 * (self._blocks + _AT_ONCE) > 3 * len(self._table):
                self._table, old = np.zeros(2 * len(self._table), TALLY), self._table
                _move(old, self._table)
            part = slice(start, start + _AT_ONCE)
            self._blocks += _add(self._table, hashes[part], places[part], fits, self._models, batch)
            limits.BLOCKS.check(self._blocks)
        self._models += len(counted)

    def rows(self, min_models: int) -> Array:
        """Return the `TALLY` of each block that enough models have."""
        return np.asarray(self._table[self._table["models"] >= min_models])

    def prefix(self, trees: Trees, node: int) -> list[Symbol | None]:
        """Return the block at a node in prefix order, with None for each wildcard."""

        def visit(level: int) -> Iterator[Symbol | None]:
            nonlocal node
            if self._depth and level == self._depth:
                yield None
                open_slots = 1
                while open_slots:
                    open_slots, node = open_slots + trees.arities[trees.nodes[node]] - 1, node + 1
                return
            symbol, node = trees.symbols[trees.nodes[node]], node + 1
            yield unprotected(symbol)
            for _ in range(symbol.arity):
                yield from visit(level + 1)

        return list(visit(0))


@lru_cache(maxsize=64)
def _labels(symbols: tuple[Symbol, ...]) -> tuple[U64, U64]:
    plain = list(map(unprotected, symbols))
    steps = [1 if symbol.operator and symbol.operator.commutative else _STEP for symbol in plain]
    return np.array(list(map(label_hash, plain)), np.uint64), np.array(steps, np.uint64)


@kernel
def _occurrences(
    nodes: I32, offsets: I64, counted: I32, arities: I32, labels: U64, steps: U64, lengths: I32,
    depth: int, shortest: int, longest: int,
) -> tuple[U64, I32]:  # fmt: skip
    """Return each occurrence's hash, and its tree's place in `counted`, its node and its length.

    Read backwards, children are hashed before their parents, which hashes whole subtrees. Read
    forwards, a parent sees its children's hashes of the pass before, so each pass adds one level.
    """
    hashes, sizes = np.zeros(len(nodes), np.uint64), np.ones(len(nodes), np.int32)
    found, places = np.empty(len(nodes), np.uint64), np.empty((len(nodes), 3), np.int32)
    count = 0
    for tree in range(len(counted)):
        begin, end = offsets[counted[tree]], offsets[counted[tree] + 1]
        for _ in range(max(depth, 1)):
            for turn in range(end - begin):
                at = begin + turn if depth else end - 1 - turn
                symbol, h, size, child = nodes[at], np.uint64(0), 1, at + 1
                if depth or lengths[at] <= longest:
                    for _ in range(arities[symbol]):
                        h, size = h * steps[symbol] + hashes[child], size + sizes[child]
                        child += lengths[child]
                    hashes[at] = mix(h + labels[symbol])
                sizes[at] = size if depth else lengths[at]
        for at in range(begin, end):
            found[count] = hashes[at]
            places[count, 0], places[count, 1], places[count, 2] = tree, at, sizes[at]
            count += (shortest <= sizes[at]) & (sizes[at] <= longest)
    return found[:count], places[:count]


@inner_kernel
def _slot(table: Array, key: np.uint64) -> int:
    """Return where a block is in the table, or where it belongs. The size is a power of two."""
    at = np.int64(key) & (len(table) - 1)
    while table[at]["models"] and table[at]["hash"] != key:
        at = (at + 1) & (len(table) - 1)
    return int(at)


@kernel
def _move(old: Array, new: Array) -> None:
    for at in range(len(old)):
        if old[at]["models"]:
            new[_slot(new, old[at]["hash"])] = old[at]


@kernel
def _add(table: Array, hashes: U64, places: I32, fits: F64, earlier: int, batch: int) -> int:
    """Add occurrences to the table, and return how many blocks were new to it."""
    new = 0
    for at in range(len(hashes)):
        row, tree = table[_slot(table, hashes[at])], places[at, 0]
        if not row["models"]:
            row["hash"], row["batch"], row["last_model"] = hashes[at], batch, -1
            row["node"], row["length"] = places[at, 1], places[at, 2]
            new += 1
        row["occurrences"] += 1
        if row["last_model"] != earlier + tree:
            row["last_model"] = earlier + tree
            row["models"] += 1
            row["r2"] += fits[tree, 0]
            row["scaled_r2"] += fits[tree, 1]
    return new
