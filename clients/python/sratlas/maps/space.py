"""An atlas as it is drawn: whole, and optionally scored against a target."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from sratlas.arguments import Columns, feeding, names_of
from sratlas_core.arrays import F64, I32, I64, Array, Ragged
from sratlas_core.data import thin
from sratlas_core.errors import InputError
from sratlas_core.scaling import unit_target
from sratlas_indexer.storage.store import open_store
from sratlas_proto.calls import CALLS
from sratlas_proto.results import RunSummary
from sratlas_search.expressions.outputs import products_on
from sratlas_search.expressions.phenotypes import phenotypes_of
from sratlas_search.expressions.terms import Terms
from sratlas_search.ranking import expression_scores, ranked_columns
from sratlas_service.analysis.genotypes import GenotypicMap, genotypic_map
from sratlas_service.analysis.quality import MapQuality, map_quality


@dataclass(frozen=True, eq=False)
class Target:
    """The data that a `Map` is scored against, and the scores."""

    name: str
    X: F64
    """The columns that feed the atlas's variables."""
    y: F64
    r2: F64
    """The R² of each expression with y."""
    mean_r2: F64
    """The mean R² of each cluster's members."""

    @property
    def best_clusters(self) -> I64:
        """The ids of all clusters, from the highest mean R² to the lowest."""
        return np.argsort(-self.mean_r2, kind="stable")


@dataclass(frozen=True, eq=False)
class Curves:
    """The outputs of some expressions, ready to plot."""

    x: F64
    """The value of `Map.against` at each point, in increasing order."""
    outputs: F64
    """(expressions, points). With a target, each is scaled to fit it. NaN where undefined."""
    target: F64 | None
    """The target's value at each point, if there is a target."""


class Map:
    """An atlas opened for drawing and measuring, and optionally scored against a target.

    Parameters
    ----------
    path : str or path
        The atlas's folder, which is `Atlas.folder`. A map cannot be drawn through a server.
    X : array or DataFrame of shape (rows, columns), optional
        The rows on which to score the expressions, as `Atlas.rank_clusters` does.
    y : array of shape (rows,), optional
        The target. Give both X and y, or neither.
    columns : int, str or a sequence of them, optional
        The columns of X that feed the atlas's variables. By default, those that fit y best.
    impute : bool, default False
        Whether to replace an expression's undefined values by its mean. Otherwise an expression
        that is undefined on any row scores 0.
    name : str, optional
        The target's name in figures. By default it is the name of a Series, or else "y".
    variables : sequence of str, optional
        The names of the columns of X. By default they are those of a DataFrame.

    Attributes
    ----------
    target : Target or None
        The data and the scores, such as `target.r2` and `target.mean_r2`.
    expressions
        Holds `coordinates` and `clusters`, which have a row for each expression.
    hierarchy
        The binary tree over the clusters.

    Examples
    --------
    >>> from sratlas.maps import Map
    >>> x = np.linspace(-4, 4, 100)
    >>> space = Map("default.atlas", x, x * np.sin(x))
    >>> print(space.target.r2.max().round(3))
    1.0
    """

    def __init__(
        self, path: str | PathLike[str], X: Any = None, y: Any = None, columns: Columns = None,
        *, impute: bool = False, name: str | None = None, variables: Sequence[str] | None = None,
    ) -> None:  # fmt: skip
        store = open_store(path)
        self.folder, self.manifest = Path(path).absolute(), store.manifest
        self.build_id, self.index = store.manifest.build_id, store.index
        self.expressions, self.hierarchy = store.index.expressions, store.index.hierarchy
        own_names = store.manifest.table.get("names")
        self.named = bool(own_names)
        """Whether the atlas's texts use the names in `variables`, and not x0, x1, ..."""
        self.variables = own_names or [f"x{i}" for i in range(self.index.inputs.shape[1])]
        """What each of the atlas's variables stands for."""
        self.columns: tuple[int, ...] = ()
        """The column of X that feeds each variable, if there is a target."""
        self.target: Target | None = None
        if X is not None or y is not None:
            names = names_of(X) if variables is None else list(variables)
            given = CALLS["RankClusters"].request(
                x=X, y=y, columns=feeding(columns, names, own_names)
            )
            chosen = ranked_columns(self.index, given.x, given.y, given.columns, impute)
            self.columns, rows = tuple(chosen), given.x[:, chosen]
            means, r2, _ = expression_scores(self.index, rows, given.y, impute)
            self.target = Target(
                str(name or getattr(y, "name", None) or "y"), rows, given.y, r2, means
            )
            self.variables = own_names or [
                names[column] if names else f"x{column}" for column in chosen
            ]

    @property
    def against(self) -> str:
        """The name of what `curves` are drawn against.

        Examples
        --------
        >>> from sratlas.maps import Map
        >>> Map("default.atlas").against
        'x0'
        """
        if self.target and self.index.of_table:
            return f"observed {self.target.name}"
        first = self.variables[0]
        return first if self.named or first == "x0" else f"x0: {first}"

    def needing_target(self) -> Target:
        """Return the target, for work that cannot be done without one.

        Returns
        -------
        Target
            The data and the scores.

        Raises
        ------
        InputError
            If the map was opened without X and y.

        Examples
        --------
        >>> from sratlas.maps import Map
        >>> x = np.linspace(-4, 4, 100)
        >>> space = Map("default.atlas", x, x * np.sin(x))
        >>> space.needing_target().name
        'y'
        """
        if self.target is None:
            raise InputError("this needs a target: give X and y, or --data and --target")
        return self.target

    def check_run(self, run: RunSummary) -> None:
        """Check that a run was recorded on this build, so that its clusters are this map's.

        Parameters
        ----------
        run : RunSummary
            A run from `Atlas.run_summary`.

        Raises
        ------
        InputError
            If the run belongs to another build.

        Examples
        --------
        >>> from sratlas.maps import Map
        >>> space = Map("default.atlas")
        >>> x = np.linspace(-4, 4, 100)
        >>> with sratlas.open("default.atlas") as atlas:
        ...     hits = atlas.nearest(["x0", "sin(x0)"], x, run="checked", y=np.tanh(x))
        ...     run = atlas.run_summary("checked")
        ...     deleted = atlas.delete_run("checked")
        >>> space.check_run(run)
        """
        if run.build_id != self.build_id:
            raise InputError(
                f"run {run.run!r} belongs to build {run.build_id}, not {self.build_id}"
            )

    def quality(self) -> MapQuality:
        """Measure how well the map keeps neighbours together, and how tight its clusters are.

        Returns
        -------
        MapQuality
            It has `neighbours_kept`, `neighbours_near`, `centre_correlation` and
            `centre_correlation_low`. For each, 1 is the best value.

        Examples
        --------
        >>> from sratlas.maps import Map
        >>> space = Map("default.atlas")
        >>> space.quality().centre_correlation > 0.8
        True
        """
        return map_quality(self.index)

    def genotypes(self, threshold: float = 0.2, seed: int = 0) -> GenotypicMap:
        """Map the expressions that fit the target by the structure of their trees.

        Parameters
        ----------
        threshold : float, default 0.2
            The R² that an expression must exceed. At least 30 must do so, and if more than 5,000
            do, a random 5,000 are mapped.
        seed : int, default 0
            The seed for the random choices.

        Returns
        -------
        GenotypicMap
            The expressions' `ids`, `coordinates` and `clusters`. `quality` measures those
            clusters, and `phenotypic_quality` measures the atlas's own on the same expressions.

        Examples
        --------
        >>> from sratlas.maps import Map
        >>> x = np.linspace(-4, 4, 100)
        >>> space = Map("default.atlas", x, x * np.sin(x))
        >>> genotypes = space.genotypes(threshold=0.5)
        >>> print(genotypes.r2.min() > 0.5, genotypes.coordinates.shape[1])
        True 2
        """
        return genotypic_map(self.index, self.needing_target().r2, threshold, seed)

    def members(self, cluster: int) -> I32:
        """List the expressions in a cluster.

        Parameters
        ----------
        cluster : int
            The cluster's id.

        Returns
        -------
        array of int
            Their ids. The best fit comes first, or the shortest if there is no target.

        Examples
        --------
        >>> from sratlas.maps import Map
        >>> space = Map("default.atlas")
        >>> space.texts(space.members(0)[:1])
        ['x0']
        """
        members = self.expressions.members
        if not 0 <= cluster < len(members):
            raise InputError(
                f"no cluster {cluster}: the atlas has clusters 0 to {len(members) - 1}"
            )
        ids = members[cluster]
        return (
            ids[np.argsort(-self.target.r2[ids].round(12), kind="stable")] if self.target else ids
        )

    def texts(self, ids: Array) -> list[str]:
        """Write out stored expressions.

        Parameters
        ----------
        ids : array of int
            The expressions' ids. An id of -1, which stands for no match, gives an empty text.

        Returns
        -------
        list of str
            The infix text of each, in the order given.

        Examples
        --------
        >>> from sratlas.maps import Map
        >>> space = Map("default.atlas")
        >>> space.texts(np.array([3, 0, -1]))
        ['sin(x0)', 'x0', '']
        """
        return list(self.index.space.texts_of(ids))

    def curves(self, ids: Array, points: int = 400) -> Curves:
        """Evaluate stored expressions for plotting.

        With a target, they are evaluated on its rows, and each is scaled and shifted to fit it.
        Otherwise they are evaluated on the atlas's inputs, with zero mean and unit variance.

        Parameters
        ----------
        ids : array of int
            The expressions' ids.
        points : int, default 400
            The most rows to use. A longer table is thinned.

        Returns
        -------
        Curves
            `outputs` has a row for each expression, to be plotted against `x`.

        Examples
        --------
        >>> from sratlas.maps import Map
        >>> x = np.linspace(-4, 4, 100)
        >>> space = Map("default.atlas", x, x * np.sin(x))
        >>> curves = space.curves(np.array([space.target.r2.argmax()]))
        >>> np.allclose(curves.outputs[0], curves.target, atol=1e-5)
        True
        """
        X = self.target.X if self.target else self.index.inputs
        rows = thin(X, points)
        # No one of a table's columns explains its models, so they are drawn against the target.
        along = self.target.y if self.target and self.index.of_table else X[:, 0]
        rows = rows[np.argsort(along[rows], kind="stable")]
        trees = self.index.space.trees(np.asarray(ids))
        products = products_on(Terms.of(trees), X[rows])
        units = phenotypes_of(products, Ragged.singles(len(trees))).units
        outputs = units[:, : len(rows)].astype(np.float64)
        y = self.target.y[rows] if self.target else None
        if y is None or not np.ptp(y):
            outputs *= len(rows) ** 0.5
        else:
            unit = unit_target(y)
            outputs = y.mean() + outputs * ((outputs @ unit) * (y @ unit))[:, None]
        outputs[~np.isfinite(products.values)] = np.nan
        return Curves(along[rows], outputs, y)

    def shown(self, most: int) -> I64:
        """Choose which expressions to draw, if there are too many to draw them all.

        Parameters
        ----------
        most : int
            About how many to keep. Every cluster is thinned at the same rate, but also keeps its
            shortest member and its best.

        Returns
        -------
        array of int
            Their ids, in increasing order. Constant expressions are not on the map, so they are
            never included.

        Examples
        --------
        >>> from sratlas.maps import Map
        >>> space = Map("default.atlas")
        >>> ids = space.shown(1000)
        >>> len(ids) < len(space.expressions), space.texts(ids[:1])
        (True, ['x0'])
        """
        members = self.expressions.members
        if len(members.items) <= most:
            return np.sort(members.items).astype(np.int64)
        kept = np.random.default_rng(0).random(len(members.items)) < most / len(members.items)
        kept[members.offsets[:-1]] = True
        best = [self.members(cluster)[0] for cluster in range(len(members))]
        return np.union1d(members.items[kept], best).astype(np.int64)
