"""Trees as sets of tokens.

The k-th occurrence of a subtree's hash within a tree is a token. The multiset intersection of two
trees' hashes, which is the size of their bottom-up mapping, is then the number of shared tokens.
"""

import numpy as np

from sratlas_core.arrays import I32, U64
from sratlas_core.hashing import subtree_hashes
from sratlas_core.jit import kernel
from sratlas_core.trees import Trees


def tokens_of(trees: Trees, mode: str) -> tuple[I32, I32]:
    """Return each node's token, and for each token the number of trees that hold it."""
    owners = np.repeat(np.arange(len(trees), dtype=np.int32), trees.lengths)
    return tokenise(subtree_hashes(trees, mode), owners)


@kernel
def tokenise(hashes: U64, owners: I32) -> tuple[I32, I32]:
    """Return what `tokens_of` does, for some of the nodes. Those of one tree must be adjacent."""
    size = 16
    while size < len(hashes) * 3 // 2:
        size *= 2
    table = np.full(size, -1, np.int32)  # open addressing: a hash's first token
    tokens, keys = np.empty(len(hashes), np.int32), np.empty(len(hashes), np.uint64)
    counts = np.empty(len(hashes), np.int32)
    # For a first token: the last tree that had it and that tree's latest occurrence.
    # For any token: the one for the next occurrence.
    links = np.empty((len(hashes), 3), np.int32)
    made = 0
    for node in range(len(hashes)):
        key, tree = hashes[node], owners[node]
        slot = np.int64(key) & (size - 1)
        while table[slot] >= 0 and keys[table[slot]] != key:
            slot = (slot + 1) & (size - 1)
        first = token = table[slot]
        if first < 0:
            first = token = table[slot] = made
            keys[made] = key
        elif links[first, 0] == tree:
            latest = links[first, 1]
            if links[latest, 2] < 0:
                links[latest, 2] = made
            token = links[latest, 2]
        if token == made:
            counts[made], links[made, 2] = 0, -1
            made += 1
        links[first, 0], links[first, 1] = tree, token
        counts[token] += 1
        tokens[node] = token
    return tokens, counts[:made]
