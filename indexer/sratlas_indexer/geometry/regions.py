"""Regions: parts of the phenotypes' space that fit in memory, and are indexed each on its own."""

from dataclasses import dataclass

import numpy as np

from sratlas_core.arrays import F32, F64, I32, Ragged, offsets_of, spans
from sratlas_indexer.geometry.clusters import cluster_totals
from sratlas_indexer.geometry.graph import Graph, neighbour_graph
from sratlas_indexer.geometry.placing import Layout, place
from sratlas_search.nearest.cells import Cells, build_cells

_TWINS = 100
"""The most expressions of one phenotype that the graph links to."""


@dataclass(frozen=True)
class Landmarks:
    """The sample from which the map is drawn."""

    ids: I32
    graph: Graph
    layout: Layout


@dataclass(frozen=True)
class Region:
    """Its distinct phenotypes, by rising id."""

    ids: I32
    graph: Graph
    layout: Layout
    cells: Cells
    links: Ragged
    totals: F64
    """For each cluster, the sum of the phenotypes of its expressions here."""


def find_centres(units: F32, count: int, seed: int) -> F32:
    """Split a sample into parts of like size, across sparse places where few neighbours part."""
    if count == 1:
        return units[:1].copy()
    from sklearn.cluster import BisectingKMeans

    means = BisectingKMeans(count, random_state=seed, bisecting_strategy="largest_cluster")
    centres: F32 = means.fit(units).cluster_centers_
    return centres


def nearest_centres(units: F32, centres: F32) -> I32:
    closeness = units @ centres.T - (centres**2).sum(axis=1) / 2
    return np.asarray(closeness.argmax(axis=1), np.int32)


def index_region(ids: I32, units: F32, twins: Ragged, landmarks: Landmarks, share: float) -> Region:
    """`twins` lists the expressions with each phenotype. `share` is the region's of all of them."""
    whole = np.array_equal(ids, landmarks.ids)
    graph = landmarks.graph if whole else neighbour_graph(units)
    edges = graph.edges()
    _, rows, known = np.intersect1d(ids, landmarks.ids, True, return_indices=True)
    layout = place(units, graph, edges, rows, landmarks.layout.take(known))

    kept = np.minimum(twins.lengths, _TWINS)
    shortest = twins.items[spans(twins.offsets[:-1], kept)]
    linked = np.insert(ids[edges.indices], np.repeat(edges.indptr[:-1], kept), shortest)
    links = Ragged(linked, edges.indptr + offsets_of(kept))

    count = int(landmarks.layout.clusters.max()) + 1
    totals = cluster_totals(units, layout.clusters, count, twins.lengths.astype(float))
    return Region(ids, graph, layout, build_cells(units, ids, share), links, totals)
