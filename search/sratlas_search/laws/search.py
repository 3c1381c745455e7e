"""One search, on one set of rows and weights."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

import numpy as np

from sratlas_core.threads import parallel, side_by_side
from sratlas_core.trees import Kind
from sratlas_search.laws import implicit, tuning
from sratlas_search.laws.archive import Archive, Law
from sratlas_search.laws.description import describe, signature
from sratlas_search.laws.edits import as_decimals, tidy, without_irrationals
from sratlas_search.laws.formula import Outline, Sum, is_tight, values_of
from sratlas_search.laws.growing import Grower
from sratlas_search.laws.hints import Hints
from sratlas_search.laws.language import SNAPPED_COEFFICIENTS, SNAPPED_POWERS, Language
from sratlas_search.laws.normal import Normaliser
from sratlas_search.laws.oddness import oddness
from sratlas_search.laws.packing import pack, unpack
from sratlas_search.laws.reshaping import reshapings, scales_in_roots, shortenings
from sratlas_search.laws.rows import Rows
from sratlas_search.laws.snapping import RESULTS, fit_and_snap
from sratlas_search.laws.starting import products, starts
from sratlas_search.laws.units import with_units
from sratlas_search.records import for_kernel

_STAGE = tuning.Searching


class Search:
    """Grows and reshapes the formulas in an archive, one parent at a time."""

    def __init__(
        self, rows: Rows, softness: float, language: Language, positive: list[int]
    ) -> None:
        self.softness = softness
        """How the rows' weights take the errors to scale, as `scatter` defines it."""
        self.rows, self.language, self.archive = rows, language, Archive()
        self.normal = Normaliser(positive)
        self.parents = 0
        self.idle = 0
        """How many parents have been grown since the best formula last got clearly better."""
        self.advice: list[Sum] = []
        """Formulas from other searches, whose parts are tried too."""
        self.paired = list(range(rows.width))
        """The columns that atoms may combine."""
        self._grower: Grower | None = None
        self._waiting: list[Sum] = []
        self._jobs: Iterator[int] = iter(())
        self._fitted = self._arithmetic = 0
        self._too_long: dict[Sum, float] = {}
        """Good formulas that break the caller's limits, with their errors."""
        self._tried: set[Sum] = set()

    @property
    def grower(self) -> Grower:
        self._grower = self._grower or Grower(self.rows, self.language.functions, self.paired)
        return self._grower

    @property
    def work(self) -> float:
        """An estimate of the processor seconds spent, which is the same on every machine."""
        arithmetic = self._arithmetic + (sum(self._grower.work) if self._grower else 0)
        overhead = _STAGE.child_seconds * self._fitted + _STAGE.parent_seconds * self.parents
        return float(overhead + _STAGE.arithmetic_seconds * arithmetic * self.rows.count)

    @property
    def is_exact(self) -> bool:
        return self.archive.best.error <= self.rows.exact

    @property
    def is_done(self) -> bool:
        """Whether the best formula is exact, and too short to be a mere approximation."""
        return self.is_exact and self.archive.best.cost < _STAGE.suspect_cost

    def start(self, guesses: Iterable[Sum] = ()) -> None:
        """Fit the first formulas."""
        self._jobs = iter(range(implicit.JOBS))
        self._waiting = list(products(self.rows, self.grower.atoms))
        self.fit([*starts(self.rows, self.language.functions), *self._waiting, *guesses])
        for job in range(implicit.JOBS):
            if not self.is_done:
                degree = tuning.Implicit.first_degree
                self.fit(_until_overflow(implicit.exact_relations(self.grower, job, degree)))

    def step(self) -> bool:
        """Grow one more parent, and say whether there was any."""
        before, front, turn = self.archive.best.length, self.archive.front, self.parents
        if self._waiting and turn % 2:
            # A product with the target's size may fit nothing until it has found its wave.
            self.fit(self._children(self._waiting.pop(0), []))
        elif (turn + 1) % _STAGE.revisit_every == 0 and len(front) > 2:
            # A simple formula may need just one part that the long ones have found since.
            simple = front[1 : 1 + _STAGE.revisited]
            again = simple[turn // _STAGE.revisit_every % len(simple)]
            others = [law.formula for law in front] + self.advice
            self.fit(self._children(again.formula, others), again.error)
        elif parent := self.archive.parent(turn % _STAGE.greedy_every == 0, turn % 2 == 1):
            self._breed(parent)
        else:
            return False
        self.parents += 1
        self._shorten()
        close = self.archive.best.error < _STAGE.implicit_error
        if close and self.parents >= _STAGE.implicit_after and not self.is_done:
            jobs = list(islice(self._jobs, _STAGE.implicit_jobs))
            found = _in_parallel(
                lambda job: list(_until_overflow(implicit.relations(self.grower, job))), jobs
            )
            self.fit(chain.from_iterable(found))
        self.idle = 0 if self.archive.best.length < before - _STAGE.progress else self.idle + 1
        return True

    def has_met_noise(self) -> bool:
        """Grow the best formula, and say whether it had room to grow and yet could not gain."""
        best = self.archive.best
        if len(best.prefix) > self.language.max_length - _STAGE.room:
            return False
        self._breed(best)
        return self.archive.best.length > best.length - _STAGE.progress

    def _breed(self, parent: Law) -> None:
        """Fit a parent's reshapings, choose its larger children meanwhile, and then fit those."""
        reshaped = self._untried(_until_overflow(reshapings(parent.formula)))
        _, children = side_by_side(
            lambda: self._fit(reshaped, math.inf, True), lambda: self._children(parent.formula, [])
        )
        if not self.is_done:
            self.fit(children, parent.error)

    def _shorten(self) -> None:
        """Cut parts from the cheapest formulas that beat the best one but break a limit."""
        best, too_long, self._too_long = self.archive.best, self._too_long, {}
        if self.language.max_length < _STAGE.short_limit:
            better = [formula for formula, error in too_long.items() if error < best.error]
            better.sort(
                key=lambda formula: (describe(formula), signature(formula), too_long[formula])
            )
            cuts = (cut for formula in better[: _STAGE.shortened] for cut in shortenings(formula))
            self.fit(cuts, loosen=False)

    def _children(self, formula: Sum, others: list[Sum]) -> list[Sum]:
        early = self.parents < _STAGE.thorough_parents
        thorough = early and self.rows.count <= tuning.Stages.few_rows
        hints, loosen = Hints.of([formula, *others]), self.parents % 2 == 0
        return self.grower.children(formula, hints, thorough, loosen, self._tried)

    def forget(self) -> None:
        """Let formulas that have been fitted be fitted again."""
        self._tried.clear()

    def polish(self) -> None:
        """Look for a shorter way to write the best formula."""
        reshaped: set[str] = set()
        for _ in range(_STAGE.polishing):
            best = self.archive.best
            near = [
                law for law in self.archive.laws.values() if law.error <= best.error * _STAGE.near
            ]
            fresh = [law for law in near if law.signature not in reshaped]
            if not fresh or (best.signature in reshaped and not self.is_exact):
                return
            parent = min(fresh, key=lambda law: law.length)
            reshaped.add(parent.signature)
            moves = chain(reshapings(parent.formula), scales_in_roots(parent.formula))
            self.fit([parent.formula, *_until_overflow(moves)], best.error * _STAGE.near)

    def fit(self, formulas: Iterable[Sum], bar: float = math.inf, loosen: bool = True) -> None:
        """Fit formulas, and keep the results that are under an error and have few rivals."""
        if fresh := self._untried(formulas):
            self._fit(fresh, bar, loosen)

    def _untried(self, formulas: Iterable[Sum]) -> list[Sum]:
        fresh = [formula for formula in dict.fromkeys(formulas) if formula not in self._tried]
        self._tried.update(fresh)
        return fresh

    def _fit(self, formulas: list[Sum], bar: float, loosen: bool) -> None:
        results = _in_parallel(lambda formula: self._fit_one(formula, bar, loosen), formulas)
        self._fitted += len(formulas)
        self._arithmetic += sum(work for _, work in results)
        self.archive.add([law for laws, _ in results for law in laws])

    def _fit_one(self, raw: Sum, bar: float, loosen: bool) -> tuple[list[Law], int]:
        rows = self.rows
        try:
            formula = tidy(raw)
        except ArithmeticError:
            return [], 0
        outline = Outline(formula)
        if not formula.terms or len(outline.terms) > max(rows.count - 2, 1):
            return [], 0
        cost = describe(formula)[0] - _STAGE.child_slack * len(outline.terms)
        bar, loose_bar = (min(bar, self.archive.bar(cost, tight)) for tight in (True, False))
        bar, loose_bar = (max(each, _STAGE.near * rows.exact) for each in (bar, loose_bar))
        packed = pack(outline, rows, loosen)
        errors, values = np.full(RESULTS, np.inf), np.empty((RESULTS, len(packed.values)))
        states = np.empty(values.shape, np.int64)
        work = fit_and_snap(
            *packed, *rows.arrays, SNAPPED_POWERS, SNAPPED_COEFFICIENTS, rows.floor, bar, loose_bar,
            for_kernel(tuning.Fitting), errors, values, states,
        )  # fmt: skip
        laws: list[Law] = []
        for result, error in enumerate(errors.tolist()):
            if error < bar and (not laws or not math.isclose(error, laws[-1].error, rel_tol=1e-6)):
                found = unpack(
                    outline, rows.width, values[result].tolist(), states[result].tolist()
                )
                laws += filter(None, [self._admit(found, error)])
        return laws, work

    def _admit(self, found: Sum, error: float) -> Law | None:
        """Rate a fitted formula in its normal form, unless it is not allowed or has many rivals."""
        formula, language, charge = self.normal(found), self.language, 0.0
        if formula is None or not error < self.archive.bar(describe(formula)[0], is_tight(formula)):
            return None
        if error > tuning.Stages.clean and describe(formula)[1]:
            formula = without_irrationals(formula)  # beside measured numbers, 9*pi/2 is chance
        rows = self.rows
        actual = float(
            np.mean((rows.target - rows.weights * values_of(formula, rows.columns)) ** 2)
        )
        if not actual <= _STAGE.near * (error + rows.exact):  # it overflows, or divides by zero
            return None
        if language.dimensions is not None:
            formula, count = with_units(formula, language.dimensions)
            charge += tuning.Costs.unit * count
        if (prefix := language.written(formula)) is None:
            formula = as_decimals(formula)  # which are shorter than fractions
            if (prefix := language.written(formula)) is None:
                self._too_long[formula] = error
                return None
        mentions = sum(symbol.kind == Kind.VARIABLE for symbol, _ in prefix)
        charge += (
            mentions * tuning.Costs.width * math.log(self.rows.width / tuning.Costs.usual_width)
        )
        charge += oddness(formula, self.rows) if error > self.rows.exact else 0.0
        return Law.of(formula, prefix, error, self.rows, charge)


def _until_overflow(formulas: Iterator[Sum]) -> Iterator[Sum]:
    """Yield a move's formulas, until their numbers leave the range of a float."""
    with suppress(ArithmeticError, np.linalg.LinAlgError):
        yield from formulas


def _in_parallel[T, R](function: Callable[[T], R], items: list[T]) -> list[R]:
    results: dict[int, R] = {}
    parallel(lambda k, _: results.update({k: function(items[k])}), len(items), 1)
    return [results[k] for k in range(len(items))]
