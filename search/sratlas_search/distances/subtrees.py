"""A population's most frequent subtrees."""

from collections.abc import Sequence

import numpy as np

from sratlas_core import limits
from sratlas_core.arrays import offsets_of, spans
from sratlas_core.hashing import subtree_hashes
from sratlas_core.measures import subtree_lengths
from sratlas_core.printer import to_text
from sratlas_core.trees import Trees
from sratlas_proto.results import Subtrees


def frequent_subtrees(
    population: Trees, mode: str, top: int, min_length: int, dialect: str,
    variables: Sequence[str] | None,
) -> Subtrees:  # fmt: skip
    """Find the `top` subtrees that most trees hold, and write them in the given dialect."""
    lengths = subtree_lengths(population)
    roots = np.flatnonzero(lengths >= min_length)
    hashes = subtree_hashes(population, mode)[roots]
    order = np.argsort(hashes, kind="stable")
    roots, hashes = roots[order], hashes[order]
    owners = np.repeat(np.arange(len(population)), population.lengths)[roots]

    new_hash = np.ones(len(roots), bool)
    new_hash[1:] = hashes[1:] != hashes[:-1]
    group = new_hash.cumsum() - 1
    occurrences = np.bincount(group)
    support = np.bincount(group[new_hash | (owners != np.roll(owners, 1))])
    first = roots[new_hash]
    best = np.lexsort((first, -lengths[first], -occurrences, -support))[:top]

    sizes = lengths[first[best]]
    limits.PRINTED_NODES.check(int(sizes.sum()))
    nodes = spans(first[best], sizes)
    found = Trees(
        population.symbols, population.nodes[nodes], population.values[nodes], offsets_of(sizes)
    )
    texts = tuple(to_text(found, dialect, variables))
    return Subtrees(population.errors, found, texts, support[best], occurrences[best])
