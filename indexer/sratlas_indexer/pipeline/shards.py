"""The stages that run shard by shard. Each reads from the build's folder and writes back to it."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from sratlas_core.arrays import I32, I64, U64, Array, Ragged
from sratlas_indexer.geometry.regions import Landmarks, index_region, nearest_centres
from sratlas_indexer.pipeline.work import Work
from sratlas_search.expressions.phenotypes import Source


@dataclass(frozen=True)
class Keys:
    hashes: U64
    phenotypes: U64


@dataclass(frozen=True)
class Shards:
    """It is small, since a scheduler sends it with every task."""

    work: Work
    size: int
    count: int
    """The expressions in one shard, and in all."""

    def __len__(self) -> int:
        return -(-self.count // self.size)

    def ids(self, shard: int) -> I64:
        return np.arange(shard * self.size, min((shard + 1) * self.size, self.count))

    def array(self, name: str) -> Array:
        return cast(Array, self.work.get(name, np.ndarray))

    def evaluate(self, shard: int) -> None:
        def make() -> Keys:
            source = self.work.get("source", Source)
            sums = source.space.sums(self.ids(shard))
            return Keys(source.space.hashes(sums), source.phenotypes(sums, keep=False).keys)

        self.work.keep(f"evaluate-{shard}", make)

    def assign(self, shard: int) -> None:
        """Give each distinct phenotype of the shard a region, and the other expressions -1."""

        def make() -> I32:
            ids = self.ids(shard)
            regions, first = np.full(len(ids), -1, np.int32), self.array("twins")[ids] == ids
            regions[first] = 0
            if len(centres := self.array("centres")) > 1:
                units = self.work.get("source", Source).units(ids[first])
                regions[first] = nearest_centres(units, centres)
            return regions

        self.work.keep(f"assign-{shard}", make)

    def index(self, region: int) -> None:
        def make() -> object:
            members = self.work.get("members", Ragged)[region]
            ids, rows = np.unique(self.array("twins")[members], return_inverse=True)
            groups = Ragged.from_labels(rows)
            twins = Ragged(members[groups.items], groups.offsets)
            units = self.work.get("source", Source).units(ids)
            landmarks, total = self.work.get("landmarks", Landmarks), len(self.array("distinct"))
            return index_region(ids, units, twins, landmarks, len(ids) / total)

        self.work.keep(f"index-{region}", make)
