"""The stored formulas that the page shows, with their places, fits and neighbours."""

from typing import Any

import numpy as np

from sratlas.maps.figures import CLUSTER_COLOURS, FIT_COLOURS
from sratlas.maps.page.assembly import Bulk
from sratlas.maps.page.disclosure import designed_box
from sratlas.maps.space import Map
from sratlas_core import limits
from sratlas_core.arrays import F64, I32, I64, batches
from sratlas_core.data import thin
from sratlas_core.evaluate import evaluate
from sratlas_indexer.storage.database import read_database
from sratlas_search.expressions.outputs import products_on
from sratlas_search.expressions.phenotypes import phenotypes_of
from sratlas_search.nearest.search import search

_BEST = 1000
"""So many of the best formulas survive thinning, which keeps the list of the best true."""
_UNSCALED = 0.1
"""A model is taken as it stands if scaling it would add less than this to its R²."""
_NEIGHBOURS = 8
_BATCH = 8192
"""Phenotypes that are in memory at once."""


def formulas_of(space: Map, points: int) -> dict[str, Any]:
    """Return arrays with an entry for each point, the best first or else the shortest."""
    expressions, r2 = space.expressions, _fits(space)
    ids = space.shown(points) if r2 is None else _ranked(space, r2, points)
    twins, sizes = _shortest_twins(expressions.places, ids), expressions.members.lengths
    return {
        "total": len(expressions.members.items),
        "predicts": space.index.of_table and _predicts(space, ids[:1]),
        "ids": Bulk(ids, "i4"),
        "texts": Bulk(space.texts(ids)),
        "lengths": Bulk(space.index.space.trees(ids).lengths, "i4"),
        "xs": Bulk(expressions.coordinates[ids, 0], "f4"),
        "ys": Bulk(expressions.coordinates[ids, 1], "f4"),
        "clusters": Bulk(expressions.clusters[ids], "i4"),
        "twins": Bulk(twins, "i4"),
        "r2": None if r2 is None else Bulk(r2[ids], "f4"),
        "sizes": sizes.tolist(),
        "means": None
        if r2 is None
        else Bulk(np.bincount(expressions.clusters + 1, r2)[1:] / sizes, "f8"),
        "clusterColours": (255 * CLUSTER_COLOURS).round().astype(int).tolist(),
        "fitColours": (255 * FIT_COLOURS).round().astype(int).tolist(),
        # The page finds neighbours by itself, but only if it may have the atlas's inputs.
        **(_neighbours(space, ids, twins) if designed_box(space) is None else {}),
    }


def _fits(space: Map) -> F64 | None:
    """Return each expression's R². The atlas of a table knows them without being given a target."""
    if space.target or not space.index.of_table:
        return space.target.r2 if space.target else None
    with read_database(space.folder) as database:
        scores = database.sql("SELECT r2 FROM scores ORDER BY expression_id").fetchnumpy()
    return np.asarray(scores["r2"], np.float64)


def _predicts(space: Map, best: I64) -> bool:
    """Whether a table's models are in the target's units. They are not if it is another target."""
    if not (target := space.target):
        return True
    rows = thin(target.X, limits.COMPARED_ROWS)
    [outputs], y = evaluate(space.index.space.trees(best), target.X[rows]), target.y[rows]
    return bool(np.mean((outputs - y) ** 2) <= (1 - target.r2[best[0]] + _UNSCALED) * y.var())


def _ranked(space: Map, r2: F64, points: int) -> I64:
    """Thin the atlas, but keep the best of all, of each cluster and of each length."""
    mapped = np.flatnonzero(space.expressions.clusters >= 0)
    order = mapped[np.argsort(-r2[mapped].round(12), kind="stable")]
    kept = np.isin(order, space.shown(points))
    kept[: min(_BEST, points // 10)] = True
    kept[np.unique(space.expressions.clusters[order], return_index=True)[1]] = True
    kept[order == np.minimum.accumulate(order)] = True  # ids rise with length
    return np.asarray(order[kept], np.int64)


def _shortest_twins(places: I32, ids: I64) -> I64:
    """Return for each point the one that is shortest among those with its phenotype."""
    by_length = np.argsort(ids)
    distinct, firsts = np.unique(places[ids[by_length]], return_index=True)
    return np.asarray(by_length[firsts][distinct.searchsorted(places[ids])])


def _neighbours(space: Map, ids: I64, twins: I64) -> dict[str, Bulk]:
    """Return each point's nearest points, padded with -1, and its correlations with them."""
    index, places = space.index, space.expressions.places
    point_at = np.full(len(index.links), -1)
    point_at[places[ids]] = twins
    # In a thinned atlas, only some of the nearest are points.
    asked = 1 + _NEIGHBOURS * min(8, -(-len(index.expressions.members.items) // len(ids)))
    nearest, correlations = np.empty((2, len(ids), _NEIGHBOURS))
    for batch in batches(len(ids), _BATCH):
        terms, sums = index.space.terms.needed_for(index.space.sums(ids[batch]))
        units = phenotypes_of(products_on(terms, index.inputs), sums).units
        found, r = search(index.cells, units, asked, False, 1.0)
        found = np.where(found >= 0, point_at[places[found]], -1)
        found[found == twins[batch, None]] = -1
        first = np.argsort(found < 0, axis=1, stable=True)[:, :_NEIGHBOURS]
        nearest[batch] = np.take_along_axis(found, first, 1)
        correlations[batch] = np.nan_to_num(np.take_along_axis(r, first, 1))
    return {
        "neighbours": Bulk(nearest, "i4"),
        "correlations": Bulk((correlations * 10_000).round(), "i2"),
    }
