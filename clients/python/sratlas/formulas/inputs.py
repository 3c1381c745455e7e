"""The columns that formulas may use, and the variables that stand for them."""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sratlas.formulas.data import Data, as_data, names_in
from sratlas_core import limits
from sratlas_core.arrays import F64
from sratlas_core.errors import InputError, unknown
from sratlas_core.names import column_numbers

MOST_LEVELS = 50
"""A formula of readable size could tell only a few of so many levels apart."""


class Variable(NamedTuple):
    """A column of numbers, or an indicator that is 1 where a column has a level and otherwise 0."""

    column: str
    level: str | None = None

    @property
    def name(self) -> str:
        return self.column if self.level is None else f"{self.column}={self.level}"


@dataclass(frozen=True)
class Inputs:
    """How a table becomes the variables of a formula."""

    given: tuple[str, ...]
    """All the columns that the fit was given, which tells their places in an array."""
    used: tuple[str, ...]
    levels: Mapping[str, Sequence[str]]
    """The levels of each used column that is a category."""
    named: bool

    @staticmethod
    def of(
        data: Data, apart: Collection[str], categories: Collection[str]
    ) -> tuple[Inputs, list[str]]:
        """Choose the inputs among the columns that are not set `apart`, with notes on any text."""
        used, levels, notes = [], {}, []
        for name in (*apart, *categories):
            data.position(name)
        for name in (name for name in data.names if name not in apart):
            if name in data.labels or name in categories:
                codes, labels = data.coded(name)
                own = [labels[int(code)] for code in np.unique(codes[~np.isnan(codes)])]
                if name in categories:
                    limits.Limit(f"levels in the column {name!r}", MOST_LEVELS).check(len(own))
                elif cause := _no_category(codes, len(own)):
                    notes.append(f"Left out the column {name!r}, which {cause}.")
                    continue
                levels[name] = own
                notes += _about_levels(name, own)
            used.append(name)
        inputs = Inputs(data.names, tuple(used), levels, data.named)
        if not inputs.variables:
            raise InputError(" ".join(["the table has no column to use as an input.", *notes]))
        column_numbers(inputs.names)
        limits.VALUES.check(len(data) * len(inputs.variables))
        return inputs, notes

    @cached_property
    def variables(self) -> list[Variable]:
        """Any of three or more levels may be the odd one out. Of two, one tells the other."""
        levels = {name: own if own[2:] else own[1:] for name, own in self.levels.items()}
        return [Variable(name, level) for name in self.used for level in levels.get(name, [None])]

    @cached_property
    def names(self) -> list[str]:
        return [variable.name for variable in self.variables]

    def columns_of(self, variables: Sequence[int]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.variables[at].column for at in variables))

    def matched(self, table: Any, needed: Sequence[str]) -> Data:
        """Read a new table. Its columns are matched by name if both tables have names."""
        if isinstance(table, Data) and table.named and not needed:
            return table
        names = names_in(table)
        if names and (self.named or {*needed} <= {*names}):
            return as_data(table, only=needed)
        data = as_data(table)
        own = self.used if len(data.names) == len(self.used) else self.given
        if len(data.names) != len(own):
            raise InputError(
                f"X has {len(data.names)} columns, but the formula was fitted on {len(own)}: "
                f"{', '.join(own[:20])}"
            )
        renamed = dict(zip(data.names, own, strict=True))
        labels = {renamed[name]: texts for name, texts in data.labels.items()}
        return replace(data, names=own, labels=labels, named=True)

    def encode(self, data: Data, wanted: Sequence[int] | None = None) -> F64:
        """Return (rows, variables). Variables that are not `wanted` are left as zeros."""
        if wanted is None and not self.levels and not data.labels.keys() & self.used:
            return data.select(self.used).numbers
        X = np.zeros((len(self.variables), len(data))).T
        coded: dict[str, F64] = {}
        for at in range(len(self.variables)) if wanted is None else wanted:
            column, level = self.variables[at]
            if level is None:
                X[:, at] = data.column(column)
                continue
            if column not in coded:
                coded[column] = self._codes(data, column)
            X[:, at] = 1 - np.abs(np.sign(coded[column] - self.levels[column].index(level)))
        return X

    def _codes(self, data: Data, column: str) -> F64:
        """Return each cell's place among the levels of the fit, and NaN if it is empty."""
        (codes, labels), known = data.coded(column), self.levels[column]
        for label in labels:
            if label not in known:
                raise InputError(f"in column {column!r}, {unknown('level', label, known)}")
        places = np.array([*map(known.index, labels), np.nan])
        return places[np.where(np.isnan(codes), -1, codes).astype(np.int64)]


def _no_category(codes: F64, levels: int) -> str:
    """Say why a column of text is no category, as names and remarks are not, or return ""."""
    if np.isnan(codes).mean() > 0.5:
        return "is mostly empty"
    if levels > min(MOST_LEVELS, len(codes) / 2):
        return f"has {levels:,} different texts in {len(codes):,} rows"
    return "has only one text" * (levels < 2)


def _about_levels(name: str, levels: Sequence[str]) -> list[str]:
    """List the levels. Two that look alike may be a slip, or may be the genotypes Aa and AA."""
    listed = ", ".join(repr(level[:30]) for level in levels[:6]) + ", …" * (len(levels) > 6)
    notes, seen = (
        [f"The column {name!r} is a category, with the levels {listed}."],
        dict[str, str](),
    )
    for level in levels:
        letters = "".join(unicodedata.normalize("NFKC", level).casefold().rstrip(".").split())
        if (first := seen.setdefault(letters, level)) != level:
            notes.append(f"Check the column {name!r}: {first!r} and {level!r} count as two levels.")
    return notes
