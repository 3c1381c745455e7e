"""A population's most frequent subtrees."""

import numpy as np

from sratlas_core import limits
from sratlas_core.arrays import offsets_of, spans
from sratlas_core.hashing import subtree_hashes
from sratlas_core.measures import subtree_lengths
from sratlas_core.printer import to_text
from sratlas_core.trees import Trees
from sratlas_proto.requests import FrequentSubtreesRequest
from sratlas_proto.results import Subtrees


def frequent_subtrees(request: FrequentSubtreesRequest) -> Subtrees:
    population = request.population
    trees = population.read()
    lengths = subtree_lengths(trees)
    roots = np.flatnonzero(lengths >= request.min_length)
    hashes = subtree_hashes(trees, request.mode)[roots]
    order = np.argsort(hashes, kind="stable")
    roots, hashes = roots[order], hashes[order]
    owners = np.repeat(np.arange(len(trees)), trees.lengths)[roots]

    new_hash = np.ones(len(roots), bool)
    new_hash[1:] = hashes[1:] != hashes[:-1]
    group = new_hash.cumsum() - 1
    occurrences = np.bincount(group)
    support = np.bincount(group[new_hash | (owners != np.roll(owners, 1))])
    first = roots[new_hash]
    best = np.lexsort((first, -lengths[first], -occurrences, -support))[: request.top]

    sizes = lengths[first[best]]
    limits.PRINTED_NODES.check(int(sizes.sum()))
    nodes = spans(first[best], sizes)
    found = Trees(trees.symbols, trees.nodes[nodes], trees.values[nodes], offsets_of(sizes))
    texts = tuple(to_text(found, population.dialect, population.variables))
    return Subtrees(trees.errors, found, texts, support[best], occurrences[best])
