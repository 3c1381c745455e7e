"""The two-dimensional map."""

import threading
import warnings

import numpy as np

from sratlas_core.arrays import F32
from sratlas_indexer.geometry.graph import NEIGHBOURS, Graph

_SMOOTHING = 0.4
"""The steps of smoothing, over the square root of the points, which is about the graph's width."""
_EXTENT = 20.0
"""How far the starting layout reaches from the centre, as UMAP's own does."""
_one_at_a_time = threading.Lock()
"""Two threads that enter UMAP's parallel kernels at once can abort the process."""


def embed(units: F32, graph: Graph, seed: int, epochs: int | None = None) -> F32:
    """Return (phenotypes, 2) coordinates. UMAP chooses its number of `epochs` unless given one."""
    centred = units - units.mean(axis=0)
    principal: F32 = centred @ np.linalg.eigh(centred.T @ centred).eigenvectors[:, [-1, -2]]
    if len(units) <= NEIGHBOURS:  # too few for a manifold
        return principal
    # UMAP warns that it cannot transform new points, which it is never asked to.
    with _one_at_a_time, warnings.catch_warnings(action="ignore"):
        from umap import UMAP

        mapper = UMAP(
            n_neighbors=NEIGHBOURS,
            min_dist=0.0,
            n_epochs=epochs,
            precomputed_knn=(graph.neighbours.copy(), graph.distances.copy()),
            init=_starting_layout(principal, graph, seed),
            random_state=seed,
            compatibility_layout=False,  # seeded, and still on all cores
        )
        # With the graph and the start given, UMAP only checks and copies the points themselves.
        return np.ascontiguousarray(mapper.fit_transform(principal), np.float32)


def _starting_layout(principal: F32, graph: Graph, seed: int) -> F32:
    """Move each point from its principal components to the mean of its neighbours, many times.

    The map is as good as from UMAP's own start, whose kernels take a minute to compile.
    """
    edges = graph.edges()
    edges.data[:] = 1
    points, degrees = principal, edges.sum(axis=1)[:, None]
    for _ in range(int(_SMOOTHING * len(points) ** 0.5)):
        points = edges @ points / degrees
    points = points - points.mean(axis=0)
    apart = np.random.default_rng(seed).normal(0, 1e-3, points.shape)  # no two may coincide
    return np.asarray(points * _EXTENT / (np.abs(points).max() or 1) + apart, np.float32)
