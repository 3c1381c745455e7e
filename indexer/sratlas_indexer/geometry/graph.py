"""The neighbour graph of distinct phenotypes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sratlas_core.arrays import F32, I32, batches
from sratlas_search.nearest.cells import build_cells
from sratlas_search.nearest.search import search

NEIGHBOURS = 15
"""How many each phenotype lists, itself included. This is UMAP's default."""


@dataclass(frozen=True)
class Graph:
    """Each phenotype's nearest, starting with itself."""

    neighbours: I32
    distances: F32
    """Between unit vectors, so the correlation is 1 - distance**2 / 2."""

    def others(self) -> Any:
        """Return which entries are neither the phenotype itself nor missing."""
        return (self.neighbours != np.arange(len(self.neighbours))[:, None]) & (
            self.neighbours >= 0
        )

    def edges(self) -> Any:
        """Return a sparse matrix of the distances, with each edge in both directions."""
        from scipy.sparse import csr_array

        others, count = self.others(), len(self.neighbours)
        ends = np.nonzero(others)[0].astype(np.int32), self.neighbours[others]
        matrix = csr_array((self.distances[others] + 1e-12, ends), (count, count))
        return matrix.maximum(matrix.T)


def neighbour_graph(units: F32) -> Graph:
    """Find each unit vector's nearest by the exact search that answers queries."""
    count, width = len(units), min(NEIGHBOURS, len(units))
    cells = build_cells(units, np.arange(count, dtype=np.int32))
    order = cells.ids[cells.ids >= 0]  # queries that lie together read the same memory
    neighbours, distances = np.empty((count, width), np.int32), np.empty((count, width), np.float32)
    neighbours[order] = search(cells, units[order], width, True, 1.0)[0]

    # The search rounds correlations, so the closest tie and a vector may be missing from its list.
    missing = np.flatnonzero((neighbours != np.arange(count)[:, None]).all(axis=1))
    neighbours[missing, -1] = missing
    for rows in batches(count, 256):
        steps = units[neighbours[rows]] - units[rows, None]
        distances[rows] = np.sqrt(np.vecdot(steps, steps))
    ranks = np.argsort(distances, axis=1, stable=True)
    return Graph(np.take_along_axis(neighbours, ranks, 1), np.take_along_axis(distances, ranks, 1))
