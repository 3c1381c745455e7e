"""One search, on one set of rows and weights."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from sratlas_core.threads import parallel
from sratlas_search.laws import tuning
from sratlas_search.laws.archive import Archive, Law
from sratlas_search.laws.description import describe
from sratlas_search.laws.formula import Outline, Sum
from sratlas_search.laws.growing import Grower
from sratlas_search.laws.language import Language
from sratlas_search.laws.packing import pack, unpack
from sratlas_search.laws.reshaping import reshapings
from sratlas_search.laws.rows import Rows
from sratlas_search.laws.snapping import RESULTS, fit_and_snap
from sratlas_search.laws.starting import products, starts
from sratlas_search.seeding.tuning import for_kernel

_STAGE = tuning.Searching


class Search:
    """Grows and reshapes the formulas in an archive, one parent at a time."""

    def __init__(self, rows: Rows, language: Language) -> None:
        self.rows, self.language, self.archive = rows, language, Archive()
        self.parents = 0
        self._grower: Grower | None = None
        self._waiting: list[Sum] = []
        self._fitted = self._fitting_work = 0
        self._tried: set[Sum] = set()

    @property
    def grower(self) -> Grower:
        self._grower = self._grower or Grower(self.rows, self.language.functions)
        return self._grower

    @property
    def work(self) -> float:
        """An estimate of the processor seconds spent, which is the same on every machine."""
        screening = self._grower.work + self._grower.periodogram.work if self._grower else 0
        arithmetic = _STAGE.fitting_seconds * self._fitting_work + _STAGE.screening_seconds * screening
        overhead = _STAGE.child_seconds * self._fitted + _STAGE.parent_seconds * self.parents
        return overhead + arithmetic * self.rows.count

    @property
    def is_exact(self) -> bool:
        return self.archive.best.error <= self.rows.exact

    def start(self) -> None:
        """Fit the first formulas."""
        self._waiting = list(products(self.rows, self.grower.atoms))
        self.fit([*starts(self.rows, self.grower.atoms, self.language.functions), *self._waiting])

    def step(self) -> bool:
        """Grow one more parent, and say whether there was any."""
        children: list[Sum] = []
        thorough = self.parents < _STAGE.thorough_parents
        if self._waiting and self.parents % 2:
            # A product with the target's size may fit nothing until it has found its wave.
            children = self.grower.children(self._waiting.pop(0), thorough)
        elif parent := self.archive.parent(greedy=self.parents % _STAGE.greedy_every == 0):
            self.fit(reshapings(parent.formula))
            if not self.is_exact and parent.cost < self.language.dearest:
                self.fit(self.grower.children(parent.formula, thorough), parent.error)
        else:
            return False
        self.fit(children)
        self.parents += 1
        return True

    def polish(self) -> None:
        """Look for a shorter way to write the best formula."""
        reshaped: set[str] = set()
        for _ in range(_STAGE.polishing):
            best = self.archive.best
            near = [law for law in self.archive.laws.values() if law.error <= best.error * _STAGE.near]
            fresh = [law for law in near if law.signature not in reshaped]
            if not fresh:
                return
            parent = min(fresh, key=lambda law: law.length)
            reshaped.add(parent.signature)
            self.fit([parent.formula, *reshapings(parent.formula)], best.error * _STAGE.near)

    def fit(self, formulas: Iterable[Sum], bar: float = math.inf, loosen: bool = True) -> None:
        """Fit formulas, and keep the results that are under an error and have few rivals."""
        fresh = [f for f in dict.fromkeys(formulas) if f not in self._tried]
        self._tried.update(fresh)
        results = _in_parallel(lambda formula: self._fit_one(formula, bar, loosen), fresh)
        self._fitted += len(fresh)
        self._fitting_work += sum(work for _, work in results)
        self.archive.add([law for laws, _ in results for law in laws])

    def _fit_one(self, raw: Sum, bar: float, loosen: bool) -> tuple[list[Law], int]:
        rows, language = self.rows, self.language
        formula = language.tidy(raw)
        if formula is None:
            return [], 0
        outline = Outline(formula)
        if len(outline.terms) >= rows.count:
            return [], 0
        bar = min(bar, self.archive.bar(describe(formula)[0] - _STAGE.child_slack * len(outline.terms)))
        bar = max(bar, _STAGE.near * rows.exact)
        packed = pack(outline, rows, loosen)
        errors, values = np.full(RESULTS, np.inf), np.empty((RESULTS, len(packed.values)))
        states = np.empty(values.shape, np.int64)
        work = fit_and_snap(
            *packed, *rows.arrays, language.powers, language.coefficients, rows.floor, bar, bar,
            for_kernel(tuning.Fitting), errors, values, states,
        )  # fmt: skip
        laws = []
        for result, error in enumerate(errors.tolist()):
            if error < bar and (not laws or not math.isclose(error, laws[-1].error, rel_tol=1e-6)):
                found = unpack(outline, rows.width, values[result].tolist(), states[result].tolist())
                if normal := language.admit(found):
                    laws.append(Law.of(normal, error, rows))
        return laws, work


def _in_parallel[T, R](function: Callable[[T], R], items: list[T]) -> list[R]:
    results: dict[int, R] = {}
    parallel(lambda k, _: results.update({k: function(items[k])}), len(items), 1)
    return [results[k] for k in range(len(items))]
