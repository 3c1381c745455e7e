"""The map of a sample of the phenotypes, and placing the others on it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sratlas_core.arrays import F32, F64, I32, I64, Array, Bools, Float
from sratlas_core.jit import summing_kernel
from sratlas_indexer.geometry.clusters import cluster
from sratlas_indexer.geometry.embedding import embed
from sratlas_indexer.geometry.graph import Graph

_STAGES, _EPOCHS = 3, 8
_TABLE_EPOCHS = 100
"""Half of UMAP's own number, since a run waits while the atlas of its table is built."""
_RIVALS, _WINDOW = 12, 128
"""A point is pushed by this many others, from within this many places of it in a k-d tree."""
_RATE, _REPULSION = np.float32(0.1), np.float32(0.6)
_PULL, _TORN = np.float32(0.2), 1e4
"""In the first stage edges also pull as springs, up to this squared length."""
_AROUND, _ROOM = 30, 3.0
"""The map is scaled so that the n points around this many landmarks reach to `_ROOM`*sqrt(n)."""


@dataclass(frozen=True)
class Layout:
    """Phenotypes on the map."""

    coordinates: F32
    clusters: I32
    outliers: Bools

    def take(self, rows: Array) -> Layout:
        return Layout(self.coordinates[rows], self.clusters[rows], self.outliers[rows])


def lay_out(units: F32, graph: Graph, seed: int, r2: F64 | None = None) -> Layout:
    """Map and cluster phenotypes. If their fits to a target are known, clusters follow those."""
    coordinates = embed(units, graph, seed, None if r2 is None else _TABLE_EPOCHS)
    clustering = cluster(coordinates, r2)
    return Layout(coordinates, clustering.labels, clustering.outliers)


def place(units: F32, graph: Graph, edges: Any, landmarks: I64, known: Layout) -> Layout:
    """Lay out `units`, of which the rows `landmarks` have the `known` layout.

    Each other row starts at the landmark that is nearest along the graph's `edges`, and joins its
    cluster. Then all settle among their neighbours, which moves them only locally.
    """
    if len(landmarks) == len(units):
        return known
    from scipy.sparse.csgraph import dijkstra
    from scipy.spatial import KDTree
    from sklearn.metrics import pairwise_distances_argmin

    sources = dijkstra(edges, indices=landmarks, min_only=True, return_predecessors=True)[2]
    nearest = landmarks.searchsorted(sources)
    if (cut_off := sources < 0).any():
        nearest[cut_off] = pairwise_distances_argmin(units[cut_off], units[landmarks])
    layout, random = known.take(nearest), np.random.default_rng(0)

    around = min(_AROUND, len(landmarks))
    reach = np.median(KDTree(known.coordinates).query(known.coordinates[::16], [around])[0])
    scale = _ROOM * (around * len(units) / len(landmarks)) ** 0.5 / max(float(reach), 1e-3)
    points = layout.coordinates * scale + random.standard_normal((len(units), 2), np.float32) / 10
    for stage in range(_STAGES):
        turned = points @ np.linalg.qr(random.standard_normal((2, 2))).Q  # so that seams move
        order = KDTree(turned).indices
        places = np.argsort(order).astype(np.int32)
        neighbours = np.where(graph.neighbours < 0, places[:, None], places[graph.neighbours])
        moved, draws = points[order], random.integers(-_WINDOW, _WINDOW, 4096, np.int32)
        rate = _RATE * np.float32(1 - stage / _STAGES)
        _settle(moved, neighbours[order], draws, rate, _PULL * np.float32(stage == 0))
        points[order] = moved
    return Layout(points / scale, layout.clusters, layout.outliers)


@summing_kernel
def _settle(points: F32, neighbours: I32, draws: I32, rate: Float, pull: Float) -> None:
    """Draw neighbours together and push rivals apart, by the forces of t-SNE."""
    one, push, turn = np.float32(1.0), _REPULSION * np.float32(2 * _WINDOW / _RIVALS), 0
    for _ in range(_EPOCHS):
        for own in range(len(points)):
            x, y, step_x, step_y = points[own, 0], points[own, 1], np.float32(0), np.float32(0)
            for other in neighbours[own]:
                dx, dy = points[other, 0] - x, points[other, 1] - y
                squared = dx * dx + dy * dy
                weight = one / (one + squared) + pull * np.float32(squared < _TORN)
                step_x, step_y = step_x + weight * dx, step_y + weight * dy
            turn = (turn + _RIVALS + 1) % (len(draws) - _RIVALS)
            for draw in draws[turn : turn + _RIVALS]:
                other = min(max(own + draw, 0), len(points) - 1)
                dx, dy = points[other, 0] - x, points[other, 1] - y
                weight = push / (one + dx * dx + dy * dy) ** 2
                step_x, step_y = step_x - weight * dx, step_y - weight * dy
            points[own, 0], points[own, 1] = x + rate * step_x, y + rate * step_y
