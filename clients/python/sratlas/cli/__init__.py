"""The `sratlas` command."""

import io
import os
import sys
from typing import NoReturn

import click

from sratlas.cli import (
    build,
    fit,
    kernels,
    maps,
    models,
    population,
    queries,
    runs,
    serve,
    show,
    sql,
    store,
)
from sratlas_core.errors import (
    AccessError,
    DeadlineError,
    InputError,
    SratlasError,
    StoreError,
    UnavailableError,
)

_EXIT_CODES = {InputError: 2, StoreError: 3, UnavailableError: 4, DeadlineError: 4, AccessError: 5}


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="sratlas")
def sratlas() -> None:
    """Formulas for tables, and a map of the symbolic-regression search space.

    ATLAS is an atlas's folder, or a server's HOST:PORT.
    """


for module in (
    fit,
    show,
    build,
    kernels,
    serve,
    store,
    sql,
    queries,
    population,
    maps,
    runs,
    models,
):
    for command in module.COMMANDS:
        sratlas.add_command(command)


def main() -> NoReturn:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # its failures reach us as exceptions
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # An answer is not lost for want of a ±.
    try:
        sratlas()
    except (SratlasError, OSError, MemoryError) as error:
        click.echo(f"Error: {str(error) or 'out of memory'}", err=True)
        sys.exit(next((code for kind, code in _EXIT_CODES.items() if isinstance(error, kind)), 1))
    sys.exit(0)
