"""The calls that every adapter makes to an atlas during one run."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from sratlas.arguments import Columns, as_columns, feeding, names_of, usable_names
from sratlas.atlas import Atlas
from sratlas.engines.primitives import Primitives
from sratlas.opening import locate
from sratlas_core import limits
from sratlas_core.arrays import F64, I64, Bools, batches
from sratlas_core.data import as_rows, as_target, thin
from sratlas_core.errors import DeadlineError, InputError, UnavailableError
from sratlas_core.trees import Trees
from sratlas_proto.calls import CALLS
from sratlas_proto.checks import as_weights
from sratlas_proto.results import Hits, Seeds
from sratlas_proto.tables import one_line

type AtlasLocation = Atlas | str | PathLike[str]
"""An open atlas, the path of one, or a server's HOST:PORT."""

_AGREEMENT = 1e-4
"""How far the engine's own R² of a seed may be from the reported one. Rounding to float32 stays
well inside this unless large terms cancel."""
_EXACT = 1 - 1e-12
"""A seed with a larger R² cannot be improved on, so no more are asked for."""
_MARGIN = 4
"""A second search is asked for this many times the seeds that the first one suggests, since the
share that an engine accepts falls in a larger, more varied population."""
_LEAST_SHARE = 1 / 16
"""A smaller share counts as this one, which bounds the work for an engine that accepts nothing."""
_VALUES = 2**23
"""How many outputs are compared at once, which makes 64 MB."""


class Guide:
    """Holds an atlas and the training data, and counts the generations of a recorded run."""

    def __init__(
        self,
        atlas: AtlasLocation,
        X: Any,
        y: Any,
        columns: Columns = None,
        run: str | None = None,
        generation: int = 0,
        names: Sequence[str] | None = None,
        weights: Any = None,
    ) -> None:
        if not isinstance(atlas, Atlas | str | PathLike):
            raise InputError(f"atlas must be an Atlas, a path or HOST:PORT, not {atlas!r:.60}")
        self.training_rows = None if X is None else as_rows(X)
        self._target = None if y is None else as_target(y, len(self.X))
        self.weights = None if weights is None else as_weights(weights, len(self.X))
        self._columns = as_columns(columns, names_of(X))
        self.run, self._generation = run, generation
        self.names = usable_names(names_of(X) if names is None else names)
        """The columns' names, in which a recorded run writes its models."""
        self._server_gone = self._watching_ended = self._reseeding_ended = False
        self.atlas = atlas if isinstance(atlas, Atlas) else locate(atlas)
        self.mapped: Atlas | None = None
        """The `map`, once it has been needed."""

    @property
    def X(self) -> F64:
        if self.training_rows is None:
            raise InputError("this needs the training rows; give the adapter X")
        return self.training_rows

    @property
    def y(self) -> F64:
        if self._target is None:
            raise InputError("this needs the target; give the adapter y")
        return self._target

    @property
    def map(self) -> Atlas:
        """The atlas on which individuals are matched: the given one, or else that of the table."""
        if self.mapped is None:
            covered = self._columns is not None or self._is_covered()
            self.mapped = (
                self.atlas
                if covered
                else self.atlas.for_table(self.X, self.y, variables=self.names)
            )
        return self.mapped

    def _is_covered(self) -> bool:
        """Return whether the given atlas has a variable for each column, and match them by name."""
        info = self.atlas.info
        if self.X.shape[1] != info.inputs.shape[1]:
            return False
        if info.names and self.names:
            if same := set(info.names) == set(map(one_line, self.names)):
                self._columns = feeding(None, self.names, info.names)
            return same
        return not info.table or np.array_equal(
            self.X[thin(self.X, limits.COMPARED_ROWS)], info.inputs
        )

    def seeds(
        self,
        size: int,
        accept: Callable[[Seeds], Bools],
        *,
        spares: bool = True,
        cause: str = "the engine's own arithmetic changes the fit of the others",
        **rules: Any,
    ) -> Seeds:
        """Return the best seeds that the engine accepts, and warn if there are too few.

        `accept` says which of the seeds on offer the engine can use, and `cause` explains the
        others in the warning. With `spares`, some are expected to be refused, so a quarter more are
        asked for. If that is not enough, the search is repeated once, for so many more as the share
        that was accepted calls for.
        """
        wanted = _with_spares(size) if spares else size
        for _ in range(2):
            count = min(wanted, max(size, limits.SEEDS.most))
            offered = self._ask_for_seeds(count, **rules)
            kept = np.flatnonzero(accept(offered) if offered else [])[:size]
            if offered.shortfall or len(kept) == size:
                break
            wanted = round(_MARGIN * size / max(len(kept) / len(offered), _LEAST_SHARE))
        shortfall = ""
        if len(kept) < size:
            shortfall = cause if len(kept) < len(offered) else offered.shortfall
            message = f"{len(kept):,} of {size:,} individuals are seeded: "
            warnings.warn(message + shortfall.split(": ")[-1], RuntimeWarning, stacklevel=3)
        chosen = tuple(offered.seeds[i] for i in kept)
        return replace(offered, seeds=chosen, trees=offered.trees[kept], shortfall=shortfall)

    def new_seeds(
        self, start: Trees, size: int, accept: Callable[[Seeds], Bools], **rules: Any
    ) -> Trees:
        """Return at most `size` seeds that go on from a population, and that the engine accepts.

        A run does not depend on these, so a shortfall gives no warning. There are none once an
        exact fit has been found or the server has gone. `rules` must give `max_length`, `max_depth`
        and the `operators` by their own names.
        """
        from sratlas_core.evaluate import valueless

        if self._reseeding_ended:
            return start[:0]
        unusable = [*start.errors, *valueless(start, self.X.shape[1])]
        start = start[np.setdiff1d(np.arange(len(start)), unusable)]
        try:
            count = min(_with_spares(size), limits.SEEDS.most)
            offered = self._ask_for_seeds(count, start=start, **rules)
        except (UnavailableError, DeadlineError) as error:
            message = f"{error}. The run goes on, but gets no new seeds."
            warnings.warn(message, RuntimeWarning, stacklevel=3)
            self._reseeding_ended = True
            return start[:0]
        if offered and offered[0].given and _breaks(offered, rules):
            offered = replace(offered, seeds=offered.seeds[1:], trees=offered.trees[1:])
        kept = np.flatnonzero(accept(offered) if offered else [])[:size]
        self._reseeding_ended = bool(len(kept)) and offered[kept[0]].r2 > _EXACT
        return offered.trees[kept]

    def _ask_for_seeds(self, count: int, **rules: Any) -> Seeds:
        weights = self.weights
        return self.atlas.seed_population(self.X, self.y, count, sample_weight=weights, **rules)

    @np.errstate(all="ignore")
    def keep_their_fit(self, seeds: Seeds, outputs: Callable[[Trees], F64]) -> Bools:
        """Return which seeds have their reported R² when the engine computes their outputs."""
        weights = np.ones(len(self.y)) if self.weights is None else self.weights.copy()
        weights[list(seeds.wild_rows)] = 0
        used = np.flatnonzero(weights)
        unit, weights = np.abs(self.y[used]).max(), weights[used] / weights.max()
        y, step = self.y[used] / unit, max(1, _VALUES // len(self.y))
        total = (y - np.average(y, weights=weights)) ** 2 @ weights
        parts = (seeds.trees[start : start + step] for start in range(0, len(seeds), step))
        errors = np.concatenate([(outputs(p)[:, used] / unit - y) ** 2 @ weights for p in parts])
        return np.asarray(np.abs(1 - errors / total - [seed.r2 for seed in seeds]) <= _AGREEMENT)

    def mean_distance(self, trees: Trees, mode: str) -> F64:
        """Return each tree's mean distance to the others.

        Distances need no atlas, so they are computed in this process once the server has gone.
        """
        if not self._server_gone:
            try:
                return self.atlas.mean_distance(trees, mode)
            except (UnavailableError, DeadlineError) as error:
                message = f"{error}. Distances are computed in this process from now on."
                warnings.warn(message, RuntimeWarning, stacklevel=3)
                self._server_gone = True
        from sratlas_search.distances.mean_distance import mean_distance

        return mean_distance(trees, CALLS["MeanDistance"].request(mode=mode).mode)

    def nearest(
        self,
        trees: Trees,
        primitives: Primitives | None,
        k: int = 1,
        signed: bool = False,
        record: bool = True,
        fitted: bool = False,
    ) -> Hits:
        """Find the nearest stored expressions on the training rows.

        With `primitives`, the trees are opaque. They are sent as trees if every function equals an
        operator, and otherwise as the outputs of the engine's own code. In a named run, the trees
        and their matches are recorded as its next generation, or with `fitted` as its fitted model,
        unless `record` is false.
        """
        atlas = self.map
        columns = CALLS["Nearest"].request(x=self.X, columns=self._columns).columns  # checks them
        if primitives and primitives.exact:
            trees, primitives = primitives.labelled(trees), None
        rows = thin(self.X[:, columns or slice(None)], limits.COMPARED_ROWS)
        if not record or self.run is None:
            queries = primitives.outputs(trees, self.X, rows) if primitives else trees
            return atlas.nearest(queries, self.X[rows], columns, k, signed)
        # The models' R² is that on all the rows, so a run is given the whole table each time.
        given = self._computed(trees, primitives, rows) if primitives else {"queries": trees}
        hits = atlas.nearest(
            X=self.X, columns=columns, k=k, signed=signed, run=self.run, y=self.y, fitted=fitted,
            generation=self._generation, variables=self.names, **given,
        )  # fmt: skip
        self._generation += not fitted
        return hits

    def watch(
        self, trees: Trees, primitives: Primitives | None, record: bool = True, fitted: bool = False
    ) -> list[Hits]:
        """Return a list of one generation's matches, which is empty once the server has gone."""
        if not self._watching_ended:
            try:
                return [self.nearest(trees, primitives, record=record, fitted=fitted)]
            except (UnavailableError, DeadlineError) as error:
                message = f"{error}. The run goes on, but is no longer placed on the map."
                warnings.warn(message, RuntimeWarning, stacklevel=3)
                self._watching_ended = True
        return []

    def record_fitted(self, model: Trees, primitives: Primitives | None) -> None:
        """Record the model that the engine ended with, if the run has a name."""
        if self.run is not None:
            self.watch(model, primitives, fitted=True)

    def _computed(self, trees: Trees, primitives: Primitives, rows: I64) -> dict[str, Any]:
        """Return the arguments of `nearest` for trees that only the engine's code can evaluate."""
        from sratlas_core.scaling import fit_of_outputs

        outputs, fits = np.empty((len(trees), len(rows))), np.empty((len(trees), 2))
        for batch in batches(len(trees), max(1, _VALUES // len(self.X))):
            whole = primitives.outputs(trees[batch], self.X)
            outputs[batch], fits[batch] = whole[:, rows], fit_of_outputs(whole, self.y)
        individuals = primitives.trusted(trees, self.X)
        return {"queries": outputs, "output_rows": rows, "fits": fits, "individuals": individuals}


def _with_spares(size: int) -> int:
    """Return how many seeds to ask for if the engine may refuse a few."""
    return size + size // 4 + 4


def _breaks(seeds: Seeds, rules: dict[str, Any]) -> bool:
    """Return whether the first seed is too long, is too deep, or has an operator not asked for."""
    first, depth = seeds[0], rules["max_depth"]
    foreign = seeds.trees[0].find(lambda s: s.arity > 0 and s.name not in rules["operators"])
    return bool(foreign or first.length > rules["max_length"] or (depth and first.depth > depth))
