"""Requests and results as streams of protobuf pieces.

Fields are matched by name with those of `atlas.proto`, so a new field needs no code here.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import MISSING, fields, replace
from functools import cache, reduce
from itertools import islice
from typing import Any

import grpc
import numpy as np
from google.protobuf.message import DecodeError, Message

from sratlas_core import limits
from sratlas_core.arrays import Array
from sratlas_core.errors import (
    AccessError,
    BusyError,
    DeadlineError,
    InputError,
    LimitError,
    SratlasError,
    StoreError,
    UnavailableError,
)
from sratlas_core.trees import Kind, Symbol, Trees
from sratlas_proto.requests import Population
from sratlas_proto.results import Seed
from sratlas_proto.v1 import atlas_pb2

SERVICE = atlas_pb2.DESCRIPTOR.services_by_name["AtlasService"]

STATUS_CODES: dict[type[SratlasError], grpc.StatusCode] = {
    InputError: grpc.StatusCode.INVALID_ARGUMENT,
    LimitError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    StoreError: grpc.StatusCode.FAILED_PRECONDITION,
    DeadlineError: grpc.StatusCode.DEADLINE_EXCEEDED,
    UnavailableError: grpc.StatusCode.UNAVAILABLE,
    AccessError: grpc.StatusCode.UNAUTHENTICATED,
    SratlasError: grpc.StatusCode.INTERNAL,
}

REFUSAL = "sratlas-refusal"
"""The trailing metadata that says why the server itself answered UNAVAILABLE."""
REFUSALS: dict[str, type[UnavailableError]] = {"busy": BusyError, "not-ready": UnavailableError}

LARGEST_PIECE = 2**26
"""The text of one tree cannot be split."""
_PIECE = 2**20
_ITEMS = 2**14
"""The items of a repeated field are converted this many at a time, which bounds the memory."""
_ITEM_BYTES, _MESSAGE_BYTES = 80, 600
"""The memory that a decoded text or number takes beside its characters, and that a message does."""
_NODE_BYTES = 6
"""A node may arrive as one byte, and is then widened and checked."""
_Part = tuple[tuple[str, ...], str, Any, int]
"""The path to a message, one of its fields, a value or a run of them, and about how many bytes."""


def status_of(error: SratlasError) -> grpc.StatusCode:
    return next(filter(None, map(STATUS_CODES.get, type(error).__mro__)))


def refusal_of(error: UnavailableError) -> tuple[str, str]:
    """Return the trailing metadata for an error."""
    return REFUSAL, next(name for name, kind in REFUSALS.items() if isinstance(error, kind))


def message_types(method: str) -> tuple[type[Message], type[Message]]:
    return getattr(atlas_pb2, f"{method}Request"), getattr(atlas_pb2, f"{method}Response")


def encode(value: Any, kind: type[Message]) -> Iterator[bytes]:
    """Yield pieces of about a mebibyte, each made only when it is asked for."""
    piece, used = kind(), 0
    for path, name, part, size in _parts(value, kind.DESCRIPTOR, ()):
        if used and used + size > _PIECE:
            yield piece.SerializeToString()
            piece, used = kind(), 0
        message = reduce(getattr, path, piece)
        if isinstance(part, list):
            getattr(message, name).extend(part)
        elif isinstance(part, dict):
            getattr(message, name).update(part)
        else:
            setattr(message, name, part)
        used += size
    yield piece.SerializeToString()


def decode[T](
    pieces: Iterable[bytes], kind: type[Message], result: type[T], bounded: bool,
    reserve: Callable[[int], None] | None = None,
) -> T:  # fmt: skip
    """Join pieces into a request or a result.

    With `bounded`, the limits on requests apply. Before a piece is joined, `reserve` is told how
    many bytes of memory it will take.
    """
    joined: dict[str, Any] = {}
    for piece in pieces:
        try:
            message = kind.FromString(piece)
        except DecodeError:
            raise InputError(f"a piece is not a {kind.DESCRIPTOR.name}") from None
        if reserve:
            reserve(len(piece) + _growth(message))
        _join(message, joined, bounded)
    built: T = _build(result, joined, kind.DESCRIPTOR)
    return built


def _parts(value: Any, descriptor: Any, path: tuple[str, ...]) -> Iterator[_Part]:
    if descriptor.name == "Array":
        yield from _array_parts(value, path)
        return
    for field in descriptor.fields:
        part = getattr(value, field.name)
        if part is None:
            continue
        if descriptor.name == "Trees" and field.name == "nodes":
            part = part.astype(np.min_scalar_type(len(value.symbols)))
        elif descriptor.name == "Trees" and field.name == "values" and (part == 1.0).all():
            continue
        if field.is_repeated:
            yield from ((path, field.name, *run) for run in _runs(part, field))
        elif field.message_type:
            yield from _parts(part, field.message_type, (*path, field.name))
        else:
            yield path, field.name, _numbers(field.enum_type)[part] if field.enum_type else part, 16


def _array_parts(array: Any, path: tuple[str, ...]) -> Iterator[_Part]:
    array = array.view(np.uint8) if array.dtype == bool else array
    yield path, "type", _numbers(atlas_pb2.Array.Type.DESCRIPTOR)[array.dtype.name], 16
    yield path, "shape", list(array.shape), 16
    step = max(1, _PIECE // max(1, array.dtype.itemsize * math.prod(array.shape[1:])))
    for start in range(0, array.shape[0], step):
        data = array[start : start + step].tobytes()
        # Later runs each open a new piece, since a second `data` would replace the first.
        yield path, "data", data, _PIECE if start else len(data)


def _runs(values: Any, field: Any) -> Iterator[tuple[Any, int]]:
    """Split a repeated field or a map into runs that fit a piece, with their sizes."""
    if isinstance(values, dict):
        entries = iter(values.items())
        while run := dict(islice(entries, 256)):
            yield run, 4 * sum(map(len, run.values())) + 16 * len(run)
        return
    flat = values.ravel() if isinstance(values, np.ndarray) else values
    for start in range(0, len(flat), _ITEMS):
        part = flat[start : start + _ITEMS]
        yield from _item_runs(part.tolist() if isinstance(part, np.ndarray) else list(part), field)


def _item_runs(items: list[Any], field: Any) -> Iterator[tuple[Any, int]]:
    if field.message_type:
        kind, names = getattr(atlas_pb2, field.message_type.name), field.message_type.fields_by_name
        items = [kind(**{name: getattr(item, name) for name in names}) for item in items]
        sizes = [item.ByteSize() for item in items]
    elif field.type == field.TYPE_STRING:
        items = [item.encode(errors="replace") for item in items]
        sizes = list(map(len, items))
    else:
        items = list(map(_numbers(field.enum_type).get, items)) if field.enum_type else items
        sizes = [0] * len(items)
    ends, start = np.cumsum(np.add(sizes, 8)), 0
    while start < len(items):
        before = ends[start - 1] if start else 0
        stop = max(start + 1, int(ends.searchsorted(before + _PIECE)))
        yield items[start:stop], ends[stop - 1] - before
        start = stop


def _growth(message: Any) -> int:
    """Estimate how many more bytes a message takes once decoded than it did on the wire."""
    total = 0
    for field, value in message.ListFields():
        if field.is_repeated:
            total += len(value) * (_MESSAGE_BYTES if field.message_type else _ITEM_BYTES)
        elif field.name == "nodes":
            total += _NODE_BYTES * len(value.data)
        elif field.message_type:
            total += _growth(value)
    return total


def _join(message: Message, joined: dict[str, Any], bounded: bool) -> None:
    for field, value in message.ListFields():
        if bounded and field.is_repeated:
            limit = limits.SYMBOLS if field.name == "symbols" else limits.TREES
            limit.check(len(joined.get(field.name, ())) + len(value))
        if _is_map(field):
            joined.setdefault(field.name, {}).update(value)
        elif field.is_repeated:
            joined.setdefault(field.name, []).extend(value)
        elif field.message_type:
            _join(value, joined.setdefault(field.name, {}), bounded)
        elif field.type == field.TYPE_BYTES:
            joined.setdefault(field.name, bytearray()).extend(value)
        else:
            joined[field.name] = value


def _build(kind: Any, joined: dict[str, Any], descriptor: Any) -> Any:
    """Make a dataclass. A field left at zero takes the class's default, if it has one."""
    arguments = {}
    for part in fields(kind):
        field = descriptor.fields_by_name[part.name]
        if part.name in joined or part.default is MISSING:
            arguments[part.name] = _value(joined.get(part.name), field)
    return kind(**arguments)


def _value(value: Any, field: Any) -> Any:
    inner = field.message_type
    if _is_map(field):
        return dict(sorted((value or {}).items()))
    if field.is_repeated:
        if inner:
            return tuple(_build(Seed, dict(_items(seed)), inner) for seed in value or ())
        return tuple(
            map(_names(field.enum_type).get, value or ()) if field.enum_type else value or ()
        )
    if value is None:
        return field.default_value
    if not inner:
        return _names(field.enum_type).get(value, value) if field.enum_type else value
    if inner.name == "Array":
        return _array(value, field.name)
    return _trees(value) if inner.name == "Trees" else _build(Population, value, inner)


def _items(message: Message) -> Iterator[tuple[str, Any]]:
    return ((field.name, value) for field, value in message.ListFields())


def _array(joined: dict[str, Any], name: str) -> Array:
    type_name = _names(atlas_pb2.Array.Type.DESCRIPTOR).get(joined.get("type", 0))
    if type_name is None:
        raise InputError(f"the array {name} has no known type")
    data, shape = joined.get("data", bytearray()), joined.get("shape", [-1])
    try:
        return np.frombuffer(data, type_name).reshape(shape)
    except ValueError, OverflowError:
        raise InputError(
            f"the array {name} has {len(data):,} bytes: not {type_name} of shape {shape[:8]}"
        ) from None


def _trees(joined: dict[str, Any]) -> Trees:
    try:
        symbols = [
            Symbol(Kind(s.kind), s.name, s.arity, s.column) for s in joined.get("symbols", ())
        ]
    except ValueError:
        raise InputError("a symbol has no known kind") from None
    nodes, lengths = (
        _array(joined[name], name) if name in joined else np.zeros(0, np.int32)
        for name in ("nodes", "lengths")
    )
    ones = np.broadcast_to(1.0, nodes.shape)
    values = _array(joined["values"], "values") if "values" in joined else ones
    trees, causes = Trees.from_arrays(symbols, nodes, values, lengths), joined.get("errors", {})
    return replace(trees, errors={i: causes.get(i, own)[:400] for i, own in trees.errors.items()})


@cache
def _is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


@cache
def _numbers(enum: Any) -> dict[str, int]:
    """Map "hybrid" to the number of MODE_HYBRID, and so on."""
    return {v.name.partition("_")[2].lower(): v.number for v in enum.values if v.number}


@cache
def _names(enum: Any) -> dict[int, str]:
    return {number: name for name, number in _numbers(enum).items()}
