"""The scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from sratlas_core.arrays import F64
from sratlas_core.printer import to_text


class FormulaRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Find a formula for a table.

    Parameters
    ----------
    effort : float, default 1.0
        How much work the search may spend.
    max_length : int, default 50
        The most nodes in a formula.
    random_state : int, default 0
        The seed of the search.

    Examples
    --------
    >>> X = np.linspace(1, 3, 30)[:, None]
    >>> round(sratlas.FormulaRegressor(effort=0.1).fit(X, X[:, 0] ** 2).score(X, X[:, 0] ** 2), 3)
    1.0
    """

    def __init__(self, *, effort: float = 1.0, max_length: int = 50, random_state: int = 0) -> None:
        self.effort = effort
        self.max_length = max_length
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Search for formulas.

        Parameters
        ----------
        X, y : array-like
            The rows and the target.

        Examples
        --------
        >>> model = sratlas.FormulaRegressor(effort=0.1).fit([[1], [2], [3], [4]], [1, 4, 9, 16])
        """
        from sratlas_search.finding.find import find_formulas
        from sratlas_search.finding.findings import Knowledge

        X, y = validate_data(self, X, y, y_numeric=True, dtype=np.float64)
        found = find_formulas(
            X, y.astype(np.float64), None, Knowledge(max_length=self.max_length),
            effort=self.effort, random_state=self.random_state,
        )  # fmt: skip
        names = getattr(self, "feature_names_in_", None)
        names = None if names is None else list(names)
        self.front_ = tuple(to_text(row.tree, "infix", names)[0] for row in found.front)
        self.text_, self._tree = self.front_[found.chosen], found.front[found.chosen].tree
        return self

    def predict(self, X: Any) -> F64:
        """Compute the chosen formula.

        Parameters
        ----------
        X : array-like
            The rows.

        Examples
        --------
        >>> model = sratlas.FormulaRegressor(effort=0.1).fit([[1], [2], [3], [4]], [1, 4, 9, 16])
        >>> model.predict([[5]]).shape
        (1,)
        """
        from sratlas_core.evaluate import evaluate

        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, dtype=np.float64, force_writeable=True)
        return np.asarray(evaluate(self._tree, rows)[0], np.float64)
