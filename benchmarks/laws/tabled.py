"""The sets that come as tables: Strogatz, and the measured ones."""

import csv
import re
from pathlib import Path

import numpy as np

from benchmarks.laws.drawn import Entry, Fields, Random
from benchmarks.laws.fitting import fitted
from benchmarks.laws.formula import Formula, renamed


def read_tables(data: Path, folder: str) -> list[Entry]:
    with (data / "formulas.csv").open(encoding="utf-8") as file:
        listed = [(data / row["file"], row["formula"]) for row in csv.DictReader(file)]
    return [
        {"name": path.stem, "path": path, "formula": formula}
        for path, formula in listed
        if path.parent.name == folder
    ]


def _read(entry: Entry) -> tuple[np.ndarray, np.ndarray, str]:
    """Return the columns, the target, which is last, and the formula over x0, x1, ..."""
    header, *lines = entry["path"].read_text("utf-8").splitlines()
    table = np.loadtxt(lines, delimiter=",")
    return table[:, :-1], table[:, -1], renamed(entry["formula"], header.split(",")[:-1])


def _split(X: np.ndarray, y: np.ndarray, random: Random) -> Fields:
    test, train = np.split(random.permutation(len(y)), [len(y) // 4])
    return {"X": X[train], "y": y[train], "X_test": X[test], "y_test": y[test]}


def _with_constants(form: str, X: np.ndarray, y: np.ndarray) -> str:
    """Fit the c0, c1, ... of a form. One may be as small as 1e-11, so there are many starts."""
    X = X.astype(np.longdouble)  # One table has log(exp(u) - 1) at u = 1,372.
    if "exp" in form and np.finfo(X.dtype).max == np.finfo(np.float64).max:
        raise ValueError(f"{form} may overflow, since this processor has no long double.")
    names = sorted(set(re.findall(r"\bc\d\b", form)))
    formula = Formula(renamed(form, [f"x{i}" for i in range(X.shape[1])] + names))

    def residuals(constants: np.ndarray) -> np.ndarray:
        return formula(np.column_stack([X, np.tile(constants, (len(y), 1))])) - y

    starts = [np.where(np.arange(len(names)), 10.0**-power, 1) for power in range(0, 15, 2)]
    fits = [fitted(residuals, start) for start in starts if np.isfinite(residuals(start)).all()]
    best = dict(zip(names, min(fits, key=lambda fit: np.abs(residuals(fit)).sum()), strict=True))
    return re.sub(r"\bc\d\b", lambda name: f"{best[name[0]]:.6g}", form).replace("+-", "-")


def strogatz(entry: Entry, random: Random) -> Fields:
    X, y, truth = _read(entry)
    return _split(X, y, random) | {"truth": truth}


def measured(entry: Entry, random: Random) -> Fields:
    """A table with a known form is judged by that, so all its rows are both fitted and tested."""
    X, y, form = _read(entry)
    if not form:
        return _split(X, y, random) | {"truth": None}
    return {"truth": _with_constants(form, X, y), "X": X, "y": y, "X_test": X, "y_test": y}
