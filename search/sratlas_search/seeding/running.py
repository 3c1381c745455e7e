"""Running the search on a table, and leaving out the rows that turn out to be wild."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from sratlas_core.arrays import Bools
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
from sratlas_search.seeding.sample import Sample, enlarged, prepare
from sratlas_search.seeding.search import Search, Watcher
from sratlas_search.seeding.start import Start
from sratlas_search.seeding.table import Table


class Run:
    """A search and its dataset, which changes as rows are found to be wild, or more are needed."""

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
        self._due = tuning.Checking.first
        sample = self.dataset.searched
        self.search = Search(Supply(library, rules, sample), Breeder(sample, rules), random, watch)

    def spend(
        self,
        effort: float,
        starts: Sequence[Start] = (),
        goes_on: Callable[[float], bool] = lambda _: True,
        pause: float = math.inf,
    ) -> None:
        """Search, starting from the atlas's own expressions and the caller's individuals.

        After each round, `goes_on` is given the share of the effort that is spent, and may end it.
        Once an effort of `pause` is spent this returns, and another call goes on from there.
        """
        search, longest = self.search, self.search.breeder.longest
        given = (
            [] if search.spent else own_models(self._library, self.dataset, self._rules, longest)
        )
        given += [model for start in starts for model in start.models(longest)]
        going = True
        while going:
            search.advance(given)
            given = []
            going = search.spent < effort and not search.ended and goes_on(search.spent / effort)
            if search.spent >= self._due or not going:
                self._check(going and effort - search.spent > tuning.Sampling.more_rows_before)
                self._due = tuning.Checking.growth * search.spent
            going &= search.spent < pause

    def _check(self, may_enlarge: bool) -> None:
        """Go on without the rows that are now wild, and with more rows if they would help."""
        tuned, dataset, search = tuning.Sampling, self.dataset, self.search
        if not search.ranked:
            return
        ordered, best, table = selection.by_turns(search.ranked), search.ranked[0], dataset.table
        wild = self._wild_rows(ordered)
        if (wild != table.wild).any() and np.ptp(table.y[~wild]) > 0:
            dataset = dataset.weighted_as(replace(table, wild=wild))
        gain = best.fit.error * size_charge(best.fit.form, best.length, len(dataset.searched.y))
        due = may_enlarge and search.spent > tuned.more_rows_after
        if due and gain > tuned.least_gain_from_rows:
            dataset = enlarged(dataset, search.random)
        if dataset is not self.dataset:
            self.dataset = dataset
            search.move_to(dataset.searched, ordered[: tuning.Checking.carried])

    @np.errstate(all="ignore")
    def _wild_rows(self, models: Sequence[Candidate]) -> Bools:
        """Judge every row by the most robust of the models."""
        dataset, table = self.dataset, self.dataset.table
        front = selection.front([c.length for c in models], [-c.penalised_loss for c in models])
        robust = [_trimmed(candidate, dataset.searched) for candidate in compress(models, front)]
        best = min(robust, key=lambda pair: pair[0])[1]
        [outputs] = evaluate(Finisher(dataset, self._rules).written([best]), table.X)
        wild = wild_residuals(table.X, table.y, outputs, table.given, len(best.values))
        # A target that looked wild by itself stays so until a model has come halfway to it.
        reached = np.abs(outputs - table.y) < np.abs(outputs - dataset.centre)
        return np.asarray(wild | (self._suspected & ~reached))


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
