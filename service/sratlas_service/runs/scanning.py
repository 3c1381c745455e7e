"""Reading the stored models of several runs, and choosing those that a query is about."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sratlas_core.arrays import I64, Array, Bools
from sratlas_core.errors import InputError
from sratlas_core.threads import parallel
from sratlas_core.trees import Trees
from sratlas_search.models.containing import Matcher
from sratlas_search.models.patterns import read_pattern
from sratlas_service.runs.about import About
from sratlas_service.runs.family import RunFamily
from sratlas_service.runs.files import RunFiles
from sratlas_service.runs.generations import trees_in

_NUMBERS = {"hash": np.uint64, "length": np.int32, "r2": np.float64, "scaled_r2": np.float64}
_SHOWN = 5
"""How many runs, and groups of runs, a message lists."""


@dataclass(frozen=True)
class ModelFilter:
    """Which models a query is about. `atlas.proto` explains each field."""

    run_names: Sequence[str] | None
    mix_data: bool
    max_length: int | None
    max_constants: int | None
    pattern: str
    without: str


class Source(NamedTuple):
    """One generation of a run."""

    runs: RunFiles
    run: str
    generation: int

    def read(self, names: Sequence[str]) -> tuple[dict[str, Any], dict[str, str]]:
        return self.runs.read(self.run, self.generation, names)


@dataclass(frozen=True)
class Scan:
    """The models that pass a filter, in the order in which their runs recorded them.

    A tree that a run stored once is here once. Other runs, or other spellings, may repeat it.
    """

    files: list[Source]
    """The files that were read."""
    names: tuple[str, ...] | None
    width: int
    """The names and the number of the table's columns."""
    columns: dict[str, Array]
    """Each model's `hash`, `length`, `r2` and `scaled_r2`, its `file` and `individual`, and which
    `tree` of its file it is."""


def scan(family: RunFamily, wanted: ModelFilter, kept: dict[int, Any] | None = None) -> Scan:
    """Read every file of the runs. `kept`, if given, takes what `trees_in` needs of each file."""
    runs = [pair for pair in family.find(wanted.run_names) if pair[1].table or wanted.run_names]
    _check_comparable([about for _, about in runs], wanted.mix_data)
    tables = [about.table for _, about in runs if about.table]
    names = next((table.names for table in tables if table.names), None)
    width = max((table.width for table in tables), default=0)
    tests = [
        (Matcher(read_pattern(pattern, names, width)), present)
        for pattern, present in ((wanted.pattern, True), (wanted.without, False))
        if pattern and tables
    ]
    read = [*_NUMBERS, *["constants"] * (wanted.max_constants is not None)]
    read += ["nodes"] * (bool(tests) or kept is not None)
    read += ["numbers"] * any(matcher.needs_values for matcher, _ in tests)
    listed = [
        Source(files, about.run, n) for files, about in runs for n in files.recorded(about.run)
    ]
    parts: dict[int, dict[str, Array]] = {}

    def work(file: int, _: int) -> None:
        columns, notes = listed[file].read(read)
        if "length" not in columns:
            return  # a generation of format 1
        stored = np.flatnonzero(columns["length"] > 0)
        passing = _within_limits(columns, stored, wanted)
        if tests and passing.any():
            passing &= _matching(trees_in(columns, notes), passing, tests)
        rows = stored[passing]
        parts[file] = {name: columns[name][rows] for name in _NUMBERS} | {
            "file": np.full(len(rows), file, np.int32),
            "individual": rows.astype(np.int32),
            "tree": np.flatnonzero(passing).astype(np.int32),
        }
        if kept is not None and len(rows):
            kept[file] = {name: columns[name] for name in ("length", "nodes")}, notes

    parallel(work, len(listed), 1)
    kinds = _NUMBERS | dict.fromkeys(("file", "individual", "tree"), np.int32)
    columns = {
        name: np.concatenate([np.zeros(0, kind), *(parts[f].pop(name) for f in sorted(parts))])
        for name, kind in kinds.items()
    }
    return Scan(listed, names, width, columns)


def _check_comparable(runs: list[About], mix: bool) -> None:
    """Refuse runs with no models, and those on different data unless they are to be mixed."""
    groups, widths, spellings = defaultdict[str, list[str]](list), set(), set()
    for about in runs:
        if not about.table:
            raise InputError(f"run {about.run!r} was recorded in format 1, which kept no models")
        groups[about.table.data].append(about.run)
        widths.add(about.table.width)
        spellings.add(about.table.names)
    if len(groups) > 1 and not mix:
        shown = [_listing([repr(run) for run in group], ", ") for group in groups.values()]
        raise InputError(
            "the runs were recorded on different data, so their R² cannot be compared: "
            f"{_listing([f'[{group}]' for group in shown], ' and ')}; name the runs of one table "
            "with runs, or set mix_data to pool them, as for the folds of a cross-validation"
        )
    if len(groups) > 1 and (len(widths) > 1 or len(spellings - {None}) > 1):
        raise InputError("the runs' tables have different columns, so their models cannot be mixed")


def _listing(items: list[str], between: str) -> str:
    more = f" and {len(items) - _SHOWN:,} more" if len(items) > _SHOWN else ""
    return between.join(items[:_SHOWN]) + more


def _within_limits(columns: dict[str, Any], rows: I64, wanted: ModelFilter) -> Bools:
    passing = np.ones(len(rows), bool)
    for name, most in (("length", wanted.max_length), ("constants", wanted.max_constants)):
        if most is not None:
            passing &= columns[name][rows] <= most
    return passing


def _matching(trees: Trees, passing: Bools, tests: list[tuple[Matcher, bool]]) -> Bools:
    for matcher, present in tests:
        passing = passing & (matcher(trees, passing) == present)
    return passing
