"""Making fitted models into seeds: in the caller's units and operators, and checked on all rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sratlas_core.evaluate import evaluate
from sratlas_core.threads import parallel
from sratlas_core.trees import Kind, Node, Trees, variable
from sratlas_search.seeding import tuning
from sratlas_search.seeding.fitting import Fit, refit
from sratlas_search.seeding.forms import Form
from sratlas_search.seeding.functions import PLAIN
from sratlas_search.seeding.rules import Rules
from sratlas_search.seeding.sample import Dataset
from sratlas_search.seeding.writing import Writer


@dataclass(frozen=True, slots=True)
class Finished:
    """A model that is ready to be a seed."""

    prefix: list[Node]
    """Its tree in the engine's shape, with unprotected operators."""
    r2: float
    """The tree's weighted R² on all the rows that are not wild."""
    fit: Fit


class Finisher:
    """Turns the search's models into trees over the caller's columns, in the target's units."""

    def __init__(self, dataset: Dataset, rules: Rules) -> None:
        self._X, self.dataset, self.rules = dataset.table.X, dataset, rules
        self._writer = Writer(rules)

    def finish(self, models: Sequence[Fit], steps: int) -> list[Finished | None]:
        """Refit models on the whole sample, and write them out."""
        fits: dict[int, Fit] = {}

        def work(start: int, stop: int) -> None:
            fits.update(enumerate(refit(models[start:stop], self.dataset.whole, steps), start))

        parallel(work, len(models), tuning.Writing.refitted_together)
        return self.as_they_stand([fits[i] for i in range(len(models))])

    def as_they_stand(self, fits: Sequence[Fit]) -> list[Finished | None]:
        """Write models out with the constants that they have.

        A model is dropped if it breaks the rules, or if the engine's protected operators would
        change its values, so that its text and the engine agree.
        """
        sound = [i for i, fitted in enumerate(fits) if fitted.error < np.inf]
        finished: list[Finished | None] = [None] * len(fits)
        step = max(1, tuning.Writing.outputs_at_once // len(self._X))
        for batch in (sound[start : start + step] for start in range(0, len(sound), step)):
            plain = self.written([fits[i] for i in batch])
            values, native = evaluate(plain, self._X), self.rules.native(plain)
            r2 = self.dataset.table.compare(values).r2
            good = self.rules.fit(plain) & (r2 > 0)
            if native.symbols != plain.symbols:
                good &= (evaluate(native, self._X) == values).all(axis=1)
            for at in np.flatnonzero(good).tolist():
                finished[batch[at]] = Finished(plain.prefix(at), float(r2[at]), fits[batch[at]])
        return finished

    def written(self, fits: Sequence[Fit]) -> Trees:
        """Write models as trees, unchecked. One whose constants overflow gets no nodes."""
        dataset, prefixes = self.dataset, []
        for fitted in fits:
            model = fitted.model()
            bias = dataset.centre + dataset.spread * model.bias
            terms = [term.scaled(dataset.spread) for term in model.terms]
            negligible = abs(bias) < tuning.Writing.rounding_error * dataset.spread
            try:
                prefixes.append(
                    self._writer.prefix(Form(PLAIN, 0.0 if negligible else bias, terms))
                )
            except ArithmeticError:  # a constant left the range of floats
                prefixes.append([])
        return self.packed(prefixes, tuning.Writing.digits, tuning.Writing.unnoticed)

    def packed(self, prefixes: Iterable[list[Node]], digits: Sequence[int], harm: float) -> Trees:
        """Turn trees over the samples' columns into trees over the caller's, in the engine's shape.

        Each tree's constants are rounded to the first number of `digits` that moves its outputs by
        at most `harm` times the target's standard deviation, or else are left as they are.
        """
        columns = self.dataset.columns.tolist()
        trees = Trees.from_prefixes(prefixes).relabel(
            lambda s: variable(columns[s.column]) if s.kind == Kind.VARIABLE else s
        )
        return self.rules.plain(self._rounded(trees, digits, harm))

    def _rounded(self, trees: Trees, choices: Sequence[int], harm: float) -> Trees:
        rows = self._X[:: max(1, len(self._X) // tuning.Writing.checked_rows)]
        exact, values = evaluate(trees, rows), trees.values.copy()
        tolerance = harm * self.dataset.spread
        tolerance += tuning.Writing.last_place_units * np.spacing(abs(self.dataset.centre))
        pending = np.ones(len(trees), bool)
        for digits in choices:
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
