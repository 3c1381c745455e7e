"""Putting the data and the files of `web` into one HTML text."""

import base64
import gzip
import json
from dataclasses import dataclass
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Bulk:
    """A long list or a flat array, which is compressed in the page. `web/data.js` unpacks it."""

    values: Any
    kind: str = "json"
    """Or the NumPy code of a type, such as `f4`."""

    def packed(self) -> dict[str, str]:
        if self.kind == "json":
            raw = _json(self.values).encode()
        else:
            raw = np.asarray(self.values, f"<{self.kind}").tobytes()
        return {"kind": self.kind, "gzip": _base64(gzip.compress(raw, 6))}


def assembled(data: dict[str, Any]) -> str:
    """Return the page.

    A page that is opened from a file cannot load modules from other files. So each script becomes a
    data URL, and an import map gives it the name by which the others import it.
    """
    web = {file.name: file for file in files(__package__).joinpath("web").iterdir()}
    modules = {
        f"page/{name}": "data:text/javascript;base64,"
        + _base64(web[name].read_bytes().replace(b'from "./', b'from "page/'))
        for name in sorted(web)
        if name.endswith(".js")
    }
    return Template(web["page.html"].read_text("utf-8")).substitute(
        style=web["page.css"].read_text("utf-8"),
        data=_json(data).replace("<", "\\u003c"),  # so that no name can end the script element
        modules=_json({"imports": modules}),
    )


def _json(value: Any) -> str:
    return json.dumps(value, allow_nan=False, separators=(",", ":"), default=Bulk.packed)


def _base64(raw: bytes) -> str:
    return base64.b64encode(raw).decode()
