"""Clusters on the map."""

from dataclasses import dataclass

import numpy as np

from sratlas_core.arrays import F32, I32, Array, Bools

_SMALLEST = 15


@dataclass(frozen=True)
class Clustering:
    labels: I32
    """Each phenotype's cluster, numbered in the order of the clusters' shortest members."""
    outliers: Bools
    """Those that HDBSCAN called noise; they joined the nearest cluster on the map."""


def cluster(coordinates: F32) -> Clustering:
    from hdbscan import HDBSCAN
    from scipy.spatial import KDTree

    labels = np.full(len(coordinates), -1)
    if len(coordinates) >= 2 * _SMALLEST:
        finder = HDBSCAN(min_cluster_size=_SMALLEST, min_samples=5, core_dist_n_jobs=1)
        labels = finder.fit_predict(coordinates.astype(np.float64))
    outliers = labels < 0
    if outliers.all():
        return Clustering(np.zeros(len(labels), np.int32), ~outliers)
    _, nearest = KDTree(coordinates[~outliers]).query(coordinates[outliers])
    labels[outliers] = labels[~outliers][nearest]
    _, first, labels = np.unique(labels, return_index=True, return_inverse=True)
    return Clustering(np.argsort(np.argsort(first)).astype(np.int32)[labels], outliers)


def cluster_totals(units: F32, clusters: I32, count: int, weights: Array) -> Array:
    """Return the weighted sum of the phenotypes in each of `count` clusters."""
    from scipy.sparse import csr_array

    members = csr_array((weights, (clusters, np.arange(len(units)))), (count, len(units)))
    return np.asarray(members @ units)
