"""What the rules and the codec both need to know about protobuf's descriptors."""

from functools import cache
from typing import Any

type Descriptor = Any
"""Of a message, a field or an enum. Their classes depend on protobuf's implementation."""


@cache
def is_map(field: Descriptor) -> bool:
    """Return whether a field is a map, which protobuf describes as repeated entries."""
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


@cache
def enum_numbers(enum: Descriptor) -> dict[str, int]:
    """Map "hybrid" to the number of MODE_HYBRID, and so on. Zero means unset, and has no name."""
    return {v.name.partition("_")[2].lower(): v.number for v in enum.values if v.number}


@cache
def enum_names(enum: Descriptor) -> dict[int, str]:
    """Map the number of MODE_HYBRID to "hybrid", and so on."""
    return {number: name for name, number in enum_numbers(enum).items()}
