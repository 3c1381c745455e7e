"""The hierarchy of the clusters, by the likeness of their centres."""

import numpy as np

from sratlas_core.arrays import Array
from sratlas_search.index import Hierarchy


def link(centres: Array) -> Hierarchy:
    """Join by average linkage. Distances on the map mean little between its islands."""
    from scipy.cluster.hierarchy import linkage

    count = len(centres)
    parents, correlations = np.full(2 * count - 1, -1, np.int32), np.ones(2 * count - 1)
    if count > 1:
        merges = linkage(centres, "average", "cosine")
        parents[merges[:, :2].astype(int)] = np.arange(count, 2 * count - 1)[:, None]
        correlations[count:] = 1 - merges[:, 2]
    return Hierarchy(parents, correlations)
