"""The one interface to an atlas, whether it is open in this process or behind a server."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from sratlas.arguments import (
    Columns,
    Individuals,
    as_columns,
    as_population,
    names_of,
    split_queries,
    warn_of,
    with_names,
)
from sratlas_core.arrays import F32, F64
from sratlas_core.errors import SratlasError
from sratlas_proto.calls import CALLS, Request
from sratlas_proto.results import (
    Climbs,
    Deletion,
    Distances,
    Duplicates,
    Hits,
    Info,
    Ranking,
    RunList,
    RunSummary,
    Seeds,
    Subtrees,
)
from sratlas_proto.rules import MOST

# The defaults are written once, in atlas.proto.
_NEAREST = CALLS["Nearest"].defaults
_RANKING = CALLS["RankClusters"].defaults
_SEEDING = CALLS["SeedPopulation"].defaults
_MATRIX = CALLS["DistanceMatrix"].defaults
_MEANS = CALLS["MeanDistance"].defaults
_SUBTREES = CALLS["FrequentSubtrees"].defaults
_DUPLICATES = CALLS["Duplicates"].defaults
_CLIMBING = CALLS["Climb"].defaults


class Backend(Protocol):
    """Where an atlas's calls are answered: in this process, or by a server."""

    def call[Result](self, request: Request, kind: type[Result], timeout: float | None) -> Result:
        """Answer a request with a result of the given class."""

    def close(self) -> None:
        """Release what the backend holds."""


class Atlas:
    """Made by `open` or `connect`. It is safe to share between threads, and to pickle.

    Every query takes a `timeout` in seconds. Texts are read in `dialect`, with `variables` as the
    columns' names; a DataFrame's own names are the default.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend: Backend | None = backend
        self._info = backend.call(CALLS["Info"].request(), Info, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Atlas {self._backend or '(closed)'}>"

    def __deepcopy__(self, memo: object) -> Self:
        return self  # an atlas is immutable, so clones of an estimator share it

    def close(self) -> None:
        if self._backend:
            self._backend.close()
        self._backend = None

    @property
    def info(self) -> Info:
        """The atlas's build id and sizes."""
        return self._info

    @property
    def inputs(self) -> F64:
        """(points, variables): where the stored phenotypes are sampled."""
        return self._info.inputs.copy()

    def nearest(
        self,
        queries: Individuals | ArrayLike,
        X: ArrayLike | None = None,
        columns: Columns = None,
        k: int = _NEAREST.k,
        signed: bool = _NEAREST.signed,
        *,
        effort: float = _NEAREST.effort,
        impute: bool | None = None,
        run: str | None = None,
        generation: int = _NEAREST.generation,
        y: ArrayLike | None = None,
        dialect: str = "infix",
        variables: Sequence[str] | None = None,
        timeout: float | None = None,
    ) -> Hits:
        """Find the k stored expressions that correlate best with each text, tree or output on X.

        They are compared on the rows of X, or else on `inputs`. `columns` says which of X's feed
        the atlas's variables. The largest |r| is nearest, or with `signed` the largest r.
        The search is exact. With an `effort` under 1 it is quicker, and may miss the best.

        With `run`, the matches are recorded as that run's `generation`. Its first call needs y.
        """
        names = names_of(X) if variables is None else variables
        individuals, outputs = split_queries(queries)
        population = None if individuals is None else as_population(individuals, dialect, names)
        return self._ask(
            "Nearest", Hits, timeout, population=population, outputs=outputs, x=X,
            columns=as_columns(columns, names), k=k, signed=signed, effort=effort, impute=impute,
            run="" if run is None else run, generation=generation, y=y,
        )  # fmt: skip

    def rank_clusters(
        self,
        X: ArrayLike,
        y: ArrayLike,
        columns: Columns = None,
        top: int | None = _RANKING.top,
        *,
        members: int = _RANKING.members,
        impute: bool = _RANKING.impute,
        timeout: float | None = None,
    ) -> Ranking:
        """Rank the clusters by their members' mean R² with y, on the rows of X.

        `top=None` returns every cluster. An expression that is not finite on every row scores 0,
        unless `impute` replaces those values by its mean.
        """
        return self._ask(
            "RankClusters", Ranking, timeout, x=X, y=y, columns=as_columns(columns, names_of(X)),
            top=MOST if top is None else top, members=members, impute=impute,
        )  # fmt: skip

    def seed_population(
        self,
        X: ArrayLike,
        y: ArrayLike,
        size: int = _SEEDING.size,
        max_length: int = _SEEDING.max_length,
        max_depth: int | None = None,
        operators: Iterable[str] | None = None,
        random_state: int = _SEEDING.random_state,
        *,
        effort: float = _SEEDING.effort,
        dialect: str = _SEEDING.dialect,
        timeout: float | None = None,
    ) -> Seeds:
        """Make distinct seeds that fit y and have no pole in the range of X, best first.

        The work is in proportion to `effort`, and at 1 takes a few seconds.
        `dialect` names the engine: `operators` are spelt its way and default to all it has, and
        its way of counting nodes applies. If there are fewer than `size`, `shortfall` says why.
        """
        seeds = self._ask(
            "SeedPopulation", Seeds, timeout, x=X, y=y, size=size, max_length=max_length,
            max_depth=max_depth, operators=operators, random_state=random_state, effort=effort,
            dialect=dialect,
        )  # fmt: skip
        return with_names(seeds, names_of(X))

    def distance_matrix(
        self,
        trees: Individuals,
        mode: str = _MATRIX.mode,
        *,
        dialect: str = "infix",
        variables: Sequence[str] | None = None,
        timeout: float | None = None,
    ) -> F32:
        """Return the (n, n) Sørensen–Dice distances. "hybrid" tells constants and weights apart.

        An unreadable tree gets NaNs and a warning.
        """
        population = as_population(trees, dialect, variables)
        result = self._ask("DistanceMatrix", Distances, timeout, population=population, mode=mode)
        warn_of(result.errors)
        return np.asarray(result.distances)

    def mean_distance(
        self,
        trees: Individuals,
        mode: str = _MEANS.mode,
        *,
        dialect: str = "infix",
        variables: Sequence[str] | None = None,
        timeout: float | None = None,
    ) -> F64:
        """Return each tree's exact mean distance to the others, in time linear in their number.

        An unreadable tree gets NaN and a warning, and is left out of the others' means.
        """
        population = as_population(trees, dialect, variables)
        result = self._ask("MeanDistance", Distances, timeout, population=population, mode=mode)
        warn_of(result.errors)
        return np.asarray(result.distances)

    def frequent_subtrees(
        self,
        trees: Individuals,
        mode: str = _SUBTREES.mode,
        top: int = _SUBTREES.top,
        min_length: int = _SUBTREES.min_length,
        *,
        dialect: str = "infix",
        variables: Sequence[str] | None = None,
        timeout: float | None = None,
    ) -> Subtrees:
        """Find the subtrees of at least `min_length` nodes that the most trees hold."""
        population = as_population(trees, dialect, variables)
        return self._ask(
            "FrequentSubtrees", Subtrees, timeout, population=population, mode=mode, top=top,
            min_length=min_length,
        )  # fmt: skip

    def duplicates(
        self,
        trees: Individuals,
        mode: str = _DUPLICATES.mode,
        *,
        dialect: str = "infix",
        variables: Sequence[str] | None = None,
        timeout: float | None = None,
    ) -> Duplicates:
        """Group the trees that are equal up to the order and bracketing of sums and products."""
        population = as_population(trees, dialect, variables)
        return self._ask("Duplicates", Duplicates, timeout, population=population, mode=mode)

    def climb(
        self,
        X: ArrayLike,
        y: ArrayLike,
        columns: Columns = None,
        starts: int | Iterable[int] = _CLIMBING.climbs,
        patience: int = _CLIMBING.patience,
        random_state: int = _CLIMBING.random_state,
        *,
        impute: bool = _CLIMBING.impute,
        timeout: float | None = None,
    ) -> Climbs:
        """Climb the neighbour graph toward y, from a number of random starts or from given ids.

        At a peak, a climb looks around the `patience` next best expressions before it gives up.
        """
        count, ids = (1, starts) if isinstance(starts, Iterable) else (starts, None)
        return self._ask(
            "Climb", Climbs, timeout, x=X, y=y, columns=as_columns(columns, names_of(X)),
            climbs=count, starts=ids, patience=patience, random_state=random_state, impute=impute,
        )  # fmt: skip

    def runs(self, *, timeout: float | None = None) -> RunList:
        """List the runs recorded on this build."""
        return self._ask("ListRuns", RunList, timeout)

    def run_summary(self, run: str, *, timeout: float | None = None) -> RunSummary:
        """Say where a recorded run has been, by generation and by cluster."""
        return self._ask("RunSummary", RunSummary, timeout, run=run)

    def delete_run(self, run: str, *, timeout: float | None = None) -> bool:
        """Delete a recorded run, and say whether there was one."""
        return self._ask("DeleteRun", Deletion, timeout, run=run).existed

    def _ask[Result](
        self, call: str, kind: type[Result], timeout: float | None, /, **fields: Any
    ) -> Result:
        """Check the fields of a call's request, and have the backend answer it."""
        request = CALLS[call].request(**fields)
        if self._backend is None:
            raise SratlasError("the atlas is closed")
        result = self._backend.call(request, kind, timeout)
        if cast(Info, result).build_id != self._info.build_id:  # restarted on another atlas
            self._info = self._backend.call(CALLS["Info"].request(), Info, timeout)
        return result
