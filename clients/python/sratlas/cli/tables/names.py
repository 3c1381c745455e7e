"""Matching the names that a user types with the names of a table's columns."""

import unicodedata
from collections.abc import Sequence

from sratlas_core.errors import InputError, unknown


def tidy(name: str) -> str:
    """Put a name on one line, with single spaces."""
    return " ".join(name.split())


def loose(name: str) -> str:
    """Drop what people do not tell names apart by: letter case, Unicode form and a leading #."""
    return tidy(unicodedata.normalize("NFKC", name).casefold().lstrip("# "))


def matches(name: str, names: Sequence[str]) -> list[int]:
    """Find the columns of exactly this name, or else the one column whose name is nearly it."""
    if exact := [column for column, known in enumerate(names) if known == name.strip()]:
        return exact
    typed = loose(name)
    near = [column for column, known in enumerate(names) if loose(known) == typed]
    if not near:
        raise InputError(unknown("column", name, names))
    if len({names[column] for column in near}) > 1:
        choices = " or ".join(repr(names[column]) for column in near[:5])
        raise InputError(f"{name!r} could be the column {choices}; type the name exactly")
    return near


def position(name: str, names: Sequence[str]) -> int:
    """Find the one column that a name stands for."""
    first, *others = matches(name, names)
    if others:
        raise InputError(f"{len(others) + 1} columns are named {name!r}; give them distinct names")
    return first
