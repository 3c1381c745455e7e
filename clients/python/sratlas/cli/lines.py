"""Reading a file of expressions, and telling the user about its lines."""

from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import TextIO

import click

from sratlas.cli.text import read_text
from sratlas_core.dialects import JULIA
from sratlas_core.errors import InputError
from sratlas_core.parse import parse
from sratlas_core.saved import read_saved
from sratlas_core.trees import Trees

_REPORTED = 20
"""Unusable lines that are listed one by one, which is about a screenful."""


class Lines:
    """The expressions of a FILE. With no dialect, it is told from the file."""

    def __init__(self, file: TextIO, dialect: str | None, variables: Sequence[str] | None) -> None:
        self._name = str(file.name)
        self.saved = read_saved(read_text(file), dialect, variables, Path(self._name))
        self.texts, self.numbers = self.saved.texts, self.saved.lines
        if not self.texts:
            raise InputError(f"{self._name} holds no expressions")
        for note in self.saved.notes:
            click.echo(note, err=True)

    def trees(self) -> Trees:
        """Parse the lines in order to evaluate them, which needs their columns to be certain."""
        if self.saved.doubt:
            raise InputError(
                f"in {self._name}, {self.saved.doubt}; give --dialect pysr or --dialect {JULIA}"
            )
        return parse(self.texts, self.saved.dialect, self.saved.variables, strict=False)

    def report(self, errors: Mapping[int, str]) -> None:
        """Say which lines cannot be used, and refuse a file with no others."""
        for tree in islice(sorted(errors), _REPORTED):
            click.echo(f"line {self.numbers[tree]}: {errors[tree]}", err=True)
        if len(errors) > _REPORTED:
            click.echo(f"and {len(errors) - _REPORTED:,} more lines", err=True)
        if len(errors) == len(self.texts):
            raise InputError(
                f"no line is an expression that can be used, in the {self.saved.dialect} dialect"
            )
