"""The map of a sample of the phenotypes, and placing the others on it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sratlas_core.arrays import F32, I32, I64, Array, Bools
from sratlas_indexer.clusters import cluster
from sratlas_indexer.embedding import embed
from sratlas_indexer.graph import Graph

_SMOOTHING = 12
"""Rounds in which a placed phenotype moves to the middle of its neighbours."""


@dataclass(frozen=True)
class Layout:
    """Phenotypes on the map."""

    coordinates: F32
    clusters: I32
    outliers: Bools

    def take(self, rows: Array) -> "Layout":
        return Layout(self.coordinates[rows], self.clusters[rows], self.outliers[rows])


def lay_out(units: F32, graph: Graph, seed: int) -> Layout:
    coordinates = embed(units, graph, seed)
    clustering = cluster(coordinates)
    return Layout(coordinates, clustering.labels, clustering.outliers)


def place(units: F32, edges: Any, landmarks: I64, known: Layout) -> Layout:
    """Lay out `units`, of which the rows `landmarks` have the `known` layout.

    Each other row joins the cluster of the landmark that is nearest along the graph's `edges`, and
    then settles among its neighbours in that cluster.
    """
    if len(landmarks) == len(units):
        return known
    from scipy.sparse.csgraph import dijkstra
    from sklearn.metrics import pairwise_distances_argmin

    sources = dijkstra(edges, indices=landmarks, min_only=True, return_predecessors=True)[2]
    nearest = landmarks.searchsorted(sources)
    if (cut_off := sources < 0).any():
        nearest[cut_off] = pairwise_distances_argmin(units[cut_off], units[landmarks])
    layout, weights = known.take(nearest), edges.astype(np.float32)
    owners = np.repeat(np.arange(len(units)), np.diff(edges.indptr))
    weights.data = (layout.clusters[owners] == layout.clusters[edges.indices]) / weights.data
    totals = weights.sum(axis=1)
    free = np.setdiff1d(np.flatnonzero(totals), landmarks)
    weights = weights[free]
    for _ in range(_SMOOTHING):
        layout.coordinates[free] = (weights @ layout.coordinates) / totals[free, None]
    return layout
