"""The expressions of an atlas, numbered from the shortest, and made from their numbers alone.

Terms with equal references and length form a class. A shape is a multiset of classes, and its
expressions are all the ways to fill it with terms, in counting order. So any shard of the ids can
be enumerated without the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sratlas_core.arrays import I32, I64, U64, Array, Ragged, batches, offsets_of
from sratlas_core.hashing import canonical_hashes, hashes_of_sums
from sratlas_core.jit import kernel
from sratlas_core.threads import parallel
from sratlas_core.trees import Trees
from sratlas_search.expressions.grammar import multisets
from sratlas_search.expressions.terms import Terms

_PLUS = " + "


@dataclass(frozen=True)
class Space:
    terms: Terms
    term_texts: Ragged
    """Each is followed by a plus."""
    term_hashes: U64
    classes: I64
    """Where each class begins among the terms."""
    shapes: Ragged
    starts: I64
    """Where each shape begins among the ids."""

    @staticmethod
    def of(
        terms: Terms, max_refs: int, printed: bool = True, variables: Sequence[str] | None = None
    ) -> Space:
        """Take every sum with up to `max_refs` references. An own expression stands alone.

        Printing the terms is most of the work, and a space that is not `printed` has no texts.
        The texts call the variables by their numbers, or by these names.
        """
        weights = np.where(terms.numerator < len(terms.products), terms.refs, max_refs)
        order = np.lexsort((terms.lengths, weights))
        weights, lengths, terms = weights[order], terms.lengths[order], terms.take(order)
        firsts = np.flatnonzero(np.diff(weights, prepend=0) | np.diff(lengths, prepend=0))
        shapes, _ = multisets(weights[firsts].astype(np.int64), max_refs)
        shapes = shapes.take(np.argsort(shapes.reduce(np.add, lengths[firsts] + 1), stable=True))
        classes = np.append(firsts, len(terms))
        hashes = [canonical_hashes(terms.trees(ids)) for ids in batches(len(terms), 2**16)]
        texts = Ragged.from_strings(
            [text + _PLUS for text in terms.texts(variables)] if printed else []
        )
        starts = offsets_of(_sizes(shapes.items, shapes.offsets, classes))
        return Space(terms, texts, np.concatenate(hashes), classes, shapes, starts)

    def __len__(self) -> int:
        return int(self.starts[-1])

    def sums(self, ids: Array) -> Ragged:
        """Return the terms of these expressions, each rising."""
        ids = np.asarray(ids, np.int64)
        shapes = self.starts.searchsorted(ids, "right") - 1
        offsets = offsets_of(self.shapes.lengths[shapes])
        items = np.empty(offsets[-1], np.int32)

        def work(start: int, stop: int) -> None:
            tables = self.shapes.items, self.shapes.offsets, self.classes, self.starts
            _unrank(ids[start:stop], shapes[start:stop], *tables, items[offsets[start] :])

        parallel(work, len(ids), 2**15)
        return Ragged(items, offsets)

    def texts(self, sums: Ragged) -> list[str]:
        parts = self.term_texts.take(sums.items)
        return [
            text[: -len(_PLUS)]
            for text in Ragged(parts.items, parts.offsets[sums.offsets]).strings()
        ]

    def texts_of(self, ids: Array) -> Array:
        """Return texts in the shape of `ids`, with an empty one for -1."""
        unique = np.unique(ids)
        texts = [""] * int((unique < 0).sum()) + self.texts(self.sums(unique[unique >= 0]))
        return np.array(texts, object)[unique.searchsorted(ids)]

    def hashes(self, sums: Ragged) -> U64:
        return hashes_of_sums(self.term_hashes, sums)

    def trees(self, ids: Array) -> Trees:
        sums = self.sums(ids)
        places = Ragged(np.arange(len(sums.items)), sums.offsets)
        return self.terms.trees(sums.items).join("add", places)


@kernel
def _ways(kinds: int, count: int) -> int:
    """Count the multisets of `count` items."""
    ways = kinds
    for more in range(1, count):
        ways = ways * (kinds + more) // (more + 1)
    return ways


@kernel
def _sizes(items: I32, offsets: I64, classes: I64) -> I64:
    sizes = np.ones(len(offsets) - 1, np.int64)
    for shape in range(len(sizes)):
        run = 0
        for at in range(offsets[shape], offsets[shape + 1]):
            run += 1
            if at + 1 == offsets[shape + 1] or items[at + 1] != items[at]:
                sizes[shape] *= _ways(classes[items[at] + 1] - classes[items[at]], run)
                run = 0
    return sizes


@kernel
def _unrank(
    ids: I64, shapes: I64, items: I32, offsets: I64, classes: I64, starts: I64, terms: I32
) -> None:
    """Each run of one class is a digit of the id, and numbers a multiset as a combinadic."""
    filled = 0
    for which, shape in enumerate(shapes):
        rest, run = ids[which] - starts[shape], 0
        for at in range(offsets[shape], offsets[shape + 1]):
            run += 1
            if at + 1 < offsets[shape + 1] and items[at + 1] == items[at]:
                continue
            first = classes[items[at]]
            kinds = classes[items[at] + 1] - first
            rest, digit = divmod(rest, _ways(kinds, run))
            for count in range(run, 1, -1):
                low, high = 0, kinds
                while high - low > 1:
                    middle = (low + high) // 2
                    low, high = (middle, high) if _ways(middle, count) <= digit else (low, middle)
                terms[filled + count - 1], digit = first + low, digit - _ways(low, count)
            terms[filled], filled, run = first + digit, filled + run, 0
