"""Which formulas a search may give."""

from collections.abc import Iterable

import numpy as np

from sratlas_search.laws import tuning
from sratlas_search.laws.description import describe
from sratlas_search.laws.formula import FUNCTIONS, Sum
from sratlas_search.laws.normal import Normaliser, tidy
from sratlas_search.laws.simple import COEFFICIENTS, POWERS


class Language:
    def __init__(self, positive: Iterable[int]) -> None:
        self.functions = frozenset(FUNCTIONS)
        self.normal = Normaliser(positive)
        self.dearest = tuning.Searching.dearest
        self.powers = np.array(sorted(POWERS.items(), key=lambda row: row[1]))
        self.coefficients = np.array([(n.value, n.cost + 1.5) for n in COEFFICIENTS.values()])

    def tidy(self, formula: Sum) -> Sum | None:
        return tidy(formula)

    def admit(self, formula: Sum) -> Sum | None:
        normal = self.normal(formula)
        return normal if normal and normal.terms and describe(normal)[0] <= self.dearest else None
