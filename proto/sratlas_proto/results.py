"""What the queries return. Each class has the fields of its response in `atlas.proto`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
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
    """What an atlas holds, from `Atlas.info`.

    Attributes
    ----------
    format_version : int
        The version of its files' format.
    max_refs : int
        The most references to variables in one of its enumerated expressions.
    expressions : int
        How many expressions it stores.
    phenotypes : int
        How many of them differ in their outputs, not counting constants.
    terms : int
        How many distinct terms the expressions are sums of.
    clusters : int
        How many clusters they form.
    library : int
        How many terms seeds are composed from.
    inputs : ndarray of shape (points, variables)
        The rows on which the expressions were sampled.
    table : str
        For the atlas of a table, a digest of that table. Otherwise it is empty.
    names : tuple of str
        That table's column names, which the atlas's texts use. It is empty if they use x0, x1, ...
    build_id : str
        The build of the atlas that answered. Ids and clusters hold only within one build.

    Examples
    --------
    >>> info = sratlas.open("default.atlas").info
    >>> info.clusters < info.phenotypes <= info.expressions
    True
    """

    format_version: int
    max_refs: int
    expressions: int
    phenotypes: int
    terms: int
    clusters: int
    library: int
    inputs: F64
    table: str
    names: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class TableKey(_Result):
    """The key by which calls name the atlas of a table."""

    key: str


@dataclass(frozen=True, eq=False)
class Hits(_Result):
    """The k best matches of n individuals, best first, from `Atlas.nearest`.

    Where there is no match, the id and the cluster are -1, the text is empty and numbers are NaN.

    Attributes
    ----------
    status : ndarray of shape (n,)
        "ok", "constant", "undefined", "unparsable", "unknown_variable" or "unknown_operator".
    errors : mapping of int to str
        The cause of each of the last three, by the individual's position.
    ids : ndarray of shape (n, k)
        The ids of the stored expressions.
    expressions : ndarray of shape (n, k)
        Their texts, over the atlas's variables.
    correlation : ndarray of shape (n, k)
        Pearson's r of each with the individual, with its sign.
    clusters : ndarray of shape (n, k)
        The clusters that they lie in.
    coordinates : ndarray of shape (n, k, 2)
        Their places on the map.
    rows : int
        How many rows were compared.
    build_id : str
        The build of the atlas that answered. Ids and clusters hold only within one build.

    Examples
    --------
    >>> hits = sratlas.open("default.atlas").nearest(["1 - sin(x0)", "7"], k=3)
    >>> hits.ids.shape, hits.expressions[:, 0].tolist(), float(hits.correlation[0, 0])
    ((2, 3), ['sin(x0)', ''], -1.0)
    """

    status: Array
    errors: Mapping[int, str]
    ids: I32
    expressions: Array
    correlation: F32
    clusters: I32
    coordinates: F32
    rows: int

    def __post_init__(self) -> None:
        self._shape_texts("status", self.ids.shape[:1])
        self._shape_texts("expressions", self.ids.shape)

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True, eq=False)
class Ranking(_Result):
    """The n clusters that fit a target best, best first, from `Atlas.rank_clusters`.

    Attributes
    ----------
    columns : tuple of int
        The column of X that fed each of the atlas's variables.
    clusters : ndarray of shape (n,)
        The clusters' ids.
    mean_r2 : ndarray of shape (n,)
        The mean R² of each one's members.
    size : ndarray of shape (n,)
        Its number of members.
    defined : ndarray of shape (n,)
        The share of its members that is finite on every row.
    best_ids : ndarray of shape (n, members)
        The ids of its best members, and -1 where too few are defined.
    best_expressions : ndarray of shape (n, members)
        Their texts, over the atlas's variables.
    member_r2 : ndarray of shape (n, members)
        Their R², and NaN where the id is -1.
    build_id : str
        The build of the atlas that answered. Ids and clusters hold only within one build.

    Examples
    --------
    >>> atlas = sratlas.open("default.atlas")
    >>> x = np.linspace(-4, 4, 100)
    >>> ranking = atlas.rank_clusters(np.column_stack([np.cos(9 * x), x]), x * x, top=5)
    >>> len(ranking), ranking.columns
    (5, (1,))
    """

    columns: tuple[int, ...]
    clusters: I32
    mean_r2: F64
    size: I64
    defined: F64
    best_ids: I32
    best_expressions: Array
    member_r2: F64

    def __post_init__(self) -> None:
        self._shape_texts("best_expressions", self.best_ids.shape)

    def __len__(self) -> int:
        return len(self.clusters)

    @property
    def best_r2(self) -> F64:
        """The R² of each cluster's best member, or 0 if none is defined.

        Examples
        --------
        >>> atlas = sratlas.open("default.atlas")
        >>> x = np.linspace(-4, 4, 100)
        >>> print(atlas.rank_clusters(x, x * np.sin(x), top=None).best_r2.max().round(6))
        1.0
        """
        return np.nan_to_num(self.member_r2[:, 0])


@dataclass(frozen=True)
class Seed:
    """One model of a seeded population.

    Attributes
    ----------
    text : str
        The model in infix. Its variables x0, x1, ... are the columns of X. A DataFrame's names are
        used instead if those numbers would mislead.
    r2 : float
        1 - SSE/SST of the model as it stands, under the weights and without the wild rows.
    length : int
        Its number of nodes.
    depth : int
        Its number of levels, where a leaf has one.
    entries : tuple of int
        The ids of the terms of the atlas's library that it was made from, if any.
    front : bool
        Whether it fits better than every other seed that is as short.
    given : bool
        Whether it is the best individual of `start`, at most scaled, because nothing better was
        found. Only the first seed can be. It alone may break the limits or have a pole.

    Examples
    --------
    >>> atlas = sratlas.open("default.atlas")
    >>> x = np.linspace(-4, 4, 100)
    >>> [seed] = atlas.seed_population(x, 3 * x + 1, size=1, effort=0.1)
    >>> np.allclose(sratlas.evaluate(seed.text, x), 3 * x + 1), seed.front
    (True, True)
    """

    text: str
    r2: float
    length: int
    depth: int
    entries: tuple[int, ...]
    front: bool
    given: bool = False


@dataclass(frozen=True, eq=False)
class Seeds(_Result, Sequence[Seed]):
    """A sequence of `Seed`, best first, from `Atlas.seed_population`.

    Attributes
    ----------
    seeds : tuple of Seed
        The items of the sequence.
    trees : Trees
        The same seeds over the caller's operators, ready for `to_text` or `evaluate`.
    shortfall : str
        Why there are fewer than were asked for. It is empty if there are enough.
    errors : mapping of int to str
        Why an individual of `start` could not be used, by its position.
    wild_rows : tuple of int
        The rows that were not fitted, because their targets lie far from what the others suggest.
    build_id : str
        The build of the atlas that answered. Ids and clusters hold only within one build.

    Examples
    --------
    >>> atlas = sratlas.open("default.atlas")
    >>> x = np.linspace(-4, 4, 100)
    >>> seeds = atlas.seed_population(x, np.sin(x) + x, size=5, effort=0.1, dialect="gplearn")
    >>> len(sratlas.to_text(seeds.trees, "gplearn")), seeds.shortfall
    (5, '')
    """

    seeds: tuple[Seed, ...] = field(repr=False)
    trees: Trees
    shortfall: str
    errors: Mapping[int, str] = field(default_factory=dict)
    wild_rows: tuple[int, ...] = ()

    def __len__(self) -> int:
        return len(self.seeds)

    @overload
    def __getitem__(self, which: int) -> Seed: ...
    @overload
    def __getitem__(self, which: slice) -> Sequence[Seed]: ...
    def __getitem__(self, which: int | slice) -> Seed | Sequence[Seed]:
        return self.seeds[which]


@dataclass(frozen=True, eq=False)
class Refined(_Result):
    """Individuals with fitted constants, in the order that they were given, from `Atlas.refine`.

    Attributes
    ----------
    status : ndarray of shape (n,)
        "ok" for an individual that was fitted, and "too_large" for one that was only scaled. The
        others come back unchanged: "undefined" if it is not finite on every row, "unparsable",
        "unknown_variable" or "unknown_operator".
    errors : mapping of int to str
        The cause of each of the last three, by the individual's position.
    trees : Trees
        The fitted individuals, including their linear scaling.
    r2 : ndarray of shape (n,)
        1 - SSE/SST of each tree as it stands, on all the rows and under their weights. It is NaN
        if the tree is undefined there.
    texts : sequence of str
        The trees in the individuals' dialect and with their names, printed when first read. A text
        is empty if the individual was unparsable, or if the dialect cannot express it.
    build_id : str
        The build of the atlas that answered.

    Examples
    --------
    >>> X = np.linspace(0, 1, 20)[:, None]
    >>> refined = sratlas.open("default.atlas").refine(["x0", "log(x0)"], X, 3 * X[:, 0] + 1)
    >>> refined.status.tolist(), refined.r2.round(6).tolist()
    (['ok', 'undefined'], [1.0, nan])
    >>> refined.trees.lengths.tolist(), refined.texts[1]
    ([5, 2], 'log(x0)')
    """

    status: Array
    errors: Mapping[int, str]
    trees: Trees
    r2: F64
    texts: Sequence[str]

    def __post_init__(self) -> None:
        self._shape_texts("status", self.r2.shape)

    def __len__(self) -> int:
        return len(self.r2)


@dataclass(frozen=True, eq=False)
class Distances(_Result):
    """A distance matrix or the mean distances. `Atlas` returns the array alone.

    Attributes
    ----------
    errors : mapping of int to str
        Why an individual could not be read, by its position.
    distances : array
        A matrix may compute its rows only as they are read.
    """

    errors: Mapping[int, str]
    distances: Any


@dataclass(frozen=True, eq=False)
class Subtrees(_Result):
    """The most widespread subtrees of a population, from `Atlas.frequent_subtrees`.

    Attributes
    ----------
    errors : mapping of int to str
        Why an individual could not be read, by its position.
    trees : Trees
        The first occurrence of each subtree.
    texts : tuple of str
        The same, in the population's dialect and with its names.
    support : ndarray of shape (subtrees,)
        How many trees hold each.
    occurrences : ndarray of shape (subtrees,)
        How often each occurs in all.
    build_id : str
        The build of the atlas that answered. Ids and clusters hold only within one build.

    Examples
    --------
    >>> atlas = sratlas.open("default.atlas")
    >>> found = atlas.frequent_subtrees(["sin(x0)*sin(x0)", "sin(x0) + 1"], top=1)
    >>> found.texts, found.support.tolist(), found.occurrences.tolist()
    (('sin(x0)',), [2], [3])
    """

    errors: Mapping[int, str]
    trees: Trees
    texts: tuple[str, ...]
    support: I64
    occurrences: I64

    def __len__(self) -> int:
        return len(self.texts)


@dataclass(frozen=True, eq=False)
class Duplicates(_Result):
    """Which trees of a population are equal, from `Atlas.duplicates`.

    Attributes
    ----------
    errors : mapping of int to str
        Why an individual could not be read, by its position.
    hashes : ndarray of shape (trees,)
        Each tree's canonical hash, or 0 if it could not be read. In hybrid mode these are the
        hashes that atlases store.
    first : ndarray of shape (trees,)
        For each tree, the position of the first tree that is equal to it.
    build_id : str
        The build of the atlas that answered. Ids and clusters hold only within one build.

    Examples
    --------
    >>> sratlas.open("default.atlas").duplicates(["x0 + 1", "x0", "1 + x0"]).first.tolist()
    [0, 1, 0]
    """

    errors: Mapping[int, str]
    hashes: U64
    first: I64

    @property
    def groups(self) -> list[list[int]]:
        """The positions in each group of two or more equal trees, the largest group first.

        Examples
        --------
        >>> sratlas.open("default.atlas").duplicates(["x0 + 1", "x0", "1 + x0"]).groups
        [[0, 2]]
        """
        groups: dict[int, list[int]] = {}
        for tree, first in enumerate(self.first.tolist()):
            if first != tree:
                groups.setdefault(first, [first]).append(tree)
        return sorted(groups.values(), key=lambda group: (-len(group), group[0]))


@dataclass(frozen=True, eq=False)
class Climbs(_Result):
    """Where each of n climbs ended, from `Atlas.climb`.

    Attributes
    ----------
    columns : tuple of int
        The column of X that fed each of the atlas's variables.
    starts : ndarray of shape (n,)
        The id of the expression where it began.
    ids : ndarray of shape (n,)
        The id of the best expression that it found.
    expressions : ndarray of shape (n,)
        That expression's text, over the atlas's variables.
    r2 : ndarray of shape (n,)
        That expression's R² with the target.
    steps : ndarray of shape (n,)
        How often the climb improved.
    evaluations : ndarray of shape (n,)
        How many expressions it scored.
    build_id : str
        The build of the atlas that answered. Ids and clusters hold only within one build.

    Examples
    --------
    >>> atlas = sratlas.open("default.atlas")
    >>> x = np.linspace(-4, 4, 100)
    >>> climbs = atlas.climb(x, 2 * x, starts=[0])
    >>> climbs.expressions.tolist(), climbs.steps.tolist()
    (['x0'], [0])
    """

    columns: tuple[int, ...]
    starts: I32
    ids: I32
    expressions: Array
    r2: F64
    steps: I64
    evaluations: I64

    def __post_init__(self) -> None:
        self._shape_texts("expressions", self.ids.shape)

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True, eq=False)
class Models(_Result):
    """Models that recorded runs found, from `Atlas.best_models` and `Atlas.model_front`.

    Models that have the same canonical hash are listed once, by the shortest of them.

    Attributes
    ----------
    trees : Trees
        The models, for `sratlas.evaluate` and `sratlas.to_text`.
    texts : tuple of str
        The same as infix, which `sratlas.parse` reads back.
    variables : tuple of str
        The columns' names in the texts. It is empty if the texts use x0, x1 and so on.
    hashes : ndarray of shape (models,)
        Their canonical hashes.
    lengths, constants : ndarray of shape (models,)
        How many nodes each has, and how many of those are constants.
    r2, scaled_r2 : ndarray of shape (models,)
        The R² of each on all its run's rows, as it stands and after linear scaling. Both are NaN
        for a model that is not finite on every row.
    runs : tuple of str
        A run that found each.
    generations, individuals : ndarray of shape (models,)
        The generation in which that run first had it, and its position there. The generation is -1
        for a fitted model that is in no generation.
    clusters : ndarray of shape (models,)
        The cluster of each one's nearest stored expression, or -1 if it has none in this build.
    total : int
        How many distinct models meet the query's conditions, whether or not they are listed.
    build_id : str
        The build of the atlas that answered. Ids and clusters hold only within one build.

    Examples
    --------
    >>> atlas = sratlas.open("default.atlas")
    >>> x = np.linspace(-4, 4, 100)
    >>> tried = ["x0", "sin(x0)", "x0 + sin(x0)", "x0*sin(x0)"]
    >>> hits = atlas.nearest(tried, x, run="kept", y=x + np.sin(x))
    >>> models = atlas.best_models(1, runs="kept")
    >>> deleted = atlas.delete_run("kept")
    >>> models.texts, models.lengths.tolist(), models.total
    (('x0 + sin(x0)',), [4], 4)
    """

    trees: Trees
    texts: tuple[str, ...]
    variables: tuple[str, ...]
    hashes: U64
    lengths: I32
    constants: I32
    r2: F64
    scaled_r2: F64
    runs: tuple[str, ...]
    generations: I32
    individuals: I32
    clusters: I32
    total: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "trees", replace(self.trees, names=self.variables or None))

    def __len__(self) -> int:
        return len(self.texts)


@dataclass(frozen=True, eq=False)
class Blocks(_Result):
    """The building blocks of recorded models, from `Atlas.building_blocks`.

    Attributes
    ----------
    texts : tuple of str
        Each block as a pattern, with `#` for any constant and `?` for any subtree.
    lengths : ndarray of shape (blocks,)
        How many nodes each has.
    models, occurrences : ndarray of shape (blocks,)
        How many distinct models have each, and how often it occurs in them.
    mean_r2, mean_scaled_r2 : ndarray of shape (blocks,)
        The mean R² of those models, as they stand and after linear scaling. An R² that is negative
        or missing counts as 0, so that one wild model does not decide the mean.
    total : int
        How many distinct models were counted.
    build_id : str
        The build of the atlas that answered. Ids and clusters hold only within one build.

    Examples
    --------
    >>> atlas = sratlas.open("default.atlas")
    >>> x = np.linspace(-4, 4, 100)
    >>> tried = ["x0", "sin(x0)", "x0 + sin(x0)", "x0*sin(x0)"]
    >>> hits = atlas.nearest(tried, x, run="parts", y=x + np.sin(x))
    >>> blocks = atlas.building_blocks(runs="parts")
    >>> deleted = atlas.delete_run("parts")
    >>> blocks.texts, (blocks.models / blocks.total).tolist()
    (('sin(x0)',), [0.75])
    """

    texts: tuple[str, ...]
    lengths: I32
    models: I64
    occurrences: I64
    mean_r2: F64
    mean_scaled_r2: F64
    total: int

    def __len__(self) -> int:
        return len(self.texts)


@dataclass(frozen=True, eq=False)
class RunList(_Result):
    """The runs recorded on one build, oldest first, from `Atlas.runs`.

    Attributes
    ----------
    names : tuple of str
        The runs' names.
    started : tuple of str
        When each was started, in UTC and in the form of ISO 8601.
    generations : ndarray of shape (runs,)
        How many generations each has recorded.
    data : tuple of str
        A digest of each run's X and y, which is the same for runs on the same table. It is empty
        for a run of format 1.
    build_id : str
        The build of the atlas that answered. Ids and clusters hold only within one build.

    Examples
    --------
    >>> atlas = sratlas.open("default.atlas")
    >>> x = np.linspace(-4, 4, 100)
    >>> hits = atlas.nearest(["x0", "sin(x0)", "2"], x, run="counted", y=np.tanh(x))
    >>> runs = atlas.runs()
    >>> print(runs.generations[runs.names.index("counted")])
    1
    >>> atlas.delete_run("counted")
    True
    """

    names: tuple[str, ...]
    started: tuple[str, ...]
    generations: I64
    data: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Deletion(_Result):
    """Whether a run that was to be deleted existed. `Atlas` returns the answer alone."""

    existed: bool


@dataclass(frozen=True, eq=False)
class RunSummary(_Result):
    """Where a recorded run has been, from `Atlas.run_summary`.

    Attributes
    ----------
    run : str
        The run's name.
    columns : tuple of int
        The column of X that fed each of the atlas's variables.
    generations : ndarray of shape (generations,)
        The numbers of its generations, in increasing order.
    individuals : ndarray of shape (generations,)
        How many individuals each had.
    matched : ndarray of shape (generations,)
        How many of them lie in a cluster.
    clusters_visited : ndarray of shape (generations,)
        How many clusters they lie in.
    median_rank : ndarray of shape (generations,)
        The median rank of the matched individuals' clusters, or NaN if there are none.
    median_correlation : ndarray of shape (generations,)
        The median |r| of the matches. Where it is low, the clusters say little.
    best_r2, median_r2 : ndarray of shape (generations,)
        The best and the median R² of the individuals as they stand, on all the run's rows. Those
        with no R² are left out, and a generation with no others has NaN.
    best_scaled_r2, median_scaled_r2 : ndarray of shape (generations,)
        The same after linear scaling of each individual.
    visits : ndarray of shape (visits, 3)
        Each row has a generation, a cluster, and the number of individuals in that cluster.
    first_visit : ndarray of shape (clusters,)
        The generation that first visited each cluster, or -1 if none did.
    rank : ndarray of shape (clusters,)
        Each cluster's rank by `mean_r2`, where 1 is the best. Equal clusters share a rank.
    mean_r2 : ndarray of shape (clusters,)
        The mean R² of each cluster's members with the run's target.
    defined : ndarray of shape (clusters,)
        The share of each cluster's members that is finite on the run's rows.
    reachable : ndarray of shape (clusters,)
        Whether a visit is possible on those rows. It is not if each member is undefined or constant
        there, or behaves like a shorter expression of another cluster.
    build_id : str
        The build of the atlas that answered. Ids and clusters hold only within one build.

    Examples
    --------
    >>> atlas = sratlas.open("default.atlas")
    >>> x = np.linspace(-4, 4, 100)
    >>> hits = atlas.nearest(["x0", "sin(x0)", "2"], x, run="summed", y=np.tanh(x))
    >>> summary = atlas.run_summary("summed")
    >>> deleted = atlas.delete_run("summed")
    >>> summary.generations.tolist(), summary.clusters_visited.tolist()
    ([0], [2])
    """

    run: str
    columns: tuple[int, ...]
    generations: I64
    individuals: I64
    matched: I64
    clusters_visited: I64
    median_rank: F64
    median_correlation: F64
    best_r2: F64
    median_r2: F64
    best_scaled_r2: F64
    median_scaled_r2: F64
    visits: I64
    first_visit: I64
    rank: I32
    mean_r2: F64
    defined: F64
    reachable: Bools

    def __post_init__(self) -> None:
        object.__setattr__(self, "reachable", self.reachable.astype(bool))

    def density(self, generation: int | None = None) -> F64:
        """Compute each cluster's share of the visits.

        Parameters
        ----------
        generation : int, optional
            The generation to count. By default the whole run counts.

        Returns
        -------
        ndarray of shape (clusters,)
            The shares add up to 1, unless no individual lay in a cluster.

        Examples
        --------
        >>> atlas = sratlas.open("default.atlas")
        >>> x = np.linspace(-4, 4, 100)
        >>> hits = atlas.nearest(["x0", "sin(x0)", "2"], x, run="dense", y=np.tanh(x))
        >>> summary = atlas.run_summary("dense")
        >>> deleted = atlas.delete_run("dense")
        >>> print(summary.density().max())
        0.5
        """
        if generation is not None and generation not in self.generations:
            raise InputError(f"run {self.run!r} has no generation {generation}")
        visits = self.visits if generation is None else self.visits[self.visits[:, 0] == generation]
        return np.bincount(visits[:, 1], visits[:, 2], len(self.rank)) / max(
            1, int(visits[:, 2].sum())
        )

    def never_visited(self, generation: int | None = None) -> I64:
        """List the reachable clusters that the run has not visited.

        Parameters
        ----------
        generation : int, optional
            Only visits up to this generation count. By default all of them do.

        Returns
        -------
        ndarray of int
            The clusters' ids, the best ranked first.

        Examples
        --------
        >>> atlas = sratlas.open("default.atlas")
        >>> x = np.linspace(-4, 4, 100)
        >>> hits = atlas.nearest(["x0", "sin(x0)", "2"], x, run="missed", y=np.tanh(x))
        >>> summary = atlas.run_summary("missed")
        >>> deleted = atlas.delete_run("missed")
        >>> hits.clusters[0, 0] in summary.never_visited()
        False
        """
        later = self.first_visit > (np.inf if generation is None else generation)
        clusters = np.flatnonzero(((self.first_visit < 0) | later) & self.reachable)
        return clusters[np.argsort(self.rank[clusters], kind="stable")]

    @property
    def visited_so_far(self) -> I64:
        """How many clusters had been visited by the end of each generation.

        Examples
        --------
        >>> atlas = sratlas.open("default.atlas")
        >>> x = np.linspace(-4, 4, 100)
        >>> hits = atlas.nearest(["x0", "sin(x0)", "2"], x, run="so far", y=np.tanh(x))
        >>> summary = atlas.run_summary("so far")
        >>> deleted = atlas.delete_run("so far")
        >>> summary.visited_so_far.tolist()
        [2]
        """
        return np.sort(self.first_visit[self.first_visit >= 0]).searchsorted(
            self.generations, "right"
        )

    def overlap(self, other: RunSummary) -> float:
        """Measure how much of their visits two runs have in common.

        Parameters
        ----------
        other : RunSummary
            A run that was recorded on the same build.

        Returns
        -------
        float
            It is 0 if they share no cluster, and 1 if their `density` is the same.

        Examples
        --------
        >>> atlas = sratlas.open("default.atlas")
        >>> x = np.linspace(-4, 4, 100)
        >>> hits = atlas.nearest(["x0", "sin(x0)", "2"], x, run="twice", y=np.tanh(x))
        >>> summary = atlas.run_summary("twice")
        >>> deleted = atlas.delete_run("twice")
        >>> summary.overlap(summary)
        1.0
        """
        if other.build_id != self.build_id:
            raise InputError("the runs were recorded on different builds, whose clusters differ")
        return float(np.minimum(self.density(), other.density()).sum())
