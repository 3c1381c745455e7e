"""Finding the trees that contain a pattern, by backtracking.

Each node of the pattern, in prefix order, is bound to a node of the tree. The operands of a sum or
a product may be bound anywhere in the tree's chain of that operator, in any order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sratlas_core.arrays import F64, I32, I64, U64, Bools
from sratlas_core.errors import LimitError
from sratlas_core.hashing import subtree_hashes
from sratlas_core.jit import inner_kernel, kernel
from sratlas_core.measures import subtree_lengths
from sratlas_core.trees import CONSTANT, Symbol, Trees
from sratlas_search.models.labels import unprotected
from sratlas_search.models.patterns import ANY_SUBTREE, Pattern

_PARENT, _ELDER, _PLACE, _OPERANDS, _ORDER, _EQUALS, _LITERAL = range(7)
"""What is known of each node of a pattern: its parent, the sibling before it, its place among its
siblings, their number, how their parent orders them, the earlier wildcard of the same name, and
whether it is a constant with a value. Links that lead nowhere are -1."""
_ORDERED, _COMMUTATIVE, _CHAIN = range(3)
_STEPS, _STEPS_PER_NODE = 50_000_000, 500
"""How many bindings may be tried in one batch of trees. The first takes about half a second."""


@dataclass(frozen=True, eq=False)
class _Program:
    """One way to write a pattern, as arrays in prefix order."""

    nodes: tuple[Pattern, ...]
    table: I32
    values: F64


class Matcher:
    """Searches trees from `as_binary` for a pattern, given as the ways to write it."""

    def __init__(self, ways: Sequence[Pattern]) -> None:
        self._programs = [_program(way) for way in ways]
        self._repeats = any((p.table[:, _EQUALS] >= 0).any() for p in self._programs)
        self.needs_values = self._repeats or any(p.table[:, _LITERAL].any() for p in self._programs)
        """Whether the values of the trees' constants matter."""

    def __call__(self, trees: Trees, among: Bools) -> Bools:
        """Return which of the trees in `among` contain the pattern."""
        found, lengths = ~among, subtree_lengths(trees)  # a tree that is marked is not searched
        hashes = subtree_hashes(trees, "hybrid") if self._repeats else np.empty(0, np.uint64)
        values = trees.values if self.needs_values else np.empty(0)
        steps = _STEPS + _STEPS_PER_NODE * len(trees.nodes)
        for program in self._programs:
            pattern = _accepted(program, trees.symbols), program.table, program.values
            steps = _search(
                trees.nodes, values, lengths, hashes, trees.offsets, *pattern, steps, found
            )
            if steps < 0:
                raise LimitError(
                    "the pattern can be tried in too many ways on these models' long sums or "
                    "products; give it fewer terms or factors, or limit the models' length"
                )
        return found & among


def _program(root: Pattern) -> _Program:
    nodes: list[Pattern] = []
    rows: list[list[int]] = []
    named: dict[str, int] = {}

    def add(node: Pattern, links: list[int]) -> int:
        at, first = len(nodes), -1
        if node.wildcard[1:] and named.setdefault(node.wildcard, at) != at:
            first = named[node.wildcard]
        nodes.append(node)
        rows.append([*links, first, node.symbol == CONSTANT])
        row = node.symbol.operator if node.symbol else None
        order = _CHAIN if node.is_chain else _COMMUTATIVE if row and row.commutative else _ORDERED
        elder = -1
        for place, child in enumerate(node.children):
            elder = add(child, [at, elder, place, len(node.children), order])
        return at

    add(root, [-1, -1, 0, 1, _ORDERED])
    return _Program(tuple(nodes), np.array(rows, np.int32), np.array([n.value for n in nodes]))


@lru_cache(maxsize=256)
def _accepted(program: _Program, symbols: tuple[Symbol, ...]) -> Bools:
    """Return which symbols each node of the pattern can be bound to."""

    def accepts(node: Pattern, symbol: Symbol) -> bool:
        if node.symbol is None:
            return node.wildcard[0] == ANY_SUBTREE or symbol == CONSTANT
        return node.symbol in (symbol, unprotected(symbol))

    table = [[accepts(node, symbol) for symbol in symbols] for node in program.nodes]
    return np.array(table, bool).reshape(len(program.nodes), len(symbols))


@kernel
def _search(
    nodes: I32, values: F64, lengths: I32, hashes: U64, offsets: I64,
    accepted: Bools, table: I32, literals: F64, steps: int, found: Bools,
) -> int:  # fmt: skip
    """Mark the trees that contain the pattern. Return the steps left, or -1 if they ran out."""
    bound, tried = np.empty(len(table), np.int64), np.zeros(len(nodes), np.bool_)
    chain = len(table) > 1 and table[1, _ORDER] == _CHAIN
    for tree in range(len(found)):
        for root in range(offsets[tree], offsets[tree + 1]):
            if found[tree]:
                break
            if not accepted[0, nodes[root]]:
                continue
            if chain:  # an attempt at the top of a chain covers all of it
                tried[root + 1] = tried[root + 1 + lengths[root + 1]] = True
            if tried[root] or (table[0, _LITERAL] and values[root] != literals[0]):
                continue
            bound[0], node, fresh = root, 1, True
            while 0 < node < len(table):
                steps -= 1
                if steps < 0:
                    return -1
                at = bound[node] = _next(nodes, lengths, accepted, table, bound, node, fresh)
                if at < 0:
                    node, fresh = node - 1, False
                    continue
                twin = table[node, _EQUALS]
                fresh = (
                    accepted[node, nodes[at]]
                    and not (table[node, _LITERAL] and values[at] != literals[node])
                    and (twin < 0 or hashes[at] == hashes[bound[twin]])
                    and _fits_beside_siblings(lengths, table, bound, node)
                )
                node += fresh
            found[tree] = node > 0
    return steps


@inner_kernel
def _next(
    nodes: I32, lengths: I32, accepted: Bools, table: I32, bound: I64, node: int, fresh: bool
) -> int:
    """Return the first or the next node of the tree to try for a node of the pattern, or -1."""
    parent, order, elder = table[node, _PARENT], table[node, _ORDER], table[node, _ELDER]
    above, at = bound[parent], bound[node]
    if fresh:
        return int(
            bound[elder] + lengths[bound[elder]] if order == _ORDERED and elder >= 0 else above + 1
        )
    at += 1 if order == _CHAIN and accepted[parent, nodes[at]] else lengths[at]
    return int(at) if order != _ORDERED and at < above + lengths[above] else -1


@inner_kernel
def _fits_beside_siblings(lengths: I32, table: I32, bound: I64, node: int) -> bool:
    """Operands may not overlap. Only those of the pattern's outermost chain may leave some over."""
    at, elder, parent = bound[node], table[node, _ELDER], table[node, _PARENT]
    covered = lengths[at]
    while elder >= 0:
        other = bound[elder]
        if other < at + lengths[at] and at < other + lengths[other]:
            return False
        covered, elder = covered + lengths[other] + 1, table[elder, _ELDER]
    last = table[node, _PLACE] == table[node, _OPERANDS] - 1
    if last and parent > 0 and table[node, _ORDER] == _CHAIN:
        return bool(covered == lengths[bound[parent]])
    return True
