"""Clusters on the map."""

from dataclasses import dataclass

import numpy as np

from sratlas_core.arrays import F32, F64, I32, Array, Bools

_SMALLEST = 15
_BAND = 0.05
"""In radians. Within a band, R² differs by at most this much, and by less near 0 and near 1."""


@dataclass(frozen=True)
class Clustering:
    labels: I32
    """Each phenotype's cluster, numbered in the order of the clusters' shortest members."""
    outliers: Bools
    """Those that HDBSCAN called noise; they joined the nearest cluster on the map."""


def cluster(coordinates: F32, r2: F64 | None = None) -> Clustering:
    """Find the groups on the map. With `r2`, split those whose members fit very differently."""
    from hdbscan import HDBSCAN
    from scipy.spatial import KDTree

    labels = np.full(len(coordinates), -1)
    if len(coordinates) >= 2 * _SMALLEST:
        finder = HDBSCAN(min_cluster_size=_SMALLEST, min_samples=5, core_dist_n_jobs=1)
        labels = finder.fit_predict(coordinates.astype(np.float64))
    outliers = labels < 0
    if outliers.all():
        labels, outliers = np.zeros_like(labels), ~outliers
    _, nearest = KDTree(coordinates[~outliers]).query(coordinates[outliers])
    labels[outliers] = labels[~outliers][nearest]
    if r2 is not None:
        labels = _split_by_fit(labels, r2)
    _, first, labels = np.unique(labels, return_index=True, return_inverse=True)
    return Clustering(np.argsort(np.argsort(first)).astype(np.int32)[labels], outliers)


def _split_by_fit(labels: Array, r2: F64) -> Array:
    """Cut each cluster into equal bands of the angle between a phenotype and the target.

    The map keeps neighbours together, but a long thin cluster can lead from poor models to good
    ones. Its mean R² would then say little about any of its members.
    """
    angles = np.arccos(np.sqrt(r2))
    least, most = np.full(labels.max() + 1, np.inf), np.zeros(labels.max() + 1)
    np.minimum.at(least, labels, angles)
    np.maximum.at(most, labels, angles)
    counts = (most - least) // _BAND + 1
    bands = (angles - least[labels]) / (most - least + 1e-9)[labels] * counts[labels]
    return np.asarray(labels * int(counts.max()) + bands.astype(int))


def cluster_totals(units: F32, clusters: I32, count: int, weights: Array) -> Array:
    """Return the weighted sum of the phenotypes in each of `count` clusters."""
    from scipy.sparse import csr_array

    members = csr_array((weights, (clusters, np.arange(len(units)))), (count, len(units)))
    return np.asarray(members @ units)
