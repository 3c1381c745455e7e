"""Reading a table that may have columns of text and empty cells, for the commands on formulas."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from sratlas.cli.tables.cells import Cells
from sratlas.cli.tables.choosing import choose_columns, reading
from sratlas.cli.tables.header import MEASUREMENT
from sratlas.cli.tables.layout import DataRange, find_layout
from sratlas.cli.tables.names import loose, position
from sratlas.cli.tables.numbers import to_numbers
from sratlas.cli.tables.spelling import is_missing, is_number, is_word, text_of
from sratlas.cli.tables.totals import without_totals
from sratlas.formulas.data import Data, codes_of
from sratlas_core import limits
from sratlas_core.arrays import I64

_SAMPLE = 200
"""So many rows, from all through the table, tell whether a column holds text."""
_NO_LEVEL = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"}
"""Among texts, only these mean that there is no value. "none", "-" and "Na" may well be levels."""


def read_mixed(
    path: Path, targets: Sequence[str], ignore: Sequence[str], categories: Sequence[str]
) -> Data:
    """Read all the columns but those to ignore, with the targets last."""
    with reading(path, targets[0]) as cells:
        layout = find_layout(cells, [*targets, *ignore, *categories])
        inputs, wanted = choose_columns(cells, layout, targets, ignore)
        declared = {position(name, layout.names) for name in categories}
        texts = _text_columns(cells, layout, inputs, declared)
        columns = inputs + wanted
        return _read(cells, layout, columns, [layout.names[c] for c in columns], texts)


def read_named(
    path: Path, names: Sequence[str], categories: Collection[str], optional: Sequence[str] = ()
) -> Data:
    """Read just the columns of these names, and any of the `optional` ones that there are."""
    with reading(path, names[0] if names else None) as cells:
        layout = find_layout(cells, names)
        present = set(map(loose, layout.names))
        names = [*names, *(name for name in optional if loose(name) in present)]
        columns = [position(name, layout.names) for name in names]
        declared = [c for c, name in zip(columns, names, strict=True) if name in categories]
        limits.ROWS.check(len(layout.rows))
        limits.VALUES.check(len(layout.rows) * len(columns))
        return _read(
            cells, layout, columns, names, _text_columns(cells, layout, declared, declared)
        )


def _text_columns(
    cells: Cells, layout: DataRange, columns: Sequence[int], declared: Collection[int]
) -> list[int]:
    """Find the columns that hold more words than numbers, or nothing at all.

    A slip such as 1.2.3 among numbers, and a column of values such as 5 kg or of dates, are left to
    be refused. But in a column that is `declared` a category, any word makes the cells text.
    """
    rows, texts = layout.rows[:: len(layout.rows) // _SAMPLE + 1], []
    columns = [column for column in columns if not cells.has_only_numbers(column)]
    for column, own in zip(columns, cells.each_column(rows, columns), strict=True):
        if column in declared or all(map(is_missing, own)):
            own = cells.column(layout.rows, column)
        words = [text_of(cell) for cell in own if is_word(cell)]
        labels = sum(not MEASUREMENT.fullmatch(word) for word in words)
        others = len(words) - labels + sum(map(is_number, own))
        if labels > others or not others or (words and column in declared):
            texts.append(column)
    return texts


def _read(
    cells: Cells, layout: DataRange, columns: list[int], names: Sequence[str], texts: list[int]
) -> Data:
    numeric = [column for column in columns if column not in texts]
    values, kept = np.empty((len(layout.rows), 0)), np.ones(len(layout.rows), bool)
    if numeric:
        values, kept = without_totals(cells, layout, to_numbers(cells, layout, numeric, gaps=True))
    labels = {}
    if texts:
        whole = np.empty((len(values), len(columns)))
        whole[:, [at for at, column in enumerate(columns) if column not in texts]] = values
        rows = np.asarray(layout.rows)[kept].tolist() if not kept.all() else layout.rows
        for column, own in zip(texts, cells.each_column(rows, texts), strict=True):
            at, written = columns.index(column), map(text_of, own)
            whole[:, at], found = codes_of([None if t in _NO_LEVEL else t for t in written])
            labels[names[at]] = found
        values = whole
    numbering = _array(cells.numbering)[_array(layout.rows)][kept]
    return Data(tuple(names), values, labels, True, cells.noun, numbering)


def _array(numbers: Sequence[int]) -> I64:
    return (
        np.arange(numbers.start, numbers.stop) if isinstance(numbers, range) else np.array(numbers)
    )
