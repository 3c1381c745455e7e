"""Reading users' tables, with DuckDB. Nothing is dropped or guessed without saying so."""

import glob
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sratlas_core import limits
from sratlas_core.arrays import F64
from sratlas_core.errors import InputError, unknown

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_GROUPED = r"[-+]?[1-9]\d{0,2},\d{3}"
"""A number whose comma may as well separate thousands."""


@dataclass(frozen=True)
class Table:
    names: list[str]
    X: F64
    y: F64
    """Empty if there is no target."""

    def positions(self, names: Sequence[str] | None) -> list[int] | None:
        return None if names is None else [_position(name, self.names) for name in names]


def read_table(path: Path, target: str | None, ignore: Sequence[str]) -> Table:
    import duckdb

    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
            database.execute("SET enable_progress_bar = false")
            names, semicolons = _load(database, path)
            if len(names) == 1 and target is not None:
                raise InputError(
                    "it has one column; separate columns by commas, semicolons or tabs"
                )
            skipped = {_position(name, names) for name in ignore}
            wanted = [] if target is None else [_position(target, names)]
            inputs = [i for i in range(len(names)) if i not in {*skipped, *wanted}]
            values = _numbers(database, {i: names[i] for i in inputs + wanted}, semicolons)
    except duckdb.Error as error:
        cause = " ".join(str(error).split("Possible")[0].split())[:400]
        raise InputError(f"cannot read {path}: {cause}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    for column in [column for column in inputs if not names[column]]:
        if not (np.diff(values[column]) > 0).all() or (values[column] % 1).any():
            raise InputError(f"{path}: column {column + 1} has no name; name it or delete it")
        inputs.remove(column)  # the row numbers that pandas and R write
    if not inputs:
        raise InputError(f"{path} has no input columns")
    if len(kept := [names[i] for i in inputs]) != len(set(kept)):
        raise InputError(f"{path}: two columns are named {max(kept, key=kept.count)!r}")
    X = np.column_stack([values[column] for column in inputs])
    return Table(kept, X, values[wanted[0]] if wanted else np.zeros(0))


def _position(name: str, names: Sequence[str]) -> int:
    for fold in (str.strip, lambda text: text.strip().casefold()):
        found = [i for i, candidate in enumerate(names) if fold(candidate) == fold(name)]
        if len(found) > 1:
            raise InputError(f"{len(found)} columns could be {name!r}; give them distinct names")
        if found:
            return found[0]
    raise InputError(unknown("column", name, names))


def _read_csv(database: DuckDBPyConnection, source: str, delimiter: str, width: int) -> Any:
    """Read cells as they stand. DuckDB's sniffer would skip rows, or give up on a title."""
    quote = '"' if width > 1 else ""
    return database.read_csv(
        source, sep=delimiter, quotechar=quote, escapechar=quote, header=False, auto_detect=False,
        columns={f"c{i}": "VARCHAR" for i in range(width)}, null_padding=True, parallel=False,
        strict_mode=False,
    )  # fmt: skip


def _load(database: DuckDBPyConnection, path: Path) -> tuple[list[str], bool]:
    """Fill the table `cells` with trimmed texts in c0, c1, ...

    Return the columns' names, and whether semicolons separated them.
    """
    source, delimiter = glob.escape(str(path.absolute())), ""
    if path.suffix.lower() == ".parquet":
        raw = database.read_parquet(source)
    else:
        head = _read_csv(database, source, "\x1f", 1).limit(50).fetchall()
        lines = [re.sub('"[^"]*"', "_", line) for (line,) in head if line and line.strip()]
        # A comma may be a decimal mark, so it separates only if nothing else does.
        delimiter = next((d for d in ";\t|" if sum(d in n for n in lines) > len(lines) / 3), ",")
        # With one spare column, a row that is too long further down is noticed.
        most = max((line.count(delimiter) for line in lines), default=0) + 2
        limits.COLUMNS.check(most)
        raw = _read_csv(database, source, delimiter, most)
    width = range(len(raw.columns))
    trimmed = (f"nullif(trim(#{i + 1}::VARCHAR, ' \t\u00a0'), '') AS c{i}" for i in width)
    filled = f"coalesce({', '.join(f'c{i}' for i in width)}) IS NOT NULL"
    raw.project(", ".join(trimmed)).filter(filled).create("cells")
    if not delimiter:
        return list(raw.columns), False

    top = database.sql("FROM cells LIMIT 50").fetchall()
    counts = [sum(cell is not None for cell in row) for row in top]
    # The header is the first row that is about as full as any; titles and notes stand above it.
    full = (
        i for i, count in enumerate(counts) if count >= max(min(2, max(counts)), max(counts) - 1)
    )
    header = next(full, None)
    if header is None:
        raise InputError("it is empty")
    names = [cell or "" for cell in top[header]]
    if all(
        name.strip("+-.,eE0123456789") == "" and name[-1:] not in "eE" for name in names if name
    ):
        raise InputError("its first row holds numbers; add a row of column names above it")
    database.execute("DELETE FROM cells WHERE rowid <= ?", [header])
    last = len(names) - 1
    while (
        last
        and not names[last]
        and not database.sql(f"FROM cells WHERE c{last} NOTNULL LIMIT 1").fetchall()
    ):
        last -= 1
    if last and not names[last]:
        ((row,),) = database.sql(f"SELECT min(rowid) FROM cells WHERE c{last} NOTNULL").fetchall()
        raise InputError(f"data row {row - header} has more cells than the header has names")
    return names[: last + 1], delimiter == ";"


def _numbers(
    database: DuckDBPyConnection, names: dict[int, str], semicolons: bool
) -> dict[int, F64]:
    """Convert the named columns, or say which cell is not a finite number."""
    if not names or not database.sql("FROM cells LIMIT 1").fetchall():
        raise InputError("it has no data")
    cells = f"(SELECT unnest([{', '.join(f'c{i}' for i in names)}]) AS cell FROM cells)"
    ((comma, point, plain_comma),) = database.execute(
        "SELECT min(cell) FILTER (regexp_full_match(cell, '[-+−]?\\d*,\\d+([eE][-+]?\\d+)?')), "
        "min(cell) FILTER (cell LIKE '%.%' AND try_cast(cell AS DOUBLE) NOTNULL), "
        f"bool_or(cell LIKE '%,%' AND NOT regexp_full_match(cell, ?)) FROM {cells}",
        [_GROUPED],
    ).fetchall()
    if comma and point:
        raise InputError(
            f"it has both {comma!r} and {point!r}; "
            "save numbers with one decimal mark and no thousands separators"
        )
    if comma and not (semicolons or plain_comma):
        raise InputError(
            f"the comma in {comma!r} may mark decimals or thousands; "
            "save numbers with a decimal point and no separators"
        )
    converted = (f"try_cast(translate(c{i}, ',−_', '.-?') AS DOUBLE) AS c{i}" for i in names)
    arrays = database.sql(f"SELECT {', '.join(converted)} FROM cells").fetchnumpy()
    values = {i: np.ma.filled(np.ma.asarray(arrays[f"c{i}"]), np.nan) for i in names}
    for column, numbers in values.items():
        if not np.isfinite(numbers).all():
            row = int(np.isfinite(numbers).argmin())
            ((cell,),) = database.sql(
                f"SELECT c{column} FROM cells LIMIT 1 OFFSET {row}"
            ).fetchall()
            fault = (
                "is empty" if cell is None else f"holds {cell[:60]!r}, which is not a finite number"
            )
            raise InputError(
                f"data row {row + 1} of column {names[column] or column + 1!r} {fault}; "
                "mend the row, or leave the column out with --ignore"
            )
    return values
