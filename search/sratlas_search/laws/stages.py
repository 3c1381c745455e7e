"""The search for laws from start to end: which rows, weights and effort each part of it gets.

A few hundred rows show the outline of a law, and fits on them are quick. Under noise, the best
formulas then go on to more rows, where weaker parts of the law stand out.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from sratlas_core.arrays import F64, I64
from sratlas_core.trees import Kind
from sratlas_search.laws import scatter, tuning
from sratlas_search.laws.archive import Law
from sratlas_search.laws.formula import Sum, Term, product_values, values_of
from sratlas_search.laws.language import Language
from sratlas_search.laws.rows import Rows
from sratlas_search.laws.search import Search
from sratlas_search.laws.units import Groups, with_units
from sratlas_search.laws.writing import write
from sratlas_search.outliers import wild_residuals, wild_targets

_STAGE = tuning.Stages


class Stages:
    """A search for laws in a table, whose rows are in random order.

    `weights` are inverse variances, or None if the search is to find out how the errors scale.
    `carry_on` is called with the share of the effort that is spent, and ends the search by
    returning False. After `most_seconds` of work, it only refits what it has.
    Callers silence NumPy's warnings.
    """

    def __init__(
        self, X: F64, y: F64, weights: F64 | None, language: Language, effort: float,
        carry_on: Callable[[float], bool] = lambda _: True, most_seconds: float = math.inf,
    ) -> None:  # fmt: skip
        centre = float(np.median(y))
        self.offset = centre if abs(centre) > _STAGE.largest_offset * np.ptp(y) else 0.0
        """What was taken from the target, if its size would hide its changes."""
        y = y - self.offset
        self.X, self.y, self.weights, self.language, self.effort = X, y, weights, language, effort
        self.wild = wild_targets(X, y)
        self.softness = math.inf
        """How the errors scale in `search`, as `scatter` defines it."""
        self.settled = False
        """Whether the search ended because it found nothing better, and not for lack of effort."""
        self.stopped = False
        self._carry_on, self._most_seconds = carry_on, most_seconds
        self._positive = np.flatnonzero((X > 0).all(axis=0)).tolist()
        self._searches: list[Search] = []
        self._borrowed = 0.0
        self.search = self._new(self._first_rows(0), y, math.inf)
        """The search that holds the answer so far."""

    @property
    def work(self) -> float:
        """An estimate of the processor seconds spent."""
        return self._borrowed + sum(search.work for search in self._searches)

    @property
    def is_convincing(self) -> bool:
        """Whether the best formula is exact, or short and close with nothing better in sight."""
        best = self.search.archive.best
        close = any(best.error < error and best.cost < cost for error, cost in _STAGE.convincing)
        return self.search.is_exact or (
            close and (self.settled or self.search.idle >= _STAGE.patience)
        )

    @property
    def _is_clean(self) -> bool:
        """Whether the target has so little noise that more rows would show nothing new."""
        best = self.search.archive.best
        return best.error < _STAGE.clean or (best.error < _STAGE.close and best.cost > _STAGE.long)

    def run(self, guesses: list[Sum]) -> None:
        """Search, starting from some guesses as well."""
        self.search.fit([Sum((Term(1.0),)), *guesses])
        if self.search.is_exact:
            return
        guesses = guesses + self._from_units()
        self._begin(guesses)
        self._grow(_STAGE.first_seconds)
        if self._review_wild():
            self._move(self._first_rows(0))
            self.search.start()
            self._grow(_STAGE.first_seconds)
        self._persist()
        self._confirm()
        if self.search.is_exact:
            self.search.polish()
        for count, seconds, patience in _STAGE.later:
            usual = np.flatnonzero(~self.wild)
            more = len(usual) > self.search.rows.count
            reweigh = self.softness < math.inf and count == _STAGE.later[0][0]
            if (more or reweigh) and not self.stopped:
                approximate = self._is_clean and not self.settled
                self._move(self._informative(usual, count))
                if not approximate and not self.search.is_exact:
                    self._grow(seconds, patience)
            if self.search.is_exact or self._is_clean:
                break
        if self._review_wild():
            self._move(self._informative(np.flatnonzero(~self.wild), self.search.rows.count))
        if not self.search.is_exact and not self._is_clean and self._may(math.inf):
            self.search.polish()

    def adopt(self, formulas: Iterable[Sum]) -> None:
        """Fit formulas from another search beside those of this one."""
        before = self.search.archive.best
        self.search.fit(formulas, loosen=self.search.rows.count <= _STAGE.few_rows)
        if self.search.archive.best is not before:
            self.search.polish()

    def law(self, law: Law | None = None) -> Law:
        """Return a formula, by default the best, in the form in which it is shown."""
        law = law or self.search.archive.best
        shown = Sum((*law.formula.terms, Term(self.offset, (), True)))
        shown = self.search.normal(shown, cleared=True) or shown
        if self.language.dimensions is not None:
            shown = with_units(shown, self.language.dimensions)[0]
        prefix = self.language.written(shown)
        if prefix is None and self.offset:  # there is no room for the offset beside it
            shown = Sum((Term(self.offset, (), True),))
            prefix = write(shown)
        return replace(law, formula=shown, prefix=prefix) if prefix else law

    def predict(self, law: Law) -> F64:
        return values_of(law.formula, self.X.T)

    def _first_rows(self, turn: int) -> I64:
        usual = np.flatnonzero(~self.wild)
        if len(usual) <= _STAGE.few_rows:
            return usual
        return np.roll(usual, -turn * _STAGE.first_rows)[: _STAGE.first_rows]

    def _new(self, rows: I64, sizes: F64, softness: float) -> Search:
        weights = 1 / scatter.relative_scale(sizes[rows], softness)
        if self.weights is not None:
            weights *= np.sqrt(self.weights[rows])
        search = Search(Rows(self.X[rows], self.y[rows], weights), self.language, self._positive)
        self._searches.append(search)
        return search

    def _softnesses(self) -> list[float]:
        """Return the ways to weigh rows that are worth trying before there is any formula."""
        y = self.y[~self.wild]
        span = scatter.span(y)
        if self.weights is not None or span < _STAGE.narrow_span:
            return [math.inf]
        relative = scatter.softness_at(y, _STAGE.soft_share)
        if span > _STAGE.wide_span:
            return [scatter.softness_at(y, _STAGE.hard_share), math.inf, relative]
        return [relative, math.inf]

    def _begin(self, guesses: list[Sum]) -> None:
        """Start a search for each way to weigh the rows, and keep the one that explains most."""
        rows, rivals = self._first_rows(0), {}
        for softness in self._softnesses()[:2]:
            search = rivals[softness] = self._new(rows, self.y, softness)
            search.start(guesses)
            if search.is_exact:
                break
        for _ in range(_STAGE.trial_parents * (len(rivals) > 1)):
            for search in rivals.values():
                if not any(rival.is_exact for rival in rivals.values()) and self._may(
                    _STAGE.trial_seconds
                ):
                    search.step()
        self._choose(rivals.items(), rows)

    def _choose(self, searches: Iterable[tuple[float, Search]], rows: I64) -> None:
        """Go on with the search whose best formula, with its own kind of errors, is shortest."""

        def length(pair: tuple[float, Search]) -> tuple[bool, float, float]:
            softness, search = pair
            best = search.archive.best
            likeliest, cost = scatter.likeliest(
                self.y[rows], values_of(best.formula, self.X[rows].T)
            )
            other = (likeliest == math.inf) != (softness == math.inf)
            return not search.is_exact, cost + best.cost + _STAGE.other_errors * other, softness

        searches = [pair for pair in searches if pair[1].archive.laws]
        self.softness, self.search = min(searches, key=length, default=(math.inf, self.search))

    def _may(self, seconds: float) -> bool:
        """Say whether the search may go on, if it is to end by so many seconds of full effort."""
        share = self.work / (self.effort * _STAGE.usual_seconds)
        self.stopped = self.stopped or not self._carry_on(share / (1 + share))
        return not self.stopped and self.work < min(seconds * self.effort, self._most_seconds)

    def _grow(self, seconds: float, patience: float = 1.0) -> None:
        """Grow formulas until one is exact, none has been better for a while, or time is up."""
        search, until = self.search, self.work / self.effort + seconds
        until -= _STAGE.step_seconds * search.rows.count / self.effort
        while not search.is_done:
            wait = _STAGE.patience + (search.archive.best.cost / _STAGE.patient_cost) ** 2
            if search.idle >= patience * (_STAGE.exact_patience if search.is_exact else wait):
                break
            if not self._may(until):
                self.settled = False
                return
            if not search.step():
                break
        self.settled = True

    def _persist(self) -> None:
        """While ever longer formulas keep fitting better, start afresh on other rows and weights.

        The target then has little noise, and a short law may well lie beyond the approximations.
        """
        softnesses, found, turn = self._softnesses(), [(self.softness, self.search)], 0
        until = self.work / self.effort + _STAGE.persistent_seconds
        while not self.settled and self._is_clean and self._may(until):
            if turn:
                self.softness = softnesses[turn % len(softnesses)]
                hints = [law.formula for _, old in found for law in old.archive.front[-2:]]
                self.search = self._new(self._first_rows(turn), self.y, self.softness)
                self.search.start()
                self.search.advice = hints
                found.append((self.softness, self.search))
            self._grow(
                min(_STAGE.restart_seconds / min(self.effort, 1), until - self.work / self.effort)
            )
            self._choose(found, self._first_rows(turn + 1))
            self.settled, turn = self.search.is_exact or (self.settled and not turn), turn + 1

    def _confirm(self) -> None:
        """Check that a formula which is exact in absolute terms is so on the small targets too."""
        softness, rows = self._softnesses()[0], self._first_rows(0)
        if self.search.is_exact and self.softness > softness:
            absolute = self.softness, self.search
            self.search = self._new(rows, self.y, softness)
            self.search.fit([absolute[1].archive.best.formula])
            if not self.search.archive.laws or not self.search.is_exact:
                self.search.start(law.formula for law in absolute[1].archive.front)
                self._grow(_STAGE.first_seconds)
            found = bool(self.search.archive.laws) and self.search.is_exact
            self.softness, self.search = (softness, self.search) if found else absolute

    def _informative(self, usual: I64, count: int) -> I64:
        """Choose rows at random, and favour those where the best formula is large."""
        if len(usual) <= count:
            return usual
        predicted = self.predict(self.search.archive.best)[usual]
        sizes = np.nan_to_num(np.abs(predicted / scatter.relative_scale(predicted, self.softness)))
        sizes = (sizes / (sizes.max() or 1)) ** 2 * (
            1 if self.weights is None else self.weights[usual]
        )
        # The rows are in random order, so their places serve as random numbers.
        keys = np.arange(1, len(usual) + 1) / (sizes + sizes.mean() + 1e-300)
        return usual[np.sort(np.argpartition(keys, count)[:count])]

    def _move(self, rows: I64) -> None:
        """Carry the best formulas to other rows, which are weighted as their errors now suggest."""
        old = self.search
        sizes, best = self.predict(old.archive.best), old.archive.best
        sizes = np.where(np.isfinite(sizes), sizes, self.y)
        if self.weights is None and not old.is_exact and len(self._softnesses()) > 1:
            self.softness = scatter.likeliest(self.y[rows], sizes[rows])[0]
        if best.error < _STAGE.clean:
            sizes = self.y
        self.search = self._new(rows, sizes, self.softness)
        self.search.idle = old.idle if not self._may(math.inf) else 0
        if len(rows) > _STAGE.few_rows:
            used = {
                s.column
                for law in old.archive.front
                for s, _ in law.prefix
                if s.kind == Kind.VARIABLE
            }
            self.search.paired = sorted(used)
        carried = _STAGE.carried * _STAGE.first_rows // max(len(rows) // 4, _STAGE.first_rows)
        shortest = sorted(old.archive.laws.values(), key=lambda law: law.length)[:carried]
        shortest = [law for law in shortest if law.cost < _STAGE.long]
        self.search.fit(
            [Sum((Term(1.0),)), *(law.formula for law in old.archive.front)], loosen=False
        )
        if not self.search.is_exact and self.effort >= _STAGE.least_effort and self._may(math.inf):
            self.search.forget()
            self.search.fit(law.formula for law in shortest)

    def _review_wild(self) -> bool:
        """Find the wild rows anew, and say whether they have changed.

        A long formula may have bent to reach a wild row, so each formula on the front names
        suspects. The best one without them has the last word.
        """
        if self.search.is_exact and not self.wild.any() and self.search.rows.count == len(self.y):
            return False

        def wild_for(law: Law) -> np.ndarray:
            predicted = self.predict(law)
            weights = scatter.relative_scale(predicted, self.softness) ** -2
            weights = weights if self.weights is None else self.weights
            return wild_residuals(self.X, self.y, predicted, weights, law.fitted)

        before, front = self.wild, self.search.archive.front
        witnesses = (
            [self.search.archive.best] if self.search.is_exact else front[-_STAGE.witnesses :]
        )
        suspects = np.logical_or.reduce([before, *map(wild_for, witnesses)])
        if not suspects.any():
            return False
        kept = self.search, self.softness
        if (suspects != before).any():
            self._move(np.flatnonzero(~suspects)[: self.search.rows.count])
        self.wild = wild_for(self.search.archive.best)
        self.search, self.softness = (
            kept if (self.wild == before).all() else (self.search, self.softness)
        )
        return bool((self.wild != before).any())

    def _from_units(self) -> list[Sum]:
        """Search among the products that have no unit, and return the best formulas from there."""
        if self.language.dimensions is None or not (groups := Groups.of(self.language.dimensions)):
            return []
        scale = product_values(groups.scale, self.X.T) * np.ones(len(self.y))
        pure = np.array([product_values(group, self.X.T) for group in groups.pure]).T
        if not groups.pure or not np.isfinite(self.y / scale + pure.sum(axis=1)).all():
            return [Sum((Term(1.0, groups.scale),))]
        softness = self._softnesses()[0] if self.search.archive.best.error > 0 else math.inf
        found: list[Sum] = []
        for each in dict.fromkeys([math.inf, softness]):
            weights = (scale / scatter.relative_scale(self.y, each)) ** 2
            weights = weights * (1 if self.weights is None else self.weights)
            inner = Stages(
                pure, self.y / scale, weights / weights.max() + 1e-300,
                replace(self.language, dimensions=None), self.effort * _STAGE.units_share,
                lambda _: self._may(math.inf), self.effort * _STAGE.units_seconds,
            )  # fmt: skip
            inner.run([])
            self._borrowed += inner.work
            found += [groups.restored(law.formula) for law in inner.search.archive.front]
            if inner.settled:
                break
        return found
