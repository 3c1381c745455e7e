"""Writing a request or a result as a stream of protobuf pieces.

A message's fields are read from the attributes of the same names, and None leaves one unset. So a
new field or message needs no code here. Only `Array` and `Trees` have forms of their own.
"""

import math
from collections.abc import Iterator
from functools import reduce
from itertools import batched
from typing import Any

import numpy as np
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from sratlas_core.trees import Trees
from sratlas_proto.schema import Descriptor, enum_numbers, is_map
from sratlas_proto.v1 import atlas_pb2

LARGEST_PIECE = 2**26
"""The bytes in a piece that is accepted. One item, such as the text of a tree, cannot be split."""
_PIECE = 2**20
"""The bytes in a usual piece, well below gRPC's default limit of 4 MiB."""
_ITEMS, _ENTRIES = 2**14, 256
"""How many items of a repeated field, or of a map, are converted at a time, to bound the memory."""
_FIELD_BYTES = 16
"""At most what a field's tag takes, with its number or its length."""

type _Part = tuple[tuple[str, ...], str | None, Any, int]
"""The path to a message, one of its fields, a value or a run of them, and about how many bytes.
With None for the field, it only marks the message as present."""


def encode(value: Any, descriptor: Descriptor) -> Iterator[bytes]:
    """Yield pieces of about a mebibyte, each made only when it is asked for."""
    kind = GetMessageClass(descriptor)
    piece, used = kind(), 0
    for path, name, part, size in _parts(value, descriptor, ()):
        if used and used + size > _PIECE:
            yield piece.SerializeToString()
            piece, used = kind(), 0
        message = reduce(getattr, path, piece)
        if name is None:
            message.SetInParent()
        elif isinstance(part, list):
            getattr(message, name).extend(part)
        elif isinstance(part, Message):
            message.MergeFrom(part)
        else:
            setattr(message, name, part)
        used += size
    yield piece.SerializeToString()


def _fields(value: Any, descriptor: Descriptor) -> Iterator[tuple[Descriptor, Any]]:
    """Yield the fields that are set, with their values."""
    compact = _compact(value) if descriptor.name == "Trees" else {}
    for field in descriptor.fields:
        part = compact[field.name] if field.name in compact else getattr(value, field.name)
        if part is not None:
            yield field, part


def _compact(trees: Trees) -> dict[str, Any]:
    """Return the nodes in the narrowest type, and no values if all are 1."""
    return {
        "nodes": trees.nodes.astype(np.min_scalar_type(len(trees.symbols))),
        "values": None if (trees.values == 1.0).all() else trees.values,
    }


def _parts(value: Any, descriptor: Descriptor, path: tuple[str, ...]) -> Iterator[_Part]:
    if descriptor.name == "Array":
        yield from _array_parts(value, path)
        return
    if path:
        yield path, None, None, _FIELD_BYTES
    for field, part in _fields(value, descriptor):
        if is_map(field):
            for entries in batched(part.items(), _ENTRIES, strict=False):
                holder = GetMessageClass(descriptor)(**{field.name: _plain(dict(entries), field)})
                yield path, field.name, holder, holder.ByteSize()
        elif field.is_repeated:
            flat = part.ravel() if isinstance(part, np.ndarray) else part
            for start in range(0, len(flat), _ITEMS):
                items = flat[start : start + _ITEMS]
                yield from ((path, field.name, *run) for run in _runs(items, field))
        elif field.message_type:
            yield from _parts(part, field.message_type, (*path, field.name))
        else:
            yield path, field.name, _item(part, field), _FIELD_BYTES


def _array_parts(array: Any, path: tuple[str, ...]) -> Iterator[_Part]:
    """Take whole rows at a time, since a distance matrix computes them as they are read."""
    array = array.view(np.uint8) if array.dtype == bool else array
    array_type = enum_numbers(atlas_pb2.Array.Type.DESCRIPTOR)[array.dtype.name]
    yield path, "type", array_type, _FIELD_BYTES
    yield path, "shape", list(array.shape), _FIELD_BYTES
    step = max(1, _PIECE // max(1, array.dtype.itemsize * math.prod(array.shape[1:])))
    for start in range(0, array.shape[0], step):
        data = array[start : start + step].tobytes()
        # Later runs each open a new piece, since a second `data` would replace the first.
        yield path, "data", data, _PIECE if start else len(data)


def _runs(values: Any, field: Descriptor) -> Iterator[tuple[list[Any], int]]:
    """Split the items of a repeated field into runs that fit a piece, with their sizes."""
    items = _plain(values, field)
    if field.message_type:
        kind = GetMessageClass(field.message_type)
        items = [kind(**item) for item in items]
        sizes = [item.ByteSize() for item in items]
    elif field.type in (field.TYPE_STRING, field.TYPE_BYTES):
        sizes = list(map(len, items))
    else:
        sizes = [0] * len(items)
    ends, start = np.cumsum(np.add(sizes, 8)), 0
    while start < len(items):
        before = ends[start - 1] if start else 0
        stop = max(start + 1, int(ends.searchsorted(before + _PIECE)))
        yield items[start:stop], ends[stop - 1] - before
        start = stop


def _plain(value: Any, field: Descriptor) -> Any:
    """Return a field's whole value, in the form that a message's constructor takes."""
    if is_map(field):
        inner = field.message_type.fields_by_name["value"]
        return {key: _item(item, inner) for key, item in value.items()}
    if not field.is_repeated:
        return _item(value, field)
    items = value.ravel().tolist() if isinstance(value, np.ndarray) else value
    if field.type == field.TYPE_STRING:
        return [item.encode(errors="replace") for item in items]
    if field.enum_type:
        return list(map(enum_numbers(field.enum_type).get, items))
    return [_item(item, field) for item in items] if field.message_type else list(items)


def _item(value: Any, field: Descriptor) -> Any:
    """Return one value of a field. A message becomes a dictionary of its fields."""
    if inner := field.message_type:
        if inner.name != "Array":
            return {f.name: _plain(part, f) for f, part in _fields(value, inner)}
        array_type, shape, *data = (part for _, _, part, _ in _array_parts(value, ()))
        return {"type": array_type, "shape": shape, "data": b"".join(data)}
    if not isinstance(value, str):
        return value
    if field.enum_type:
        return enum_numbers(field.enum_type)[value]
    return value.encode(errors="replace")
