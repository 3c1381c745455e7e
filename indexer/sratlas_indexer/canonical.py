"""The canonical text and hash of every expression."""

from dataclasses import dataclass

import numpy as np

from sratlas_core.arrays import U64
from sratlas_core.errors import SratlasError
from sratlas_core.hashing import canonical_hashes
from sratlas_indexer.grammar import Space

_SHARD = 100_000


@dataclass(frozen=True)
class Forms:
    texts: list[str]
    hashes: U64


def canonical_forms(space: Space) -> Forms:
    terms, term_texts = space.terms.trees, space.terms.texts
    texts, hashes = [], []
    for start in range(0, len(space.sums), _SHARD):
        sums = space.sums.take(np.arange(start, min(start + _SHARD, len(space.sums))))
        texts += [" + ".join([term_texts[term] for term in row]) for row in sums.lists()]
        hashes.append(canonical_hashes(terms.join("add", sums)))
    joined = np.concatenate(hashes)
    if not np.diff(np.sort(joined)).all():
        raise SratlasError("two canonical forms share a hash; please report these settings")
    return Forms(texts, joined)
