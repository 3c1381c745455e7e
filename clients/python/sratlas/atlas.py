"""The one interface to an atlas, whether it is open in this process or behind a server."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from sratlas.arguments import (
    Columns,
    Individuals,
    as_population,
    as_run_names,
    feeding,
    names_of,
    split_queries,
    warn_of,
    with_names,
)
from sratlas.on_table import OnTable
from sratlas_core.arrays import F32, F64
from sratlas_core.errors import InputError, SratlasError
from sratlas_core.names import column_numbers
from sratlas_proto.calls import CALLS, Request
from sratlas_proto.population import Population
from sratlas_proto.results import (
    Blocks,
    Climbs,
    Deletion,
    Distances,
    Duplicates,
    Hits,
    Info,
    Models,
    Ranking,
    Refined,
    RunList,
    RunSummary,
    Seeds,
    Subtrees,
)
from sratlas_proto.rules import MOST
from sratlas_proto.texts import Texts

# The defaults are written once, in atlas.proto. `help()` shows their values.
_TABLE = CALLS["ForTable"].defaults
_NEAREST = CALLS["Nearest"].defaults
_RANKING = CALLS["RankClusters"].defaults
_SEEDING = CALLS["SeedPopulation"].defaults
_REFINING = CALLS["Refine"].defaults
_MATRIX = CALLS["DistanceMatrix"].defaults
_MEANS = CALLS["MeanDistance"].defaults
_SUBTREES = CALLS["FrequentSubtrees"].defaults
_DUPLICATES = CALLS["Duplicates"].defaults
_CLIMBING = CALLS["Climb"].defaults
_BEST = CALLS["BestModels"].defaults
_BLOCKS = CALLS["BuildingBlocks"].defaults


class Backend(Protocol):
    """Where an atlas's calls are answered: in this process, or by a server."""

    def call[Result](
        self, request: Request, kind: type[Result], timeout: float | None, table: str = ""
    ) -> Result:
        """Answer a request with a result of the given class, from the atlas of a `table` if any."""

    def folder(self, table: str = "") -> Path:
        """Return the folder of the atlas, or of the atlas of a `table` that it keeps."""

    def close(self) -> None:
        """Release what the backend holds."""


class Atlas:
    """A map of expressions, and the queries that a GP engine can put to it.

    Get one from `sratlas.open` or `sratlas.connect`. Both give the same answers. An atlas is a
    context manager, and it can be shared between threads, pickled, and used after a fork.

    Parameters
    ----------
    backend : Backend
        What answers the calls. `open` and `connect` supply it.
    timeout : float, optional
        The seconds that the first call may take, which asks the backend for the atlas's `info`.

    Examples
    --------
    >>> with sratlas.open("default.atlas") as atlas:
    ...     print(atlas.nearest("3*x0*sin(x0) + 1").expressions[0, 0])
    x0*sin(x0)
    """

    def __init__(self, backend: Backend, timeout: float | None = None) -> None:
        self._backend: Backend | None = backend
        self._known: Info | None = backend.call(CALLS["Info"].request(), Info, timeout)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the inputs of the atlas of a table, which are the user's rows."""
        return vars(self) | {"_known": None if self._known and self._known.table else self._known}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Atlas {self._backend or '(closed)'}>"

    def __deepcopy__(self, memo: object) -> Self:
        return self  # an atlas is immutable, so clones of an estimator share it

    def close(self) -> None:
        """Release the atlas's files or its connection. Later queries raise `SratlasError`.

        Examples
        --------
        >>> atlas = sratlas.open("default.atlas")
        >>> atlas.close()
        >>> atlas
        <Atlas (closed)>
        """
        if self._backend:
            self._backend.close()
        self._backend = None

    @property
    def info(self) -> Info:
        """The atlas's build id and sizes, as an `Info`.

        Examples
        --------
        >>> sratlas.open("default.atlas").info.expressions > 1000
        True
        """
        self._known = self._known or self._open_backend().call(CALLS["Info"].request(), Info, None)
        return self._known

    @property
    def inputs(self) -> F64:
        """The rows on which the stored expressions were sampled, of shape (points, variables).

        Examples
        --------
        >>> sratlas.open("default.atlas").inputs.shape
        (100, 1)
        """
        return self.info.inputs.copy()

    @property
    def folder(self) -> Path:
        """The atlas's folder, for maps and SQL. An atlas behind a server raises `InputError`.

        Examples
        --------
        >>> sratlas.open("default.atlas").folder.name
        'default.atlas'
        """
        return self._open_backend().folder()

    def for_table(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        variables: Sequence[str] | None = None,
        size: int = _TABLE.size,
        timeout: float | None = None,
    ) -> Atlas:
        """Return an atlas of models over all the columns of a table, from poor to best.

        It is built at the first call for a table, which takes some seconds, and kept in the folder
        of runs, where only its owner can read it. It holds up to 512 rows of X.

        Parameters
        ----------
        X : array or DataFrame of shape (rows, columns)
            The inputs.
        y : array of shape (rows,)
            The target, to which the models' constants are fitted.
        variables : sequence of str, optional
            The columns' names, which the atlas's texts then use. A DataFrame's are the default.
        size : int
            About how many models the atlas holds, from 1,000 to 250,000.
        timeout : float, optional
            The seconds that building it may take.

        Returns
        -------
        Atlas
            It has every query, and none needs `columns`. If this atlas was built for the same
            table, it is returned itself.

        Examples
        --------
        >>> X = np.random.default_rng(0).uniform(1, 4, (60, 3))
        >>> y = X[:, 0] * X[:, 2] + X[:, 1]
        >>> local = sratlas.open("default.atlas").for_table(X, y, size=1000)
        >>> print(abs(local.nearest("x0*x2 + x1", X).correlation[0, 0]))
        1.0
        """
        names = names_of(X) if variables is None else list(column_numbers(variables))
        backend = OnTable.of(
            self._open_backend(), CALLS["ForTable"].request(x=X, y=y, names=names, size=size)
        )
        return self if backend.key == self.info.table else Atlas(backend, timeout)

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
        fitted: bool = False,
        individuals: Individuals | None = None,
        output_rows: Sequence[int] | None = None,
        fits: ArrayLike | None = None,
        dialect: str = Population.dialect,
        variables: Sequence[str] | None = None,
        timeout: float | None = None,
    ) -> Hits:
        """Find the stored expressions whose outputs correlate best with each individual's.

        Parameters
        ----------
        queries : Trees, str, iterable of them, or array of shape (individuals, rows)
            The individuals, or their outputs on X.
        X : array or DataFrame of shape (rows, columns), optional
            The rows to compare on, usually the training rows. A longer table is thinned to 512
            rows. The default is `inputs`.
        columns : int, str or a sequence of them, optional
            The column of X for each of the atlas's variables, by position or by name. It is needed
            if X has more columns than the atlas has variables.
        k : int
            How many matches to find for each individual.
        signed : bool
            Whether the largest correlation r is nearest. Otherwise the largest |r| is.
        effort : float
            At 1 the search is exact. Between 0 and 1 it is quicker, and may miss the best match.
        impute : bool, optional
            Whether to replace values that are not finite by the mean of the others. Otherwise such
            an individual is "undefined". By default they are replaced only if X is not given.
        run : str, optional
            The name of a run in which to record the individuals and their best matches. It needs X.
        generation : int
            The number under which they are recorded in that run.
        y : array of shape (rows,), optional
            The run's target, which ranks its clusters and gives its models their R². The first
            call needs it. Later calls may leave it out, but it is remembered only in memory.
        fitted : bool
            Whether to record the queries as the run's fitted model, apart from its generations.
        individuals : Trees, str or iterable of them, optional
            If the queries are outputs, the individuals that gave them, whose texts the run keeps.
        output_rows : sequence of int, optional
            The rows of X that those outputs are on, if a long table makes all of them too many.
        fits : array of shape (individuals, 2), optional
            Each one's R² on all the rows, as it stands and after linear scaling. `output_rows`
            needs it.
        dialect : str
            The dialect of the texts, as in `parse`.
        variables : sequence of str, optional
            The columns' names in the texts, in order. By default they are those of a DataFrame.
        timeout : float, optional
            The seconds after which the call raises `DeadlineError`.

        Returns
        -------
        Hits
            The matches, best first. An individual that cannot be matched gets a `status` that says
            why, and does not fail the others.

        Examples
        --------
        >>> atlas = sratlas.open("default.atlas")
        >>> x = np.linspace(-4, 4, 100)
        >>> hits = atlas.nearest(["3*x0*sin(x0) + 1", "2.5", "x0 +"], x)
        >>> hits.status.tolist()
        ['ok', 'constant', 'unparsable']
        >>> hits.expressions[0, 0], float(hits.correlation[0, 0])
        ('x0*sin(x0)', 1.0)
        """
        names = names_of(X) if variables is None else variables
        chosen = feeding(columns, None if X is None else names, self.info.names)
        names = names or self.info.names or None
        symbolic, outputs = split_queries(queries)
        if symbolic is not None and individuals is not None:
            raise InputError("individuals go with outputs, but the queries are individuals already")
        individuals = individuals if symbolic is None else symbolic
        population = None if individuals is None else as_population(individuals, dialect, names)
        return self._ask(
            "Nearest", Hits, timeout, population=population, outputs=outputs, x=X,
            columns=chosen, k=k, signed=signed, effort=effort, impute=impute,
            run="" if run is None else run, generation=generation, y=y, fitted=fitted,
            output_rows=output_rows, fits=fits,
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
        """Rank the clusters by the mean R² of their members with a target.

        Every stored expression is evaluated on all the rows. Its R² is its squared correlation
        with y, so scaling and shifting it make no difference.

        Parameters
        ----------
        X : array or DataFrame of shape (rows, columns)
            The training rows. A vector is one column.
        y : array of shape (rows,)
            The target.
        columns : int, str or a sequence of them, optional
            The column of X for each of the atlas's variables, by position or by name. If X has
            spare columns, the default is the choice that fits y best.
        top : int or None
            How many clusters to return. None returns all of them.
        members : int
            How many of each cluster's best members to return.
        impute : bool
            Whether to replace an expression's values that are not finite by its mean. Otherwise
            such an expression scores 0.
        timeout : float, optional
            The seconds after which the call raises `DeadlineError`.

        Returns
        -------
        Ranking
            The clusters, best first.

        Examples
        --------
        >>> atlas = sratlas.open("default.atlas")
        >>> x = np.linspace(-4, 4, 100)
        >>> ranking = atlas.rank_clusters(x, 2 * x + 1, top=3, members=2)
        >>> ranking.best_expressions.shape
        (3, 2)
        >>> print(ranking.best_expressions[0, 0], ranking.best_r2[0].round(6))
        x0 1.0
        """
        chosen = feeding(columns, names_of(X), self.info.names)
        return self._ask(
            "RankClusters", Ranking, timeout, x=X, y=y, columns=chosen,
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
        start: Individuals | None = None,
        sample_weight: ArrayLike | None = None,
        variables: Sequence[str] | None = None,
        timeout: float | None = None,
    ) -> Seeds:
        """Make an initial population of distinct models that already fit a target.

        The seeds have fitted constants, and no pole within the range of X. A row whose target lies
        far from what the other rows suggest is not fitted, and is listed in `wild_rows`.

        Parameters
        ----------
        X : array or DataFrame of shape (rows, columns)
            The training rows. A vector is one column.
        y : array of shape (rows,)
            The target.
        size : int
            How many seeds to make.
        max_length : int
            The most nodes in a seed, counted as the engine counts them.
        max_depth : int, optional
            The most levels in a seed, where a leaf has one. By default there is no limit.
        operators : iterable of str, optional
            The function set, spelt as in `dialect`. By default it is all that the dialect has.
        random_state : int
            The same arguments and the same state give the same seeds.
        effort : float
            How much work to do, in proportion. At 1 it takes a few seconds.
        dialect : str
            The engine that will use the seeds, named as in `parse`.
        start : Trees, str or an iterable of them, optional
            Individuals to go on from, such as a run's population. Texts are read in `dialect`. The
            first seed's R² is at least that of the best of them. If nothing as good is found, the
            first seed is that individual, marked as `given`, even if it has a pole or breaks the
            limits. An individual that cannot be evaluated is left out with a warning.
        sample_weight : array of shape (rows,), optional
            How much each row's squared error counts. For error bars, pass `1/error**2`. A row with
            a weight of 0 is ignored.
        variables : sequence of str, optional
            The names of X's columns in `start`, in order. By default they are a DataFrame's own.
        timeout : float, optional
            The seconds after which the call raises `DeadlineError`.

        Returns
        -------
        Seeds
            A sequence, best first. If it has fewer than `size`, its `shortfall` says why.

        Examples
        --------
        >>> atlas = sratlas.open("default.atlas")
        >>> x = np.linspace(-4, 4, 100)
        >>> seeds = atlas.seed_population(x, 2 * x * np.sin(x) + 1, size=10, effort=0.1)
        >>> len(seeds), seeds[0].r2 > 0.999
        (10, True)
        >>> start = ["x0", "floor(x0)"]
        >>> best = atlas.seed_population(x, np.floor(x), size=10, effort=0.01, start=start)[0]
        >>> best.text, best.given
        ('floor(x0)', True)
        """
        names = names_of(X) if variables is None else variables
        given = None if start is None else as_population(start, dialect, names)
        seeds = self._ask(
            "SeedPopulation", Seeds, timeout, x=X, y=y, size=size, max_length=max_length,
            max_depth=max_depth, operators=operators, random_state=random_state, effort=effort,
            dialect=dialect, start=given, sample_weight=sample_weight,
        )  # fmt: skip
        warn_of(seeds.errors, "is left out")
        return with_names(seeds, names_of(X))

    def refine(
        self,
        individuals: Individuals,
        X: ArrayLike,
        y: ArrayLike,
        *,
        steps: int = _REFINING.steps,
        operators: Iterable[str] | None = None,
        sample_weight: ArrayLike | None = None,
        dialect: str = Population.dialect,
        variables: Sequence[str] | None = None,
        timeout: float | None = None,
    ) -> Refined:
        """Fit the constants of each individual to a target, with linear scaling.

        A tree keeps its structure. It gains a factor and an offset, of two nodes each, only where
        it has no constants that can serve as those. Its R² is never worse than that of the
        individual after linear scaling. One that cannot be fitted comes back unchanged.

        Parameters
        ----------
        individuals : Trees, str or iterable of them
            The individuals, over the columns of X.
        X : array or DataFrame of shape (rows, columns)
            The inputs. Over 2,048 rows, the fit uses a sample, but R² is still that of all rows.
        y : array of shape (rows,)
            The target.
        steps : int
            The most Levenberg-Marquardt steps in a fit. With 0, only the weights of the outermost
            terms and the offset are fitted.
        operators : iterable of str, optional
            The engine's function set, spelt as in the dialect. If it lacks `add` or `mul`, the
            scaling is written with its `sub` or `div`.
        sample_weight : array of shape (rows,), optional
            How much each row's squared error counts, in the fit and in R². A row with a weight of
            0 is ignored.
        dialect : str
            The dialect of the texts, as in `parse`. In "operon" and "heuristiclab", the weight of
            every variable is fitted too.
        variables : sequence of str, optional
            The columns' names in the texts, in order. The default is a DataFrame's own names.
        timeout : float, optional
            The seconds after which the call raises `DeadlineError`.

        Returns
        -------
        Refined
            A tree, a text, an R² and a status for each individual, in order.

        Examples
        --------
        >>> X = np.linspace(0, 2, 50)[:, None]
        >>> y = 3 * np.exp(-1.5 * X[:, 0]) + 2
        >>> refined = sratlas.open("default.atlas").refine(["exp(-1*x0)", "x0"], X, y)
        >>> refined.r2.round(3).tolist()
        [1.0, 0.872]
        >>> sratlas.evaluate(refined.trees[0], [[0.0]]).round(6).tolist()
        [[5.0]]
        """
        names = names_of(X) if variables is None else variables
        population = as_population(individuals, dialect, names)
        refined = self._ask(
            "Refine", Refined, timeout, population=population, x=X, y=y, steps=steps,
            operators=operators, texts=False, sample_weight=sample_weight,
        )  # fmt: skip
        given = population.trees
        known = tuple(population.variables or ()) or (given and given.names) or None
        trees = replace(refined.trees, names=known)
        return replace(refined, trees=trees, texts=Texts(trees, dialect, population.variables))

    def distance_matrix(
        self,
        trees: Individuals,
        mode: str = _MATRIX.mode,
        *,
        dialect: str = Population.dialect,
        variables: Sequence[str] | None = None,
        timeout: float | None = None,
    ) -> F32:
        """Compute the distance between every pair of trees.

        It is the Sørensen–Dice distance: the share of the two trees' nodes that lie in no subtree
        that they have in common. Equal trees have 0, and trees with nothing in common have 1.

        Parameters
        ----------
        trees : Trees, str or iterable of them
            The individuals. They may hold functions that sratlas does not know.
        mode : {"structural", "hybrid"}
            "structural" takes all constants as alike, and ignores the weights of variables.
            "hybrid" compares those too.
        dialect : str
            The dialect of the texts, as in `parse`.
        variables : sequence of str, optional
            The columns' names in the texts, in order. By default the dialect's numbering applies.
        timeout : float, optional
            The seconds after which the call raises `DeadlineError`.

        Returns
        -------
        ndarray of shape (trees, trees)
            In float32. An unreadable tree gets NaNs and a warning.

        Examples
        --------
        >>> atlas = sratlas.open("default.atlas")
        >>> atlas.distance_matrix(["x0 + 3", "4 + x0", "sin(x1)"])[0].tolist()
        [0.0, 0.0, 1.0]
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
        dialect: str = Population.dialect,
        variables: Sequence[str] | None = None,
        timeout: float | None = None,
    ) -> F64:
        """Compute each tree's mean distance to the others.

        The distance is that of `distance_matrix`. The means are exact, but the matrix is never
        made, so the time grows only in proportion to the number of trees.

        Parameters
        ----------
        trees : Trees, str or iterable of them
            The individuals. They may hold functions that sratlas does not know.
        mode : {"structural", "hybrid"}
            "structural" takes all constants as alike, and ignores the weights of variables.
            "hybrid" compares those too.
        dialect : str
            The dialect of the texts, as in `parse`.
        variables : sequence of str, optional
            The columns' names in the texts, in order. By default the dialect's numbering applies.
        timeout : float, optional
            The seconds after which the call raises `DeadlineError`.

        Returns
        -------
        ndarray of shape (trees,)
            An unreadable tree gets NaN and a warning, and is left out of the others' means.

        Examples
        --------
        >>> atlas = sratlas.open("default.atlas")
        >>> atlas.mean_distance(["x0 + 3", "4 + x0", "sin(x1)"]).round(6).tolist()
        [0.5, 0.5, 1.0]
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
        dialect: str = Population.dialect,
        variables: Sequence[str] | None = None,
        timeout: float | None = None,
    ) -> Subtrees:
        """Find the subtrees that the most trees hold.

        Parameters
        ----------
        trees : Trees, str or iterable of them
            The individuals. They may hold functions that sratlas does not know.
        mode : {"structural", "hybrid"}
            "structural" takes all constants as alike, and ignores the weights of variables.
            "hybrid" compares those too.
        top : int
            How many subtrees to return.
        min_length : int
            The fewest nodes in a subtree.
        dialect : str
            The dialect of the texts, as in `parse`.
        variables : sequence of str, optional
            The columns' names in the texts, in order. By default the dialect's numbering applies.
        timeout : float, optional
            The seconds after which the call raises `DeadlineError`.

        Returns
        -------
        Subtrees
            The most widespread first, written in the same dialect and with the same names.

        Examples
        --------
        >>> atlas = sratlas.open("default.atlas")
        >>> found = atlas.frequent_subtrees(["sin(x0*x1)", "x1*x0 - 2", "x0"], top=1)
        >>> found.texts, found.support.tolist()
        (('x0*x1',), [2])
        """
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
        dialect: str = Population.dialect,
        variables: Sequence[str] | None = None,
        timeout: float | None = None,
    ) -> Duplicates:
        """Group the trees that are equal up to the order and bracketing of sums and products.

        Parameters
        ----------
        trees : Trees, str or iterable of them
            The individuals. They may hold functions that sratlas does not know.
        mode : {"structural", "hybrid"}
            "structural" takes all constants as alike, and ignores the weights of variables.
            "hybrid" compares those too.
        dialect : str
            The dialect of the texts, as in `parse`.
        variables : sequence of str, optional
            The columns' names in the texts, in order. By default the dialect's numbering applies.
        timeout : float, optional
            The seconds after which the call raises `DeadlineError`.

        Returns
        -------
        Duplicates
            Its `groups` lists the positions of equal trees.

        Examples
        --------
        >>> atlas = sratlas.open("default.atlas")
        >>> atlas.duplicates(["(x0 + x1) + 2", "x0*x1", "x1 + (2 + x0)"]).groups
        [[0, 2]]
        """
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
        """Climb from stored expressions to their neighbours, for as long as the R² with y rises.

        Parameters
        ----------
        X : array or DataFrame of shape (rows, columns)
            The training rows. A vector is one column.
        y : array of shape (rows,)
            The target.
        columns : int, str or a sequence of them, optional
            The column of X for each of the atlas's variables, by position or by name. If X has
            spare columns, the default is the choice that fits y best.
        starts : int or iterable of int
            How many climbs to start from random expressions, or the ids to start from.
        patience : int
            When no neighbour is better, a climb tries the neighbours of this many of the next best
            expressions that it has seen, before it gives up.
        random_state : int
            It chooses the random starts.
        impute : bool
            Whether to replace an expression's values that are not finite by its mean. Otherwise
            such an expression scores 0.
        timeout : float, optional
            The seconds after which the call raises `DeadlineError`.

        Returns
        -------
        Climbs
            Where each climb ended.

        Examples
        --------
        >>> atlas = sratlas.open("default.atlas")
        >>> x = np.linspace(-4, 4, 100)
        >>> climbs = atlas.climb(x, x * np.sin(x), starts=10, patience=20)
        >>> print(len(climbs), climbs.r2.min() > 0)
        10 True
        """
        count, ids = (1, starts) if isinstance(starts, Iterable) else (starts, None)
        chosen = feeding(columns, names_of(X), self.info.names)
        return self._ask(
            "Climb", Climbs, timeout, x=X, y=y, columns=chosen,
            climbs=count, starts=ids, patience=patience, random_state=random_state, impute=impute,
        )  # fmt: skip

    def runs(self, *, timeout: float | None = None) -> RunList:
        """List the runs that `nearest` has recorded on this build of the atlas.

        Parameters
        ----------
        timeout : float, optional
            The seconds after which the call raises `DeadlineError`.

        Returns
        -------
        RunList
            The runs, oldest first.

        Examples
        --------
        >>> atlas = sratlas.open("default.atlas")
        >>> x = np.linspace(-4, 4, 100)
        >>> hits = atlas.nearest(["x0", "sin(x0)", "2"], x, run="listed", y=np.tanh(x))
        >>> "listed" in atlas.runs().names
        True
        >>> atlas.delete_run("listed")
        True
        """
        return self._ask("ListRuns", RunList, timeout)

    def run_summary(self, run: str, *, timeout: float | None = None) -> RunSummary:
        """Say where a recorded run has been, by generation and by cluster.

        Parameters
        ----------
        run : str
            The name under which `nearest` recorded it.
        timeout : float, optional
            The seconds after which the call raises `DeadlineError`.

        Returns
        -------
        RunSummary
            Its visits, and the rank of each cluster for the run's target.

        Examples
        --------
        >>> atlas = sratlas.open("default.atlas")
        >>> x = np.linspace(-4, 4, 100)
        >>> hits = atlas.nearest(["x0", "sin(x0)", "2"], x, run="trial", y=np.tanh(x))
        >>> summary = atlas.run_summary("trial")
        >>> summary.individuals.tolist(), summary.matched.tolist()
        ([3], [2])
        >>> atlas.delete_run("trial")
        True
        """
        return self._ask("RunSummary", RunSummary, timeout, run=run)

    def best_models(
        self,
        top: int = _BEST.top,
        *,
        runs: str | Sequence[str] | None = None,
        max_length: int | None = None,
        max_constants: int | None = None,
        pattern: str = "",
        without: str = "",
        scaled: bool = False,
        mix_data: bool = False,
        timeout: float | None = None,
    ) -> Models:
        """Find the best models that recorded runs have tried, such as those under a size limit.

        Parameters
        ----------
        top : int
            How many models to return.
        runs : str or sequence of str, optional
            The runs to look in. The default is all of them.
        max_length, max_constants : int, optional
            The most nodes in a model, and the most constants.
        pattern, without : str, optional
            A pattern that a model must contain, and one that it must not. A pattern is infix in
            which `?a` stands for any subtree and `#a` for any constant. Wildcards with the same
            name match equal subtrees, and a bare `?` or `#` matches anything each time.
        scaled : bool
            Whether to judge models by their R² after linear scaling, and not as they stand.
        mix_data : bool
            Whether to pool runs that were recorded on different data with the same columns.
            Otherwise such runs raise `InputError`.
        timeout : float, optional
            The seconds after which the call raises `DeadlineError`.

        Returns
        -------
        Models
            The best first. Its `total` counts all the models that meet the conditions.

        Examples
        --------
        >>> atlas = sratlas.open("default.atlas")
        >>> x = np.linspace(-4, 4, 100)
        >>> tried = ["x0", "sin(x0)", "x0 + sin(x0)", "x0*sin(x0)"]
        >>> hits = atlas.nearest(tried, x, run="best", y=x + np.sin(x))
        >>> atlas.best_models(1, runs="best", max_length=2).texts
        ('x0',)
        >>> atlas.best_models(runs="best", pattern="sin(?a)*?a").texts
        ('x0*sin(x0)',)
        >>> atlas.delete_run("best")
        True
        """
        return self._ask(
            "BestModels", Models, timeout, top=top, run_names=as_run_names(runs),
            max_length=max_length, max_constants=max_constants, pattern=pattern, without=without,
            scaled=scaled, mix_data=mix_data,
        )  # fmt: skip

    def model_front(
        self,
        *,
        runs: str | Sequence[str] | None = None,
        max_length: int | None = None,
        max_constants: int | None = None,
        pattern: str = "",
        without: str = "",
        scaled: bool = False,
        mix_data: bool = False,
        timeout: float | None = None,
    ) -> Models:
        """Find the front of accuracy against size: the models that beat all that are as short.

        Parameters
        ----------
        runs, max_length, max_constants, pattern, without, scaled, mix_data
            Which models to consider and how to judge them, as in `best_models`.
        timeout : float, optional
            The seconds after which the call raises `DeadlineError`.

        Returns
        -------
        Models
            The shortest first, so each fits better than the one before.

        Examples
        --------
        >>> atlas = sratlas.open("default.atlas")
        >>> x = np.linspace(-4, 4, 100)
        >>> tried = ["x0", "sin(x0)", "x0 + sin(x0)", "x0*sin(x0)"]
        >>> hits = atlas.nearest(tried, x, run="front", y=x + np.sin(x))
        >>> atlas.model_front(runs="front").texts
        ('x0', 'x0 + sin(x0)')
        >>> atlas.delete_run("front")
        True
        """
        return self._ask(
            "ModelFront", Models, timeout, run_names=as_run_names(runs),
            max_length=max_length, max_constants=max_constants, pattern=pattern, without=without,
            scaled=scaled, mix_data=mix_data,
        )  # fmt: skip

    def building_blocks(
        self,
        top: int = _BLOCKS.top,
        *,
        min_block_length: int = _BLOCKS.min_block_length,
        max_block_length: int = _BLOCKS.max_block_length,
        depth: int | None = None,
        min_models: int = _BLOCKS.min_models,
        by_fit: bool = False,
        among_best: int | None = None,
        runs: str | Sequence[str] | None = None,
        max_length: int | None = None,
        max_constants: int | None = None,
        pattern: str = "",
        without: str = "",
        scaled: bool = False,
        mix_data: bool = False,
        timeout: float | None = None,
    ) -> Blocks:
        """Count the small subtrees that recorded models share, with the mean fit of those models.

        Blocks that differ only in their constants' values or in the order of commutative arguments
        are counted as one.

        Parameters
        ----------
        top : int
            How many blocks to return.
        min_block_length, max_block_length : int
            The fewest and the most nodes in a block.
        depth : int, optional
            Take only so many levels of each subtree, with wildcards below them, as in `sin(?)*?`.
        min_models : int
            Leave out the blocks that fewer models have.
        by_fit : bool
            Whether the best mean R² comes first. Otherwise the most widespread block does.
        among_best : int, optional
            Count only in so many of the best models.
        runs, max_length, max_constants, pattern, without, scaled, mix_data
            Which models to consider and how to judge them, as in `best_models`.
        timeout : float, optional
            The seconds after which the call raises `DeadlineError`.

        Returns
        -------
        Blocks
            Each block's text is a pattern that `best_models` takes.

        Examples
        --------
        >>> atlas = sratlas.open("default.atlas")
        >>> x = np.linspace(-4, 4, 100)
        >>> tried = ["x0", "sin(x0)", "x0 + sin(x0)", "x0*sin(x0)"]
        >>> hits = atlas.nearest(tried, x, run="blocks", y=x + np.sin(x))
        >>> blocks = atlas.building_blocks(runs="blocks", depth=1)
        >>> blocks.texts, blocks.models.tolist()
        (('sin(?)',), [3])
        >>> atlas.delete_run("blocks")
        True
        """
        return self._ask(
            "BuildingBlocks", Blocks, timeout, top=top, min_block_length=min_block_length,
            max_block_length=max_block_length, depth=depth, min_models=min_models, by_fit=by_fit,
            among_best=among_best, run_names=as_run_names(runs),
            max_length=max_length, max_constants=max_constants, pattern=pattern, without=without,
            scaled=scaled, mix_data=mix_data,
        )  # fmt: skip

    def import_run(
        self,
        run: str,
        file: str | PathLike[str],
        X: ArrayLike,
        y: ArrayLike,
        *,
        dialect: str | None = None,
        generation: int = _NEAREST.generation,
    ) -> Hits:
        """Record the results that an engine such as PySR, Operon or eggp saved, as a run.

        Parameters
        ----------
        run : str
            The run's name.
        file : path
            The saved results, or any list of expressions.
        X : array or DataFrame of shape (rows, columns)
            The table on which each model's R² is computed, with its columns in the engine's order.
            A DataFrame's names are matched with those in the file.
        y : array of shape (rows,)
            The target.
        dialect : str, optional
            The engine that wrote the file, as in `parse`. By default it is told from the file.
        generation : int
            The number under which the file is recorded, so that a run can have several files.

        Returns
        -------
        Hits
            The match of each expression in the file. One that cannot be used gives a warning, and
            a file with no others raises `InputError`.

        Examples
        --------
        >>> from pathlib import Path
        >>> saved = 'Complexity,Loss,Equation\\n1,0.5,"x0"\\n4,0.0,"x0 + sin(x0)"'
        >>> size = Path("hall_of_fame.csv").write_text(saved)
        >>> atlas = sratlas.open("default.atlas")
        >>> x = np.linspace(-4, 4, 100)
        >>> hits = atlas.import_run("pysr", "hall_of_fame.csv", x, x + np.sin(x))
        >>> atlas.model_front(runs="pysr").r2.round(2).tolist()
        [0.93, 1.0]
        >>> atlas.delete_run("pysr")
        True
        """
        from sratlas.importing import read_results, record_results

        trees = read_results(file, dialect, X)
        hits = record_results(self, run, trees, X, y, names_of(X), generation)
        warn_of(hits.errors)
        return hits

    def delete_run(self, run: str, *, timeout: float | None = None) -> bool:
        """Delete a recorded run.

        Parameters
        ----------
        run : str
            The name under which `nearest` recorded it.
        timeout : float, optional
            The seconds after which the call raises `DeadlineError`.

        Returns
        -------
        bool
            Whether there was such a run.

        Examples
        --------
        >>> atlas = sratlas.open("default.atlas")
        >>> atlas.delete_run("never recorded")
        False
        """
        return self._ask("DeleteRun", Deletion, timeout, run=run).existed

    def _open_backend(self) -> Backend:
        if self._backend is None:
            raise SratlasError("the atlas is closed")
        return self._backend

    def _ask[Result](
        self, call: str, kind: type[Result], timeout: float | None, /, **fields: Any
    ) -> Result:
        """Check the fields of a call's request, and have the backend answer it."""
        request = CALLS[call].request(**fields)
        backend = self._open_backend()
        result = backend.call(request, kind, timeout)
        if cast(Info, result).build_id != self.info.build_id:  # restarted on another atlas
            self._known = backend.call(CALLS["Info"].request(), Info, timeout)
        return result
