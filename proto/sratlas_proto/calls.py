"""The calls of the proto's service, and their requests."""

from types import SimpleNamespace
from typing import Any

from sratlas_core.errors import InputError
from sratlas_proto import checks
from sratlas_proto.rules import Rule
from sratlas_proto.schema import Descriptor
from sratlas_proto.v1 import atlas_pb2

SERVICE = atlas_pb2.DESCRIPTOR.services_by_name["AtlasService"]


class Request(SimpleNamespace):
    """A checked request, made by `Call.request`. Each field of its message is an attribute."""

    call: str
    """The name of the call that it is for."""


class Call:
    """One method of the service.

    Attributes
    ----------
    name : str
        Its name in the proto, such as "RankClusters".
    request_type, response_type : Descriptor
        Its two messages.
    rules : dict
        The rule of each field of the request.
    defaults : SimpleNamespace
        The value of each field that is left out.
    """

    def __init__(self, method: Descriptor) -> None:
        self.name: str = method.name
        self.request_type, self.response_type = method.input_type, method.output_type
        fields = method.input_type.fields
        self.rules = {field.name: Rule(field) for field in fields}
        self.defaults = SimpleNamespace({name: rule.default for name, rule in self.rules.items()})
        self._checks = [pair for pair in checks.OF_FIELDS.items() if pair[0] in self.rules]
        self._required = [name for name, rule in self.rules.items() if rule.required]

    def request(self, **given: Any) -> Request:
        """Check the given fields, and give the others their defaults."""
        checked = {name: self.rules[name].check(value) for name, value in given.items()}
        request = Request(vars(self.defaults) | checked, call=self.name)
        for name, check in self._checks:
            if self.rules[name].required or not _is_unset(getattr(request, name)):
                check(request)
        for name in self._required:
            if _is_unset(getattr(request, name)):
                raise InputError(f"{name} is missing")
        if check_together := checks.OF_CALLS.get(self.name):
            check_together(request)
        return request


def _is_unset(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value)


CALLS = {method.name: Call(method) for method in SERVICE.methods}
