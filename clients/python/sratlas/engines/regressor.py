"""The scikit-learn meta-estimator."""

import warnings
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
from sratlas.engines.guide import AtlasLocation, Guide
from sratlas.engines.interface import FitOptions
from sratlas_core.arrays import F64
from sratlas_core.errors import InputError, unknown
from sratlas_core.trees import MODES, Kind, Trees

_ENGINES = {engine.PACKAGE: engine for engine in (gplearn, operon)}
_DRIFT = 1e-3
"""How far `model_` may be from `predict` without a warning, as a share of the predictions' range.
Rounding to float32 stays well inside this unless large terms cancel or overflow."""
_ROUNDING = 1e-6
"""The relative error that a few steps in float32 leave even in a constant prediction."""


class AtlasRegressor(MetaEstimatorMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Run gplearn's or pyoperon's `SymbolicRegressor` with seeds and diversity control.

    Parameters
    ----------
    estimator : SymbolicRegressor
        The engine, with its own settings. It is cloned, so it stays unfitted.
    atlas : Atlas, path or str
        An open atlas, the path of one, or a server's HOST:PORT.
    seed_fraction : float, default 0.05
        The share of the first population that is replaced by seeds.
    diversity : float, "auto" or None, default "auto"
        The weight of an individual's mean distance in selection, from 0 to 1. "auto" means 0.5
        for gplearn. pyoperon cannot take a weight, so there it means none.
    mode : {"structural", "hybrid"}, default "structural"
        Whether distances ignore the values of constants, or compare them too.
    nearest : bool, default False
        Whether to keep each generation's nearest stored expressions in `hits_`.
    run : str, optional
        A name under which the atlas records those matches, and every model that is tried.
    max_length : int, optional
        The most nodes in a seed. The default is 50 for gplearn, and pyoperon's own limit.
    effort : float, default 0.25
        How much work is spent on the search for seeds. Its time grows in proportion.
    reseed_every : int, "auto" or None, default "auto"
        After this many generations, and again after each such stretch, the search for seeds goes on
        from the population, and its seeds replace the worst individuals. It uses `seed_fraction`
        and `effort` each time. "auto" means 5 for gplearn and never for pyoperon. None means never.
    refine : bool, default False
        Whether to fit the constants of gplearn's programs in every generation, with linear scaling.
        A program takes the result if gplearn's own metric finds it better, and if it does not grow
        past a given `max_length`. pyoperon has its own `optimizer_iterations` instead.

    Attributes
    ----------
    estimator_ : SymbolicRegressor
        The fitted engine.
    atlas_ : Atlas or None
        With `nearest` or `run`, the atlas that the ids and clusters belong to. It is the atlas of
        the training table, unless the given one has a variable for each column.
    model_ : Trees
        The best model, for `sratlas.to_text` and `sratlas.evaluate`. A custom function that is
        not exactly one of our operators keeps its own name, with a prime, and has no values.
    seeds_ : Seeds or None
        The seeds of the first generation, best first.
    hits_ : list of Hits
        The matches of each generation, if `nearest` is set.

    Examples
    --------
    >>> from gplearn.genetic import SymbolicRegressor
    >>> from sratlas.engines import AtlasRegressor
    >>> X = np.random.default_rng(0).uniform(1, 3, (50, 2))
    >>> y = 2 * X[:, 0] * X[:, 1]
    >>> engine = SymbolicRegressor(population_size=50, generations=2, random_state=0)
    >>> model = AtlasRegressor(engine, "default.atlas").fit(X, y)
    >>> round(model.score(X, y), 3)
    1.0
    >>> model.predict([[2.0, 3.0]]).round(3)
    array([12.])
    """

    def __init__(
        self,
        estimator: Any,
        atlas: AtlasLocation,
        *,
        seed_fraction: float = selection.SEED_FRACTION,
        diversity: float | str | None = "auto",
        mode: str = selection.GPLEARN_MODE,
        nearest: bool = False,
        run: str | None = None,
        max_length: int | None = None,
        effort: float = selection.EFFORT,
        reseed_every: int | str | None = "auto",
        refine: bool = False,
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
        self.reseed_every = reseed_every
        self.refine = refine

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for seeds, and run the engine from them.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            The training rows.
        y : array-like of shape (rows,)
            The target.
        sample_weight : array-like of shape (rows,), optional
            The weight of each row, for the seeds and the engine. Only gplearn takes weights.

        Returns
        -------
        AtlasRegressor
            This estimator, fitted.

        Examples
        --------
        >>> from gplearn.genetic import SymbolicRegressor
        >>> from sratlas.engines import AtlasRegressor
        >>> X = np.linspace(1, 3, 50)[:, None]
        >>> engine = SymbolicRegressor(population_size=40, generations=2, random_state=0)
        >>> len(AtlasRegressor(engine, "default.atlas").fit(X, X[:, 0] ** 2).seeds_)
        2
        """
        engine, options = _engine_of(self.estimator), self._options()
        X, y = validate_data(
            self, X, y, y_numeric=True, ensure_min_samples=3, dtype=np.float64, force_writeable=True
        )
        if sample_weight is not None:
            sample_weight = np.asarray(sample_weight, np.float64)
        names = getattr(self, "feature_names_in_", None)
        estimator, guide = clone(self.estimator), Guide(self.atlas, X, y, run=self.run, names=names)
        with ExitStack() as opened:
            if guide.atlas is not self.atlas:
                opened.enter_context(guide.atlas)
            result = engine.fit(estimator, guide, options, sample_weight)
        self.estimator_, self.model_ = estimator, result.model
        self.seeds_, self.hits_, self.atlas_ = result.seeds, result.hits, guide.mapped
        _warn_of_drift(result.model, X, np.asarray(estimator.predict(X), np.float64))
        return self

    def predict(self, X: Any) -> F64:
        """Predict with the engine's best model, using the engine's own arithmetic.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            Rows with the same columns as the training rows.

        Returns
        -------
        ndarray of shape (rows,)
            The predictions.

        Examples
        --------
        >>> from gplearn.genetic import SymbolicRegressor
        >>> from sratlas.engines import AtlasRegressor
        >>> X = np.linspace(1, 3, 50)[:, None]
        >>> engine = SymbolicRegressor(population_size=40, generations=2, random_state=0)
        >>> model = AtlasRegressor(engine, "default.atlas").fit(X, X[:, 0] ** 2)
        >>> model.predict([[1.5], [2.0]]).round(2)
        array([2.25, 4.  ])
        """
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, dtype=np.float64, force_writeable=True)
        return np.asarray(self.estimator_.predict(rows), np.float64)

    def _options(self) -> FitOptions:
        if self.mode not in MODES:
            raise InputError(unknown("mode", self.mode, MODES))
        weight = selection.WEIGHT if self.diversity is True else self.diversity or 0
        state = deepcopy(self.estimator.random_state)  # the user's own generator stays as it is
        if isinstance(state, np.random.Generator):
            state = state.integers(2**31)
        elif not isinstance(state, Integral):
            state = check_random_state(state).randint(2**31)
        every = self.reseed_every
        return FitOptions(
            selection.as_fraction("seed_fraction", self.seed_fraction),
            None if weight == "auto" else selection.as_fraction("diversity", weight),
            self.mode,
            bool(self.nearest),
            self.max_length,
            self.effort,
            int(state),
            None if every == "auto" else selection.as_interval("reseed_every", every),
            bool(self.refine),
        )


def _warn_of_drift(model: Trees, X: F64, predicted: F64) -> None:
    """Warn if the model's float64 values are not the engine's predictions on the training rows."""
    from sratlas_core.evaluate import evaluate

    if model.find(lambda symbol: symbol.kind == Kind.OPAQUE):
        return  # it has no values, and evaluating it gives a warning of its own
    ours, finite = evaluate(model, X)[0], predicted[np.isfinite(predicted)]
    allowed = _DRIFT * np.ptp(finite) if len(finite) else 0.0
    same = np.isclose(ours, predicted, rtol=_ROUNDING, atol=allowed, equal_nan=True)
    if not same.all():
        row = int(same.argmin())
        warnings.warn(
            f"model_ differs from predict on {(~same).sum():,} of the {len(X):,} training rows: on "
            f"row {row} it gives {ours[row]:.7g}, and predict gives {predicted[row]:.7g}. The "
            "model depends on how the engine rounds or overflows, so use predict for its values.",
            RuntimeWarning,
            stacklevel=3,
        )


def _engine_of(estimator: Any) -> Any:
    """Return the module that drives an estimator.

    The modules use the engines' private parts, so they accept only the versions that were tested.
    """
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
