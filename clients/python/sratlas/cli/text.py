"""Reading a text file that the user names."""

from typing import TextIO

import click

from sratlas_core.errors import InputError

FILE = click.File(encoding="utf-8-sig")


def read_text(file: TextIO) -> str:
    try:
        text = file.read()
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{file.name} is not UTF-8 text; save it as UTF-8")
    return text
