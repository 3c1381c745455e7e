"""The neighbour graph of the distinct phenotypes."""

from dataclasses import dataclass

import numpy as np

from sratlas_core.arrays import F32, I32, Ragged, offsets_of
from sratlas_indexer.phenotypes import Phenotypes

NEIGHBOURS = 15
_SMALL = 2_000
"""Up to here an exhaustive search is exact, and done before pynndescent has compiled."""


@dataclass(frozen=True)
class Graph:
    """Each phenotype's nearest, starting with itself."""

    neighbours: I32
    distances: F32
    """Between unit vectors, so the correlation is 1 - distance**2 / 2."""


def neighbour_graph(units: F32, seed: int) -> Graph:
    width = min(NEIGHBOURS, len(units))
    if len(units) <= _SMALL:
        from scipy.spatial import KDTree

        distances, neighbours = KDTree(units).query(units, np.arange(1, width + 1))
    else:
        from pynndescent import NNDescent

        # Euclidean orders unit vectors as correlation does; its cosine drops the negative half.
        index = NNDescent(units, "euclidean", n_neighbors=width, random_state=seed, n_jobs=-1)
        neighbours, distances = index.neighbor_graph
    return Graph(neighbours.astype(np.int32), distances.astype(np.float32))


def links(graph: Graph, phenotypes: Phenotypes) -> Ragged:
    """Return each expression's neighbours. Edges go both ways, and twins link to their shortest."""
    own, place = np.nonzero(graph.neighbours >= 0)
    varying, ids = np.flatnonzero(phenotypes.place >= 0), phenotypes.distinct.astype(np.int64)
    a = np.r_[ids[own], varying]
    b = np.r_[ids[graph.neighbours[own, place]], ids[phenotypes.place[varying]]]
    count, (a, b) = len(phenotypes.place), (a[a != b], b[a != b])
    sources, targets = np.divmod(np.unique(np.r_[a * count + b, b * count + a]), count)
    return Ragged(targets.astype(np.int32), offsets_of(np.bincount(sources, minlength=count)))
