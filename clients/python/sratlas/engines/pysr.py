"""PySR: seeds as the texts of its `guesses`."""

from collections.abc import Sequence
from typing import Any

from sratlas.arguments import names_of
from sratlas.engines.guide import Guide, Where
from sratlas_core.dialects import DIALECTS
from sratlas_core.printer import to_text


def pysr_guesses(
    atlas: Where,
    X: Any,
    y: Any,
    size: int = 20,
    *,
    binary_operators: Sequence[str] | None = None,
    unary_operators: Sequence[str] | None = None,
    maxsize: int = 30,
    maxdepth: int | None = None,
    variable_names: Sequence[str] | None = None,
    effort: float = 1.0,
    random_state: int = 0,
) -> list[str]:
    """Return seeds for `PySRRegressor(guesses=...)`, best first. Options are as in PySR.

    Operators that are defined in Julia code, or that sratlas does not know, are not used.
    """
    meaning = DIALECTS["pysr"].meaning
    seeds = Guide(atlas, X, y).seeds(
        size,
        None,
        max_length=maxsize,
        max_depth=maxdepth,
        operators=[
            name
            for name in (*(binary_operators or "+-*/"), *(unary_operators or ()))
            if meaning(name)
        ],
        effort=effort,
        random_state=random_state,
        dialect="pysr",
    )
    names = names_of(X) if variable_names is None else list(variable_names)
    # PySR puts underscores for the spaces in a DataFrame's column names.
    return to_text(seeds.trees, "pysr", names and [name.replace(" ", "_") for name in names])
