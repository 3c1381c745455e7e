"""The arrays that queries read: one .npy file each, memory-mapped and never pickled."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np

from sratlas_core.arrays import F32, F64, I32, Array, Ragged, offsets_of
from sratlas_indexer.cells import Cells
from sratlas_indexer.hierarchy import Hierarchy
from sratlas_indexer.library import Library
from sratlas_indexer.terms import Terms

FOLDER = "index"


@dataclass(frozen=True)
class Expressions:
    """One entry an expression, by id."""

    sums: Ragged
    """Its terms."""
    texts: Ragged
    lengths: I32
    twins: I32
    """The shortest expression with its phenotype; -1 if it is constant on the inputs."""
    clusters: I32
    """-1 if it is constant on the inputs."""
    coordinates: F32
    """(expressions, 2); NaN if it is constant on the inputs."""

    def __len__(self) -> int:
        return len(self.lengths)

    def texts_of(self, ids: I32) -> Array:
        """Return texts in the shape of `ids`, with an empty one for -1."""
        unique, where = np.unique(ids, return_inverse=True)
        texts = [""] * int((unique < 0).sum()) + self.texts.strings(unique[unique >= 0])
        return np.array(texts, object)[where]

    def centres(self) -> F64:
        """Return each cluster's mean place on the map."""
        return self.members.reduce(np.add, self.coordinates) / self.members.lengths[:, None]

    @cached_property
    def members(self) -> Ragged:
        """Each cluster's expressions, shortest first."""
        sizes = np.bincount(self.clusters + 1)
        ordered = np.argsort(self.clusters, kind="stable").astype(np.int32)
        return Ragged(ordered[sizes[0] :], offsets_of(sizes[1:]))


@dataclass(frozen=True)
class Index:
    inputs: F64
    terms: Terms
    expressions: Expressions
    cells: Cells
    library: Library
    hierarchy: Hierarchy
    neighbours: Ragged
    """For each expression: those linked with it in the graph, in either direction or as twins."""


def write_index(index: Index, atlas: Path) -> None:
    (atlas / FOLDER).mkdir()
    for name, array in _arrays(index, ""):
        np.save(atlas / FOLDER / f"{name}npy", np.ascontiguousarray(array), allow_pickle=False)


def read_index(atlas: Path) -> Index:
    def read(kind: Any, name: str) -> Any:
        if isinstance(kind, type) and is_dataclass(kind):
            hints = get_type_hints(kind)
            return kind(*(read(hints[part.name], f"{name}{part.name}.") for part in fields(kind)))
        # Copy-on-write, so that kernels see the same kind of array as one made in memory.
        return np.asarray(np.load(atlas / FOLDER / f"{name}npy", "c", allow_pickle=False))

    index: Index = read(Index, "")
    return index


def _arrays(value: Any, name: str) -> Iterator[tuple[str, Array]]:
    if is_dataclass(value):
        for part in fields(value):
            yield from _arrays(getattr(value, part.name), f"{name}{part.name}.")
    else:
        yield name, value
