"""Reading a text file that the user names."""

import io
from typing import TextIO

import click

from sratlas_core.errors import InputError

FILE = click.File(encoding="utf-8-sig")
"""The type of an argument that names a text file. Pass its value to `read_text`."""


def decode(data: bytes, name: str) -> TextIO:
    """Open the bytes of a file as text in UTF-8, UTF-16, UTF-32 or Windows-1252.

    Parameters
    ----------
    data : bytes
        The whole file.
    name : str
        What messages call the file.

    Returns
    -------
    TextIO
        The text, without a byte-order mark and with a line feed at the end of each line.

    Examples
    --------
    >>> decode("5 °C".encode("utf-16"), "notes.txt").read()
    '5 °C'
    """
    from charset_normalizer import from_bytes

    # Tables and formulas hold too few words to tell a language by, and statistics on them take
    # "°C" for Chinese. With a sample of one character, the first encoding that fits is chosen.
    match = from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=100.0,
        preemptive_behaviour=False,
    ).best()
    if match is None or (b"\0" in data and not match.bom):
        raise InputError(f"{name} is not text in a known encoding; save it as UTF-8")
    if match.encoding == "cp1252":
        click.echo(f"{name}: read as Windows-1252; if letters look wrong, save as UTF-8", err=True)
    return io.TextIOWrapper(io.BytesIO(data), match.encoding.replace("utf_8", "utf_8_sig"))


def read_text(file: TextIO) -> str:
    """Read a whole text file, in any encoding that `decode` knows.

    Parameters
    ----------
    file : TextIO
        The value of an argument of type `FILE`.

    Returns
    -------
    str
        The text, with a line feed at the end of each line.

    Examples
    --------
    >>> read_text(io.TextIOWrapper(io.BytesIO(b"x0 + 1")))
    'x0 + 1'
    """
    return decode(file.buffer.read(), getattr(file, "name", "the input")).read()
