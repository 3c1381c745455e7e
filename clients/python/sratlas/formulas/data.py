"""Named columns of numbers and text, from a data frame, an array or a file."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sratlas_core import limits
from sratlas_core.arrays import F64, Array
from sratlas_core.errors import InputError, unknown
from sratlas_core.names import column_numbers


@dataclass(frozen=True)
class Data:
    """A table. An empty cell is NaN."""

    names: tuple[str, ...]
    numbers: F64
    """(rows, columns). A column of text holds each cell's place among its `labels`."""
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    named: bool = True
    """Whether the names are the user's own."""
    noun: str = "row"
    numbering: Array | None = None
    """The number under which the user sees each row of a file. Otherwise they count from 0."""

    def __len__(self) -> int:
        return len(self.numbers)

    def position(self, name: str) -> int:
        if name not in self.names:
            raise InputError(unknown("column", name, self.names))
        return self.names.index(name)

    def column(self, name: str) -> F64:
        """Return a column that must hold numbers."""
        if self.labels.get(name):
            example = self.labels[name][0][:60]
            raise InputError(f"column {name!r} must hold numbers, not text such as {example!r}")
        return self.numbers[:, self.position(name)]

    def coded(self, name: str) -> tuple[F64, Sequence[str]]:
        """Return any column as categories: each cell's place among the labels, and the labels."""
        cells = self.numbers[:, self.position(name)]
        if name in self.labels:
            return cells, self.labels[name]
        distinct, codes = np.unique(cells, return_inverse=True)
        labels = [label_of(value) for value in distinct[~np.isnan(distinct)].tolist()]
        return np.where(np.isnan(cells), np.nan, codes), labels

    def select(self, names: Sequence[str]) -> Data:
        """Keep some columns. Their numbers are not copied if they stand side by side."""
        at = [self.position(name) for name in names]
        adjacent = at and at == list(range(at[0], at[-1] + 1))
        numbers = self.numbers[:, at[0] : at[-1] + 1] if adjacent else self.numbers[:, at]
        labels = {name: own for name, own in self.labels.items() if name in names}
        return replace(self, names=tuple(names), numbers=numbers, labels=labels)

    def places(self, rows: Sequence[int] | Array, most: int = 8) -> str:
        """Name some rows for a message, as in "lines 7, 9 and 12"."""
        first = np.asarray(rows[:most])
        words = [*map(str, first if self.numbering is None else self.numbering[first])]
        words += [f"{len(rows) - most:,} more"] * (len(rows) > most)
        listed = f"s {', '.join(words[:-1])} and {words[-1]}" if words[1:] else f" {words[0]}"
        return self.noun + listed + (" (counting from 0)" if self.numbering is None else "")


def label_of(value: object) -> str:
    """Name a level of a category. The numbers 2 and 2.0 are the same level."""
    if isinstance(value, float | np.floating | bool | np.bool_):
        return repr(float(value) + 0.0).removesuffix(".0")
    return str(value).strip()


def codes_of(cells: Sequence[str | None]) -> tuple[F64, list[str]]:
    """Number the distinct texts of a column. None is an empty cell."""
    composed = {cell: unicodedata.normalize("NFC", cell) for cell in set(cells) if cell is not None}
    numbers = {label: place for place, label in enumerate(sorted({*composed.values()}))}
    places: dict[str | None, float] = {cell: numbers[label] for cell, label in composed.items()}
    return np.array([places.get(cell, np.nan) for cell in cells], np.float64), [*numbers]


def names_in(table: Any) -> Sequence[str]:
    """List the names of a table's columns, if it has any."""
    if isinstance(table, Data):
        return table.names * table.named
    names = list(table if isinstance(table, Mapping) else getattr(table, "columns", ()))
    return names if all(isinstance(name, str) for name in names) else []


def as_data(table: Any, prefix: str = "x", only: Sequence[str] | None = None) -> Data:
    """Read a data frame, a mapping of columns or an array. Nameless columns are numbered.

    With `only`, the other columns of a table that has names are not looked at.
    """
    if isinstance(table, Data):
        return table
    if given := names_in(table):
        for name in only or ():
            if name not in given:
                raise InputError(
                    f"a column that is needed is missing: {unknown('column', name, given)}"
                )
        # One column is kept even so, to tell the number of rows.
        names = tuple(column_numbers([n for n in given if only is None or n in only] or given[:1]))
        columns = [table[name] for name in names]
        if only is not None and not only:
            return Data((), np.empty((np.size(columns[0]), 0)))
    else:
        array = np.asarray(table)
        array = np.asarray(table, object) if array.dtype.kind in "SU" else array
        array = array[:, None] if array.ndim == 1 else array
        if array.ndim != 2:
            raise InputError(f"a table must have the shape (rows, columns), not {array.shape}")
        limits.COLUMNS.check(array.shape[1])
        names = tuple(f"{prefix}{column}" for column in range(array.shape[1]))
        if array.dtype.kind in "biuf":
            limits.VALUES.check(array.size)
            return Data(names, array.astype(np.float64, copy=False), named=False)
        columns = list(array.T)
    return replace(_of_columns(names, columns), named=bool(given))


def _of_columns(names: tuple[str, ...], columns: list[Any]) -> Data:
    limits.COLUMNS.check(len(names))
    lengths = {np.size(column) for column in columns}
    if len(lengths) != 1:
        raise InputError(f"the columns must be of one length, not of {sorted(lengths)}")
    limits.VALUES.check(max(lengths) * len(names))
    numbers, labels = np.empty((len(names), max(lengths))), {}
    for at, (name, column) in enumerate(zip(names, columns, strict=True)):
        numbers[at], own = _read_column(name, column)
        if own:
            labels[name] = own
    return Data(names, numbers.T, labels)


def _read_column(name: str, column: Any) -> tuple[Array, list[str]]:
    cells, declared = np.ravel(column), str(getattr(column, "dtype", "")).lower().startswith("cat")
    if cells.dtype.kind in "biuf" and not declared:
        return cells, []
    if cells.dtype.kind in "cmM":
        raise InputError(f"column {name!r} holds {cells.dtype}; turn it into real numbers")
    objects = np.ravel(np.asarray(column, object)).copy()
    if hasattr(column, "isna"):
        objects[np.asarray(column.isna())] = None
    texts = [cell for cell in objects.tolist() if isinstance(cell, str)]
    if not texts and not declared:
        return objects.astype(np.float64), []
    codes, labels = codes_of(
        [None if c is None or c != c else label_of(c) or None for c in objects]
    )
    if declared:
        return codes, labels
    values = np.array([*map(_number, labels), np.nan])
    numeric = values[np.where(np.isnan(codes), -1, codes).astype(np.int64)]
    words = np.flatnonzero(np.isnan(numeric) & ~np.isnan(codes))
    if len(words) > np.count_nonzero(~np.isnan(numeric)):
        return codes, labels
    if len(words):
        raise InputError(
            f"column {name!r} holds numbers, but also {str(objects[words[0]])[:60]!r} at row "
            f"{words[0]} (counting from 0); mend the cell, or give the column the dtype 'category'"
        )
    return numeric, []


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
