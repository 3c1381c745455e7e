"""Calling a function of plain arguments with the fields of a request."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from sratlas_proto.calls import CALLS, Request
from sratlas_proto.population import Population


class Bound:
    """Calls a function with its parameters filled by name, whatever their case.

    A parameter takes the request's field of its name, or else the part of the atlas of its name:
    `index`, `library`, `views`, `runs`, `family`, `tables` or `manifest`. Failing that,
    `dialect` and `variables` are
    those of the request's `population`. `**options` takes the fields that are left.

    A `Population` arrives as `Trees`, which are empty if it was left out.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.parameters, self._takes_the_rest = _parameters(function)

    def __call__(self, request: Request, parts: Mapping[str, Any]) -> Any:
        fields = {name: getattr(request, name) for name in CALLS[request.call].rules}
        offered = dict(parts)
        for name in _population_fields(request.call):
            population = fields[name] or Population()
            fields[name] = population.read() if fields[name] else _no_trees()
            if name == "population":
                offered |= {"dialect": population.dialect, "variables": population.variables}
        arguments = _arguments(self.parameters, offered | fields)
        rest = {name: value for name, value in fields.items() if name not in self.parameters}
        if rest and not self._takes_the_rest:
            raise TypeError(f"{self.function.__name__} has no parameter for {', '.join(rest)}")
        return self.function(**arguments, **rest)


def call_by_name[T](function: Callable[..., T], offered: Mapping[str, Any]) -> T:
    """Call a function with those of the offered values that it names."""
    return function(**_arguments(_parameters(function)[0], offered))


def _arguments(parameters: Mapping[str, str], offered: Mapping[str, Any]) -> dict[str, Any]:
    return {spelt: offered[name] for name, spelt in parameters.items() if name in offered}


@cache
def _parameters(function: Callable[..., Any]) -> tuple[dict[str, str], bool]:
    """Return the parameters' names by their lower case, and whether there is a `**options`."""
    found = inspect.signature(function, annotation_format=Format.STRING).parameters.values()
    named = {p.name.lower(): p.name for p in found if p.kind != p.VAR_KEYWORD}
    return named, len(named) < len(found)


@cache
def _population_fields(call: str) -> list[str]:
    fields = CALLS[call].request_type.fields
    return [f.name for f in fields if f.message_type and f.message_type.name == "Population"]


@cache
def _no_trees() -> Any:
    return Population().read()
