"""A command's options from a TOML file. They are checked as if they had been typed."""

import tomllib
from pathlib import Path
from typing import Any, TextIO

import click

from sratlas.cli.text import FILE, read_text
from sratlas_core.errors import InputError, unknown


def _read(context: click.Context, _: click.Parameter, file: TextIO | None) -> None:
    if file is None:
        return
    try:
        table = tomllib.loads(read_text(file))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{file.name} is not TOML: {error}") from None
    if not table:
        raise InputError(f"{file.name} holds no settings")
    options = {
        option.opts[0][2:].replace("-", "_"): option
        for option in context.command.params
        if isinstance(option, click.Option) and not option.is_eager
    }
    context.default_map = defaults = {}
    for key, value in table.items():
        name = key.lower().replace("-", "_")
        if isinstance(value, dict):
            raise InputError(f"{file.name}: settings stand at the top, not in a table [{key}]")
        if value == "":
            raise InputError(f"{file.name}: {key} is empty")
        if name not in options:
            raise InputError(f"{file.name}: {unknown('setting', key, options)}")
        if (option := options[name]).name in defaults:
            raise InputError(f"{file.name}: {name} is set twice")
        defaults[option.name] = typed = _typed(option, value, Path(file.name).parent)
        try:
            option.type_cast_value(context, typed)
        except click.BadParameter as error:
            raise InputError(f"{file.name}: {key}: {error.message}") from None


def _typed(option: click.Option, value: Any, folder: Path) -> Any:
    items = value if isinstance(value, list) else [value]
    if option.nargs > 1:
        rows = items if items and all(isinstance(item, list) for item in items) else [items]
        return [list(map(str, row)) for row in rows]
    if option.multiple:
        return list(map(str, items))
    text = ",".join(map(str, items))
    return (
        str(folder / Path(text).expanduser())
        if isinstance(option.type, click.Path | click.File)
        else text
    )


option = click.option(
    "--config",
    type=FILE,
    is_eager=True,
    expose_value=False,
    callback=_read,
    help="A TOML file of these options. Those typed here win.",
)
