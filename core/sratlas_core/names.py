"""The names of a table's columns, and the ways in which texts spell them."""

import re
from collections import Counter
from collections.abc import Sequence

from sratlas_core.errors import InputError


def column_numbers(variables: Sequence[str]) -> dict[str, int]:
    """Map column names, which must be distinct, to their positions."""
    if isinstance(variables, str):
        raise InputError("variables must be a list of names, not one string")
    numbers: dict[str, int] = {}
    for name in map(str, variables):
        if not name.strip():
            raise InputError(f"the name of column {len(numbers)} is empty")
        if name in numbers:
            raise InputError(f"two columns are named {name!r}")
        numbers[name] = len(numbers)
    return numbers


def column_spellings(variables: Sequence[str]) -> dict[str, int]:
    """Map column names to their positions, and so too the other spellings that fit one column.

    A name may lose its outer spaces, or have underscores for its spaces as it does in PySR.
    """
    numbers = column_numbers(variables)
    others = [
        (spelling, column)
        for name, column in numbers.items()
        for spelling in {name.strip(), name.replace(" ", "_")} - {name}
    ]
    uses = Counter(spelling for spelling, _ in others)
    return {spelling: column for spelling, column in others if uses[spelling] == 1} | numbers


def misleading(names: Sequence[str] | None) -> bool:
    """Whether a column is called as another is numbered, as when the first is named x1."""
    numbered = (re.fullmatch(r"x_?([0-9]+)", name, re.IGNORECASE) for name in names or ())
    return any(match and int(match[1]) != column for column, match in enumerate(numbered))
