"""Checking an atlas's files, of which a SQL client may have written to the database.

Creating a view there, or merely connecting as a writer, changes the file and takes nothing from the
atlas. So a database that does not match its checksum is judged by what it holds.
"""

from pathlib import Path
from typing import Any

from sratlas_core.errors import StoreError
from sratlas_indexer.storage.manifest import DATABASE, Manifest, file_faults

_TABLES = (
    "expressions clusters hierarchy terms factors term_factors library expression_terms "
    "neighbours inputs build"
).split()
_SCANNED = 2**28
"""A changed database up to this many bytes is read whole at each opening, in under a second."""


def check_files(atlas: Path, manifest: Manifest, whole: bool = False) -> bool:
    """Refuse files that are not the manifest's, and return whether the database was written to.

    Large files are only sampled, unless `whole` is set.
    """
    changed = False
    for name, fault in file_faults(atlas, manifest, whole):
        if name == DATABASE and (atlas / name).is_file():
            changed, cause = True, _database_fault(atlas / name, manifest.build_id, whole)
            if cause is None:
                continue
            fault = f"does not match its checksum, and {cause}"
        raise StoreError(f"the atlas at {atlas} is damaged: {name} {fault}")
    return changed


def missing_tables(database: Any) -> list[str]:
    """Return those of the atlas's tables that a connection does not have."""
    found = database.sql("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main'")
    return sorted(set(_TABLES) - {name for (name,) in found.fetchall()})


def _database_fault(file: Path, build_id: str, whole: bool) -> str | None:
    import duckdb

    try:
        with duckdb.connect(file.absolute(), read_only=True) as database:
            tables = set(_TABLES) - set(missing_tables(database))
            if (
                "build" in tables
                and (build_id,) not in database.sql("SELECT id FROM build").fetchall()
            ):
                return "belongs to another build"
            for table in tables if whole or file.stat().st_size <= _SCANNED else ():
                # DuckDB checks each block's own checksum as it reads it.
                database.sql(f"SELECT max(hash(COLUMNS(*))) FROM {table}").fetchall()
    except duckdb.Error as error:
        # A writer that is still connected keeps us out, in another process or in this one.
        busy = isinstance(error, duckdb.ConnectionException) or "Conflicting lock" in str(error)
        return None if busy and not whole else f"cannot be read: {error}"
    return None
