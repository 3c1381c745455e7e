"""The neighbour graph of distinct phenotypes."""

import threading
from dataclasses import dataclass
from typing import Any

import numpy as np

from sratlas_core.arrays import F32, I32

NEIGHBOURS = 15
NUMBA_PARALLEL = threading.Lock()
"""Held around other libraries' parallel kernels, which two threads must not enter at once."""
_SMALL = 2_000
"""Up to here an exhaustive search is exact, and done before pynndescent has compiled."""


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


def neighbour_graph(units: F32, seed: int) -> Graph:
    width = min(NEIGHBOURS, len(units))
    if len(units) <= _SMALL:
        from scipy.spatial import KDTree

        distances, neighbours = KDTree(units).query(units, np.arange(1, width + 1))
    else:
        from pynndescent import NNDescent

        # Euclidean orders unit vectors as correlation does; its cosine drops the negative half.
        with NUMBA_PARALLEL:
            index = NNDescent(units, "euclidean", n_neighbors=width, random_state=seed, n_jobs=-1)
        neighbours, distances = index.neighbor_graph
    return Graph(neighbours.astype(np.int32), distances.astype(np.float32))
