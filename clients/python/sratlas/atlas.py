"""The one interface to an atlas, whether it is open in this process or behind a server."""

from collections.abc import Iterable, Sequence
from os import PathLike, fspath
from pathlib import Path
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
from sratlas_core.errors import InputError, SratlasError
from sratlas_proto import calls, requests
from sratlas_proto.calls import Call
from sratlas_proto.results import (
    Climbs,
    Duplicates,
    Hits,
    Info,
    Ranking,
    RunList,
    RunSummary,
    Seeds,
    Subtrees,
)


class Backend(Protocol):
    def call[Request, Result](
        self, call: Call[Request, Result], request: Request, timeout: float | None
    ) -> Result: ...
    def close(self) -> None: ...


class Atlas:
    """Made by `open` or `connect`. It is safe to share between threads, and to pickle.

    Every query takes a `timeout` in seconds. Texts are read in `dialect`, with `variables` as the
    columns' names; a DataFrame's own names are the default.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend: Backend | None = backend
        self._info = backend.call(calls.INFO, requests.InfoRequest(), None)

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
        k: int = 1,
        signed: bool = False,
        *,
        effort: float = 1.0,
        impute: bool | None = None,
        run: str | None = None,
        generation: int = 0,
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
        chosen = as_columns(columns, names)
        request = requests.NearestRequest(
            population,
            outputs,
            cast(F64, X),
            chosen,
            k,
            signed,
            "" if run is None else run,
            generation,
            cast(F64, y),
            effort,
            impute,
        )
        return self._call(calls.NEAREST, request, timeout)

    def rank_clusters(
        self,
        X: ArrayLike,
        y: ArrayLike,
        columns: Columns = None,
        top: int | None = 20,
        *,
        members: int = 3,
        impute: bool = False,
        timeout: float | None = None,
    ) -> Ranking:
        """Rank the clusters by their members' mean R² with y, on the rows of X.

        `top=None` returns every cluster. An expression that is not finite on every row scores 0,
        unless `impute` replaces those values by its mean.
        """
        chosen, top = as_columns(columns, names_of(X)), requests.MOST if top is None else top
        request = requests.RankClustersRequest(
            cast(F64, X), cast(F64, y), chosen, top, members, impute
        )
        return self._call(calls.RANK_CLUSTERS, request, timeout)

    def seed_population(
        self,
        X: ArrayLike,
        y: ArrayLike,
        size: int = 500,
        max_length: int = 50,
        max_depth: int | None = None,
        operators: Iterable[str] | None = None,
        random_state: int = 0,
        *,
        effort: float = 1.0,
        dialect: str = "infix",
        timeout: float | None = None,
    ) -> Seeds:
        """Make distinct seeds that fit y and have no pole in the range of X, best first.

        The work is in proportion to `effort`, and at 1 takes a few seconds.
        `dialect` names the engine: `operators` are spelt its way and default to all it has, and
        its way of counting nodes applies. If there are fewer than `size`, `shortfall` says why.
        """
        request = requests.SeedPopulationRequest(
            cast(F64, X), cast(F64, y), size, max_length, max_depth,
            cast(Any, operators), dialect, random_state, effort,
        )  # fmt: skip
        return with_names(self._call(calls.SEED_POPULATION, request, timeout), names_of(X))

    def distance_matrix(
        self,
        trees: Individuals,
        mode: str = "structural",
        *,
        dialect: str = "infix",
        variables: Sequence[str] | None = None,
        timeout: float | None = None,
    ) -> F32:
        """Return the (n, n) Sørensen–Dice distances. "hybrid" tells constants and weights apart.

        An unreadable tree gets NaNs and a warning.
        """
        request = requests.DistanceMatrixRequest(as_population(trees, dialect, variables), mode)
        result = self._call(calls.DISTANCE_MATRIX, request, timeout)
        warn_of(result.errors)
        return np.asarray(result.distances)

    def mean_distance(
        self,
        trees: Individuals,
        mode: str = "structural",
        *,
        dialect: str = "infix",
        variables: Sequence[str] | None = None,
        timeout: float | None = None,
    ) -> F64:
        """Return each tree's exact mean distance to the others, in time linear in their number.

        An unreadable tree gets NaN and a warning, and is left out of the others' means.
        """
        request = requests.MeanDistanceRequest(as_population(trees, dialect, variables), mode)
        result = self._call(calls.MEAN_DISTANCE, request, timeout)
        warn_of(result.errors)
        return np.asarray(result.distances)

    def frequent_subtrees(
        self,
        trees: Individuals,
        mode: str = "structural",
        top: int = 20,
        min_length: int = 2,
        *,
        dialect: str = "infix",
        variables: Sequence[str] | None = None,
        timeout: float | None = None,
    ) -> Subtrees:
        """Find the subtrees of at least `min_length` nodes that the most trees hold."""
        population = as_population(trees, dialect, variables)
        request = requests.FrequentSubtreesRequest(population, mode, top, min_length)
        return self._call(calls.FREQUENT_SUBTREES, request, timeout)

    def duplicates(
        self,
        trees: Individuals,
        mode: str = "hybrid",
        *,
        dialect: str = "infix",
        variables: Sequence[str] | None = None,
        timeout: float | None = None,
    ) -> Duplicates:
        """Group the trees that are equal up to the order and bracketing of sums and products."""
        request = requests.DuplicatesRequest(as_population(trees, dialect, variables), mode)
        return self._call(calls.DUPLICATES, request, timeout)

    def climb(
        self,
        X: ArrayLike,
        y: ArrayLike,
        columns: Columns = None,
        starts: int | Iterable[int] = 20,
        patience: int = 0,
        random_state: int = 0,
        *,
        impute: bool = False,
        timeout: float | None = None,
    ) -> Climbs:
        """Climb the neighbour graph toward y, from a number of random starts or from given ids.

        At a peak, a climb looks around the `patience` next best expressions before it gives up.
        """
        count, ids = (1, list(starts)) if isinstance(starts, Iterable) else (starts, None)
        chosen = as_columns(columns, names_of(X))
        request = requests.ClimbRequest(
            cast(F64, X), cast(F64, y), chosen, count, ids, patience, random_state, bool(impute)
        )
        return self._call(calls.CLIMB, request, timeout)

    def runs(self, *, timeout: float | None = None) -> RunList:
        """List the runs recorded on this build."""
        return self._call(calls.LIST_RUNS, requests.ListRunsRequest(), timeout)

    def run_summary(self, run: str, *, timeout: float | None = None) -> RunSummary:
        """Say where a recorded run has been, by generation and by cluster."""
        return self._call(calls.RUN_SUMMARY, requests.RunSummaryRequest(run), timeout)

    def delete_run(self, run: str, *, timeout: float | None = None) -> bool:
        """Delete a recorded run, and say whether there was one."""
        return self._call(calls.DELETE_RUN, requests.DeleteRunRequest(run), timeout).existed

    def _call[Request, Result](
        self, call: Call[Request, Result], request: Request, timeout: float | None
    ) -> Result:
        if self._backend is None:
            raise SratlasError("the atlas is closed")
        result = self._backend.call(call, request, timeout)
        if cast(Info, result).build_id != self._info.build_id:  # restarted on another atlas
            self._info = self._backend.call(calls.INFO, requests.InfoRequest(), timeout)
        return result


def open(path: str | PathLike[str], runs: str | PathLike[str] | None = None) -> Atlas:
    """Open an atlas in this process. Runs are kept in the folder `runs`, or else in PATH.runs."""
    from sratlas.embedded import Embedded

    return Atlas(Embedded(path, runs))


def connect(
    address: str = "127.0.0.1:50051",
    timeout: float | None = 300.0,
    wait: float = 10.0,
    *,
    token: str | None = None,
    ca: str | PathLike[str] | None = None,
) -> Atlas:
    """Connect to a server, or to several with commas between, which then take the calls in turn.

    `timeout` is each call's default deadline. A server that is starting, restarting or busy is
    waited for, up to `wait` seconds.

    `token` and `ca`, the file of the authority that signed the server's certificate, default to
    SRATLAS_TOKEN and SRATLAS_CA. TLS is used with `ca`, and always beyond loopback.
    """
    from sratlas.remote import Remote

    return Atlas(Remote(address, timeout, wait, ca, token))


def locate(where: str | PathLike[str], runs: Path | None = None, **options: Any) -> Atlas:
    """Open a path, or connect to HOST:PORT with the options of `connect`."""
    host, _, port = fspath(where).rpartition(":")
    remote = host and port.isdecimal() and "/" not in host and not Path(where).exists()
    if remote and runs:
        raise InputError("a server keeps runs in its own folder; give --runs to sratlas serve")
    return connect(fspath(where), **options) if remote else open(where, runs)
