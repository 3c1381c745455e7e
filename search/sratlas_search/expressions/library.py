"""The library: terms over variable slots, which seeding places on a caller's columns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sratlas_core.arrays import I64, Array, Bools, Ragged
from sratlas_core.trees import Kind, Node, Symbol, Trees
from sratlas_search.expressions.grammar import Grammar, enumerate_terms
from sratlas_search.expressions.terms import Terms

SLOTS = 3


@dataclass(frozen=True)
class Library:
    """Entry 0 is the first slot alone. What is derived from `terms` waits for its first use."""

    terms: Terms
    own: Trees
    """The user's own expressions, over the atlas's variables. They are numbered after the terms."""

    @staticmethod
    def of(refs: int, own: Trees) -> Library:
        return Library(enumerate_terms(Grammar(SLOTS, refs)), own)

    def __len__(self) -> int:
        return len(self.terms)

    @cached_property
    def uses(self) -> Bools:
        """(entries, SLOTS): which slots each has."""
        slots = [self._count({Symbol(Kind.VARIABLE, column=slot)}) for slot in range(SLOTS)]
        return np.column_stack(slots) > 0

    @cached_property
    def slots(self) -> I64:
        """How many distinct slots each has."""
        return np.asarray(self.uses.sum(axis=1))

    @cached_property
    def ranks(self) -> I64:
        """(entries, SLOTS): each slot's place among those that the entry has."""
        return np.asarray(self.uses.cumsum(axis=1) - 1).clip(0)

    @cached_property
    def extras(self) -> Array:
        """How many functions, sums and divisions each has."""
        symbols = self.terms.pieces.symbols
        inside = self._count({s for s in symbols if s.arity and s.name != "mul"})
        return inside + (self.terms.denominator >= 0)

    def within(self, operators: frozenset[str]) -> Bools:
        """Return which entries need no other operators."""
        others = {s for s in self.terms.pieces.symbols if s.arity and s.name not in operators}
        divisible = (self.terms.denominator < 0) | ("div" in operators)
        return np.asarray((self._count(others) == 0) & divisible)

    def parts(self, entries: I64) -> list[Trees]:
        """Return the entries' numerators, and their divisors."""
        return [self.terms.pieces[half[entries]] for half in self.terms.halves]

    def halves(self, entry: int) -> list[list[Node]]:
        return [self.terms.pieces.prefix(half[entry]) for half in self.terms.halves]

    def _count(self, symbols: set[Symbol]) -> I64:
        pieces = self.terms.pieces
        counted = np.array([symbol in symbols for symbol in pieces.symbols], np.int64)
        counts = Ragged(pieces.nodes, pieces.offsets).reduce(np.add, counted)
        above, below = self.terms.halves
        return np.asarray(counts[above] + counts[below])
