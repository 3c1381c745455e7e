"""Saving fronts as a small file of JSON, and loading them without running anything in it."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from sratlas.formulas.formula import Constant, Formula
from sratlas.formulas.front import Front
from sratlas.formulas.inputs import Inputs
from sratlas.formulas.model import Model, Noise
from sratlas.formulas.reading import read_with
from sratlas.formulas.writing import form_of, text_of
from sratlas_core.errors import InputError
from sratlas_core.limits import Limit
from sratlas_search.inference.uncertainty import Uncertainty

_KIND, _FORMAT = "sratlas formulas", 1
_BYTES = Limit("bytes in a file of formulas", 2**26)
_SCORES = "rmse", "r2", "relative_error", "new_rmse", "new_r2"


def save(fronts: Sequence[Front], path: str | PathLike[str]) -> None:
    """Write the file whole or not at all, with a line for each formula."""
    import click

    saved = {"kind": _KIND, "format": _FORMAT, "inputs": asdict(fronts[0][0].model.inputs)}
    text = _laid_out(saved | {"fronts": list(map(_front_data, fronts))}, 0)
    with click.open_file(Path(path).absolute(), "w", "utf-8", atomic=True) as file:
        file.write(text + "\n")


def load(path: str | PathLike[str]) -> tuple[Front, ...]:
    with open(path, "rb") as file:
        data = file.read(_BYTES.most + 1)
    _BYTES.check(len(data))
    try:
        saved = json.loads(data)
        if saved["kind"] != _KIND:
            raise ValueError
    except ValueError, TypeError, KeyError, RecursionError:
        raise InputError(f"{path} is not a file of formulas that sratlas saved") from None
    if saved.get("format") != _FORMAT:
        raise InputError(f"{path} has the format {saved.get('format')}; upgrade sratlas to read it")
    try:
        own = saved["inputs"]
        levels = {name: _texts(labels) for name, labels in own["levels"].items()}
        inputs = Inputs(_texts(own["given"]), _texts(own["used"]), levels, bool(own["named"]))
        first, *others = (_front(front, inputs) for front in saved["fronts"])
        return first, *others
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is damaged: {cause}") from None


def _front_data(front: Front) -> dict[str, Any]:
    return {
        "target": front.target,
        "chosen": front.chosen,
        "estimate": front.estimate,
        "notes": front.notes,
        "wild_rows": front.wild_rows,
        "missing_rows": front.missing_rows,
        "noise": asdict(front[0].model.noise),
        "formulas": list(map(_formula_data, front)),
    }


def _formula_data(formula: Formula) -> dict[str, Any]:
    model = formula.model
    return {
        "text": formula.text,
        **{score: getattr(formula, score) for score in _SCORES},
        "form": form_of(model.parametric, model.inputs.names),
        "constants": list(map(asdict, formula.constants)),
        "variance": model.uncertainty.variance,
        "freedom": model.uncertainty.freedom,
        "inflation": model.inflation,
        "root": model.uncertainty.root.tolist(),
    }


def _front(data: Any, inputs: Inputs) -> Front:
    own = data["noise"]
    values, scales = tuple(map(float, own["values"])), tuple(map(float, own["scales"]))
    if len(values) != len(scales):
        raise ValueError("the noise has more or fewer scales than values")
    noise = Noise(values, scales, float(own["typical_weight"]))
    formulas = tuple(_formula(formula, inputs, noise) for formula in data["formulas"])
    if data["chosen"] not in range(len(formulas)):
        raise ValueError(f"the chosen row is not one of the {len(formulas)}")
    return Front(
        str(data["target"]), formulas, int(data["chosen"]), str(data["estimate"]),
        _texts(data["notes"]), tuple(map(int, data["wild_rows"])),
        tuple(map(int, data["missing_rows"])),
    )  # fmt: skip


def _formula(data: Any, inputs: Inputs, noise: Noise) -> Formula:
    constants = tuple(
        Constant(str(c["name"]), float(c["value"]), float(c["error"]), c["unit"] and str(c["unit"]))
        for c in data["constants"]
    )
    fitted = [constant for constant in constants if constant.name]
    parametric = read_with(data["form"], inputs.names, {c.name: c.value for c in fitted})
    text = text_of(parametric.tree, inputs.names)
    shown = text_of(read_with(data["text"], inputs.names, {}).tree, inputs.names)
    if shown != text or [*parametric.constants] != [constant.name for constant in fitted]:
        raise ValueError(f"the text {data['text'][:200]!r} is not its form with its constants")
    root = np.array(data["root"], np.float64).reshape(len(fitted), -1 if fitted else 0)
    errors = np.array([constant.error for constant in fitted])
    uncertainty = Uncertainty(float(data["variance"]), int(data["freedom"]), root, errors)
    return Formula(
        text=text,
        size=len(parametric.nodes),
        constants=constants,
        model=Model(inputs, parametric, uncertainty, noise, float(data["inflation"])),
        **{score: float(data[score]) for score in _SCORES},
    )


def _texts(values: Any) -> tuple[str, ...]:
    return tuple(map(str, values))


def _laid_out(value: Any, depth: int) -> str:
    """Put each part of the file and of a front on a line of its own, and so too each formula."""
    if isinstance(value, dict) and ("fronts" in value or "formulas" in value) and depth in (0, 2):
        items = [f'"{key}": {_laid_out(item, depth + 1)}' for key, item in value.items()]
    elif isinstance(value, list) and value:
        items = [_laid_out(item, depth + 1) for item in value]
    else:
        return json.dumps(_finite(value), ensure_ascii=False)
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    inside = ",\n".join("  " * (depth + 1) + item for item in items)
    return f"{opening}\n{inside}\n{'  ' * depth}{closing}"


def _finite(value: Any) -> Any:
    """JSON has no NaN and no infinity, so they are written as texts that `float` reads."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
