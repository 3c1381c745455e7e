"""The adapter for PySR, which takes seeds as the texts of its `guesses`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sratlas.arguments import names_of
from sratlas.engines.calling import Results, quietly
from sratlas.engines.guide import AtlasLocation, Guide
from sratlas.engines.pysr_limits import ShapeLimits
from sratlas_core.arrays import F64, I64
from sratlas_core.dialects import DIALECTS
from sratlas_core.errors import InputError
from sratlas_core.operators import OPERATORS
from sratlas_core.printer import to_text
from sratlas_core.trees import Node, Symbol, Trees

_DIALECT = DIALECTS["pysr"]
_FLOATS: dict[int, Any] = {16: np.float16, 32: np.float32, 64: np.float64}


def pysr_guesses(
    atlas: AtlasLocation,
    X: Any,
    y: Any,
    size: int = 20,
    *,
    binary_operators: Sequence[str] | None = None,
    unary_operators: Sequence[str] | None = None,
    operators: Mapping[int, Sequence[str]] | None = None,
    maxsize: int = 30,
    maxdepth: int | None = None,
    constraints: Mapping[str, int | Sequence[int]] | None = None,
    nested_constraints: Mapping[str, Mapping[str, int]] | None = None,
    complexity_of_operators: Mapping[str, float] | None = None,
    complexity_of_constants: float | None = None,
    complexity_of_variables: float | Sequence[float] | None = None,
    precision: int = 32,
    variable_names: Sequence[str] | None = None,
    effort: float = 1.0,
    random_state: int = 0,
    sample_weight: Any = None,
) -> list[str]:
    """Find seeds for `PySRRegressor(guesses=...)`.

    The options from `binary_operators` to `variable_names` mean what they do in PySR, so give both
    the same values. Operators that are defined in Julia code, or that sratlas does not know, are
    not used in the guesses.

    Parameters
    ----------
    atlas : Atlas, path or str
        An open atlas, the path of one, or a server's HOST:PORT.
    X : array-like of shape (rows, columns)
        The training rows.
    y : array-like of shape (rows,)
        The target.
    size : int, default 20
        How many guesses to find. If there are fewer, a warning says why.
    binary_operators, unary_operators : list of str, optional
        The operators of two arguments and of one. The default is +, -, * and /.
    operators : dict of int to list of str, optional
        The operators by their number of arguments, in place of those two lists.
    maxsize : int, default 30
        The greatest complexity of a guess.
    maxdepth : int, optional
        The greatest depth of a guess.
    constraints : dict, optional
        For an operator, the greatest complexity of each argument, or -1 for no limit.
    nested_constraints : dict of dict, optional
        For an operator, how many times each other operator may be nested inside it.
    complexity_of_operators : dict, optional
        The complexity of each operator for which it is not 1.
    complexity_of_constants : float, optional
        The complexity of a constant, if it is not 1.
    complexity_of_variables : float or list of float, optional
        The complexity of every variable or of each, if it is not 1.
    precision : {16, 32, 64}, default 32
        The bits in PySR's floats. A guess that overflows or loses its fit in them is left out.
    variable_names : list of str, optional
        The names of the columns. As in PySR, they are ignored if X is a DataFrame.
    effort : float, default 1.0
        How much work is spent on the search. Its time grows in proportion.
    random_state : int, default 0
        The same value gives the same guesses.
    sample_weight : array-like of shape (rows,), optional
        How much each row's squared error counts. Give the same numbers to PySR as `weights`.

    Returns
    -------
    list of str
        The guesses, best first.

    Examples
    --------
    >>> from sratlas.engines import pysr_guesses
    >>> X = np.random.default_rng(0).uniform(1, 3, (50, 2))
    >>> options = {"operators": {1: ["sin"], 2: ["+", "*"]}, "constraints": {"sin": 3}}
    >>> guesses = pysr_guesses("default.atlas", X, X[:, 0] * X[:, 1], 3, effort=0.1, **options)
    >>> sratlas.evaluate(sratlas.parse(guesses[:1], "pysr"), [[2.0, 3.0]]).round(3)
    array([[6.]])
    """
    guide = Guide(atlas, X, y, weights=sample_weight)
    columns, floats = guide.X.shape[1], _float_type(precision, guide)
    names = _names(X, variable_names, columns)
    meanings = _meanings(operators, binary_operators, unary_operators)
    shape = ShapeLimits(
        maxsize,
        maxdepth,
        _argument_limits(constraints),
        {name: _by_meaning(inner) for name, inner in _by_meaning(nested_constraints).items()},
        _by_meaning(complexity_of_operators),
        1 if complexity_of_constants is None else complexity_of_constants,
        _for_each_column(complexity_of_variables, columns),
    )

    def conforming(trees: Trees) -> list[list[Node] | None]:
        return [shape.conforming(trees.prefix(i)) for i in range(len(trees))]

    def outputs(trees: Trees) -> F64:
        """Evaluate each tree as PySR will get it. One that PySR would drop has no values."""
        prefixes, values = conforming(trees), np.full((len(trees), len(guide.X)), np.nan)
        if allowed := [i for i, prefix in enumerate(prefixes) if prefix]:
            values[allowed] = _outputs(Trees.from_prefixes(filter(None, prefixes)), guide.X, floats)
        return values

    seeds = guide.seeds(
        size,
        lambda offered: guide.keep_their_fit(offered, outputs),
        cause=f"the others break PySR's constraints, or lose their fit at precision={precision}",
        max_length=maxsize,
        max_depth=maxdepth,
        operators=meanings,
        effort=effort,
        random_state=random_state,
        dialect="pysr",
    )
    return to_text(Trees.from_prefixes(filter(None, conforming(seeds.trees))), "pysr", names)


def _meanings(
    by_arity: Mapping[int, Sequence[str]] | None,
    binary: Sequence[str] | None,
    unary: Sequence[str] | None,
) -> list[str]:
    """Return our names for those of the model's operators that a guess can be written with."""
    if by_arity is None:
        by_arity = {1: unary or (), 2: "+-*/" if binary is None else binary}
    elif binary is not None or unary is not None:
        raise InputError("give either operators, or binary_operators and unary_operators")
    if not isinstance(by_arity, Mapping):
        raise InputError('operators must be a dict by arity, such as {1: ["sin"], 2: ["+", "*"]}')
    return [
        name
        for arity, spellings in by_arity.items()
        for name in map(_DIALECT.meaning, spellings)
        if name and name in _DIALECT.printed and OPERATORS[name].arity == arity
    ]


def _by_meaning[T](option: Mapping[str, T] | None) -> dict[str, T]:
    """Key an option by our operators' names, leaving out the operators that no guess has."""
    return {name: value for key, value in (option or {}).items() if (name := _DIALECT.meaning(key))}


def _argument_limits(constraints: Mapping[str, int | Sequence[int]] | None) -> dict[str, list[int]]:
    limits = {name: np.ravel(given).tolist() for name, given in _by_meaning(constraints).items()}
    for name, given in limits.items():
        if len(given) != OPERATORS[name].arity:
            raise InputError(
                f"constraints gives {len(given)} limit(s) for {_DIALECT.printed.get(name, name)}, "
                f"which takes {OPERATORS[name].arity} argument(s)"
            )
    return limits


def _for_each_column(complexity: float | Sequence[float] | None, columns: int) -> list[float]:
    given = np.asarray(1 if complexity is None else complexity, np.float64)
    if given.shape not in ((), (columns,)):
        raise InputError(f"complexity_of_variables must be one number, or {columns} of them")
    return list(np.broadcast_to(given, columns).tolist())


def _names(X: Any, given: Sequence[str] | None, columns: int) -> list[str] | None:
    """Name the columns as PySR does: by a DataFrame first, and with underscores for spaces."""
    names = names_of(X) if hasattr(X, "columns") or given is None else list(given)
    if names and len(names) != columns:
        raise InputError(f"there are {len(names)} variable_names, but X has {columns} column(s)")
    return [name.replace(" ", "_") for name in names] if names else None


def _float_type(precision: int, guide: Guide) -> Any:
    """Return the type that PySR computes in, having checked that it can hold the data."""
    if precision not in _FLOATS:
        raise InputError(f"precision must be 16, 32 or 64, not {precision!r}")
    for name, values in (("X", guide.X), ("y", guide.y)):
        if (largest := np.abs(values).max()) > np.finfo(_FLOATS[precision]).max:
            raise InputError(
                f"{name} reaches {largest:.3g}, which is infinite in PySR at precision="
                f"{precision}; rescale it, or give precision=64 both here and to PySR"
            )
    return _FLOATS[precision]


@quietly()
def _outputs(trees: Trees, X: F64, floats: Any) -> F64:
    """Evaluate as PySR does: round after every step, and fail if any step is not finite."""
    from sratlas.engines.subtrees import operator_values, outputs_of

    def rounded(values: F64) -> F64:
        return values.astype(floats).astype(np.float64)

    def apply(symbol: Symbol, arguments: list[F64], _: I64) -> Results:
        arguments = [rounded(argument) for argument in arguments]
        values = rounded(operator_values(symbol, arguments))
        return Results(values, ~np.isfinite([values, *arguments]).all(axis=0))

    return outputs_of(trees, X, apply)
