"""Making fitted models into seeds: in the caller's units and operators, and checked on all rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sratlas_core.arrays import F64
from sratlas_core.evaluate import evaluate
from sratlas_core.intervals import PLAIN
from sratlas_core.threads import parallel
from sratlas_core.trees import Kind, Node, Trees, variable
from sratlas_search.seeding.fitting import Fit, refit
from sratlas_search.seeding.forms import Form
from sratlas_search.seeding.rules import Rules
from sratlas_search.seeding.sample import Table
from sratlas_search.seeding.writing import Writer

_DIGITS = (12, 14)
"""The roundings to try. Twelve digits hide a fit's last errors, and show an exact one's numbers."""
_UNNOTICED = 1e-9
"""How far rounding may move a model's outputs, as a share of the target's standard deviation."""
_CHECKED_ROWS = 64
"""Rows on which a rounding is checked. It moves all outputs alike, so a few are enough."""


@dataclass(frozen=True, slots=True)
class Finished:
    prefix: list[Node]
    """In the engine's shape, with unprotected operators."""
    r2: float
    fit: Fit


class Finisher:
    def __init__(self, X: F64, y: F64, table: Table, rules: Rules) -> None:
        self._X, self._y, self._table, self._rules = X, y, table, rules
        self._writer = Writer(rules)

    def finish(self, models: Sequence[Fit], steps: int) -> list[Finished | None]:
        """Refit models on the whole sample, and write them out.

        A model is dropped if it breaks the rules, or if the engine's protected operators would
        change its values, so that its text and the engine agree.
        """
        fits: dict[int, Fit] = {}

        def work(start: int, stop: int) -> None:
            fits.update(enumerate(refit(models[start:stop], self._table.whole, steps), start))

        parallel(work, len(models), 8)
        sound = [i for i in range(len(models)) if fits[i].error < np.inf]
        finished: list[Finished | None] = [None] * len(models)
        step = max(1, 2**23 // len(self._y))
        for batch in (sound[start : start + step] for start in range(0, len(sound), step)):
            plain = self._written([fits[i] for i in batch])
            values, native = evaluate(plain, self._X), self._rules.native(plain)
            with np.errstate(all="ignore"):
                r2 = 1 - (((values - self._y) / self._table.spread) ** 2).mean(axis=1)
            good = self._rules.fit(plain) & (r2 > 0)
            if native.symbols != plain.symbols:
                good &= (evaluate(native, self._X) == values).all(axis=1)
            for at in np.flatnonzero(good).tolist():
                finished[batch[at]] = Finished(plain.prefix(at), float(r2[at]), fits[batch[at]])
        return finished

    def _written(self, fits: Sequence[Fit]) -> Trees:
        table, prefixes = self._table, []
        for fitted in fits:
            model = fitted.model()
            bias = table.centre + table.spread * model.bias
            terms = [term.scaled(table.spread) for term in model.terms]
            negligible = abs(bias) < 1e-11 * table.spread
            try:
                prefixes.append(
                    self._writer.prefix(Form(PLAIN, 0.0 if negligible else bias, terms))
                )
            except ArithmeticError:  # a constant left the range of floats
                prefixes.append([])
        columns = table.columns.tolist()
        trees = Trees.from_prefixes(prefixes).relabel(
            lambda s: variable(columns[s.column]) if s.kind == Kind.VARIABLE else s
        )
        return self._rules.plain(self._rounded(trees))

    def _rounded(self, trees: Trees) -> Trees:
        """Give each model's constants the fewest digits that leave its outputs as they were."""
        rows = self._X[:: max(1, len(self._X) // _CHECKED_ROWS)]
        exact, values = evaluate(trees, rows), trees.values.copy()
        # Outputs far from 0 carry a few units of error in their last place, whatever the digits.
        tolerance = _UNNOTICED * self._table.spread + 4 * np.spacing(abs(self._table.centre))
        pending = np.ones(len(trees), bool)
        for digits in _DIGITS:
            nodes = np.repeat(pending, trees.lengths) & (trees.values != 1)
            if not nodes.any():
                break
            trial = values.copy()
            trial[nodes] = [float(f"{value:.{digits}g}") for value in values[nodes].tolist()]
            with np.errstate(all="ignore"):
                moved = np.abs(evaluate(replace(trees, values=trial), rows) - exact).max(axis=1)
            pending &= ~(moved <= tolerance)
            values = np.where(np.repeat(pending, trees.lengths), values, trial)
        return replace(trees, values=values)
