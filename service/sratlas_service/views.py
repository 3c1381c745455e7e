"""Views: the search index rebuilt on a caller's own rows."""

import threading

import numpy as np
from cachetools import LRUCache, cached

from sratlas_core.arrays import F64
from sratlas_core.errors import InputError
from sratlas_core.phenotype import PARTLY_UNDEFINED
from sratlas_indexer.cells import Cells, build_cells
from sratlas_indexer.index import Index
from sratlas_indexer.phenotypes import phenotypes_of

_CACHE_BYTES = 2**30


class Views:
    """The views of one atlas, of which the most recently used are kept."""

    def __init__(self, index: Index) -> None:
        self._index = index
        # A view larger than the whole cache is still kept, alone.
        cache: LRUCache[bytes, Cells] = LRUCache(
            _CACHE_BYTES,
            lambda cells: min(_CACHE_BYTES, cells.units.nbytes + cells.sketches.nbytes),
        )
        self.on = cached(cache, lambda X: X.tobytes(), condition=threading.Condition())(self._build)

    def _build(self, X: F64) -> Cells:
        """Index the distinct expressions that are finite on (rows, variables)."""
        sums, outputs = self._index.expressions.sums, self._index.terms.evaluate(X)
        finite = np.asarray(np.isfinite(outputs).all(axis=1))
        ids = np.flatnonzero(sums.reduce(np.logical_and, finite))
        phenotypes = phenotypes_of(outputs, sums.take(ids), skip=PARTLY_UNDEFINED)
        if not len(phenotypes.distinct):
            raise InputError("X is constant in the columns compared, so nothing correlates on it")
        kept = phenotypes.distinct
        return build_cells(phenotypes.units[kept], ids[kept].astype(np.int32))
