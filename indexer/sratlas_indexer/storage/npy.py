"""Dataclasses of arrays as folders of .npy files, which are memory-mapped and never pickled."""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np

from sratlas_core.arrays import Array, offsets_of
from sratlas_core.files import NpyWriter, flush
from sratlas_core.trees import Kind, Symbol, Trees
from sratlas_indexer.storage.layout import STORED_PARTS


def save(folder: Path, parts: Iterable[Any], field: str = "") -> None:
    """Write values of one kind as one value, or as a `field` of one, holding a part at a time.

    Their arrays are joined along the first axis. One named `offsets` goes on from the last.
    """
    writers: dict[str, NpyWriter] = {}
    ends: dict[str, Any] = {}
    with ExitStack() as stack:
        for part in parts:
            for name, array in _arrays(part, field):
                if name not in writers:
                    stream = stack.enter_context(_file(folder, name).open("wb"))
                    writers[name] = NpyWriter(stream, array)
                elif name in ends:
                    array = array[1:] + ends[name]
                if name.endswith(".offsets"):
                    ends[name] = array[-1]
                writers[name].append(array)
        for writer in writers.values():
            writer.finish()
    flush(*(_file(folder, name) for name in writers))


def load[T](folder: Path, kind: type[T]) -> T:
    def read(kind: Any, name: str) -> Any:
        if kind is Trees:
            table, nodes, values, lengths = (read(None, f"{name}.{part}") for part in _TREES)
            symbols = [
                Symbol(kind=_KINDS[code], name=label, arity=arity, column=column)
                for code, label, arity, column in json.loads(table.tobytes())
            ]
            return Trees(tuple(symbols), nodes, values, offsets_of(lengths))
        if isinstance(kind, type) and is_dataclass(kind):
            hints = get_type_hints(kind)
            parts = _parts(kind).items()
            return kind(**{field: read(hints[field], f"{name}.{part}") for part, field in parts})
        # Copy-on-write, so that kernels see the same kind of array as one made in memory.
        return np.asarray(np.load(_file(folder, name), "c", allow_pickle=False))

    value: T = read(kind, "")
    return value


_TREES = "symbols", "nodes", "values", "lengths"
_KINDS = {1: Kind.CONSTANT, 2: Kind.VARIABLE, 3: Kind.OPERATOR, 4: Kind.OPAQUE}
_CODES = {kind: code for code, kind in _KINDS.items()}


def _parts(kind: Any) -> dict[str, str]:
    """What a build keeps only until it has finished is simply named after its fields."""
    return STORED_PARTS.get(kind) or {field.name: field.name for field in fields(kind)}


def _file(folder: Path, name: str) -> Path:
    return folder / f"{name.removeprefix('.') or 'array'}.npy"


def _arrays(value: Any, name: str) -> Iterator[tuple[str, Array]]:
    if isinstance(value, Trees):
        table = [(_CODES[s.kind], s.name, s.arity, s.column) for s in value.symbols]
        yield f"{name}.symbols", np.frombuffer(json.dumps(table).encode(), np.uint8)
        yield from ((f"{name}.{part}", getattr(value, part)) for part in _TREES[1:])
    elif is_dataclass(value):
        for part, field in _parts(type(value)).items():
            yield from _arrays(getattr(value, field), f"{name}.{part}")
    else:
        yield name, value
