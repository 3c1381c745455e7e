"""The formulas for one target, from the shortest to the most accurate."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

from sratlas.formulas import report
from sratlas.formulas.formula import Formula
from sratlas_core.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _NoSuchRow(InputError, IndexError):
    pass


@dataclass(frozen=True, eq=False, repr=False)
class Front:
    """The best formula of each size, for one target.

    It has a length, and gives a `Formula` for the number of a row. Printing it shows the answer on
    one screen.

    Attributes
    ----------
    target : str
        The target's name.
    formulas : tuple of Formula
        By rising size.
    chosen : int
        The row of the formula that should do best on new rows.
    estimate : str
        A sentence on how the scores for new rows were found.
    notes : tuple of str
        Sentences on the rows and columns that were used and left out.
    wild_rows : tuple of int
        The rows that were left out for lying far from all the others, counted from 0.
    missing_rows : tuple of int
        The rows that were left out for their empty cells, counted from 0.

    Examples
    --------
    >>> model = sratlas.FormulaRegressor(form="k*x0", missing="drop")
    >>> front = model.fit([[1], [2], [3]], [2, np.nan, 6]).front_
    >>> front[front.chosen].text, front.missing_rows
    ('2*x0', (1,))
    """

    target: str
    formulas: tuple[Formula, ...]
    chosen: int
    estimate: str
    notes: tuple[str, ...]
    wild_rows: tuple[int, ...]
    missing_rows: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.formulas)

    def __iter__(self) -> Iterator[Formula]:
        return iter(self.formulas)

    def __getitem__(self, row: int | None) -> Formula:
        """None stands for the chosen row."""
        row = self.chosen if row is None else row
        if not isinstance(row, Integral) or not -len(self) <= row < len(self):
            raise _NoSuchRow(
                f"the front of {self.target!r} has rows 0 to {len(self) - 1}, not {row!r}"
            )
        return self.formulas[row]

    def __repr__(self) -> str:
        return self.summary()

    def summary(self, whole: bool = False, row: int | None = None) -> str:
        """Write the answer: the chosen formula, its constants, the front and the notes.

        Parameters
        ----------
        whole : bool, default False
            Whether to show every row in full. Otherwise a long front is thinned to fit one screen,
            and long formulas in it end in an ellipsis. The chosen one is always shown whole.
        row : int, optional
            The row to show at the top, with its constants. By default it is the chosen one.

        Returns
        -------
        str
            Lines of plain text.

        Examples
        --------
        >>> model = sratlas.FormulaRegressor(form="k*x0").fit([[1], [2], [3]], [2.1, 3.9, 6.1])
        >>> model.front_.summary().splitlines()[:2]
        ['y = 2.01*x0', '  where k = 2.01 ± 0.031']
        """
        return report.summary(self, whole, self[row])

    def to_records(self) -> list[dict[str, Any]]:
        """List the rows as plain data, which `pandas.DataFrame` takes.

        Returns
        -------
        list of dict
            Each has the target, the row's number, whether it is chosen, and its size, scores,
            text and constants.

        Examples
        --------
        >>> model = sratlas.FormulaRegressor(form="k*x0").fit([[1], [2]], [2, 4])
        >>> [(row["size"], row["text"]) for row in model.front_.to_records()]
        [(3, '2*x0')]
        """
        return report.records(self)

    def to_latex(self) -> str:
        r"""Write the front as a LaTeX table.

        Returns
        -------
        str
            A `tabular`, which needs no package. A star marks the chosen row.

        Examples
        --------
        >>> model = sratlas.FormulaRegressor(form="k*x0").fit([[1], [2]], [2, 4])
        >>> print(model.front_.to_latex().splitlines()[0])
        \begin{tabular}{lrrrrrl}
        """
        return report.latex_table(self)

    def plot(self, X: Any, y: Any, row: int | None = None) -> Figure:
        """Draw a formula's fit, its residuals, and the front.

        Parameters
        ----------
        X : DataFrame, dict of columns, or array of shape (rows, columns)
            The rows to draw. They may be those of the fit, or new ones.
        y : array of shape (rows,)
            Their targets.
        row : int, optional
            The row of the front whose fit is drawn. By default it is the chosen one.

        Returns
        -------
        matplotlib.figure.Figure
            Save it with its method `savefig`.

        Examples
        --------
        >>> X, y = [[1], [2], [3]], [2.1, 3.9, 6.1]
        >>> figure = sratlas.FormulaRegressor(form="k*x0").fit(X, y).front_.plot(X, y)
        >>> [axes.get_title("left") for axes in figure.axes]
        ['Fit', 'Residuals', 'Front']
        """
        from sratlas.formulas.plots import draw

        return draw(self, self[row], X, y)
