"""Making fitted models into seeds: in the caller's units and operators, and checked on all rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sratlas_core.evaluate import evaluate
from sratlas_core.scaling import compare
from sratlas_core.threads import THREADS, parallel
from sratlas_core.trees import Kind, Node, Trees, variable
from sratlas_search.seeding import tuning
from sratlas_search.seeding.fitting import Fit, refit, rescale
from sratlas_search.seeding.forms import Form
from sratlas_search.seeding.functions import PLAIN
from sratlas_search.seeding.quick_writing import quick_prefix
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

    def finish(self, fits: Sequence[Fit], steps: int, quick: bool = False) -> list[Finished | None]:
        """Refit models on the whole sample, and write them out.

        With no steps they are only rescaled. With `quick`, they may take a few more nodes, unless
        their depth is limited.
        """
        finished: list[Finished | None] = [None] * len(fits)

        def work(start: int, stop: int) -> None:
            part, whole = fits[start:stop], self.dataset.whole
            refitted = refit(part, whole, steps) if steps else rescale(part, whole)
            finished[start:stop] = self.as_they_stand(refitted, quick)

        least, most = tuning.Writing.finished_together
        parallel(work, len(fits), min(max(len(fits) // 8, least), most))
        return finished

    def as_they_stand(self, fits: Sequence[Fit], quick: bool = False) -> list[Finished | None]:
        """Write models out with the constants that they have.

        A model is dropped if it breaks the rules, or if the engine's protected operators would
        change its values, so that its text and the engine agree.
        """
        sound = [i for i, fitted in enumerate(fits) if fitted.error < np.inf]
        finished: list[Finished | None] = [None] * len(fits)
        step = max(1, tuning.Writing.outputs_at_once // THREADS // len(self._X))
        for batch in (sound[start : start + step] for start in range(0, len(sound), step)):
            plain = self.written([fits[i] for i in batch], quick)
            values, native = evaluate(plain, self._X), self.rules.native(plain)
            r2 = compare(values, self.dataset.table.target).r2
            good = self.rules.fit(plain) & (r2 > 0)
            if native.symbols != plain.symbols:
                good &= (evaluate(native, self._X) == values).all(axis=1)
            for at in np.flatnonzero(good).tolist():
                finished[batch[at]] = Finished(plain.prefix(at), float(r2[at]), fits[batch[at]])
        return finished

    def written(self, fits: Sequence[Fit], quick: bool = False) -> Trees:
        """Write models as trees, unchecked. One whose constants overflow gets no nodes."""
        quick &= self.rules.max_depth == np.inf
        prefixes = (quick_prefix(f, self.dataset) if quick else self._prefix(f) for f in fits)
        return self.packed(prefixes, tuning.Writing.digits, tuning.Writing.unnoticed)

    def _prefix(self, fitted: Fit) -> list[Node]:
        dataset, model = self.dataset, fitted.model()
        bias = dataset.centre + dataset.spread * model.bias
        terms = [term.scaled(dataset.spread) for term in model.terms]
        negligible = abs(bias) < tuning.Writing.rounding_error * dataset.spread
        try:
            return self._writer.prefix(Form(PLAIN, 0.0 if negligible else bias, terms))
        except ArithmeticError:  # a constant left the range of floats
            return []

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
