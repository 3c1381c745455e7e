"""An atlas as it is drawn: whole, and optionally scored against a target."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np

from sratlas.arguments import Columns, as_columns, names_of
from sratlas_core.arrays import F64, I32, I64, Array, Ragged
from sratlas_core.data import thin
from sratlas_core.errors import InputError
from sratlas_indexer.storage.store import open_store
from sratlas_proto.requests import RankClustersRequest
from sratlas_proto.results import RunSummary
from sratlas_search.expressions.outputs import products_on
from sratlas_search.expressions.phenotypes import phenotypes_of
from sratlas_search.expressions.terms import Terms
from sratlas_search.ranking import expression_scores, ranked_columns
from sratlas_search.scores import unit_target
from sratlas_service.analysis.genotypes import GenotypicMap, genotypic_map
from sratlas_service.analysis.quality import MapQuality, map_quality


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    X: F64
    """The columns that feed the atlas's variables."""
    y: F64
    r2: F64
    """By expression."""
    mean_r2: F64
    """By cluster."""

    @property
    def best_clusters(self) -> I64:
        return np.argsort(-self.mean_r2, kind="stable")


@dataclass(frozen=True, eq=False)
class Curves:
    x: F64
    """The first variable, rising."""
    outputs: F64
    """(expressions, points). With a target, each is scaled to fit it. NaN where undefined."""
    target: F64 | None


class Map:
    """Opens an atlas for drawing. With X and y, expressions are scored as in `rank_clusters`."""

    def __init__(
        self, path: str | PathLike[str], X: Any = None, y: Any = None, columns: Columns = None,
        *, impute: bool = False, name: str | None = None, variables: Sequence[str] | None = None,
    ) -> None:  # fmt: skip
        store = open_store(path)
        self.build_id, self.index = store.manifest.build_id, store.index
        self.expressions, self.hierarchy = store.index.expressions, store.index.hierarchy
        self.variables = [f"x{i}" for i in range(self.index.inputs.shape[1])]
        """What each of the atlas's variables stands for."""
        self.target: Target | None = None
        if X is not None or y is not None:
            names = names_of(X) if variables is None else list(variables)
            given = RankClustersRequest(X, y, as_columns(columns, names))
            chosen = ranked_columns(self.index, given.x, given.y, given.columns, impute)
            rows = given.x[:, chosen]
            means, r2, _ = expression_scores(self.index, rows, given.y, impute)
            self.target = Target(
                str(name or getattr(y, "name", None) or "y"), rows, given.y, r2, means
            )
            self.variables = [names[column] if names else f"x{column}" for column in chosen]

    def needing_target(self) -> Target:
        if self.target is None:
            raise InputError("this needs a target: give X and y, or --data and --target")
        return self.target

    def check_run(self, run: RunSummary) -> None:
        if run.build_id != self.build_id:
            raise InputError(
                f"run {run.run!r} belongs to build {run.build_id}, not {self.build_id}"
            )

    def quality(self) -> MapQuality:
        return map_quality(self.index)

    def genotypes(self, threshold: float = 0.2, seed: int = 0) -> GenotypicMap:
        """Map the expressions with an R² above the threshold by their structure."""
        return genotypic_map(self.index, self.needing_target().r2, threshold, seed)

    def members(self, cluster: int) -> I32:
        """Return a cluster's expressions: the best first, or with no target the shortest."""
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
        return self.index.space.texts(self.index.space.sums(ids))

    def curves(self, ids: Array, points: int = 400) -> Curves:
        """Evaluate expressions on the target's rows, or standardised on the atlas's inputs."""
        X = self.target.X if self.target else self.index.inputs
        rows = thin(X, points)
        rows = rows[np.argsort(X[rows, 0], kind="stable")]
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
        return Curves(X[rows, 0], outputs, y)

    def shown(self, most: int) -> I64:
        """Return the mapped expressions, or about `most` of them, from every cluster alike.

        Each cluster keeps its shortest member and its best.
        """
        members = self.expressions.members
        if len(members.items) <= most:
            return np.sort(members.items).astype(np.int64)
        kept = np.random.default_rng(0).random(len(members.items)) < most / len(members.items)
        kept[members.offsets[:-1]] = True
        best = [self.members(cluster)[0] for cluster in range(len(members))]
        return np.union1d(members.items[kept], best).astype(np.int64)
