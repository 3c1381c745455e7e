"""Running the search on a table, and leaving out the rows that turn out to be wild."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sratlas_core.evaluate import evaluate
from sratlas_search.expressions.library import Library
from sratlas_search.outliers import wild_residuals, wild_targets
from sratlas_search.seeding import selection, tuning
from sratlas_search.seeding.breeding import Breeder, Candidate, loss, size_charge
from sratlas_search.seeding.dictionary import Supply
from sratlas_search.seeding.finishing import Finisher
from sratlas_search.seeding.fitting import Fit, predict, refit
from sratlas_search.seeding.own import own_models
from sratlas_search.seeding.rules import Rules
from sratlas_search.seeding.sample import Sample, prepare
from sratlas_search.seeding.search import Search, Watcher
from sratlas_search.seeding.start import Start
from sratlas_search.seeding.table import Table


class Run:
    """A search and its dataset, which changes whenever other rows are found to be wild."""

    def __init__(
        self,
        library: Library,
        table: Table,
        rules: Rules,
        random: np.random.Generator,
        watch: Watcher | None = None,
    ) -> None:
        self._library, self._rules = library, rules
        self._suspected = wild_targets(table.X, table.y)
        self.dataset = prepare(replace(table, wild=self._suspected), random)
        self.search = Search(*self._tools(), random, watch)

    def spend(
        self,
        effort: float,
        start: Start | None = None,
        goes_on: Callable[[float], bool] = lambda _: True,
    ) -> None:
        """Search, starting from the atlas's own expressions and the caller's individuals.

        After each round, `goes_on` is given the share of the effort that is spent, and may end it.
        """
        search, due = self.search, tuning.Checking.first
        longest = search.breeder.longest
        given = own_models(self._library, self.dataset, self._rules, longest)
        given += start.models(longest) if start else []
        going = True
        while going:
            search.advance(given)
            given = []
            going = search.spent < effort and not search.ended and goes_on(search.spent / effort)
            if search.spent >= due or not going:
                self._check_rows()
                due = tuning.Checking.growth * search.spent

    def _tools(self) -> tuple[Supply, Breeder]:
        sample = self.dataset.searched
        return Supply(self._library, self._rules, sample), Breeder(sample, self._rules)

    def _check_rows(self) -> None:
        """Judge every row by the most robust model, and go on without those that are wild."""
        table, ordered = self.dataset.table, selection.by_turns(self.search.ranked)
        if not ordered:
            return
        sample = self.dataset.searched
        front = selection.front([c.length for c in ordered], [-c.penalised_loss for c in ordered])
        robust = [_trimmed(ordered[at], sample) for at in np.flatnonzero(front)]
        best = min(robust, key=lambda pair: pair[0])[1]
        [outputs] = evaluate(Finisher(self.dataset, self._rules).written([best]), table.X)
        wild = wild_residuals(table.X, table.y, outputs, table.given, len(best.values))
        # A target that looked wild by itself stays so until a model has come halfway to it.
        with np.errstate(all="ignore"):
            nearer = np.abs(outputs - table.y) < np.abs(outputs - self.dataset.centre)
        wild |= self._suspected & ~nearer
        if (wild != table.wild).any() and np.ptp(table.y[~wild]) > 0:
            self.dataset = self.dataset.weighted_as(replace(table, wild=wild))
            self.search.move_to(*self._tools(), ordered[: tuning.Checking.carried])


@np.errstate(all="ignore")
def _trimmed(candidate: Candidate, sample: Sample) -> tuple[float, Fit]:
    """Refit a model without its worst rows, and return its penalised loss on the rest with it.

    These are the concentration steps of least trimmed squares (Rousseeuw and Van Driessen 2006).
    """
    tuned, fitted, rows = tuning.Checking, candidate.fit, len(sample.y)
    kept = rows - 1 - int(tuned.trimmed * rows)
    errors = sample.errors(predict(fitted, sample.data))
    for _ in range(tuned.refits):
        worst = np.argpartition(errors, kept)[kept:]
        if not errors[worst].sum() > tuned.least_share * errors.sum():
            break
        scales = sample.scales.copy()
        scales[worst] = 0
        [again] = refit([fitted], replace(sample, scales=scales), tuned.steps)
        if again.error < np.inf:
            fitted, errors = again, sample.errors(predict(again, sample.data))
    charge = size_charge(fitted.form, candidate.length, rows)
    return loss(np.fmin(np.partition(errors, kept)[:kept].mean(), np.inf)) + charge, fitted
