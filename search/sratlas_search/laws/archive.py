"""The formulas that a search has kept, and which of them to grow next."""

import math
from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass

import numpy as np

from sratlas_core.arrays import I64
from sratlas_search.laws import tuning
from sratlas_search.laws.description import describe, signature
from sratlas_search.laws.formula import Sum, is_tight
from sratlas_search.laws.rows import Rows
from sratlas_search.laws.writing import Prefix

_STAGE = tuning.Searching


@dataclass(frozen=True)
class Law:
    """A fitted formula in normal form."""

    formula: Sum
    signature: str
    prefix: Prefix
    """Its tree, in the caller's operators."""
    tight: bool
    cost: float
    fitted: int
    """How many fitted numbers it has."""
    error: float
    length: float
    """The description length of the formula and its residuals together, in nats."""

    @staticmethod
    def of(formula: Sum, prefix: Prefix, error: float, rows: Rows, charge: float = 0.0) -> Law:
        """Rate a formula, which costs `charge` more than its parts.

        A fitted number costs the digits that the rows fix, which is more the closer the fit.
        """
        cost, fitted = describe(formula)
        cost, error = cost + charge, max(error, rows.exact)
        digits = 0.5 * math.log(rows.count) + tuning.Costs.fitted_overhead - tuning.Costs.fitted
        spare = rows.count - fitted - 1
        length = (
            cost + fitted * digits + 0.5 * spare * math.log(error)
            if spare > 0 or not formula.terms[0].factors
            else math.inf
        )
        return Law(
            formula, signature(formula), prefix, is_tight(formula), cost, fitted, error, length
        )


class _Shelf:
    """Formulas by rising cost, with the number of others that are both cheaper and better."""

    def __init__(self, laws: list[Law]) -> None:
        lengths = np.array([law.length for law in laws])
        rivals = np.tril(lengths[:, None] >= lengths, -1).sum(axis=1)
        rivals += _STAGE.useless * np.array([law.error > 1 + 1e-6 for law in laws], np.int64)
        self.laws = [law for law, count in zip(laws, rivals, strict=True) if count < _STAGE.rivals]
        self.rivals: I64 = rivals[rivals < _STAGE.rivals]
        self.costs = [law.cost for law in self.laws]
        self.bars, least = [math.inf], list[float]()
        for law in self.laws:
            least = sorted([*least, law.error])[: _STAGE.rivals]
            self.bars.append(least[-1] if len(least) == _STAGE.rivals else math.inf)

    def ranked(self) -> list[Law]:
        """Return the formulas from the most promising parent to the least."""
        order = np.argsort(self.rivals + np.array(self.costs) / _STAGE.cost_per_rival, stable=True)
        return [self.laws[k] for k in order]


class Archive:
    """Formulas that few others beat in both cost and description length.

    Fitted powers can imitate almost any curve, and would crowd out the formulas that lead to a law.
    So the tight formulas, which have none, also have a shelf of their own.
    """

    def __init__(self) -> None:
        self.laws: dict[str, Law] = {}
        self.grown: set[str] = set()
        self._shelves = _Shelf([]), _Shelf([])

    def add(self, laws: list[Law]) -> None:
        for law in laws:
            same = self.laws.get(law.signature)
            if law.length < math.inf and (same is None or law.error < same.error):
                self.laws[law.signature] = law
                if same and law.error < _STAGE.new_optimum * same.error:
                    self.grown.discard(law.signature)
        # Formulas with one error are one function, unless they are exact.
        spellings, kept = Counter[str](), []
        for law in sorted(self.laws.values(), key=lambda law: (law.cost, law.length)):
            spellings[key := f"{law.error:.5e}"] += 1
            kept += [law] * (spellings[key] <= _STAGE.spellings)
        self._shelves = _Shelf(kept), _Shelf([law for law in kept if law.tight])
        self.laws = {law.signature: law for shelf in self._shelves for law in shelf.laws}

    def bar(self, cost: float, tight: bool) -> float:
        """Return the error that a formula of some cost must get under to be kept."""
        shelf = self._shelves[tight]
        return shelf.bars[bisect_left(shelf.costs, cost)]

    @property
    def best(self) -> Law:
        return min(self.laws.values(), key=lambda law: law.length)

    @property
    def front(self) -> list[Law]:
        """The formulas with no rival, from the cheapest to the best."""
        shelf = self._shelves[0]
        return [law for law, rivals in zip(shelf.laws, shelf.rivals, strict=True) if not rivals]

    def ranked(self) -> list[Law]:
        return self._shelves[0].ranked()

    def parent(self, greedy: bool, tight: bool) -> Law | None:
        """Return a formula that has not been grown: the best one, or else a cheap and good one."""
        shelf = self._shelves[tight]
        laws = sorted(shelf.laws, key=lambda law: law.length)[:2] if greedy else []
        laws = [law for law in laws if law.cost < _STAGE.greedy_cost]
        for law in laws + shelf.ranked() + self._shelves[not tight].ranked():
            if law.signature not in self.grown:
                self.grown.add(law.signature)
                return law
        return None
