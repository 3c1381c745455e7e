"""The commands that describe an atlas's folder: info and verify."""

from pathlib import Path

import click

from sratlas.cli import options
from sratlas.cli.output import emit


@click.command()
@options.path
@options.format
def info(path: Path, format: str) -> None:
    """Show an atlas's settings and sizes."""
    from sratlas_indexer.storage.database import read_database
    from sratlas_indexer.storage.manifest import files_in, read_manifest

    manifest = read_manifest(path)
    facts = {"build_id": manifest.build_id, "format_version": manifest.format_version}
    facts |= {name: value for name, value in manifest.settings.items() if name != "table"}
    facts |= {f"table_{name}": value for name, value in manifest.table.items() if name != "key"}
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
def verify(path: Path) -> None:
    """Check every byte of an atlas against its manifest."""
    from sratlas_indexer.storage.changes import check_files
    from sratlas_indexer.storage.manifest import read_manifest

    manifest = read_manifest(path)
    changed = check_files(path, manifest, whole=True)
    if changed:
        from sratlas_indexer.storage.database import read_database

        read_database(path).close()
    click.echo(f"{path} is whole: {len(manifest.files)} files of build {manifest.build_id}")
    if changed:
        click.echo(
            "A SQL client has written to atlas.duckdb. All its tables can be read, but changes to "
            "their rows cannot be ruled out. Only SQL reads that file."
        )


COMMANDS = info, verify
