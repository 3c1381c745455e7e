"""A population's duplicates, by canonical hash."""

import numpy as np

from sratlas_core.hashing import canonical_hashes
from sratlas_core.trees import Trees
from sratlas_proto.results import Duplicates


def duplicates(population: Trees, mode: str) -> Duplicates:
    """Find each tree's hash, and the first tree that has the same one."""
    hashes = canonical_hashes(population, mode)
    _, first, group = np.unique(hashes, return_index=True, return_inverse=True)
    firsts = np.where(population.lengths > 0, first[group], np.arange(len(population)))
    return Duplicates(population.errors, hashes, firsts)
