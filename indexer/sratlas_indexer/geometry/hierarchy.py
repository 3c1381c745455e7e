"""The hierarchy of the clusters, by the likeness of their centres."""

import numpy as np

from sratlas_core.arrays import Array
from sratlas_search.index import Hierarchy

_ROWS = 256


def link(centres: Array) -> Hierarchy:
    """Join by average linkage. Distances on the map mean little between its islands."""
    from scipy.cluster.hierarchy import linkage

    count = len(centres)
    parents, correlations = np.full(2 * count - 1, -1, np.int32), np.ones(2 * count - 1)
    if count > 1:
        units = (centres / np.linalg.norm(centres, axis=1, keepdims=True)).astype(np.float32)
        # SciPy's own cosine distances do not use BLAS, and would take most of the time.
        distances, filled = np.empty(count * (count - 1) // 2), 0
        for start in range(0, count, _ROWS):
            block = np.maximum(1 - units[start : start + _ROWS] @ units[start:].T, 0)
            for after, row in enumerate(block, 1):
                distances[filled : (filled := filled + len(row) - after)] = row[after:]
        merges = linkage(distances, "average")
        parents[merges[:, :2].astype(int)] = np.arange(count, 2 * count - 1)[:, None]
        correlations[count:] = 1 - merges[:, 2]
    return Hierarchy(parents, correlations)
