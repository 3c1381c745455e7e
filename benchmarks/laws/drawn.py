"""The sets whose rows are drawn from a formula: Feynman, SRSD and the laws of other sciences."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.laws.formula import Formula, renamed

type Entry = dict[str, Any]
type Fields = dict[str, Any]
type Random = np.random.Generator

BASE_UNITS = "meter", "second", "kilogram", "kelvin", "volt"
"""The units whose powers `feynman.jsonl` gives."""


def read_lines(path: Path) -> list[Entry]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def _column(
    random: Random,
    rows: int,
    low: float,
    high: float,
    distribution: str = "uniform",
    sign: str = "positive",
    **_: Any,
) -> np.ndarray:
    signs = random.choice({"positive": [1.0], "negative": [-1.0], "both": [1.0, -1.0]}[sign], rows)
    match distribution:
        case "uniform":
            return signs * random.uniform(low, high, rows)
        case "log-uniform":
            return signs * np.exp(random.uniform(np.log(low), np.log(high), rows))
        case "integer":
            return signs * random.integers(low, high, rows)
    raise ValueError(f"There is no distribution {distribution!r}.")


def _drawn(
    entry: Entry,
    random: Random,
    train: int,
    test: int,
    keep: Callable[[np.ndarray], np.ndarray] = np.isfinite,
) -> Fields:
    """Draw rows until enough of them have a target that passes `keep`."""
    variables = entry["variables"]
    truth = renamed(entry["formula"], (v.get("symbol", v["name"]) for v in variables))
    law, rows = Formula(truth), train + test
    X = np.empty((0, len(variables)))
    for _ in range(1000):
        more = np.column_stack([_column(random, rows, **variable) for variable in variables])
        X = np.vstack([X, more[keep(law(more))]])[:rows]
        if len(X) == rows:
            X, X_test = X[:train], X[train:]
            return {"truth": truth, "X": X, "y": law(X), "X_test": X_test, "y_test": law(X_test)}
    raise ValueError(f"The formula of {entry['name']} is out of range on nearly every row.")


def _unit(powers: Iterable[float]) -> str:
    factors = [
        f"{unit}**{power:g}" for unit, power in zip(BASE_UNITS, powers, strict=True) if power
    ]
    return " * ".join(factors) or "dimensionless"


def feynman(entry: Entry, random: Random) -> Fields:
    units = tuple(_unit(part["units"]) for part in [*entry["variables"], entry])
    return _drawn(entry, random, 10_000, 2_500) | {"units": units}


def srsd(entry: Entry, random: Random) -> Fields:
    """SRSD has 10,000 rows whose target is a normal float32. A fifth of them are kept to test."""
    low, high = float(np.finfo(np.float32).tiny), float(np.finfo(np.float32).max)
    return _drawn(entry, random, 8_000, 2_000, lambda y: (low <= abs(y)) & (abs(y) <= high))


def other_science(entry: Entry, random: Random) -> Fields:
    return _drawn(entry, random, entry["rows"], 1_000)
