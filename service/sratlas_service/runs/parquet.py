"""Moving NumPy columns to and from small Parquet files.

Arrow writes a generation several times as fast as DuckDB, and takes texts and trees as flat bytes.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sratlas_core.arrays import Array, Bools, Ragged
from sratlas_core.errors import StoreError


class Column(NamedTuple):
    """Numbers or strings, or else rows of bytes. Where `present` is false, the value is NULL."""

    values: Array | Ragged
    present: Bools | None = None
    text: bool = False
    """Whether the rows of bytes are UTF-8."""


def write(file: Path, columns: Mapping[str, Column], notes: Mapping[str, str]) -> None:
    """Write the columns, with `notes` in the file's footer."""
    arrow, parquet = load_arrow()
    table = arrow.table({name: _array(column) for name, column in columns.items()})
    numeric = [n for n, column in columns.items() if not isinstance(column.values, Ragged)]
    options = {"use_dictionary": False, "write_statistics": numeric, "store_schema": False}
    with (
        arrow.OSFile(bytes(file), "w") as sink,
        parquet.ParquetWriter(sink, table.schema, **options) as writer,
    ):
        writer.write_table(table)
        writer.add_key_value_metadata(dict(notes))


def read(file: Path, names: Sequence[str]) -> tuple[dict[str, Any], dict[str, str]]:
    """Return those of the columns that the file has, and its notes.

    A NULL comes back as NaN, as -1, as 0 in an unsigned column, or as an empty row of bytes.
    """
    arrow, parquet = load_arrow()
    try:
        with arrow.OSFile(bytes(file)) as source:
            reader = parquet.ParquetReader()
            reader.open(source, binary_type=arrow.large_binary())
            held = [path[0] for path in reader.column_paths]
            table = reader.read_all([held.index(n) for n in names if n in held], False)
            notes = reader.metadata.metadata or {}
    except (OSError, arrow.ArrowException) as error:
        raise StoreError(f"cannot read the run in {file.parent}: {file.name}: {error}") from None
    columns = dict(zip(table.column_names, map(_values, table.columns), strict=True))
    return columns, {key.decode(): value.decode() for key, value in notes.items()}


def load_arrow() -> tuple[Any, Any]:
    """Load Arrow when it is first needed, because that takes a tenth of a second."""
    import pyarrow.parquet  # type: ignore[import-untyped]

    return pyarrow, pyarrow.parquet


def _array(column: Column) -> Any:
    arrow, values = load_arrow()[0], column.values
    present = None if column.present is None else np.packbits(column.present, bitorder="little")
    if isinstance(values, Ragged):
        kind = arrow.large_string() if column.text else arrow.large_binary()
        parts = [present, values.offsets * values.items.itemsize, values.items]
    elif values.dtype == bool:
        kind, parts = arrow.bool_(), [present, np.packbits(values, bitorder="little")]
    else:
        kind, parts = arrow.from_numpy_dtype(values.dtype), [present, np.ascontiguousarray(values)]
    buffers = [None if part is None else arrow.py_buffer(part) for part in parts]
    return arrow.Array.from_buffers(kind, len(values), buffers)


def _values(column: Any) -> Array | Ragged:
    """Read Arrow's buffers directly. Its own conversion would import pandas, which is slow."""
    array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    (present, *buffers), count = array.buffers(), len(array)
    if len(buffers) == 2:
        offsets = np.frombuffer(buffers[0], np.int64, count + 1)
        return Ragged(np.frombuffer(buffers[1] or b"", np.uint8, offsets[-1]), offsets)
    if (kind := str(array.type)) == "bool":
        return _bits(buffers[0], count)
    values = np.frombuffer(buffers[0], "float32" if kind == "float" else kind, count)
    if not array.null_count:
        return values
    return np.where(
        _bits(present, count), values, {"f": np.nan, "i": -1, "u": 0}[values.dtype.kind]
    )


def _bits(buffer: Any, count: int) -> Bools:
    return np.unpackbits(np.frombuffer(buffer, np.uint8), count=count, bitorder="little").view(bool)
