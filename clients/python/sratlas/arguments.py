"""Turning what callers pass into requests' fields."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sratlas_core.data import listed
from sratlas_core.errors import InputError, unknown
from sratlas_core.names import column_numbers, misleading
from sratlas_core.parse import parse
from sratlas_core.printer import to_text
from sratlas_core.trees import Trees
from sratlas_proto.population import Population
from sratlas_proto.results import Seeds
from sratlas_proto.tables import one_line

Individuals = Trees | str | Iterable[str | Trees]
Columns = int | str | Sequence[int | str] | None


def as_population(
    individuals: Any, dialect: str = "infix", variables: Sequence[str] | None = None
) -> Population:
    """Accept texts, trees or a mix. Among them, anything else is an unreadable individual.

    Trees that know their columns' names are renumbered to follow `variables`.
    """
    names = None if variables is None else list(column_numbers(variables))
    if isinstance(individuals, Trees):
        return _of_trees(individuals.checked().on_columns(names), dialect, names)
    items = _listed(individuals)
    if items and not any(isinstance(item, str | Trees) for item in items):
        raise InputError(
            f"expected texts or parsed trees, not {type(items[0]).__name__}; "
            "sratlas.engines converts an engine's own individuals"
        )
    if not any(isinstance(item, Trees) for item in items):
        return Population(None, [i if isinstance(i, str) else "" for i in items], dialect, names)
    batches = [
        item.checked().on_columns(names)
        if isinstance(item, Trees)
        else parse([item], dialect, names, strict=False)
        for item in items
    ]
    return _of_trees(Trees.concatenate(batches), dialect, names)


def _of_trees(trees: Trees, dialect: str, names: Sequence[str] | None) -> Population:
    shown = shown_names(trees.names, dialect) if names is None else names
    return Population(trees, dialect=dialect, variables=shown)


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


def usable_names(names: Sequence[str] | None) -> list[str] | None:
    """Return the names if texts can be written in them, which needs each to be a distinct word."""
    listed = [] if names is None else list(map(str, names))
    distinct = len(set(listed)) == len(listed) and all(map(str.strip, listed))
    return listed if listed and distinct else None


def shown_names(names: Sequence[str] | None, dialect: str) -> Sequence[str] | None:
    """Return the names if a text for people needs them. An engine's text keeps its numbering."""
    return names if dialect in ("infix", "latex", "sympy") and misleading(names) else None


def with_names(seeds: Seeds, names: Sequence[str] | None) -> Seeds:
    """Name the columns of seeds' trees, and those of their texts if numbers would mislead."""
    if not (names := usable_names(names)):
        return seeds
    seeds = replace(seeds, trees=replace(seeds.trees, names=tuple(names)))
    if not misleading(names):
        return seeds
    texts = to_text(parse([seed.text for seed in seeds]), variables=names)
    renamed = (replace(seed, text=text) for seed, text in zip(seeds, texts, strict=True))
    return replace(seeds, seeds=tuple(renamed))


def as_columns(columns: Columns, names: Sequence[str] | None) -> list[Any] | None:
    if columns is None:
        return None
    chosen = _listed(columns)
    for column in chosen:
        if isinstance(column, str) and column not in (names or ()):
            raise InputError(unknown("column", column, names) if names else "X has no column names")
    return [list(names or ()).index(c) if isinstance(c, str) else c for c in chosen]


def feeding(
    columns: Columns, names: Sequence[str] | None, own_names: Sequence[str] | None
) -> list[Any] | None:
    """Return the positions of the columns that feed an atlas's variables.

    The atlas of a table has `own_names` for them, which are matched with the `names` of X.
    """
    if columns is None and names and own_names:
        return as_columns(own_names, [one_line(name) for name in names])
    return as_columns(columns, names)


def as_run_names(runs: str | Sequence[str] | None) -> Sequence[str] | None:
    """Accept one run's name, or several."""
    return [runs] if isinstance(runs, str) else runs


def warn_of(errors: Mapping[int, str], effect: str = "gives NaN") -> None:
    """Tell the caller's caller which individuals could not be used, and what came of that."""
    for tree, cause in errors.items():
        others = f" (and {len(errors) - 1:,} more)" if len(errors) > 1 else ""
        warnings.warn(f"individual {tree} {effect}{others}: {cause}", RuntimeWarning, stacklevel=3)
        return


def _listed(items: Any) -> list[Any]:
    return listed(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]
