"""The arrays that queries read."""

from dataclasses import dataclass

import numpy as np

from sratlas_core.arrays import F32, F64, I32, Ragged
from sratlas_indexer.expressions.library import Library
from sratlas_indexer.expressions.space import Space
from sratlas_indexer.geometry.hierarchy import Hierarchy
from sratlas_search.nearest.cells import Cells

FOLDER = "index"


@dataclass(frozen=True)
class Expressions:
    """Where each expression lies. One that is constant on the inputs has -1 and NaNs."""

    places: I32
    """Its phenotype's row in `Index.links`."""
    clusters: I32
    coordinates: F32
    """(expressions, 2)"""
    members: Ragged
    """Each cluster's expressions, shortest first."""

    def __len__(self) -> int:
        return len(self.clusters)

    def centres(self) -> F64:
        """Return each cluster's mean place on the map."""
        totals = [np.bincount(self.clusters + 1, axis)[1:] for axis in self.coordinates.T]
        return np.asarray(np.column_stack(totals) / self.members.lengths[:, None])


@dataclass(frozen=True)
class Index:
    inputs: F64
    space: Space
    expressions: Expressions
    cells: Cells
    links: Ragged
    """For each phenotype: its shortest expressions, and its neighbours' in either direction."""
    hierarchy: Hierarchy
    library: Library
