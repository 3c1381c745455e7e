"""The DuckDB file: writing it once, and reading it without locking anyone out."""

from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from sratlas_core.arrays import Array
from sratlas_core.errors import StoreError
from sratlas_core.noise import NOISE
from sratlas_indexer.storage.changes import check_files, missing_tables
from sratlas_indexer.storage.manifest import DATABASE, read_manifest

_WRITING: dict[str, Any] = {
    "storage_compatibility_version": "v1.0.0",  # or 1.x clients cannot open what 2.x writes
    "autoinstall_known_extensions": False,
    "memory_limit": "1GB",
    "disabled_compression_methods": "alp,alprd,fsst",  # slow to try, and they save little here
}


def write_database(
    atlas: Path, shape: tuple[int, ...], of_table: bool, rows: Iterable[tuple[str, Sequence[Array]]]
) -> None:
    """Create the schema, and add each batch of columns to its table. A matrix is one column.

    `shape` is that of the inputs. The atlas of a table has two more tables.
    """
    points, variables = shape
    try:
        with (
            duckdb.connect(atlas / DATABASE, config=_WRITING) as connection,
            ThreadPoolExecutor(1) as writer,  # so that a batch is made while the last is written
        ):
            connection.execute("SET enable_progress_bar = false")
            connection.execute(_script("schema", points=points, variables=variables))
            if of_table:
                connection.execute(_script("table_schema"))
            written: deque[Future[None]] = deque()
            for table, columns in rows:
                written.append(writer.submit(_insert, connection, table, columns))
                if len(written) > 2:
                    written.popleft().result()
            for batch in written:
                batch.result()
            connection.execute(_script("macros", points=points, noise=NOISE))
            connection.execute("CHECKPOINT")  # a failure while closing would pass unseen
    except duckdb.Error as error:
        raise StoreError(f"cannot write the atlas: {error}") from None


def _script(name: str, **values: float) -> str:
    return files(__package__).joinpath(f"{name}.sql").read_text(encoding="utf-8").format(**values)


def _insert(connection: duckdb.DuckDBPyConnection, table: str, columns: Sequence[Array]) -> None:
    """Each batch is its own transaction, since one keeps all its sources alive until it ends."""
    source: dict[str, Array] = {}
    selected = []
    for column in columns:
        parts = np.atleast_2d(column.T)
        names = [f"c{len(source) + i}" for i in range(len(parts))]
        source.update(zip(names, parts, strict=True))
        selected.append(names[0] if column.ndim == 1 else f"array_value({', '.join(names)})")
    connection.register("source", source)
    connection.execute(f"INSERT INTO {table} SELECT {', '.join(selected)} FROM source")
    connection.unregister("source")


def read_database(atlas: Path) -> duckdb.DuckDBPyConnection:
    """Connect read-only, with the default configuration that other connections will have too."""
    check_files(atlas, manifest := read_manifest(atlas))
    try:
        connection = duckdb.connect(atlas.absolute() / DATABASE, read_only=True)
    except duckdb.Error as error:
        raise StoreError(f"cannot read {atlas / DATABASE}: {error}") from None
    connection.execute("SET autoinstall_known_extensions = false; SET enable_progress_bar = false")
    if missing := missing_tables(connection):
        connection.close()
        raise StoreError(
            f"{atlas / DATABASE} has lost its table {missing[0]}; the other queries still work, "
            "and building the atlas again brings it back"
        )
    # An atlas has the macros of the release that built it, and these temporary ones are today's.
    macros = _script("macros", points=int(manifest.settings["points"]), noise=NOISE)
    connection.execute(macros.replace("CREATE MACRO", "CREATE TEMP MACRO"))
    return connection
