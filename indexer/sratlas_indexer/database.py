"""The DuckDB file: writing it once, and reading it without locking anyone out."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path

import duckdb
import numpy as np

from sratlas_core.arrays import Array
from sratlas_core.errors import StoreError
from sratlas_indexer.manifest import DATABASE, read_manifest
from sratlas_indexer.settings import Settings


def write_database(atlas: Path, settings: Settings, tables: Mapping[str, Sequence[Array]]) -> None:
    """Create the schema and fill each table from its columns; a matrix is one array column."""
    schema = files(__package__).joinpath("schema.sql").read_text(encoding="utf-8")
    # Without the older storage version, DuckDB 1.x clients cannot open what 2.x writes.
    config = {"storage_compatibility_version": "v1.0.0", "autoinstall_known_extensions": False}
    try:
        with duckdb.connect(atlas / DATABASE, config=config) as connection:  # type: ignore[arg-type]
            connection.execute("SET enable_progress_bar = false")
            connection.execute(schema.format(points=settings.points, variables=settings.variables))
            for table, columns in tables.items():
                source: dict[str, Array] = {}
                selected = []
                for column in columns:
                    parts = np.ascontiguousarray(np.atleast_2d(column.T))
                    names = [f"c{len(source) + i}" for i in range(len(parts))]
                    source.update(zip(names, parts, strict=True))
                    selected.append(names[0] if column.ndim == 1 else f"[{', '.join(names)}]")
                connection.register("source", source)
                connection.execute(f"INSERT INTO {table} SELECT {', '.join(selected)} FROM source")
                connection.unregister("source")
            connection.execute("CHECKPOINT")  # a failure while closing would pass unseen
    except duckdb.Error as error:
        raise StoreError(f"cannot write the atlas: {error}") from None


def read_database(atlas: Path) -> duckdb.DuckDBPyConnection:
    """Connect read-only, with the default configuration that other connections will have too."""
    read_manifest(atlas)
    try:
        connection = duckdb.connect(atlas / DATABASE, read_only=True)
    except duckdb.Error as error:
        raise StoreError(f"cannot read {atlas / DATABASE}: {error}") from None
    connection.execute("SET autoinstall_known_extensions = false; SET enable_progress_bar = false")
    return connection
