"""Telling which trees are the same node for node, which is stricter than their canonical hash."""

import numpy as np

from sratlas_core.arrays import F64, I32, I64, U64, plain
from sratlas_core.hashing import mix
from sratlas_core.jit import kernel
from sratlas_core.trees import Trees
from sratlas_search.models.labels import label_hash


def exact_hashes(trees: Trees) -> U64:
    """Hash each tree's labels and values in their order. An empty tree gives 0."""
    labels = np.array([label_hash(symbol) for symbol in trees.symbols], np.uint64)
    return _hashes(trees.nodes, plain(trees.values, np.float64), trees.offsets, labels)


@kernel
def _hashes(nodes: I32, values: F64, offsets: I64, labels: U64) -> U64:
    hashes, bits = np.zeros(len(offsets) - 1, np.uint64), values.view(np.uint64)
    for tree in range(len(hashes)):
        h = np.uint64(0)
        for at in range(offsets[tree], offsets[tree + 1]):
            h = mix(h + (labels[nodes[at]] ^ mix(bits[at])))
        hashes[tree] = h
    return hashes
