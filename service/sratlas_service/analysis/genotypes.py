"""The genotypic map: the expressions that fit a target, laid out by their tree distances."""

from dataclasses import dataclass

import numpy as np

from sratlas_core.arrays import F32, F64, I32, I64
from sratlas_core.errors import InputError
from sratlas_indexer.geometry.clusters import cluster
from sratlas_indexer.geometry.embedding import embed
from sratlas_indexer.geometry.graph import NEIGHBOURS, Graph
from sratlas_search.distances.distance import DistanceMatrix
from sratlas_search.expressions.phenotypes import Source
from sratlas_search.index import Index
from sratlas_service.analysis.quality import ClusterQuality, cluster_quality

_FEWEST, _MOST = 30, 5000


@dataclass(frozen=True, eq=False)
class GenotypicMap:
    threshold: float
    eligible: int
    """How many expressions pass the threshold. Of over 5,000, a random 5,000 are mapped."""
    ids: I64
    r2: F64
    coordinates: F32
    clusters: I32
    quality: ClusterQuality
    phenotypic_quality: ClusterQuality
    """Of the same expressions on the atlas's own map."""


def genotypic_map(index: Index, r2: F64, threshold: float, seed: int) -> GenotypicMap:
    """Embed and cluster by the same methods and settings as the atlas's own map."""
    expressions, random = index.expressions, np.random.default_rng(seed)
    eligible = np.flatnonzero((r2 > threshold) & (expressions.clusters >= 0))
    if len(eligible) < _FEWEST:
        raise InputError(
            f"only {len(eligible)} expressions have an R² above {threshold:g}, the best being "
            f"{r2.max():.3g}; a map needs {_FEWEST}, so lower the threshold"
        )
    ids = np.sort(random.permutation(eligible)[:_MOST])
    distances = DistanceMatrix(index.space.trees(ids), "structural")[:]
    # Many distances are equal; chance breaks the ties, so that low ids do not become hubs.
    shaken = distances + random.random(distances.shape, np.float32) * np.float32(1e-4)
    np.fill_diagonal(shaken, -1)
    nearest = np.argsort(shaken, axis=1)[:, :NEIGHBOURS].astype(np.int32)
    graph = Graph(nearest, np.take_along_axis(distances, nearest, 1))
    landmarks = np.ascontiguousarray(distances[:, random.permutation(len(ids))[:128]])
    coordinates = embed(landmarks, graph, seed)
    labels = cluster(coordinates).labels

    units = Source(index.space, index.inputs).units(ids)
    unlike = np.sqrt(np.maximum(2 - 2 * units @ units.T, 0))
    np.fill_diagonal(unlike, 0)
    own = cluster_quality(labels, distances, coordinates, r2[ids])
    stored = cluster_quality(
        expressions.clusters[ids], unlike, expressions.coordinates[ids], r2[ids]
    )
    return GenotypicMap(threshold, len(eligible), ids, r2[ids], coordinates, labels, own, stored)
