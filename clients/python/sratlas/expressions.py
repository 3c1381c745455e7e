"""Work on trees that needs no atlas. Numba is loaded at the first call that needs it."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from sratlas.arguments import Individuals, as_population, names_of, shown_names, warn_of
from sratlas_core import limits, printer
from sratlas_core.arrays import F64
from sratlas_core.data import as_rows
from sratlas_core.errors import InputError
from sratlas_core.names import column_numbers
from sratlas_core.trees import Trees


def evaluate(trees: Individuals, X: ArrayLike) -> F64:
    """Compute the outputs of expressions on rows of data.

    Parameters
    ----------
    trees : Trees, str or iterable of them
        The expressions. Texts are read as infix.
    X : array or DataFrame of shape (rows, columns)
        A DataFrame's columns are matched by name with texts, and with trees that know their
        columns' names. A column that such trees need and X lacks raises `InputError`. Otherwise
        columns are taken by position.

    Returns
    -------
    ndarray of shape (trees, rows)
        In float64. A tree that is unreadable, is opaque or has a variable beyond the last column
        gives NaN and a warning.

    Examples
    --------
    >>> sratlas.evaluate(["x0 + x1", "x0*x1"], [[1, 2], [3, 4]]).tolist()
    [[3.0, 7.0], [2.0, 12.0]]
    """
    from sratlas_core import evaluate as machine

    batch, rows = as_population(trees, variables=names_of(X)).read(), as_rows(X, finite=False)
    limits.VALUES.check(len(batch) * len(rows))
    valueless = machine.valueless(batch, rows.shape[1])
    warn_of({**batch.errors, **{tree: cause for tree, (_, cause) in valueless.items()}})
    return machine.evaluate(batch, rows)


def measure(trees: Individuals, name: str) -> F64:
    """Compute a measure of each expression's size.

    Parameters
    ----------
    trees : Trees, str or iterable of them
        The expressions. Texts are read as infix.
    name : {"length", "depth", "visitation_length", "complexity", "variables"}
        The number of nodes, the number of levels, the summed lengths of all subtrees, the
        recursive complexity, or the number of references to variables.

    Returns
    -------
    ndarray of shape (trees,)
        An unreadable tree gives NaN and a warning.

    Examples
    --------
    >>> sratlas.measure(["x0", "sin(x0) + 1"], "length").tolist()
    [1.0, 4.0]
    """
    from sratlas_core import measures

    batch = as_population(trees).read()
    warn_of(batch.errors)
    return measures.measure(batch, name)


def to_text(
    trees: Trees, dialect: str = "infix", variables: Sequence[str] | None = None
) -> list[str]:
    """Write trees as texts, with every digit of their constants.

    Parameters
    ----------
    trees : Trees
        The expressions.
    dialect : str, default "infix"
        A dialect of `parse`, or "latex". An operator that it lacks is written with those that it
        has, and raises `InputError` if that cannot be done.
    variables : sequence of str, optional
        The columns' names, in order. If the trees know their own names and these put any of them
        in another place, columns are matched by name. Otherwise these rename them by position.
        By default variables are numbered, unless that would call a column by another's name.

    Returns
    -------
    list of str
        `parse` reads them back, given the same dialect and variables.

    Examples
    --------
    >>> trees = sratlas.parse("2.5*mass/volume", variables=["mass", "volume"])
    >>> sratlas.to_text(trees, "gplearn")
    ['div(mul(2.5, X0), X1)']
    >>> sratlas.to_text(trees, variables=["m", "V"])
    ['2.5*m/V']
    """
    if not isinstance(trees, Trees):
        raise InputError(f"expected parsed trees, not {type(trees).__name__}")
    trees = trees.checked()
    if variables is None:
        return printer.to_text(trees, dialect, shown_names(trees.names, dialect))
    places = column_numbers(variables)
    moved = any(places.get(name, column) != column for column, name in enumerate(trees.names or ()))
    return printer.to_text(trees.on_columns(list(places)) if moved else trees, dialect, variables)
