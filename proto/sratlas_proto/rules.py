"""The default and the check of a request's field, from its type and its `rule` in the proto."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from sratlas_core import limits
from sratlas_core.data import listed, numbers
from sratlas_core.errors import InputError, unknown
from sratlas_proto.schema import Descriptor, enum_numbers, is_map
from sratlas_proto.v1 import atlas_pb2

MOST = 2**31 - 1
"""The largest number that a field takes, unless it is a uint64 or its rule says otherwise."""
_TYPES: dict[int, type] = {
    FieldDescriptor.TYPE_BOOL: bool,
    FieldDescriptor.TYPE_STRING: str,
    FieldDescriptor.TYPE_DOUBLE: float,
    FieldDescriptor.TYPE_FLOAT: float,
}


class Rule:
    """Checks one field. What passes can be encoded, and means the same once it is decoded."""

    def __init__(self, field: Descriptor) -> None:
        rule = field.GetOptions().Extensions[atlas_pb2.rule]
        self._field, self.type = field, _TYPES.get(field.type, int)
        self.choices = list(enum_numbers(field.enum_type)) if field.enum_type else []
        self.required: bool = rule.required
        self.label: str = rule.label or field.name
        self.limit: limits.Limit | None = getattr(limits, rule.limit) if rule.limit else None
        self.least: float = rule.least
        widest = 2**64 - 1 if field.type == field.TYPE_UINT64 else MOST
        self.most: float = rule.most if rule.HasField("most") else widest
        self.default = self._default(rule.default)
        # On the wire such a zero would be taken for the default, so it is refused everywhere.
        self._zero_is_unset = bool(self.default) and not field.has_presence
        if self._zero_is_unset and self.type is bool:
            raise TypeError(f"{field.full_name} is true by default, so it must be optional")

    def check(self, value: Any) -> Any:
        """Return the value as a plain Python one, or raise `InputError`."""
        field = self._field
        if value is None and self.default is None:
            return None
        if not field.is_repeated or is_map(field):
            return self._check_one(value)
        if isinstance(value, str) or not isinstance(value, Iterable):
            raise InputError(f"{field.name} must be a list, not {value!r:.60}")
        if not (items := listed(value)):
            raise InputError(f"{field.name} is empty")
        return tuple(map(self._check_one, items))

    def _default(self, text: str) -> Any:
        field = self._field
        if not text:
            unset = field.has_presence or field.is_repeated or field.enum_type or self.least > 0
            return None if unset else field.default_value
        if self.type is bool:
            return text == "true"
        return text if field.enum_type else self.type(text)

    def _check_one(self, value: Any) -> Any:
        field = self._field
        if field.message_type:
            is_array = field.message_type.name == "Array"
            return numbers(value, self.label) if is_array else value
        if field.enum_type:
            if not (isinstance(value, str) and value in self.choices):
                raise InputError(unknown(self.label, value, self.choices))
            return value
        if self.type is bool:
            return bool(value)
        if self.type is str:
            if not isinstance(value, str) or (self._zero_is_unset and not value):
                raise InputError(f"{self.label} must be given as text, not {value!r:.60}")
            return value
        number = self._whole(value) if self.type is int else self._real(value)
        if self.limit:
            self.limit.check(int(number))
        return number

    def _whole(self, value: Any) -> int:
        least, most = int(max(self.least, self._zero_is_unset)), int(self.most)
        return whole_number(self.label, value, least, most)

    def _real(self, value: Any) -> float:
        above = self._zero_is_unset and self.least == 0
        inside = isinstance(value, Real) and self.least <= float(value) <= self.most
        if not inside or (self._zero_is_unset and value == 0):
            raise InputError(
                f"{self.label} must be {'above' if above else 'at least'} {self.least:,.10g} "
                f"and at most {self.most:,.10g}, not {value!r}"
            )
        return float(value)


def whole_number(label: str, value: Any, least: int, most: int) -> int:
    """Return an integer that lies in a range, or raise `InputError`."""
    if not isinstance(value, int | Integral) or not least <= int(value) <= most:
        raise InputError(f"{label} must be a whole number from {least} to {most:,}, not {value!r}")
    return int(value)
