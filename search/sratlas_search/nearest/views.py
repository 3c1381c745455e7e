"""Views: the atlas made searchable on a caller's own rows."""

import threading

import numpy as np
from cachetools import LRUCache, cached

from sratlas_core import limits
from sratlas_core.arrays import F32, F64, I32, batches
from sratlas_core.errors import InputError, LimitError
from sratlas_search.expressions.outputs import products_on
from sratlas_search.expressions.phenotypes import distinct, phenotypes_of, twins_of
from sratlas_search.index import Index
from sratlas_search.nearest.cells import Cells, build_cells
from sratlas_search.nearest.scanning import Sums, as_sums, scan
from sratlas_search.nearest.search import search

View = Cells | Sums

_CACHE_BYTES = 2**30
_INDEXED_BYTES = 2**29
"""Phenotypes up to this size are kept and indexed."""
_FINELY_INDEXED = 50_000
"""More phenotypes get no more cells, which would cost a caller more in waiting than they save."""


class Views:
    """The views of one atlas, of which the most recently used are kept."""

    def __init__(self, index: Index) -> None:
        self._space = index.space
        self._building = threading.Lock()  # one at a time, which bounds the memory
        # A view larger than the whole cache is still kept, alone.
        self._cache: LRUCache[object, View] = LRUCache(
            _CACHE_BYTES, lambda v: min(_CACHE_BYTES, _size(v))
        )
        self._lock = threading.Condition()
        self.on = cached(
            self._cache, lambda X, impute: (X.tobytes(), impute), condition=self._lock
        )(self._build)

    def trim(self, most: int) -> None:
        """Forget the least recently used views until they fit in `most` bytes, or one is left."""
        with self._lock:
            while self._cache.currsize > most and len(self._cache) > 1:
                self._cache.popitem()

    def warm(self, X: F64) -> None:
        """Load the kernels for views, on the first few expressions."""
        ids, products = (
            np.arange(min(64, len(self._space)), dtype=np.int32),
            products_on(self._space.terms, X[:4]),
        )
        found = phenotypes_of(products, self._space.sums(ids))
        build_cells(found.units, ids)
        if 4 * len(self._space) * limits.COMPARED_ROWS > _INDEXED_BYTES:
            scan(as_sums(self._space, products, ids, np.ones(len(ids))), found.units[:1], 1, False)

    def _build(self, X: F64, impute: bool) -> View:
        """Take the distinct expressions on (rows, variables). They must be finite, or imputed."""
        with self._building:
            space, products = self._space, products_on(self._space.terms, X)
            keys, deviations = np.empty(len(space), np.uint64), np.empty(len(space))
            for ids in batches(len(space), 2**19):
                found = phenotypes_of(products, space.sums(ids), impute, keep=False)
                keys[ids], deviations[ids] = found.keys, found.deviations
            kept = distinct(twins_of(keys))
            del keys
            if not len(kept):
                raise InputError(
                    "no stored expression is finite and varies on the compared columns of X; "
                    "are they constant?"
                )
            if 4 * len(kept) * len(X) > _INDEXED_BYTES:
                if impute:
                    raise LimitError(
                        f"{len(kept):,} phenotypes are too many to impute on {len(X)} rows of your "
                        "own; compare on fewer rows, or leave impute out"
                    )
                return as_sums(space, products, kept, deviations[kept])
            units = phenotypes_of(products, space.sums(kept)).units
            return build_cells(units, kept, min(1.0, _FINELY_INDEXED / len(kept)))


def best_matches(
    view: View, queries: F32, k: int, signed: bool, effort: float = 1.0
) -> tuple[I32, F32]:
    """Return the ids and correlations of each unit vector's k nearest, best first."""
    if isinstance(view, Cells):
        return search(view, queries, k, signed, effort)
    return scan(view, queries, k, signed)


def _size(view: View) -> int:
    if isinstance(view, Cells):
        return view.units.nbytes + view.sketches.nbytes
    return view.bases.nbytes + 2 * view.weights.nbytes + 3 * view.ids.nbytes
