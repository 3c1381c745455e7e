"""What a build will make and take, worked out before it starts."""

import hashlib
import json
import os
import shutil
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from sratlas_core import limits
from sratlas_core.arrays import F64
from sratlas_core.data import thin
from sratlas_core.errors import InputError, LimitError
from sratlas_core.hashing import canonical_hashes
from sratlas_core.threads import THREADS
from sratlas_core.trees import Trees
from sratlas_indexer.expressions.continuity import continuous
from sratlas_indexer.expressions.inputs import box_of, design
from sratlas_indexer.expressions.own import among, first_of_each
from sratlas_indexer.pipeline.publish import nearest_folder
from sratlas_indexer.pipeline.work import work_folder
from sratlas_indexer.settings import Settings
from sratlas_indexer.storage.manifest import files_in
from sratlas_search.expressions.grammar import (
    Grammar,
    count_multisets,
    count_terms,
    enumerate_terms,
)
from sratlas_search.expressions.library import Library
from sratlas_search.expressions.space import Space

_TERM_BYTES = 400
"""The memory that one term takes while the terms are enumerated and printed."""
_SMALLER = "lower --max-refs, --variables or --points, or choose fewer functions"


@dataclass(frozen=True)
class Cost:
    """Estimates, fitted to builds of up to six million expressions on a server's cores."""

    count: int
    disk: float
    """Of the finished atlas, in bytes."""
    peak_disk: float
    memory: float
    seconds: float

    @staticmethod
    def of(count: int, terms: int, points: int, sample: int, library_refs: int) -> Cost:
        sample = min(count, sample)
        base = 4e6 + 30 * terms + 150 * 14**library_refs
        copy = count * (130 + 3.6 * points)  # the index and the database each take about this
        serial, shared = count * (6e-6 + 5e-8 * points), count * (22e-6 + 6e-8 * points)
        return Cost(
            count,
            base + 2 * copy,
            base + 3 * copy + 150 * count,
            5e8
            + sample * (1500 + 20 * points)
            + 1500 * min(count, 6e5)
            + _TERM_BYTES * terms
            + 60 * count,
            3 + serial + (shared + 1.8e-4 * sample) / THREADS**0.8,
        )

    def __str__(self) -> str:
        time = next(
            f"{self.seconds / unit:,.0f} {name}"
            for name, unit in (("hours", 3600), ("minutes", 60), ("seconds", 1))
            if self.seconds >= 2 * unit
        )
        return (
            f"{self.count:,} expressions: about {_size(self.disk)} on disk "
            f"({_size(self.peak_disk)} while building), {_size(self.memory)} of memory and {time}"
        )

    def check(self, path: Path) -> None:
        """Refuse a build that cannot fit on this machine."""
        work = work_folder(path)
        free = shutil.disk_usage(nearest_folder(path)).free
        free += sum((work / name).stat().st_size for name in files_in(work))
        _check(self.count, "disk", self.peak_disk, free)
        _check(self.count, "memory", self.memory, _installed_memory())
        limits.EXPRESSIONS.check(self.count)


@dataclass(frozen=True)
class Plan:
    """Everything that the stages of a build need."""

    settings: dict[str, Any]
    """What the manifest will say of the build."""
    inputs: F64
    space: Space
    library: Library
    """Its own expressions are the user's distinct ones, whether or not the grammar has them too."""
    sample: int
    """The map is drawn from this many phenotypes, and about as many are worked on at a time."""
    seed: int
    cost: Cost
    r2: F64 | None = None
    """In the atlas of a table, how well each expression fits the target."""

    @property
    def of_table(self) -> bool:
        return self.r2 is not None

    @cached_property
    def identity(self) -> str:
        """Equal for two builds if one can go on from the other."""
        digest = hashlib.sha256(json.dumps([version("sratlas"), self.settings]).encode())
        for array in (self.inputs, self.space.term_hashes, canonical_hashes(self.library.own)):
            digest.update(array.tobytes())
        return digest.hexdigest()


def make_plan(
    path: Path, settings: Settings, rows: F64 | None = None, own: Trees | None = None
) -> Plan:
    """`rows` take the place of the settings' variables and range, and are thinned to its points.

    `own` comes from `own.mappable`.
    """
    if rows is not None:
        settings, rows = _on_rows(settings, rows)
    own = Trees.concatenate([]) if own is None else first_of_each(own)
    grammar = Grammar(settings.variables, settings.max_refs, settings.functions, settings.powers)
    cost_of = partial(
        Cost.of, points=settings.points, sample=settings.sample, library_refs=settings.library_refs
    )
    counts = count_terms(grammar)
    if settings.drop_undefined:
        if (needed := _TERM_BYTES * sum(counts)) > _installed_memory():
            raise LimitError(
                f"the grammar's terms alone need {_size(needed)} of memory; {_SMALLER}"
            )
    else:
        cost_of(sum(count_multisets(counts)), sum(counts)).check(path)
    terms = enumerate_terms(grammar)
    if settings.drop_undefined:
        terms = terms.take(np.flatnonzero(continuous(terms, box_of(settings))))
        counts = np.bincount(terms.refs, minlength=len(counts)).tolist()
        cost_of(sum(count_multisets(counts)), len(terms)).check(path)
    if len(own):
        terms = terms.with_own(own[~among(own, terms, settings.max_refs)])
    space = Space.of(terms, settings.max_refs)
    cost = cost_of(len(space), len(space.terms))
    cost.check(path)
    inputs, library = (
        design(settings) if rows is None else rows,
        Library.of(settings.library_refs, own),
    )
    return Plan(asdict(settings), inputs, space, library, settings.sample, settings.seed, cost)


def _on_rows(settings: Settings, rows: F64) -> tuple[Settings, F64]:
    box = tuple(zip(rows.min(axis=0).tolist(), rows.max(axis=0).tolist(), strict=True))
    if len(rows) < 4:
        raise InputError(f"the inputs have {len(rows)} row(s), and an atlas needs at least 4")
    for column, (low, high) in enumerate(box):
        if low == high:
            raise InputError(f"input column {column + 1} is constant; leave it out")
    rows = rows[thin(rows, settings.points)]
    return replace(settings, variables=len(box), range=box, points=len(rows)), rows


def _installed_memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def _check(count: int, what: str, needed: float, there: float) -> None:
    if needed > there:
        many = f"{count:,}" if count < 1e15 else f"{count:.2g}"
        raise LimitError(
            f"{many} expressions need about {_size(needed)} of {what}, and there is "
            f"{_size(there)}; {_SMALLER}"
        )


def _size(size: float) -> str:
    if size < 1e9:
        return f"{size / 1e6:.0f} MB"
    return f"{size / 1e9:{',.1f' if size < 1e21 else '.2g'}} GB"
