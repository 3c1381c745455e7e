"""Turning what callers pass into requests' fields."""

import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from sratlas_core.data import listed
from sratlas_core.errors import InputError, unknown
from sratlas_core.lexer import column_numbers
from sratlas_core.parse import parse
from sratlas_core.trees import Trees
from sratlas_proto.requests import Population

Individuals = Trees | str | Iterable[str | Trees]
Columns = int | str | Sequence[int | str] | None


def as_population(
    individuals: Any, dialect: str = "infix", variables: Sequence[str] | None = None
) -> Population:
    """Accept texts, trees or a mix. Among them, anything else is an unreadable individual."""
    names = None if variables is None else list(column_numbers(variables))
    if isinstance(individuals, Trees):
        return Population(individuals.checked(), dialect=dialect, variables=names)
    items = _listed(individuals)
    if items and not any(isinstance(item, str | Trees) for item in items):
        raise InputError(
            f"expected texts or parsed trees, not {type(items[0]).__name__}; "
            "sratlas.engines converts an engine's own individuals"
        )
    if not any(isinstance(item, Trees) for item in items):
        return Population(None, [i if isinstance(i, str) else "" for i in items], dialect, names)
    batches = [
        i.checked() if isinstance(i, Trees) else parse([i], dialect, names, strict=False)
        for i in items
    ]
    return Population(Trees.concatenate(batches), dialect=dialect, variables=names)


def split_queries(queries: Any) -> tuple[Any, Any]:
    """Return (individuals, None), or (None, outputs)."""
    if isinstance(queries, Trees):
        return queries, None
    if hasattr(queries, "__array__") and np.asarray(queries).dtype.kind in "biufc":
        return None, queries
    items = list(np.asarray(queries)) if hasattr(queries, "__array__") else _listed(queries)
    symbolic = not items or any(isinstance(item, str | Trees) for item in items)
    return (items, None) if symbolic else (None, items)


def names_of(X: Any) -> list[str] | None:
    """Return a DataFrame's column names."""
    names = list(getattr(X, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def misleading(names: Sequence[str] | None) -> bool:
    """Whether a column is called as another is numbered, as when the first is named x1."""
    numbered = (re.fullmatch(r"x_?([0-9]+)", name, re.IGNORECASE) for name in names or ())
    return any(match and int(match[1]) != column for column, match in enumerate(numbered))


def as_columns(columns: Columns, names: Sequence[str] | None) -> list[Any] | None:
    if columns is None:
        return None
    chosen = _listed(columns)
    for column in chosen:
        if isinstance(column, str) and column not in (names or ()):
            raise InputError(unknown("column", column, names) if names else "X has no column names")
    return [list(names or ()).index(c) if isinstance(c, str) else c for c in chosen]


def warn_of(errors: Mapping[int, str]) -> None:
    """Tell the caller's caller why some results are NaN."""
    for tree, cause in errors.items():
        others = f" (and {len(errors) - 1:,} more)" if len(errors) > 1 else ""
        warnings.warn(f"individual {tree} gives NaN{others}: {cause}", RuntimeWarning, stacklevel=3)
        return


def _listed(items: Any) -> list[Any]:
    return listed(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]
