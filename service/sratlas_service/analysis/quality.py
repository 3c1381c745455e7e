"""How faithful a map is, and how well its clusters are defined."""

from dataclasses import dataclass

import numpy as np

from sratlas_core.arrays import F32, F64, I32, batches
from sratlas_indexer.geometry.clusters import cluster_totals
from sratlas_indexer.geometry.graph import NEIGHBOURS
from sratlas_search.index import Index

_SAMPLE = 2000
_AREA = 150


@dataclass(frozen=True)
class MapQuality:
    """Of the distinct phenotypes."""

    neighbours_kept: float
    """The share of a phenotype's 15 nearest that are among its 15 nearest on the map."""
    neighbours_near: float
    """The share of them that are among its 150 nearest on the map."""
    centre_correlation: float
    """The mean correlation of a member with its cluster's centre."""
    centre_correlation_low: float
    """The tenth percentile of that."""


@dataclass(frozen=True)
class ClusterQuality:
    clusters: int
    silhouette: float
    """By the distance that the map was drawn from; near 1 if the clusters lie far apart."""
    map_silhouette: float
    """By distance on the map."""
    explained: float
    """The share of the variance in R² that the mean of a cluster's other members predicts."""


def map_quality(index: Index) -> MapQuality:
    rows = np.flatnonzero(index.cells.ids >= 0)
    rows = rows[np.argsort(index.cells.ids[rows])]
    ids, placed = index.cells.ids[rows], index.expressions
    return layout_quality(index.cells.units[rows], placed.coordinates[ids], placed.clusters[ids])


def layout_quality(units: F32, coordinates: F32, clusters: I32) -> MapQuality:
    """Neighbours are found exactly, for a fixed sample of up to 2,000 phenotypes."""
    from sklearn.neighbors import NearestNeighbors

    sample = np.random.default_rng(0).permutation(len(units))[:_SAMPLE]

    def nearest(points: F32, count: int) -> I32:
        count = min(count, len(units) - 1)
        found = NearestNeighbors().fit(points).kneighbors(points[sample], count + 1, False)
        itself = np.argsort(found == sample[:, None], axis=1, stable=True)  # it goes last
        return np.take_along_axis(found, itself[:, :count], 1)

    true, mapped = nearest(units, NEIGHBOURS), nearest(coordinates, _AREA)
    shared = true[:, :, None] == mapped[:, None, :]
    centres = cluster_totals(
        units, clusters, int(clusters.max()) + 1, np.ones(len(units), np.float32)
    )
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    parts = batches(len(units), 2**16)
    r = np.concatenate([np.vecdot(units[rows], centres[clusters[rows]]) for rows in parts])
    kept, near = shared[:, :, :NEIGHBOURS].sum() / true.size, shared.sum() / true.size
    return MapQuality(*map(float, (kept, near, r.mean(), np.quantile(r, 0.1))))


def cluster_quality(clusters: I32, distances: F32, coordinates: F32, r2: F64) -> ClusterQuality:
    from sklearn.metrics import silhouette_score

    _, labels, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
    others = sizes[labels] - 1
    total = np.bincount(labels, r2)[labels] - r2
    predicted = np.where(others > 0, total / np.maximum(others, 1), r2.mean())
    explained = 1 - np.mean((r2 - predicted) ** 2) / r2.var() if r2.var() else np.nan
    if not 1 < len(sizes) < len(labels):
        return ClusterQuality(len(sizes), np.nan, np.nan, float(explained))
    own, mapped = (
        silhouette_score(distances, labels, metric="precomputed"),
        silhouette_score(coordinates, labels),
    )
    return ClusterQuality(len(sizes), float(own), float(mapped), float(explained))
