"""The two-dimensional map."""

import warnings

import numpy as np

from sratlas_core.arrays import F32
from sratlas_indexer.geometry.graph import NEIGHBOURS, Graph


def embed(units: F32, graph: Graph, seed: int) -> F32:
    """Return (phenotypes, 2) coordinates."""
    if len(units) <= NEIGHBOURS:  # too few for a manifold: take the two principal directions
        centred = units - units.sum(axis=0) / max(1, len(units))
        return np.asarray(centred @ np.linalg.svd(centred).Vh[:2].T, np.float32)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about TensorFlow, and transforms that are never asked for
        from umap import UMAP

        mapper = UMAP(
            n_neighbors=NEIGHBOURS,
            min_dist=0.0,
            precomputed_knn=(graph.neighbours.copy(), graph.distances.copy()),
            random_state=seed,
            compatibility_layout=False,  # seeded, and still on all cores
        )
        return np.ascontiguousarray(mapper.fit_transform(units), np.float32)
