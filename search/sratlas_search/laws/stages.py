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
from sratlas_search.laws.formula import ONE, Sum, Term
from sratlas_search.laws.language import Language
from sratlas_search.laws.pool import Pool
from sratlas_search.laws.search import Search
from sratlas_search.laws.units import with_units
from sratlas_search.laws.writing import write

_STAGE = tuning.Stages


class Stages:
    """A search for laws. Callers silence NumPy's warnings.

    `carry_on` is called with the share of the effort that is spent, and ends the search by
    returning False. After `most_seconds` of work, the search only refits what it has.
    """

    def __init__(
        self, pool: Pool, language: Language, effort: float,
        carry_on: Callable[[float], bool] = lambda _: True, most_seconds: float = math.inf,
    ) -> None:  # fmt: skip
        self.pool, self.language, self.effort = pool, language, effort
        self.settled = False
        """Whether the search ended because it found nothing better, and not for lack of effort."""
        self.stopped = False
        self._carry_on, self._most_seconds = carry_on, most_seconds
        self._carried = ""
        """The best formula before the last move to more rows."""
        self._searches: list[Search] = []
        self.search = self._new(pool.few(), pool.y, math.inf)
        """The search that holds the answer so far."""
        self.search.fit([Sum((ONE,))])

    @property
    def work(self) -> float:
        """An estimate of the processor seconds spent."""
        return sum(search.work for search in self._searches)

    @property
    def is_close(self) -> bool:
        """Whether the best formula is exact, or short and close."""
        best = self.search.archive.best
        close = any(best.error < error and best.cost < cost for error, cost in _STAGE.convincing)
        return self.search.is_exact or close

    @property
    def is_convincing(self) -> bool:
        """Whether the best formula is close, with nothing better in sight."""
        calm = self.settled or self.search.idle >= _STAGE.patience
        calm |= self.search.archive.best.signature == self._carried
        return self.search.is_exact or (self.is_close and calm)

    @property
    def _is_clean(self) -> bool:
        """Whether the target has so little noise that more rows would show nothing new."""
        best = self.search.archive.best
        return best.error < _STAGE.clean or (best.error < _STAGE.close and best.cost > _STAGE.long)

    @property
    def _is_lawless(self) -> bool:
        """Whether even a long formula fits only roughly, so that more work would find no law."""
        best = self.search.archive.best
        return any(best.error > error and best.cost > cost for error, cost in _STAGE.lawless)

    def run(self, guesses: list[Sum]) -> None:
        """Search, starting from some guesses as well."""
        self._begin(guesses)
        self._grow(_STAGE.first_seconds)
        if self._review_wild():
            self._move(self.pool.few())
            self.search.start()
            self._grow(_STAGE.first_seconds)
        if not self.settled and self.search.archive.best.error < _STAGE.promising:
            self._grow(_STAGE.promising_seconds)
        self._persist()
        self._confirm()
        if self.search.is_exact:
            self.search.polish()
        self._add_rows()
        if self._review_wild():
            self._move(self._informative(self.search.rows.count))
        if not (self.search.is_exact or self._is_clean or self._is_lawless) and self.may_go_on():
            self.search.polish()

    def adopt(self, formulas: Iterable[Sum]) -> None:
        """Fit formulas from another search beside those of this one."""
        before, few = self.search.archive.best, self.search.rows.count <= _STAGE.few_rows
        self.search.fit(formulas, loosen=few)
        best = self.search.archive.best
        if best is not before and best.cost < _STAGE.long and not self._is_lawless:
            self.search.polish()

    def law(self, law: Law | None = None) -> Law:
        """Return a formula, by default the best, in the form in which it is shown."""
        law, offset = law or self.search.archive.best, Term(self.pool.offset, (), True)
        shown = Sum((*law.formula.terms, offset))
        shown = self.search.normal(shown, cleared=True) or shown
        if self.language.dimensions is not None:
            shown = with_units(shown, self.language.dimensions)[0]
        prefix = self.language.written(shown)
        if prefix is None and offset.coefficient:  # there is no room for the offset beside it
            shown = Sum((offset,))
            prefix = write(shown)
        return replace(law, formula=shown, prefix=prefix) if prefix else law

    def may_go_on(self, seconds: float = math.inf) -> bool:
        """Say whether the search may go on, if it is to end by so many seconds of full effort."""
        share = self.work / (self.effort * _STAGE.usual_seconds)
        self.stopped = self.stopped or not self._carry_on(share / (1 + share))
        return not self.stopped and self.work < min(seconds * self.effort, self._most_seconds)

    def _new(self, rows: I64, sizes: F64, softness: float) -> Search:
        pool = self.pool
        search = Search(pool.weighed(rows, sizes, softness), softness, self.language, pool.positive)
        self._searches.append(search)
        return search

    def _informative(self, count: int) -> I64:
        return self.pool.informative(count, self.search.archive.best, self.search.softness)

    def _begin(self, guesses: list[Sum]) -> None:
        """Start a search for each way to weigh the rows, and keep the one that explains most."""
        rows, rivals = self.pool.few(), list[Search]()
        for softness in self.pool.softnesses()[:2]:
            rivals.append(self._new(rows, self.pool.y, softness))
            rivals[-1].start(guesses)
            if rivals[-1].is_exact:
                break
        for search in rivals * _STAGE.trial_parents * (len(rivals) > 1):
            if not any(rival.is_exact for rival in rivals) and self.may_go_on(_STAGE.trial_seconds):
                search.step()
        self._choose(rivals, rows)

    def _choose(self, searches: list[Search], rows: I64) -> None:
        """Go on with the search whose best formula, with its own kind of errors, is shortest."""

        def length(search: Search) -> tuple[bool, float, float]:
            best = search.archive.best
            likeliest, cost = scatter.likeliest(self.pool.y[rows], self.pool.predict(best, rows))
            other = (likeliest == math.inf) != (search.softness == math.inf)
            cost += best.cost + _STAGE.other_errors * other
            return not search.is_exact, cost, search.softness

        self.search = min(searches, key=length)

    def _grow(self, seconds: float, patience: float = 1.0) -> None:
        """Grow formulas until one is exact, none has been better for a while, or time is up."""
        search, until = self.search, self.work / self.effort + seconds
        until -= _STAGE.step_seconds * search.rows.count / self.effort
        while not search.is_done:
            wait = _STAGE.patience + (search.archive.best.cost / _STAGE.patient_cost) ** 2
            if search.idle >= patience * (_STAGE.exact_patience if search.is_exact else wait):
                break
            if not self.may_go_on(until):
                self.settled = False
                return
            if not search.step():
                break
        self.settled = True

    def _persist(self) -> None:
        """While ever longer formulas keep fitting better, start afresh on other rows and weights.

        The target then has little noise, and a short law may well lie beyond the approximations.
        """
        pool, found, turn = self.pool, [self.search], 0
        softnesses, until = pool.softnesses(), self.work / self.effort + _STAGE.persistent_seconds
        while not self.settled and self._is_clean and self.may_go_on(until):
            if turn and self.search.has_met_noise():
                self.settled = True
                return
            if turn:
                search = self._new(pool.few(turn), pool.y, softnesses[turn % len(softnesses)])
                search.start()
                search.advice = [law.formula for old in found for law in old.archive.front[-2:]]
                found.append(search)
                self.search = search
            seconds = _STAGE.restart_seconds / min(self.effort, 1)
            self._grow(min(seconds, until - self.work / self.effort))
            self._choose(found, pool.few(turn + 1))
            self.settled, turn = self.search.is_exact or (self.settled and not turn), turn + 1

    def _confirm(self) -> None:
        """Check that a formula which is exact in absolute terms is so on the small targets too."""
        absolute, softness = self.search, self.pool.softnesses()[0]
        if absolute.is_exact and absolute.softness > softness:
            self.search = self._new(self.pool.few(), self.pool.y, softness)
            self.search.fit([Sum((ONE,)), absolute.archive.best.formula])
            if not self.search.is_exact:
                self.search.start(law.formula for law in absolute.archive.front)
                self._grow(_STAGE.first_seconds)
            self.search = self.search if self.search.is_exact else absolute

    def _add_rows(self) -> None:
        """Go on with more rows, and with relative errors that follow the formula, not the noise."""
        for stage, (count, seconds, patience) in enumerate(_STAGE.later):
            more = len(self.pool.usual) > self.search.rows.count
            reweigh = self.search.softness < math.inf and not stage
            if (more or reweigh) and not self.stopped:
                approximate = self._is_clean and not self.settled
                self._carried = self.search.archive.best.signature if more else ""
                self._move(self._informative(count))
                if not approximate and not self.search.is_exact:
                    self._grow(seconds, patience)
            if self.search.is_exact or self._is_clean or self._is_lawless:
                return

    def _move(self, rows: I64) -> None:
        """Carry the best formulas to other rows, which are weighted as their errors now suggest."""
        pool, old = self.pool, self.search
        best, front, softness = old.archive.best, old.archive.front, old.softness
        sizes = pool.predict(best)
        sizes = np.where(np.isfinite(sizes), sizes, pool.y)
        if not old.is_exact and len(pool.softnesses()) > 1:
            softness = scatter.likeliest(pool.y[rows], sizes[rows])[0]
        search = self._new(rows, pool.y if best.error < _STAGE.clean else sizes, softness)
        search.idle = 0 if self.may_go_on() else old.idle
        if len(rows) > _STAGE.few_rows:
            symbols = {symbol for law in front for symbol, _ in law.prefix}
            search.paired = sorted(s.column for s in symbols if s.kind == Kind.VARIABLE)
        search.fit([Sum((ONE,)), *(law.formula for law in front)], loosen=False)
        self.search = search
        if not search.is_exact and self.effort >= _STAGE.least_effort and self.may_go_on():
            count = _STAGE.carried * _STAGE.first_rows // max(len(rows) // 4, _STAGE.first_rows)
            shortest = sorted(old.archive.laws.values(), key=lambda law: law.length)[:count]
            search.forget()
            search.fit(law.formula for law in shortest if law.cost < _STAGE.long)

    def _review_wild(self) -> bool:
        """Find the wild rows anew, and say whether they have changed.

        A long formula may have bent to reach a wild row, so each formula on the front names
        suspects. The best one without them has the last word.
        """
        pool, search, before = self.pool, self.search, self.pool.wild
        witnesses = search.archive.front[-(1 if search.is_exact else _STAGE.witnesses) :]
        named = (pool.wild_for(law, search.softness) for law in witnesses)
        suspects = np.logical_or.reduce([before, *named])
        if not suspects.any():
            return False
        if (suspects != before).any():
            self._move(np.flatnonzero(~suspects)[: search.rows.count])
        pool.wild = pool.wild_for(self.search.archive.best, self.search.softness)
        changed = bool((pool.wild != before).any())
        self.search = self.search if changed else search
        return changed
