"""Printing rows as a table, CSV or JSON."""

import csv
import json
import math
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

_FORMULA = ("=", "+", "-", "@", "\t", "\r")


class Expression(str):
    """A text that means the same inside brackets, which keep a spreadsheet from running it."""


def emit(header: Sequence[str], rows: Iterable[Sequence[Any]], format: str) -> None:
    """Print to standard output. CSV and JSON are streamed, and keep every digit."""
    if format == "csv":
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(map(_for_csv, header))
        writer.writerows(map(_for_csv, row) for row in rows)
    elif format == "json":
        keys = [f"{name}_{i}" if name in header[:i] else name for i, name in enumerate(header)]
        sys.stdout.write("[")
        for number, row in enumerate(rows):
            record = json.dumps(dict(zip(keys, map(_for_json, row), strict=True)), default=str)
            sys.stdout.write(f"{',' if number else ''}\n{record}")
        sys.stdout.write("\n]\n")
    else:
        _table(header, list(rows))


def emit_columns(columns: Mapping[str, Any], format: str) -> None:
    """Print lists or arrays side by side."""
    lists = (c.tolist() if hasattr(c, "tolist") else c for c in columns.values())
    emit(list(columns), zip(*lists, strict=True), format)


def _table(header: Sequence[str], rows: list[Sequence[Any]]) -> None:
    lines = [list(map(_for_table, row)) for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    numeric = [all(not isinstance(row[i], str) for row in rows) for i in range(len(header))]
    for line in lines:
        cells = zip(line, widths, numeric, strict=True)
        print("  ".join(c.rjust(w) if right else c.ljust(w) for c, w, right in cells).rstrip())


def _for_table(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_for_table, value[:6]))}{', ...' * (len(value) > 6)}]"
    if isinstance(value, float):
        return f"{value:.6g}"
    return "" if value is None else re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(value))


def _for_csv(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return json.dumps(_for_json(value), default=str)
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA):
        return f"({value})" if isinstance(value, Expression) else f"'{value}"
    return value


def _for_json(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_for_json, value))
    if isinstance(value, dict):
        return {str(key): _for_json(item) for key, item in value.items()}
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    return value
