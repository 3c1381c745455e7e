"""What every adapter asks of an atlas during one run."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from sratlas.arguments import Columns, as_columns, names_of
from sratlas.atlas import Atlas, locate
from sratlas.engines.primitives import Primitives
from sratlas_core import limits
from sratlas_core.arrays import F64
from sratlas_core.data import as_rows, as_target, thin
from sratlas_core.errors import DeadlineError, InputError, UnavailableError
from sratlas_core.trees import Trees
from sratlas_service import calls, requests
from sratlas_service.results import Hits, Seeds

Where = Atlas | str | PathLike[str]

_AGREEMENT = 1e-4
"""How far the engine's own R² of a seed may be from the reported one."""


class Guide:
    def __init__(
        self,
        atlas: Where,
        X: Any,
        y: Any,
        columns: Columns = None,
        run: str | None = None,
        generation: int = 0,
    ) -> None:
        if not isinstance(atlas, Atlas | str | PathLike):
            raise InputError(f"atlas must be an Atlas, a path or HOST:PORT, not {atlas!r:.60}")
        self._rows = None if X is None else as_rows(X)
        self._target = None if y is None else as_target(y, len(self.X))
        self._columns = as_columns(columns, names_of(X))
        self.run, self._generation, self._started = run, generation, False
        self._server_gone = self._watching_ended = False
        self.atlas = atlas if isinstance(atlas, Atlas) else locate(atlas)

    @property
    def X(self) -> F64:
        if self._rows is None:
            raise InputError("this needs the training rows; give the adapter X")
        return self._rows

    @property
    def y(self) -> F64:
        if self._target is None:
            raise InputError("this needs the target; give the adapter y")
        return self._target

    def seeds(self, size: int, engine: Callable[[Trees], F64] | None, **rules: Any) -> Seeds:
        """Ask for seeds, and warn if there are too few.

        `engine` gives the engine's own outputs, where they may differ from ours. Seeds on which
        they do are left out, so spare ones are asked for.
        """
        for wanted in (size + size // 4 + 4, 4 * size + 16) if engine else (size,):
            offered = min(wanted, max(size, limits.SEEDS.most))
            seeds = self.atlas.seed_population(self.X, self.y, offered, **rules)
            exhausted = seeds.shortfall
            seeds = self._confirmed(seeds, engine, size) if engine else seeds
            if exhausted or len(seeds) == size:
                break
        if len(seeds) == size:
            return replace(seeds, shortfall="")
        message = (
            f"{len(seeds):,} of {size:,} individuals are seeded: {seeds.shortfall.split(': ')[-1]}"
        )
        warnings.warn(message, RuntimeWarning, stacklevel=3)
        return seeds

    def mean_distance(self, trees: Trees, mode: str) -> F64:
        """Distances need no atlas, so a server that stays away costs one wait and no more."""
        if not self._server_gone:
            try:
                return self.atlas.mean_distance(trees, mode)
            except (UnavailableError, DeadlineError) as error:
                message = f"{error}. Distances are computed in this process from now on."
                warnings.warn(message, RuntimeWarning, stacklevel=3)
                self._server_gone = True
        from sratlas_service.population.table import TREE_QUERIES

        request = requests.MeanDistanceRequest(requests.Population(trees), mode)
        return np.asarray(TREE_QUERIES[calls.MEAN_DISTANCE](request).distances)

    def nearest(
        self,
        trees: Trees,
        primitives: Primitives | None,
        k: int = 1,
        signed: bool = False,
        record: bool = True,
    ) -> Hits:
        """Compare on the training rows: as trees if we know every function, else as outputs.

        In a named run, the matches are recorded as its next generation.
        """
        if self._columns is None:
            choice = self.X.shape[1] > self.atlas.inputs.shape[1]
            ranking = self.atlas.rank_clusters(self.X, self.y, top=1) if choice else None
            self._columns = list(ranking.columns if ranking else range(self.X.shape[1]))
        columns = requests.NearestRequest(x=self.X, columns=self._columns).columns  # checks them
        recording = record and self.run is not None
        own = primitives if primitives and not primitives.exact else None
        # A run's first call ranks the clusters, which takes all rows if that costs no outputs.
        whole = recording and not self._started and not own
        rows = slice(None) if whole else thin(self.X[:, columns], limits.COMPARED_ROWS)
        X, tracking = self.X[rows], dict[str, Any]()
        if recording:
            tracking = {"run": self.run, "generation": self._generation, "y": self.y[rows]}
        hits = self.atlas.nearest(
            own.outputs(trees, X) if own else trees, X, columns, k, signed, **tracking
        )
        self._generation, self._started = self._generation + recording, self._started or recording
        return hits

    def watch(self, trees: Trees, primitives: Primitives | None) -> list[Hits]:
        """Return one generation's matches, or none once the server has stayed away."""
        if not self._watching_ended:
            try:
                return [self.nearest(trees, primitives)]
            except (UnavailableError, DeadlineError) as error:
                message = f"{error}. The run goes on, but is no longer placed on the map."
                warnings.warn(message, RuntimeWarning, stacklevel=3)
                self._watching_ended = True
        return []

    def _confirmed(self, seeds: Seeds, engine: Callable[[Trees], F64], most: int) -> Seeds:
        step = max(1, 2**23 // len(self.y))
        parts = (seeds.trees[start : start + step] for start in range(0, len(seeds), step))
        r2 = np.concatenate([np.zeros(0), *(self._r2(engine(part)) for part in parts)])
        kept = np.flatnonzero(np.abs(r2 - [seed.r2 for seed in seeds]) <= _AGREEMENT)[:most]
        cause = seeds.shortfall or "the engine's own arithmetic changes the fit of the others"
        chosen = tuple(seeds.seeds[i] for i in kept)
        return replace(seeds, seeds=chosen, trees=seeds.trees[kept], shortfall=cause)

    def _r2(self, outputs: F64) -> F64:
        unit = np.abs(self.y).max()
        with np.errstate(all="ignore"):
            errors = (((outputs - self.y) / unit) ** 2).mean(axis=1)
        return np.asarray(1 - errors / (self.y / unit).var())
