"""Tables of terms. Millions of expressions are sums of far fewer terms, and those are built from a
few hundred factors, so evaluating the factors is all the transcendental work on any data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sratlas_core.arrays import I32, Array, Ragged
from sratlas_core.dialects import DIALECTS
from sratlas_core.exact_text import decoded, exact_texts
from sratlas_core.measures import measure
from sratlas_core.rewrite import rewrite
from sratlas_core.trees import CONSTANT, Trees


@dataclass(frozen=True)
class Terms:
    """Term i is `products[numerator[i]] / divisors[denominator[i]]`, where -1 stands for 1."""

    factors: Trees
    products: Ragged
    """Each product's factors."""
    divisors: Ragged
    """The products that each divisor adds up."""
    own: Trees
    """Whole expressions from outside the grammar, which are numbered after the products."""
    numerator: I32
    denominator: I32
    refs: I32

    @staticmethod
    def of(trees: Trees) -> Terms:
        """Make each tree a term."""
        none, rows = np.zeros(0, np.int32), Ragged.singles(0)
        return Terms(trees[:0], rows, rows, trees[:0], none, none, none).with_own(trees)

    def __len__(self) -> int:
        return len(self.refs)

    def take(self, ids: Array) -> Terms:
        chosen = {name: getattr(self, name)[ids] for name in ("numerator", "denominator", "refs")}
        return replace(self, **chosen)

    def needed_for(self, sums: Ragged) -> tuple[Terms, Ragged]:
        """Drop the own expressions that some sums do not use, so that they are not evaluated."""
        if not len(self.own):
            return self, sums
        used, items = np.unique(sums.items, return_inverse=True)
        terms = self.take(used)
        own = terms.numerator >= len(self.products)
        kept = self.own[terms.numerator[own] - len(self.products)]
        terms.numerator[own] = len(self.products) + np.arange(len(kept))
        return replace(terms, own=kept), Ragged(items.astype(np.int32), sums.offsets)

    def with_own(self, trees: Trees) -> Terms:
        """Append a term for each tree."""
        numbers = len(self.products) + np.arange(len(trees), dtype=np.int32)
        return replace(
            self,
            own=trees,
            numerator=np.append(self.numerator, numbers),
            denominator=np.append(self.denominator, np.full_like(numbers, -1)),
            refs=np.append(self.refs, measure(trees, "variables").astype(np.int32)),
        )

    @cached_property
    def pieces(self) -> Trees:
        """The constant 1, the products, the own expressions, and the divisors."""
        one = Trees.from_prefixes([[(CONSTANT, 1.0)]])
        products = self.factors.join("mul", self.products)
        return Trees.concatenate([one, products, self.own, products.join("add", self.divisors)])

    @cached_property
    def halves(self) -> tuple[I32, I32]:
        """Each term's numerator and divisor, among the pieces."""
        first = 1 + len(self.products) + len(self.own)
        return self.numerator + 1, np.where(self.denominator < 0, 0, self.denominator + first)

    @cached_property
    def lengths(self) -> Array:
        above, below = self.halves
        lengths: Array = self.pieces.lengths[above] + (self.pieces.lengths[below] + 1) * (below > 0)
        return lengths

    def trees(self, ids: Array) -> Trees:
        above, below = (half[ids] for half in self.halves)
        pairs = np.column_stack([above, np.where(below, below, -1)])
        return self.pieces.join("div", Ragged.from_padded(pairs))

    def texts(self, variables: Sequence[str] | None = None) -> list[str]:
        """Return the infix of the trees, put together from that of the far fewer pieces."""
        pieces = self.pieces
        texts = ["1", *_infix(pieces, variables)[1:]]
        roots = map(pieces.symbols.__getitem__, pieces.nodes[pieces.offsets[:-1]].tolist())
        divisors = [
            f"/({text})" if root.name in ("add", "mul") else f"/{text}"
            for text, root in zip(texts, roots, strict=True)
        ]
        above, below = (half.tolist() for half in self.halves)
        return [
            texts[a] + divisors[b] if b else texts[a] for a, b in zip(above, below, strict=True)
        ]


def _infix(trees: Trees, variables: Sequence[str] | None) -> list[str]:
    """Print as `to_text` does, by a kernel."""
    return decoded(exact_texts(rewrite(trees, frozenset(DIALECTS["infix"].printed)), variables))
