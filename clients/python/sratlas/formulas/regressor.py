"""The scikit-learn estimator."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from os import PathLike
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_is_fitted

from sratlas.formulas import saving
from sratlas.formulas.data import Data, as_data, names_in
from sratlas.formulas.fitting import fit_formulas
from sratlas.formulas.formula import Formula
from sratlas.formulas.front import Front
from sratlas.formulas.jobs import Given
from sratlas.formulas.options import Options
from sratlas.formulas.rows import empty_rows
from sratlas_core.arrays import F64
from sratlas_core.data import numbers
from sratlas_core.errors import InputError

type Row = int | Sequence[int | None] | None


class FormulaRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Find a formula for a table.

    Print `front_` after a fit to see the whole answer. Ctrl-C ends a fit early, with the best
    formulas so far, and a second Ctrl-C raises `KeyboardInterrupt`.

    Parameters
    ----------
    effort : float, default 1.0
        How much work the search may do. At 1 that is some seconds, and less if it finds a law.
    max_time : float, optional
        The seconds after which the fit ends with the best formulas so far.
    max_length : int, default 50
        The most nodes in a formula that the search finds. It may be up to 200.
    operators : sequence of str, optional
        The operators that a formula may have, such as ``["+", "*", "/", "exp"]``.
    nesting : dict of dicts, optional
        How deeply one operator may lie inside another. ``{"sin": {"sin": 0, "exp": 1}}`` allows no
        sine inside a sine, and an exponential there but not one inside another.
    guesses : sequence of str, optional
        Formulas for the search to start from. They may name their constants, as a form does.
    form : str, optional
        A formula to fit as it stands, with no search, such as ``"vmax*s/(km + s)"``. Each name that
        is no column is a constant to fit. If it names none, its numbers are fitted, except for pi
        and constant exponents.
    start : dict of str to float, optional
        Where to start some of the named constants. The others are tried at many values.
    units : dict of str to str, optional
        The unit of the target and of each column of numbers, as pint reads them, such as
        ``{"distance": "km", "period": "day"}``. Every formula is then dimensionally sound. A
        target without a name is "y", and several are "y0", "y1" and so on.
    categories : sequence of str, optional
        Columns of numbers that are codes for categories. Columns of text need not be listed.
    uncertainty : str or sequence of str, optional
        The column of X that holds the target's standard deviations, or one for each target. It
        weights the rows, and is not an input.
    missing : {"error", "drop"}, default "error"
        With "drop", rows with empty cells are left out and counted, and their prediction is NaN.
    test_last : float or int, optional
        The share or the number of the last rows to keep out of the fit and to test on.
    estimate : bool, default True
        Whether to estimate the error on new rows when there are no test rows. That takes further
        searches, with at most a fifth of the effort between them.
    verbose : bool, optional
        Whether to show progress. By default a terminal or a notebook shows it after two seconds.
    random_state : int, RandomState or None, default 0
        The same state gives the same formulas, unless the fit is cut short.

    Attributes
    ----------
    text_ : str
        The chosen formula, in a DataFrame's names or else in x0, x1 and so on. It is the model
        exactly. With several targets, this and the next two are tuples, with an item for each.
    formula_ : Formula
        The chosen formula, with its scores, constants and exports.
    front_ : Front
        The best formula of each size.
    variables_ : list of str
        The names that the texts use. The level "b" of a category "kind" is "kind=b".
    n_features_in_ : int
        The number of columns in X.
    feature_names_in_ : ndarray of str
        Their names, if they have any.

    Examples
    --------
    >>> X = np.linspace(1, 3, 30)[:, None]
    >>> sratlas.FormulaRegressor(effort=0.1).fit(X, 2.5 / X[:, 0]).predict([[10]]).round(6).tolist()
    [0.25]
    """

    def __init__(
        self,
        *,
        effort: float = 1.0,
        max_time: float | None = None,
        max_length: int = 50,
        operators: Sequence[str] | None = None,
        nesting: Mapping[str, Mapping[str, int]] | None = None,
        guesses: Sequence[str] | None = None,
        form: str | None = None,
        start: Mapping[str, float] | None = None,
        units: Mapping[str, Any] | None = None,
        categories: Sequence[str] | None = None,
        uncertainty: str | Sequence[str] | None = None,
        missing: str = "error",
        test_last: float | None = None,
        estimate: bool = True,
        verbose: bool | None = None,
        random_state: Any = 0,
    ) -> None:
        self.effort = effort
        self.max_time = max_time
        self.max_length = max_length
        self.operators = operators
        self.nesting = nesting
        self.guesses = guesses
        self.form = form
        self.start = start
        self.units = units
        self.categories = categories
        self.uncertainty = uncertainty
        self.missing = missing
        self.test_last = test_last
        self.estimate = estimate
        self.verbose = verbose
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "drop"
        tags.target_tags.multi_output = True
        return tags

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, X_test: Any = None, y_test: Any = None
    ) -> Self:
        """Find the formulas.

        Parameters
        ----------
        X : DataFrame, dict of columns, or array of shape (rows, columns)
            The inputs. A column of text is a category.
        y : array, Series or DataFrame of shape (rows,) or (rows, targets)
            The target. Each of several gets its own formulas.
        sample_weight : array of shape (rows,), optional
            Each row's weight in the sum of squared errors. Only their ratios matter.
        X_test, y_test : optional
            Other rows, on which the formulas are scored but not fitted or chosen.

        Returns
        -------
        FormulaRegressor
            The estimator itself.

        Examples
        --------
        >>> model = sratlas.FormulaRegressor(form="a + b*x0")
        >>> model.fit([[1], [2], [3], [4]], [3, 5, 7, 0], sample_weight=[1, 1, 1, 0]).text_
        '1 + 2*x0'
        """
        state = self.random_state
        if not isinstance(state, Integral):
            state = check_random_state(state).randint(2**31)
        options = Options(**self.get_params() | {"random_state": state})
        if y is None:
            raise InputError("FormulaRegressor requires y to be passed, but the target y is None")
        if (X_test is None) != (y_test is None):
            raise InputError("a test table needs both X_test and y_test")
        weights = None if sample_weight is None else numbers(sample_weight, "sample_weight")
        inputs = as_data(_checked(X))
        given = Given(inputs, _apart(_targets(y), inputs), weights)
        test = None if X_test is None else Given(as_data(_checked(X_test)), _targets(y_test))
        self._keep(fit_formulas(given, test, options))
        for note in dict.fromkeys(note for front in self._fronts for note in front.notes):
            if note.startswith(("Left out the column", "Check the column")) or "Ctrl-C" in note:
                warnings.warn(note, RuntimeWarning, stacklevel=2)
        return self

    def predict(self, X: Any, row: Row = None) -> F64:
        """Compute the chosen formula, or another of the front.

        Parameters
        ----------
        X : DataFrame, dict of columns, or array of shape (rows, columns)
            Named columns are matched by name, and only those in the formula are needed.
        row : int or sequence of int, optional
            The row of the front, or one for each target. By default it is the chosen one.

        Returns
        -------
        ndarray of shape (rows,) or (rows, targets)
            It is NaN where the formula is undefined.

        Examples
        --------
        >>> model = sratlas.FormulaRegressor(form="k*x0**2").fit([[1], [2]], [3, 12])
        >>> model.predict([[5]]).tolist()
        [75.0]
        """
        return _stacked([own.model.predict(self._encode(own, X)) for own in self._formulas(row)])

    def predict_interval(
        self, X: Any, level: float = 0.95, row: Row = None, *, noise: bool = True,
        sample_weight: Any = None,
    ) -> tuple[F64, F64]:  # fmt: skip
        """Compute the interval in which a new measurement should lie.

        Parameters
        ----------
        X, row
            As for `predict`.
        level, noise, sample_weight
            As for `Formula.predict_interval`.

        Returns
        -------
        low, high : ndarray of shape (rows,) or (rows, targets)
            The ends of the intervals.

        Examples
        --------
        >>> model = sratlas.FormulaRegressor(form="k*x0").fit([[1], [2], [3]], [2.1, 3.9, 6.1])
        >>> np.round(model.predict_interval([[2]], noise=False), 1).tolist()
        [[3.8], [4.3]]
        """
        ends = [
            own.predict_interval(X, level, noise=noise, sample_weight=sample_weight)
            for own in self._formulas(row)
        ]
        return _stacked([low for low, _ in ends]), _stacked([high for _, high in ends])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Compute the R² of the chosen formula, as scikit-learn's regressors do.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`. With ``missing="drop"``, rows with empty cells are not scored.

        Returns
        -------
        float
            The mean over the targets. It is minus infinity if a formula is undefined on some row.

        Examples
        --------
        >>> model = sratlas.FormulaRegressor(form="k*x0").fit([[1], [2]], [2, 4])
        >>> model.score([[3], [4]], [6, 8])
        1.0
        """
        formulas, targets, scores = self._formulas(None), _targets(y).numbers.T, []
        if len(targets) != len(formulas):
            raise InputError(f"y has {len(targets)} targets, but the fit had {len(formulas)}")
        for formula, target in zip(formulas, targets, strict=True):
            rows = self._encode(formula, X)
            if len(rows) != len(target):
                raise InputError(f"the target has {len(target):,} rows, but X has {len(rows):,}")
            kept = ~(np.isnan(rows).any(axis=1) | np.isnan(target)) | (self.missing != "drop")
            predicted = formula.model.predict(rows)[kept]
            weights = None if sample_weight is None else np.asarray(sample_weight)[kept]
            defined = np.isfinite(predicted).all()
            scores.append(
                r2_score(target[kept], predicted, sample_weight=weights) if defined else -np.inf
            )
        return float(np.mean(scores))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fronts to a small text file, for `load` and for ``sratlas predict``.

        Parameters
        ----------
        path : str or path
            The file. It is JSON, and is replaced if it exists.

        Examples
        --------
        >>> sratlas.FormulaRegressor(form="k*x0").fit([[1], [2]], [2, 4]).save("model.json")
        """
        check_is_fitted(self)
        saving.save(self._fronts, path)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a file that `save` or ``sratlas fit --save`` wrote. Nothing in it is executed.

        Parameters
        ----------
        path : str or path
            The file.

        Returns
        -------
        FormulaRegressor
            It is fitted. The file holds only the answer, so its parameters are the defaults, except
            that it accepts empty cells if the fit left some out.

        Examples
        --------
        >>> sratlas.FormulaRegressor(form="k*x0").fit([[1], [2]], [2, 4]).save("model.json")
        >>> sratlas.FormulaRegressor.load("model.json").text_
        '2*x0'
        """
        fronts = saving.load(path)
        model = cls(missing="drop" if any(front.missing_rows for front in fronts) else "error")
        model._keep(fronts)
        return model

    def _keep(self, fronts: tuple[Front, ...]) -> None:
        def each(items: Any) -> Any:
            return tuple(items) if fronts[1:] else items[0]

        inputs = fronts[0][None].model.inputs
        self._fronts, self.front_ = fronts, each(fronts)
        self.formula_ = each([front[None] for front in fronts])
        self.text_ = each([front[None].text for front in fronts])
        self.variables_, self.n_features_in_ = list(inputs.names), len(inputs.given)
        if inputs.named:
            self.feature_names_in_ = np.array(inputs.given, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _formulas(self, row: Row) -> list[Formula]:
        check_is_fitted(self)
        rows: Any = row if np.ndim(row) else [row] * len(self._fronts)  # type: ignore[arg-type]
        if len(rows) != len(self._fronts):
            raise InputError(f"give one row, or one for each of the {len(self._fronts)} targets")
        return [front[own] for front, own in zip(self._fronts, rows, strict=True)]

    def _encode(self, formula: Formula, X: Any) -> F64:
        """Get a formula's variables. Every cell of an array is checked, as is the convention."""
        inputs, X = formula.model.inputs, _checked(X)
        if not names_in(X) and X.shape[1] not in (len(inputs.given), len(inputs.used)):
            raise InputError(
                f"X has {X.shape[1]} features, but FormulaRegressor is expecting "
                f"{self.n_features_in_} features as input"
            )
        data = inputs.matched(X, formula.columns)
        checked = data.select([name for name in data.names if name in inputs.used])
        empty_rows(checked, checked.numbers, checked.names, self.missing == "drop")
        return formula.model.encode(data)


def _checked(X: Any) -> Any:
    """Refuse what scikit-learn refuses, in its words: sparse, complex, empty or flat arrays."""
    if names_in(X):
        return X
    mixed = isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "SU"
    return check_array(X, dtype=object if mixed else None, ensure_all_finite=False, input_name="X")


def _targets(y: Any) -> Data:
    if isinstance(name := getattr(y, "name", None), str):
        return as_data({name: y})
    data = as_data(y, "y")
    if data.named or len(data.names) != 1:
        return data
    return replace(data, names=("y",), labels={"y": data.labels["y0"]} if data.labels else {})


def _apart(targets: Data, inputs: Data) -> Data:
    """Refuse a target that is among the inputs. A Series may just have inherited its name."""
    for name in {*targets.names} & {*inputs.names} - {*inputs.labels}:
        if np.array_equal(targets.column(name), inputs.column(name), equal_nan=True):
            raise InputError(f"the target {name!r} is also among the inputs; drop it from X")
        if len(targets.names) == 1:
            return replace(targets, names=("target" if "y" in inputs.names else "y",))
    return targets


def _stacked(columns: list[F64]) -> F64:
    return np.column_stack(columns) if columns[1:] else columns[0]
