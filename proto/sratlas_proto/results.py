"""What the queries return. `atlas.proto` explains each field."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, overload

import numpy as np

from sratlas_core.arrays import F32, F64, I32, I64, U64, Array, Bools
from sratlas_core.errors import InputError
from sratlas_core.trees import Trees


@dataclass(frozen=True, eq=False, kw_only=True)
class _Result:
    build_id: str = ""

    def _shape_texts(self, name: str, shape: tuple[int, ...]) -> None:
        object.__setattr__(self, name, np.asarray(getattr(self, name), object).reshape(shape))


@dataclass(frozen=True, eq=False)
class Info(_Result):
    format_version: int
    max_refs: int
    expressions: int
    phenotypes: int
    terms: int
    clusters: int
    library: int
    inputs: F64


@dataclass(frozen=True, eq=False)
class Hits(_Result):
    """The matches of n queries, best first. No match has id -1, an empty text and NaNs."""

    status: Array
    """(n,): ok, constant, undefined, unparsable, unknown_variable or unknown_operator."""
    errors: Mapping[int, str]
    ids: I32
    """(n, k), like `expressions`, `correlation` and `clusters`."""
    expressions: Array
    correlation: F32
    clusters: I32
    coordinates: F32
    """(n, k, 2)"""
    rows: int
    """How many rows were compared."""

    def __post_init__(self) -> None:
        self._shape_texts("status", self.ids.shape[:1])
        self._shape_texts("expressions", self.ids.shape)

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True, eq=False)
class Ranking(_Result):
    """Clusters, best first."""

    columns: tuple[int, ...]
    """The column of X that fed each of the atlas's variables."""
    clusters: I32
    mean_r2: F64
    size: I64
    defined: F64
    """The share of members that is finite on every row."""
    best_ids: I32
    """(clusters, members), like `best_expressions` and `member_r2`; -1 if too few are defined."""
    best_expressions: Array
    member_r2: F64

    def __post_init__(self) -> None:
        self._shape_texts("best_expressions", self.best_ids.shape)

    def __len__(self) -> int:
        return len(self.clusters)

    @property
    def best_r2(self) -> F64:
        """The R² of each cluster's best member; 0 if none is defined."""
        return np.nan_to_num(self.member_r2[:, 0])


@dataclass(frozen=True)
class Seed:
    text: str
    """Infix over x0, x1, ..., the columns of X, or over their names if numbers would mislead."""
    r2: float
    length: int
    depth: int
    entries: tuple[int, ...]
    """The terms of the atlas's library that it was made from."""
    front: bool
    """Whether it fits better than every other seed that is as short."""
    given: bool = False
    """Whether it is the best individual of `start`, at most scaled, since nothing better was found.
    Only the first seed can be. It alone may break the limits or have a pole."""


@dataclass(frozen=True, eq=False)
class Seeds(_Result, Sequence[Seed]):
    """A sequence of seeds, best first."""

    seeds: tuple[Seed, ...] = field(repr=False)
    trees: Trees
    """The seeds over the caller's operators, ready for `to_text` or `evaluate`."""
    shortfall: str
    """Why there are fewer than were asked for, if so."""
    errors: Mapping[int, str] = field(default_factory=dict)
    """Why an individual of `start` could not be used, by its position."""

    def __len__(self) -> int:
        return len(self.seeds)

    @overload
    def __getitem__(self, which: int) -> Seed: ...
    @overload
    def __getitem__(self, which: slice) -> Sequence[Seed]: ...
    def __getitem__(self, which: int | slice) -> Seed | Sequence[Seed]:
        return self.seeds[which]


@dataclass(frozen=True, eq=False)
class Distances(_Result):
    errors: Mapping[int, str]
    distances: Any
    """An array, or a matrix that computes its rows as they are read."""


@dataclass(frozen=True, eq=False)
class Subtrees(_Result):
    """Subtrees, the most widespread first."""

    errors: Mapping[int, str]
    trees: Trees
    texts: tuple[str, ...]
    support: I64
    """How many trees hold each."""
    occurrences: I64

    def __len__(self) -> int:
        return len(self.texts)


@dataclass(frozen=True, eq=False)
class Duplicates(_Result):
    errors: Mapping[int, str]
    hashes: U64
    first: I64
    """For each tree, the position of the first tree with the same canonical form."""

    @property
    def groups(self) -> list[list[int]]:
        """The positions in each group of two or more, the largest group first."""
        groups: dict[int, list[int]] = {}
        for tree, first in enumerate(self.first.tolist()):
            if first != tree:
                groups.setdefault(first, [first]).append(tree)
        return sorted(groups.values(), key=lambda group: (-len(group), group[0]))


@dataclass(frozen=True, eq=False)
class Climbs(_Result):
    """Where each climb ended."""

    columns: tuple[int, ...]
    starts: I32
    ids: I32
    expressions: Array
    r2: F64
    steps: I64
    """How often it improved."""
    evaluations: I64
    """How many expressions it looked at."""

    def __post_init__(self) -> None:
        self._shape_texts("expressions", self.ids.shape)

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True, eq=False)
class RunList(_Result):
    """The runs recorded on this build, oldest first."""

    names: tuple[str, ...]
    started: tuple[str, ...]
    generations: I64


@dataclass(frozen=True, eq=False)
class Deletion(_Result):
    existed: bool


@dataclass(frozen=True, eq=False)
class RunSummary(_Result):
    run: str
    columns: tuple[int, ...]
    generations: I64
    """Their numbers, rising. The next five have one entry each."""
    individuals: I64
    matched: I64
    """The individuals that lie in a cluster."""
    clusters_visited: I64
    median_rank: F64
    """Of the matched individuals' clusters; 1 is the best."""
    median_correlation: F64
    """The median |r| of the matches. Where it is low, the clusters say little."""
    visits: I64
    """Rows of (generation, cluster, individuals)."""
    first_visit: I64
    """The generation that first visited each cluster, or -1. The next four go by cluster too."""
    rank: I32
    mean_r2: F64
    defined: F64
    """The share of members that is finite on the run's rows."""
    reachable: Bools
    """Whether a visit is possible on those rows. It is not if each member is undefined or constant
    there, or behaves like a shorter expression of another cluster."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "reachable", self.reachable.astype(bool))

    def density(self, generation: int | None = None) -> F64:
        """Return each cluster's share of the visits in one generation, or in the whole run."""
        if generation is not None and generation not in self.generations:
            raise InputError(f"run {self.run!r} has no generation {generation}")
        visits = self.visits if generation is None else self.visits[self.visits[:, 0] == generation]
        return np.bincount(visits[:, 1], visits[:, 2], len(self.rank)) / max(
            1, int(visits[:, 2].sum())
        )

    def never_visited(self, generation: int | None = None) -> I64:
        """Return the reachable clusters not visited by a generation or by the end, best first."""
        later = self.first_visit > (np.inf if generation is None else generation)
        clusters = np.flatnonzero(((self.first_visit < 0) | later) & self.reachable)
        return clusters[np.argsort(self.rank[clusters], kind="stable")]

    @property
    def visited_so_far(self) -> I64:
        """How many clusters had been visited by the end of each generation."""
        return np.sort(self.first_visit[self.first_visit >= 0]).searchsorted(
            self.generations, "right"
        )

    def overlap(self, other: RunSummary) -> float:
        """Return the share of their visits that two runs have in common, from 0 to 1."""
        if other.build_id != self.build_id:
            raise InputError("the runs were recorded on different builds, whose clusters differ")
        return float(np.minimum(self.density(), other.density()).sum())
