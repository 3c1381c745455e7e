"""One formula of a fit, and what can be done with it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from sratlas.formulas import exports, sql
from sratlas.formulas.model import Model
from sratlas.formulas.options import check_number
from sratlas.formulas.writing import number_text
from sratlas_core.arrays import F64
from sratlas_core.data import numbers
from sratlas_core.errors import InputError

if TYPE_CHECKING:
    import sympy

_ROUNDING = 1e-12
"""A smaller relative error lies beyond a constant's last digit, and is not shown."""


@dataclass(frozen=True)
class Constant:
    """A constant of a formula.

    Attributes
    ----------
    name : str
        Its name in your form, or else c0, c1 and so on in the order of the text. An exact number,
        which is listed only if it has a unit, has no name.
    value : float
        Its value, as the formula's text has it.
    error : float
        Its standard error. It is infinite if the data do not determine the constant, and NaN if
        there are no more rows than constants.
    unit : str or None
        Its unit, which is empty for a pure number. It is None if the columns have no units.

    Examples
    --------
    >>> model = sratlas.FormulaRegressor(form="k*x0").fit([[1], [2], [3]], [2.1, 3.9, 6.1])
    >>> print(model.formula_.constants[0])
    2.01 ± 0.031
    """

    name: str
    value: float
    error: float
    unit: str | None

    def __str__(self) -> str:
        shown = self.error > _ROUNDING * abs(self.value)
        error = f" ± {number_text(float(f'{self.error:.2g}'))}" if shown else ""
        error = " (not determined)" if self.error == np.inf else error
        return number_text(self.value) + error + (f" {self.unit}" if self.unit else "")


@dataclass(frozen=True, eq=False, repr=False)
class Formula:
    """One row of a `Front`.

    The scores are weighted as the fit was asked to be, and leave out the wild rows.

    Attributes
    ----------
    text : str
        The formula as infix, in the columns' names. It is the model exactly.
    size : int
        Its number of nodes: operators, variables and numbers.
    rmse, r2 : float
        The root mean squared error and the R² on the rows that it was fitted to.
    relative_error : float
        The median of the errors as shares of the target, if the fit minimised relative errors.
        Otherwise it is NaN.
    new_rmse, new_r2 : float
        The same scores for new rows, found as `Front.estimate` says, or NaN.
    constants : tuple of Constant
        The fitted constants. The other numbers in the text are exact.
    model : object
        What the methods work from. Its parts may change between releases.

    Examples
    --------
    >>> model = sratlas.FormulaRegressor(form="k*x0").fit([[1], [2], [3]], [2.1, 3.9, 6.1])
    >>> model.formula_.text, model.formula_.size, round(model.formula_.rmse, 2)
    ('2.01*x0', 3, 0.1)
    """

    text: str
    size: int
    rmse: float
    r2: float
    relative_error: float
    new_rmse: float
    new_r2: float
    constants: tuple[Constant, ...]
    model: Model

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Formula: {self.text}>"

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that the formula needs, in the order of the table.

        Examples
        --------
        >>> model = sratlas.FormulaRegressor(form="k*x1").fit([[5, 1], [4, 2]], [2, 4])
        >>> model.formula_.columns
        ('x1',)
        """
        return self.model.inputs.columns_of(self.model.parametric.columns)

    def predict(self, X: Any) -> F64:
        """Compute the formula.

        Parameters
        ----------
        X : DataFrame, dict of columns, or array of shape (rows, columns)
            Named columns are matched by name, and only those in the formula are needed. An array
            must have the columns of the fit.

        Returns
        -------
        ndarray of shape (rows,)
            It is NaN where a cell is empty or the formula is undefined.

        Examples
        --------
        >>> model = sratlas.FormulaRegressor(form="k*x0").fit([[1], [2]], [2, 4])
        >>> model.formula_.predict({"x0": [5, 6]}).tolist()
        [10.0, 12.0]
        """
        return self.model.predict(self.model.encode(X))

    def predict_interval(
        self, X: Any, level: float = 0.95, *, noise: bool = True, sample_weight: Any = None
    ) -> tuple[F64, F64]:
        """Compute the interval in which a new measurement should lie.

        It allows for the noise, for the errors of the constants, and for any excess of the error on
        new rows. It assumes that the form holds, so it is too narrow far outside the data.

        Parameters
        ----------
        X : DataFrame, dict of columns, or array of shape (rows, columns)
            The rows, as for `predict`.
        level : float, default 0.95
            The share of new measurements that should lie inside.
        noise : bool, default True
            With False, the interval bounds the true value and not a measurement of it.
        sample_weight : float or array of shape (rows,), optional
            The new measurements' weights, on the scale of those of the fit. An uncertainty σ is a
            weight of 1/σ². By default they have the mean variance of the fitted rows.

        Returns
        -------
        low, high : ndarray of shape (rows,)
            The ends of the intervals.

        Examples
        --------
        >>> model = sratlas.FormulaRegressor(form="k*x0").fit([[1], [2], [3]], [2.1, 3.9, 6.1])
        >>> np.round(model.formula_.predict_interval([[2]]), 1).tolist()
        [[3.5], [4.6]]
        """
        check_number("level", level, 0, 1)
        rows = self.model.encode(X)
        given = self.model.noise.typical_weight if sample_weight is None else sample_weight
        weights = numbers(given, "sample_weight")
        if weights.shape not in ((), (len(rows),)) or (weights <= 0).any():
            raise InputError(f"sample_weight must be a positive number, or {len(rows):,} of them")
        return self.model.interval(rows, level, weights if noise else np.inf)

    def to_sympy(self) -> sympy.Expr:
        """Make a SymPy expression, whose symbols are plain and have the columns' names.

        Returns
        -------
        sympy.Expr
            Whole numbers and pi are exact in it.

        Examples
        --------
        >>> model = sratlas.FormulaRegressor(form="k*x0**2").fit([[1], [2]], [1.5, 6])
        >>> model.formula_.to_sympy().diff("x0")
        3.0*x0
        """
        return exports.to_sympy(self.model)

    def to_latex(self) -> str:
        r"""Write the formula as LaTeX.

        Returns
        -------
        str
            For math mode, without the dollar signs.

        Examples
        --------
        >>> model = sratlas.FormulaRegressor(form="k/x0").fit([[1], [2]], [3, 1.5])
        >>> print(model.formula_.to_latex())
        \frac{3}{x_{0}}
        """
        return exports.to_latex(self.model)

    def to_numpy(self) -> Callable[..., F64]:
        """Make a function of NumPy arrays.

        Returns
        -------
        callable
            It takes a number or an array for each of `columns`, in order or by name, and
            broadcasts them against each other.

        Examples
        --------
        >>> model = sratlas.FormulaRegressor(form="k*x0*x1").fit([[1, 1], [2, 3]], [2, 12])
        >>> model.formula_.to_numpy()(np.array([1, 2, 3]), x1=10).tolist()
        [20.0, 40.0, 60.0]
        """
        return exports.Function(self.model, self.columns)

    def to_python(self, name: str = "formula") -> str:
        """Write the source of a NumPy function, for a program that does not have sratlas.

        Parameters
        ----------
        name : str, default "formula"
            The function's name.

        Returns
        -------
        str
            The function has an argument for each of `columns`, under a name that Python allows.

        Examples
        --------
        >>> model = sratlas.FormulaRegressor(form="k*sqrt(x0)").fit([[1], [4]], [3, 6])
        >>> print(model.formula_.to_python().splitlines()[-1])
            return 3*np.sqrt(x0)
        """
        return exports.to_python(self.model, self.columns, name)

    def to_sql(self) -> str:
        """Write the formula as an expression of standard SQL.

        Returns
        -------
        str
            It computes in double precision, and quotes every name.

        Examples
        --------
        >>> model = sratlas.FormulaRegressor(form="k*sqrt(x0)").fit([[1], [4]], [3, 6])
        >>> print(model.formula_.to_sql())
        (3e0 * SQRT(CAST("x0" AS DOUBLE PRECISION)))
        """
        return sql.to_sql(self.model)
