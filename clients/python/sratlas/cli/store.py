"""The commands that work on an atlas's folder: build, serve, info and sql."""

import signal
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from sratlas.cli import options
from sratlas.cli.output import emit
from sratlas_core.errors import InputError
from sratlas_indexer.settings import Settings


@click.command()
@options.path
@click.option("--variables", default=Settings.variables)
@click.option("--max-refs", default=Settings.max_refs, help="Most references to variables.")
@click.option("--range", type=(float, float), default=Settings.range, help="Of each variable.")
@click.option("--points", default=Settings.points, help="Inputs on which phenotypes are sampled.")
@click.option("--library-refs", default=Settings.library_refs, help="In the terms for seeds.")
@click.option("--seed", default=Settings.seed)
@click.option("--force", is_flag=True, help="Replace the atlas at PATH.")
def build(path: Path, force: bool, **settings: Any) -> None:
    """Enumerate, map and index expressions into a new atlas.

    The first build on a machine also compiles kernels, which takes a few minutes.
    """
    from sratlas_indexer.build import build

    started = time.monotonic()

    def progress(stage: str) -> None:
        click.echo(f"[{time.monotonic() - started:6.1f} s] {stage}", err=True)

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the clean-up runs
    manifest = build(path, Settings(**settings), force, progress)
    progress(f"built {path}, with build id {manifest.build_id}")


@click.command()
@options.path
@click.option("--listen", default="127.0.0.1:50051", help="Port 0 takes any free port.")
@options.runs
def serve(path: Path, listen: str, runs: Path | None) -> None:
    """Answer queries over gRPC until interrupted."""
    from sratlas_service.server import Server

    server, stopping = Server(path, listen, runs), threading.Event()
    try:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        server.warm()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopping.set())
        click.echo(f"serving {path} on {server.address}")
        while not stopping.wait(0.2):  # a signal that reaches another thread does not wake this
            pass
    finally:
        server.stop()


@click.command()
@options.path
@options.format
def info(path: Path, format: str) -> None:
    """Show an atlas's settings and sizes."""
    from sratlas_indexer.database import read_database
    from sratlas_indexer.manifest import files_in, read_manifest

    manifest = read_manifest(path)
    facts = {"build_id": manifest.build_id, "format_version": manifest.format_version}
    facts |= asdict(manifest.settings)
    with read_database(path) as database:
        counts = database.sql(
            "SELECT count(*) AS expressions, count(DISTINCT twin_id) AS phenotypes, "
            "(SELECT count(*) FROM terms) AS terms, count(DISTINCT cluster_id) AS clusters, "
            "(SELECT count(*) FROM library) AS library "
            "FROM expressions"
        )
        facts |= dict(zip(counts.columns, counts.fetchall()[0], strict=True))
    facts["bytes"] = sum((path / name).stat().st_size for name in files_in(path))
    if format == "table":
        emit(["atlas", str(path)], [(name, str(value)) for name, value in facts.items()], format)
    else:
        emit(list(facts), [list(facts.values())], format)


@click.command()
@options.path
@click.argument("query")
@options.runs
@options.format
def sql(path: Path, query: str, runs: Path | None, format: str) -> None:
    """Run a read-only SQL query on an atlas and its runs."""
    import duckdb

    from sratlas_indexer.database import read_database
    from sratlas_indexer.manifest import read_manifest
    from sratlas_service.runs.files import create_views, runs_folder

    def rows() -> Iterator[tuple[Any, ...]]:
        while batch := database.fetchmany(2048):
            yield from batch

    with read_database(path) as database:
        try:
            create_views(database, runs_folder(path, runs), read_manifest(path).build_id)
            if not database.extract_statements(query):
                raise InputError("the query is empty")
            emit([column[0] for column in database.execute(query).description], rows(), format)
        except duckdb.Error as error:
            raise InputError(str(error)) from None


COMMANDS = build, serve, info, sql
