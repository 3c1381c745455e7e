"""Reading a file of expressions."""

import re
from collections.abc import Mapping
from itertools import islice
from typing import TextIO

import click

from sratlas.cli.text import read_text
from sratlas_core.errors import InputError

_REPORTED = 20


def _unquoted(line: str) -> str:
    """A spreadsheet saves a cell that has a comma in double quotes."""
    quoted = line[0] == line[-1] == '"' and re.fullmatch(r'"((?:[^"]|"")*)"', line)
    return quoted[1].replace('""', '"') if quoted else line


class Lines:
    """One expression a line. Blank lines and those that start with # are skipped."""

    def __init__(self, file: TextIO) -> None:
        lines = [line.strip() for line in read_text(file).split("\n")]
        self.numbers = [n for n, line in enumerate(lines, 1) if line and line[0] != "#"]
        self.texts = [_unquoted(lines[number - 1]) for number in self.numbers]
        if not self.texts:
            raise InputError(f"{file.name} holds no expressions")

    def report(self, errors: Mapping[int, str], dialect: str) -> None:
        """Say which lines cannot be used, and refuse a file with no others."""
        for tree in islice(sorted(errors), _REPORTED):
            click.echo(f"line {self.numbers[tree]}: {errors[tree]}", err=True)
        if len(errors) > _REPORTED:
            click.echo(f"and {len(errors) - _REPORTED:,} more lines", err=True)
        if len(errors) == len(self.texts):
            raise InputError(f"no line is an expression that can be used, in the {dialect} dialect")
