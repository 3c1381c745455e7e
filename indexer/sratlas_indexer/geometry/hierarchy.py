"""The hierarchy of the clusters, by the likeness of their centres."""

from dataclasses import dataclass

import numpy as np

from sratlas_core.arrays import F64, I32, I64, Array


@dataclass(frozen=True)
class Hierarchy:
    """A binary tree. The clusters are its first nodes, and each later one joins two before it."""

    parents: I32
    """-1 for the root, which is last."""
    correlations: F64
    """The mean correlation between the centres under a node's two children; 1 for a cluster."""

    def totals(self, values: I64) -> I64:
        """Add up one value a cluster, for every node."""
        totals = np.pad(values, (0, len(self.parents) - len(values)))
        for node, parent in enumerate(self.parents[:-1].tolist()):
            totals[parent] += totals[node]
        return totals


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
