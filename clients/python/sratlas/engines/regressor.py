"""The scikit-learn meta-estimator."""

from contextlib import ExitStack
from copy import deepcopy
from importlib import metadata
from numbers import Integral
from typing import Any, Self

import numpy as np
from packaging.specifiers import SpecifierSet
from sklearn.base import BaseEstimator, MetaEstimatorMixin, RegressorMixin, clone
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from sratlas.engines import gplearn, operon, selection
from sratlas.engines.guide import Guide, Where
from sratlas.engines.run import Plan
from sratlas_core.arrays import F64
from sratlas_core.errors import InputError, unknown
from sratlas_core.trees import MODES

_ENGINES = {engine.PACKAGE: engine for engine in (gplearn, operon)}


class AtlasRegressor(MetaEstimatorMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Runs gplearn's or pyoperon's `SymbolicRegressor` with seeds and diversity control.

    `atlas` is an `Atlas`, a path or HOST:PORT. `seed_fraction` of the first population are seeds,
    of at most `max_length` nodes and made with `effort`. `diversity` is the weight of the mean
    distance in selection, from 0 to 1; "auto" is the default weight for gplearn, and none for
    pyoperon, which cannot take one. With `nearest`, `hits_` holds each generation's nearest stored
    expressions, and with `run` they are recorded under that name.

    After `fit`, `estimator_` is the fitted engine, `model_` its best model as a tree, and `seeds_`
    the seeds that it was given.
    """

    def __init__(
        self,
        estimator: Any,
        atlas: Where,
        *,
        seed_fraction: float = selection.SEED_FRACTION,
        diversity: float | str | None = "auto",
        mode: str = selection.GPLEARN_MODE,
        nearest: bool = False,
        run: str | None = None,
        max_length: int | None = None,
        effort: float = selection.EFFORT,
    ) -> None:
        self.estimator = estimator
        self.atlas = atlas
        self.seed_fraction = seed_fraction
        self.diversity = diversity
        self.mode = mode
        self.nearest = nearest
        self.run = run
        self.max_length = max_length
        self.effort = effort

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        engine, plan = _engine_of(self.estimator), self._plan()
        X, y = validate_data(
            self, X, y, y_numeric=True, ensure_min_samples=3, dtype=np.float64, force_writeable=True
        )
        if sample_weight is not None:
            sample_weight = np.asarray(sample_weight, np.float64)
        estimator, guide = clone(self.estimator), Guide(self.atlas, X, y, run=self.run)
        with ExitStack() as opened:
            if guide.atlas is not self.atlas:
                opened.enter_context(guide.atlas)
            run = engine.fit(estimator, guide, plan, sample_weight)
        self.estimator_, self.model_ = estimator, run.model
        self.seeds_, self.hits_ = run.seeds, run.hits
        return self

    def predict(self, X: Any) -> F64:
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, dtype=np.float64, force_writeable=True)
        return np.asarray(self.estimator_.predict(rows), np.float64)

    def _plan(self) -> Plan:
        if self.mode not in MODES:
            raise InputError(unknown("mode", self.mode, MODES))
        weight = selection.WEIGHT if self.diversity is True else self.diversity or 0
        state = deepcopy(self.estimator.random_state)  # the user's own generator stays as it is
        if isinstance(state, np.random.Generator):
            state = state.integers(2**31)
        elif not isinstance(state, Integral):
            state = check_random_state(state).randint(2**31)
        return Plan(
            selection.share("seed_fraction", self.seed_fraction),
            None if weight == "auto" else selection.share("diversity", weight),
            self.mode,
            bool(self.nearest),
            self.max_length,
            self.effort,
            int(state),
        )


def _engine_of(estimator: Any) -> Any:
    """The adapters reach into the engines, so only the versions they were tested with will do."""
    for kind in type(estimator).__mro__:
        engine = _ENGINES.get(kind.__module__.partition(".")[0])
        if engine and kind.__name__ == "SymbolicRegressor":
            version = metadata.version(engine.PACKAGE)
            if not SpecifierSet(engine.VERSIONS).contains(version, prereleases=True):
                raise InputError(
                    f"sratlas cannot drive {engine.PACKAGE} {version}; "
                    f"install one that it can: pip install '{engine.PACKAGE}{engine.VERSIONS}'"
                )
            return engine
    raise InputError(
        f"estimator must be a gplearn or pyoperon SymbolicRegressor, not {estimator!r:.60}"
    )
