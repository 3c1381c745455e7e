"""The formulas that a search has kept, and which of them to grow next."""

import math
from dataclasses import dataclass

import numpy as np

from sratlas_core.arrays import F64, I64
from sratlas_search.laws import tuning
from sratlas_search.laws.description import describe, signature
from sratlas_search.laws.formula import Sum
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
        length = cost + fitted * digits + 0.5 * spare * math.log(error) if spare > 0 or not formula.terms[0].factors else math.inf
        return Law(formula, signature(formula), prefix, cost, fitted, error, length)


class Archive:
    """Formulas that few others beat in both cost and description length."""

    def __init__(self) -> None:
        self.laws: dict[str, Law] = {}
        self.grown: set[str] = set()
        self._rivals: I64 = np.zeros(0, np.int64)
        self._costs: F64 = np.zeros(0)
        self._bars: list[float] = []

    def add(self, laws: list[Law]) -> None:
        for law in laws:
            same = self.laws.get(law.signature)
            if law.length < math.inf and (same is None or law.error < same.error):
                self.laws[law.signature] = law
                if same and law.error < _STAGE.new_optimum * same.error:
                    self.grown.discard(law.signature)
        ordered = sorted(self.laws.values(), key=lambda law: (law.cost, law.length))
        # Formulas with one error are one function, unless they are exact. The cheapest two stay.
        spellings: dict[str, int] = {}
        kept = []
        for law in ordered:
            key = f"{law.error:.5e}"
            spellings[key] = spellings.get(key, 0) + 1
            if spellings[key] <= _STAGE.spellings:
                kept.append(law)
        lengths = np.array([law.length for law in kept])
        rivals = np.tril(lengths[:, None] >= lengths, -1).sum(axis=1)
        rivals += _STAGE.useless * np.array([law.error > 1 + 1e-6 for law in kept], np.int64)
        kept = [law for law, count in zip(kept, rivals, strict=True) if count < _STAGE.rivals]
        self.laws, self._rivals = {law.signature: law for law in kept}, rivals[rivals < _STAGE.rivals]
        self._costs = np.array([law.cost for law in kept])
        self._bars, least = [math.inf], list[float]()
        for law in kept:
            least = sorted([*least, law.error])[: _STAGE.rivals]
            self._bars.append(least[-1] if len(least) == _STAGE.rivals else math.inf)

    def bar(self, cost: float) -> float:
        """Return the error that a formula of some cost must get under to be kept."""
        return self._bars[int(np.searchsorted(self._costs, cost))] if self.laws else math.inf

    @property
    def best(self) -> Law:
        return min(self.laws.values(), key=lambda law: law.length)

    @property
    def front(self) -> list[Law]:
        """The formulas with no rival, from the cheapest to the best."""
        return [law for law, rivals in zip(self.laws.values(), self._rivals, strict=True) if not rivals]

    def ranked(self) -> list[Law]:
        """Return the formulas from the most promising parent to the least."""
        laws = list(self.laws.values())
        order = np.argsort(self._rivals + self._costs / _STAGE.cost_per_rival, stable=True)
        return [laws[k] for k in order]

    def parent(self, greedy: bool) -> Law | None:
        """Return a formula that has not been grown: the best one, or else a cheap and good one."""
        laws = sorted(self.laws.values(), key=lambda law: law.length)[:2] if greedy else []
        laws = [law for law in laws if law.cost < _STAGE.greedy_cost]
        for law in laws + self.ranked():
            if law.signature not in self.grown:
                self.grown.add(law.signature)
                return law
        return None
