"""Getting the candidate formulas: from the search, with what the user knows, or from a form."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sratlas.formulas.categories import with_levels
from sratlas.formulas.conversion import Conversion
from sratlas.formulas.inputs import Inputs
from sratlas.formulas.options import MOST_NODES, Options, check_number, texts
from sratlas.formulas.reading import plain_nodes, read_formula, with_names
from sratlas.formulas.units import Units
from sratlas.formulas.writing import spelt_out, text_of
from sratlas_core.arrays import F64, I64
from sratlas_core.dialects import DIALECTS
from sratlas_core.errors import InputError, unknown
from sratlas_core.noise import NOISE
from sratlas_core.trees import CONSTANT, Kind, Trees
from sratlas_search.finding.findings import Findings, Found, Knowledge, Progress
from sratlas_search.inference.parametric import Parametric, Rows, free_numbers
from sratlas_search.inference.starts import fit_form
from sratlas_search.inference.wild import fit_without_wild_rows

_INFIX = DIALECTS["infix"]
_SUMS = frozenset({"add", "mul"})
"""The operators with which a constant for each level is written."""
_FEW_COPIES = 1.5
"""A table that repeats make so many times as long overstates its evidence only a little."""
_ONE_LEVEL = 0.1
"""The share of the effort for the search on one level of a category."""


@dataclass(frozen=True)
class Candidates:
    """Formulas over the user's own columns, with every digit of their constants."""

    models: list[Parametric]
    """By rising size."""
    chosen: int
    weights: F64
    """Each row's weight: the user's over `relative_scale` squared, or 0 if the row is wild."""
    relative_scale: Callable[[F64], F64] = np.ones_like


class Searcher:
    """The user's knowledge, checked once, for any number of searches."""

    def __init__(self, inputs: Inputs, options: Options, units: Units | None) -> None:
        self.inputs, self.options, self.units = inputs, options, units
        count, start = len(inputs.variables) + 1, options.start or {}
        self._conversion = (
            units.conversion if units else Conversion(np.ones(count), np.zeros(count))
        )
        for name, value in start.items():
            check_number(f"the start of {name!r}", value, -math.inf, math.inf)
        self._written = texts("guesses", options.form or options.guesses)
        self._given = [read_formula(text, inputs, start) for text in self._written]
        known = [name for model in self._given for name in model.constants]
        for name in start.keys() - {*known}:
            raise InputError(f"in start, {unknown('constant', name, known)}")
        operators = options.operators
        self._knowledge = Knowledge(
            operators=None if operators is None else _INFIX.meanings(texts("operators", operators)),
            max_length=options.max_length,
            nesting=_nesting(options.nesting or {}),
            dimensions=units.dimensions if units else None,
        )

    def fit_form(self, rows: Rows) -> Candidates:
        """Fit the user's form as it stands."""
        [model], [text] = self._given, self._written
        if not model.constants:
            pairs = zip(free_numbers(model), model.nodes, strict=True)
            fitted = (free and value != math.pi for free, (_, value) in pairs)
            model = with_names(model.nodes, fitted, self.inputs.names)
        fit = fit_without_wild_rows(model, rows, self.options.random_state)
        if fit is None:
            raise InputError(f"{text!r} is undefined on some row, for all the constants tried")
        if self.units and not self.units.allow(fit[0]):
            raise InputError(f"{text!r} is not dimensionally sound, whatever its constants' units")
        return Candidates([fit[0]], 0, fit[1])

    def search(self, rows: Rows, share: float, progress: Progress) -> Candidates:
        """Search with a share of the effort."""
        known = self._knowledge
        limited = {name for inside in known.nesting.values() for name in inside}
        if not self.inputs.levels or _SUMS & limited or _SUMS - (known.operators or _SUMS):
            return self._search(rows, share, progress)

        # The short searches on one level come last, so the bar stays where the main one left it.
        last: list[Any] = []

        def noted(*state: Any) -> bool:
            last[:] = state
            return progress(*state)

        def on_one_level(own: Rows) -> Candidates:
            return self._search(own, share * _ONE_LEVEL, lambda *_: not last or progress(*last))

        found = self._search(rows, share, noted)
        return with_levels(found, rows, self.inputs, on_one_level, self._allows)

    def _search(self, rows: Rows, share: float, progress: Progress) -> Candidates:
        from sratlas_search.finding.find import find_formulas

        X, y, weights = self._conversion.rows(rows)
        if np.ptp(y) <= NOISE * np.abs(y).max() or not any(np.ptp(column) for column in X.T):
            return self._mean(rows)
        origin, typical = _repeated(weights), float(weights.mean())
        if origin is not None:
            X, y, weights, typical = X[origin], y[origin], weights[:1], float(weights.min())
        findings = find_formulas(
            X, y, weights / typical if np.ptp(weights) else None,
            replace(self._knowledge, guesses=self._guesses(rows)),
            effort=self.options.effort * share, random_state=self.options.random_state,
            progress=progress,
        )  # fmt: skip
        models = {at: self._model(found) for at, found in enumerate(findings.front)}
        kept = [at for at in models if self._allows(models[at])]
        kept.sort(key=lambda at: len(models[at].nodes))
        chosen = min(
            kept,
            key=lambda at: (at != findings.chosen, findings.front[at].description_length),
            default=None,
        )
        weights = typical * (
            findings.weights if origin is None else np.bincount(origin, findings.weights)
        )
        if chosen is None:
            return self._mean(rows._replace(weights=weights))
        return Candidates(
            [models[at] for at in kept], kept.index(chosen), weights,
            lambda values: findings.relative_scale(self._conversion.target(values)),
        )  # fmt: skip

    def describe(self, findings: Findings) -> str:
        """Write the best formula so far, with three digits, for the progress bar."""
        model = self._model(findings.front[findings.chosen])
        short = np.array([float(f"{value:.3g}") for value in model.values])
        return text_of(model.with_values(short).tree, self.inputs.names)

    def _mean(self, rows: Rows) -> Candidates:
        """Return the formula that is always allowed, and is the best if nothing varies."""
        mean = CONSTANT, float(np.average(rows.y, weights=rows.weights))
        return Candidates([with_names([mean], [True], self.inputs.names)], 0, rows.weights)

    def _model(self, found: Found) -> Parametric:
        named = with_names(found.tree.prefix(0), found.fitted.tolist(), self.inputs.names)
        nodes = plain_nodes(Trees.from_prefixes([named.nodes]))
        model = self._conversion.undone(Parametric(tuple(nodes)))
        spelt = spelt_out(model)
        return spelt if self._allows(spelt, _operators(model)) else model

    def _allows(self, model: Parametric, beside: frozenset[str] | None = None) -> bool:
        """Check the size and the units. With `beside`, check any other operators too."""
        allowed = self._knowledge.operators
        if beside is not None and allowed is not None and _operators(model) - beside - allowed:
            return False
        short = len(model.nodes) <= self.options.max_length
        return short and (self.units is None or self.units.allow(model))

    def _guesses(self, rows: Rows) -> Trees | None:
        """Give values to the guesses' named constants, and write them for the converted rows."""
        fitted = (
            fit_form(guess, rows, self.options.random_state) if guess.constants else guess
            for guess in self._given
        )
        plain = [Parametric(tuple(guess.tree.prefix(0))) for guess in fitted if guess]
        trees = [self._conversion.inverse().undone(guess).tree for guess in plain]
        return Trees.concatenate(trees) if trees else None


def _repeated(weights: F64) -> I64 | None:
    """List the rows with repeats, if the weights only say that a few of them count several times.

    The search takes weights for error bars, and then does not ask whether errors are relative. A
    few copies in a table must not switch that off.
    """
    counts = weights / weights.min()
    if 1 < counts.mean() <= _FEW_COPIES and not (counts % 1).any():
        return np.repeat(np.arange(len(counts)), counts.astype(np.int64))
    return None


def _operators(model: Parametric) -> frozenset[str]:
    return frozenset(symbol.name for symbol, _ in model.nodes if symbol.kind == Kind.OPERATOR)


def _nesting(given: Mapping[str, Mapping[str, int]]) -> dict[str, dict[str, int]]:
    """Check the limits on nesting, and call each operator by its name in the operator table."""
    limits: dict[str, dict[str, int]] = {}
    for outer, inside in given.items():
        if not isinstance(inside, Mapping):
            raise InputError("nesting must be a dict of dicts, such as {'sin': {'sin': 0}}")
        for inner, depth in inside.items():
            check_number(f"the nesting of {inner} in {outer}", depth, 0, MOST_NODES, whole=True)
            [around], [within] = _INFIX.meanings([str(outer)]), _INFIX.meanings([str(inner)])
            limits.setdefault(around, {})[within] = int(depth)
    return limits
