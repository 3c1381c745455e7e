"""`help()` is enough to use every public call, and its examples run."""

import dataclasses
import doctest
import inspect
import re
from annotationlib import Format
from functools import cached_property

import numpy as np
import pytest

import sratlas
import sratlas.engines
import sratlas.maps


def public_objects(module):
    """Yield the public functions and classes of a module, with the classes' own members."""
    listed = getattr(module, "__all__", None)
    for name in listed or [name for name in vars(module) if not name.startswith("_")]:
        value = getattr(module, name)
        if not listed and getattr(value, "__module__", None) != module.__name__:
            continue
        if inspect.ismodule(value):
            yield from public_objects(value)
        elif inspect.isfunction(value):
            yield f"{module.__name__}.{name}", value
        elif inspect.isclass(value) and not issubclass(value, Exception):
            yield f"{module.__name__}.{name}", value
            for member, found in members(value):
                yield f"{module.__name__}.{name}.{member}", found


def members(kind):
    for name in vars(kind):
        value = getattr(kind, name)
        ours = inspect.isfunction(value) and value.__module__.startswith("sratlas")
        if not name.startswith("_") and (ours or isinstance(value, property | cached_property)):
            yield name, value


PUBLIC = {
    name: value
    for module in (sratlas, sratlas.engines, sratlas.maps)
    for name, value in public_objects(module)
}


def explained(value, heading):
    """Return the names that have an explanation in a section of a numpydoc docstring."""
    pattern = rf"^{heading}\n-+\n(.*?)(?=^[\w ]+\n-+$|\Z)"
    section = "".join(re.findall(pattern, inspect.getdoc(value), re.MULTILINE | re.DOTALL))
    entries = re.findall(r"^([*\w][*\w, ]*?)(?: :.*)?\n    \S", section, re.MULTILINE)
    return {name.strip("* ") for entry in entries for name in entry.split(",")}


@pytest.mark.parametrize("name", PUBLIC)
def test_every_parameter_and_attribute_is_explained(name):
    value = PUBLIC[name]
    assert value.__doc__
    if dataclasses.is_dataclass(value):
        fields = {field.name for field in dataclasses.fields(value)}
        assert explained(value, "Attributes") | explained(value, "Parameters") == fields
    elif callable(value):
        parameters = inspect.signature(value, annotation_format=Format.STRING).parameters
        assert explained(value, "Parameters") == parameters.keys() - {"self"}


@pytest.mark.parametrize("name", PUBLIC)
def test_examples_print_what_they_show(name, path, server, tmp_path, monkeypatch):
    (tmp_path / "default.atlas").symlink_to(path)
    monkeypatch.chdir(tmp_path)
    text = inspect.getdoc(PUBLIC[name]).replace("127.0.0.1:50051", server.address)
    test = doctest.DocTestParser().get_doctest(text, {"np": np, "sratlas": sratlas}, name, None, 0)
    assert test.examples
    assert not doctest.DocTestRunner(verbose=False).run(test).failed


def test_the_defaults_that_help_shows_are_those_of_the_proto():
    shown = inspect.signature(sratlas.Atlas.seed_population).parameters
    defaults = {name: shown[name].default for name in ("size", "effort", "dialect", "max_depth")}
    assert defaults == {"size": 500, "effort": 1.0, "dialect": "infix", "max_depth": None}
