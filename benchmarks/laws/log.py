"""A log of results, with one JSON object on each line."""

import json
from pathlib import Path
from typing import Any

from benchmarks.laws.drawn import read_lines

type Row = dict[str, Any]

CONDITIONS = "set", "noise", "relative", "method", "units"
"""What the results in one line of a report have in common."""


def key(row: Row) -> tuple[Any, ...]:
    return tuple(row[field] for field in (*CONDITIONS, "seed", "name"))


def read(log: Path) -> dict[tuple[Any, ...], Row]:
    """Return the results by their keys. A later line replaces an earlier one with its key."""
    return {key(row): row for row in read_lines(log)} if log.exists() else {}


def append(log: Path, row: Row) -> None:
    with log.open("a", encoding="utf-8") as file:
        file.write(json.dumps(row) + "\n")
