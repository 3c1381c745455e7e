"""Joining the regions into one index."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from sratlas_core.arrays import F64, I32, Array, Ragged
from sratlas_indexer.geometry.hierarchy import link
from sratlas_indexer.geometry.regions import Region
from sratlas_indexer.pipeline.plan import Plan
from sratlas_indexer.pipeline.work import Work
from sratlas_indexer.storage import npy
from sratlas_search.index import Expressions


@dataclass(frozen=True)
class Parts:
    """The finished regions, each of which is mapped only while it is looked at."""

    work: Work
    count: int

    def __iter__(self) -> Iterator[Region]:
        return (self.work.get(f"index-{i}", Region) for i in range(self.count))

    def ids(self) -> I32:
        """Return each phenotype's shortest expression."""
        return np.concatenate([region.ids.copy() for region in self])

    def spread(self, field: str, places: I32, missing: float) -> Array:
        """Give each expression a field of its phenotype's layout, and constant ones `missing`."""
        values: Array = np.concatenate([getattr(r.layout, field).copy() for r in self])[places]
        values[places < 0] = missing
        return values

    @cached_property
    def totals(self) -> F64:
        """For each cluster, the sum of its expressions' phenotypes."""
        return np.asarray(sum(region.totals for region in self))


def write_index(plan: Plan, twins: I32, parts: Parts, folder: Path) -> None:
    """Write the fields of `Index`."""
    places, ids = np.full(len(twins) + 1, -1, np.int32), parts.ids()
    places[ids] = np.arange(len(ids), dtype=np.int32)
    places = places[twins]
    clusters = parts.spread("clusters", places, -1)
    members = Ragged.from_labels(clusters)
    whole = {
        "inputs": plan.inputs,
        "space": plan.space,
        "expressions": Expressions(
            places, clusters, parts.spread("coordinates", places, np.nan), members
        ),
        "hierarchy": link(parts.totals / members.lengths[:, None]),
        "library": plan.library,
    }
    for field, value in whole.items():
        npy.save(folder, [value], field)
    npy.save(folder, (region.cells for region in parts), "cells")
    npy.save(folder, (region.links for region in parts), "links")
