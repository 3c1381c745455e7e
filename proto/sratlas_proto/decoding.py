"""Joining a stream of protobuf pieces into a request or a result.

A nested message becomes the dataclass of its name, in `results` or `population`, or else a plain
namespace. So a new field or message needs no code here. Only `Array` and `Trees` have forms of
their own.
"""

from collections.abc import Callable, Iterable
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from sratlas_core import limits
from sratlas_core.arrays import Array
from sratlas_core.errors import InputError
from sratlas_core.trees import Kind, Symbol, Trees
from sratlas_proto import population, results
from sratlas_proto.calls import Call, Request
from sratlas_proto.schema import Descriptor, enum_names, is_map
from sratlas_proto.v1 import atlas_pb2

_ITEM_BYTES, _MESSAGE_BYTES = 80, 600
"""The memory that a decoded text or number takes beside its characters, and that a message does."""
_NODE_BYTES = 6
"""A node may arrive as one byte, and is then widened and checked."""
_CAUSE = 400
"""The characters that are kept of a client's reason why a tree is empty."""

type _Joined = dict[str, Any]
"""The fields of a message that have arrived, by name."""


def decode_request(
    pieces: Iterable[bytes], call: Call, reserve: Callable[[int], None] | None = None
) -> Request:
    """Join and check a request, and refuse it as soon as it is past a limit.

    Before a piece is joined, `reserve` is told how many bytes of memory it will take.
    """
    joined: _Joined = {}
    for piece in pieces:
        message = _read(piece, call.request_type)
        if reserve:
            reserve(len(piece) + _growth(message))
        _join(message, joined, bounded=True)
    described = call.request_type.fields_by_name
    return call.request(**{name: _value(part, described[name]) for name, part in joined.items()})


def decode[Result](pieces: Iterable[bytes], descriptor: Descriptor, kind: type[Result]) -> Result:
    """Join the pieces of a response into a result of the given class."""
    joined: _Joined = {}
    for piece in pieces:
        _join(_read(piece, descriptor), joined, bounded=False)
    result: Result = _build(kind, joined, descriptor)
    return result


def _read(piece: bytes, descriptor: Descriptor) -> Message:
    try:
        return GetMessageClass(descriptor).FromString(piece)
    except DecodeError:
        raise InputError(f"a piece is not a {descriptor.name}") from None


def _growth(message: Any) -> int:
    """Estimate how many more bytes a message takes once decoded than it did on the wire."""
    total = 0
    for field, value in message.ListFields():
        if field.is_repeated:
            total += len(value) * (_MESSAGE_BYTES if field.message_type else _ITEM_BYTES)
            if field.message_type and not is_map(field) and _has_depth(field.message_type):
                total += sum(map(_growth, value))
        elif field.name == "nodes" and message.DESCRIPTOR.name == "Trees":
            total += _NODE_BYTES * len(value.data)
        elif field.message_type:
            total += _growth(value)
    return total


@cache
def _has_depth(descriptor: Descriptor) -> bool:
    return any(field.is_repeated or field.message_type for field in descriptor.fields)


def _join(message: Message, joined: _Joined, bounded: bool) -> _Joined:
    for field, value in message.ListFields():
        if field.is_repeated:
            if bounded:
                limit = limits.SYMBOLS if field.name == "symbols" else limits.TREES
                limit.check(len(joined.get(field.name, ())) + len(value))
            if is_map(field):
                joined.setdefault(field.name, {}).update(value)
            else:
                joined.setdefault(field.name, []).extend(value)
        elif field.message_type:
            _join(value, joined.setdefault(field.name, {}), bounded)
        elif field.type == field.TYPE_BYTES:
            joined.setdefault(field.name, bytearray()).extend(value)
        else:
            joined[field.name] = value
    return joined


def _build(kind: Any, joined: _Joined, descriptor: Descriptor) -> Any:
    """Make an instance. A field that did not arrive takes the class's default, if it has one."""
    defaulted = _defaulted(kind)
    return kind(
        **{
            field.name: _value(joined.get(field.name), field)
            for field in descriptor.fields
            if field.name in joined or field.name not in defaulted
        }
    )


@cache
def _defaulted(kind: Any) -> set[str]:
    declared = fields(kind) if is_dataclass(kind) else ()
    return {field.name for field in declared if field.default is not MISSING}


@cache
def _class_named(name: str) -> type:
    return getattr(results, name, None) or getattr(population, name, SimpleNamespace)


def _value(part: Any, field: Descriptor) -> Any:
    """Convert a joined field. One that did not arrive is None if it has presence, or else zero."""
    if not field.is_repeated:
        if part is None:
            return None if field.has_presence or field.enum_type else field.default_value
        return _item(part, field)
    if is_map(field):
        inner = field.message_type.fields_by_name["value"]
        return {key: _item(part[key], inner) for key in sorted(part or ())}
    if field.enum_type:
        return tuple(map(enum_names(field.enum_type).get, part or ()))
    if field.message_type:
        return tuple(_item(item, field) for item in part or ())
    return tuple(part or ())


def _item(part: Any, field: Descriptor) -> Any:
    inner = field.message_type
    if not inner:
        return enum_names(field.enum_type).get(part, part) if field.enum_type else part
    joined = part if isinstance(part, dict) else _join(part, {}, bounded=False)
    if inner.name == "Array":
        return _array(joined, field.name)
    if inner.name == "Trees":
        return _trees(joined)
    return _build(_class_named(inner.name), joined, inner)


def _array(joined: _Joined, name: str) -> Array:
    type_name = enum_names(atlas_pb2.Array.Type.DESCRIPTOR).get(joined.get("type", 0))
    if type_name is None:
        raise InputError(f"the array {name} has no known type")
    data, shape = joined.get("data", bytearray()), joined.get("shape", [-1])
    try:
        return np.frombuffer(data, type_name).reshape(shape)
    except ValueError, OverflowError:
        raise InputError(
            f"the array {name} has {len(data):,} bytes: not {type_name} of shape {shape[:8]}"
        ) from None


def _trees(joined: _Joined) -> Trees:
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
    causes = {tree: cause[:_CAUSE] for tree, cause in joined.get("errors", {}).items()}
    return Trees.from_arrays(symbols, nodes, values, lengths, causes)
