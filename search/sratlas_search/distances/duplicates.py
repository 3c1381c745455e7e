"""A population's duplicates, by canonical hash."""

import numpy as np

from sratlas_core.hashing import canonical_hashes
from sratlas_proto.requests import DuplicatesRequest
from sratlas_proto.results import Duplicates


def duplicates(request: DuplicatesRequest) -> Duplicates:
    trees = request.population.read()
    hashes = canonical_hashes(trees, request.mode)
    _, first, group = np.unique(hashes, return_index=True, return_inverse=True)
    firsts = np.where(trees.lengths > 0, first[group], np.arange(len(trees)))
    return Duplicates(trees.errors, hashes, firsts)
