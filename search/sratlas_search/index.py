"""The arrays that queries read."""

from dataclasses import dataclass

import numpy as np

from sratlas_core.arrays import F32, F64, I32, I64, Ragged
from sratlas_search.expressions.library import Library
from sratlas_search.expressions.space import Space
from sratlas_search.nearest.cells import Cells


@dataclass(frozen=True)
class Hierarchy:
    """A binary tree. The clusters are its first nodes, and each later one joins two before it."""

    parents: I32
    """-1 for the root, which is last."""
    correlations: F64
    """The mean correlation between the centres under a node's two children; 1 for a cluster."""

    def totals(self, values: I64) -> I64:
        """Add up one value a cluster, for every node."""
        totals = np.pad(values, (0, len(self.parents) - len(values)))
        for node, parent in enumerate(self.parents[:-1].tolist()):
            totals[parent] += totals[node]
        return totals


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
    of_table: bool = False
    """Whether its variables are all the columns of one table. Its expressions are then finite on
    every input, and there is no choice of columns to make."""
