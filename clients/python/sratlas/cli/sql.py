"""The commands that run SQL on an atlas and its runs: sql and export."""

import glob
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from sratlas.cli import options
from sratlas.cli.output import emit
from sratlas_core.errors import InputError

_run = click.option("--run", metavar="NAME", help="Ask the atlas of the table of this run.")


@contextmanager
def _database(
    path: Path, runs: Path | None, run: str | None, query: str, *writable: Path
) -> Iterator[Any]:
    import duckdb

    from sratlas.cli.recorded import recorded
    from sratlas.cli.sandbox import confine
    from sratlas_indexer.storage.database import read_database
    from sratlas_service.runs.sql import create_views

    found = recorded(path, runs, [run] if run else [], query)
    if not found.atlas:
        click.echo("the atlas of this table is no longer kept, so only its runs are here", err=True)
    connection = read_database(found.atlas) if found.atlas else duckdb.connect()
    with connection as database, tempfile.TemporaryDirectory() as spill:
        try:
            database.execute("SET temp_directory = ?", [spill])  # the default is in the atlas
            create_views(database, folder := found.folder, found.build_id)
            # The views name their files by patterns, in which a folder such as `[a]` is escaped.
            confine(database, query, [folder, Path(glob.escape(str(folder))), *writable])
            if not database.extract_statements(query):
                raise InputError("the query is empty")
            yield database
        except duckdb.Error as error:
            raise InputError(str(error)) from None


@click.command()
@options.path
@click.argument("query")
@options.runs
@_run
@options.format
def sql(path: Path, query: str, runs: Path | None, run: str | None, format: str) -> None:
    """Run a read-only SQL query on an atlas and its runs."""

    def rows() -> Iterator[tuple[Any, ...]]:
        while batch := database.fetchmany(2048):
            yield from batch

    with _database(path, runs, run, query) as database:
        emit([column[0] for column in database.execute(query).description], rows(), format)


@click.command()
@options.path
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--query", default="FROM expressions", help="The rows to export.")
@options.runs
@_run
@click.option("--force", is_flag=True, help="Replace FILE.")
def export(
    path: Path, file: Path, query: str, runs: Path | None, run: str | None, force: bool
) -> None:
    """Write the expressions, or the result of a query, to a Parquet FILE."""
    if file.resolve().is_relative_to(path.resolve()):
        raise InputError(f"{file} is inside the atlas, which never changes; export elsewhere")
    if file.exists() and not force:
        raise InputError(f"{file} exists; pass --force to replace it")
    if not file.parent.is_dir():
        raise InputError(f"there is no folder {file.parent}")
    with (
        tempfile.TemporaryDirectory(dir=file.parent) as aside,
        _database(path, runs, run, query, Path(aside).absolute()) as database,
    ):
        if (rows := database.sql(query)) is None:
            raise InputError("the query returns no table")
        rows.write_parquet(str(new := Path(aside, "new").absolute()))
        new.replace(file)


COMMANDS = sql, export
