"""What the columns' units say about a formula."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from sratlas_core.arrays import F64
from sratlas_search.laws.formula import Factor, Product, Sum, Term, applied, substituted

_ROUNDING = 1e-9


def with_units(formula: Sum, dimensions: F64) -> tuple[Sum, int]:
    """Make a formula dimensionally sound, and count the coefficients that have units for it.

    Those coefficients become fitted ones, since no number with a unit is exact.
    """
    count = 0

    def visit(node: Sum, wanted: F64 | None) -> tuple[Sum, F64]:
        nonlocal count
        terms, units = [], []
        for term in node.terms:
            factors, unit = [], np.zeros(dimensions.shape[1])
            for factor in term.factors:
                if isinstance(base := factor.base, int):
                    own = dimensions[base]
                else:
                    base, own = visit(base, 0 * unit if base.function else None)
                factors.append(factor._replace(base=base))
                unit = unit + factor.power * own
            terms.append(term._replace(factors=tuple(factors)))
            units.append(unit)
        if wanted is None:
            wanted = units[min(range(len(terms)), key=lambda k: terms[k].fitted)]
        lacking = (np.abs(np.array(units) - wanted).max(axis=1, initial=0) > _ROUNDING).tolist()
        count += sum(lacking)
        marked = (
            t._replace(fitted=t.fitted or lacks) for t, lacks in zip(terms, lacking, strict=True)
        )
        return Sum(tuple(marked), node.function), wanted

    return visit(formula, dimensions[-1])[0], count


class Groups(NamedTuple):
    """A product with the target's unit, and a basis of the products with none.

    A law with no constant that has a unit is the first times a function of the others, by
    Buckingham's theorem. There are fewer of them than there are columns.
    """

    scale: Product
    pure: list[Product]

    @staticmethod
    def of(dimensions: F64) -> Groups | None:
        """Return the groups, or None if no product has the target's unit or no column has one."""
        basis: list[int] = []
        products: list[Product] = []
        for j, unit in enumerate(dimensions):
            powers = np.linalg.lstsq(dimensions[basis].T, unit)[0] if basis else np.zeros(0)
            if np.abs(powers @ dimensions[basis] - unit).max(initial=0) > _ROUNDING:
                basis.append(j)
                continue
            exact = [Fraction(power).limit_denominator(12) for power in powers]
            if j == len(dimensions) - 1:
                scale = (Factor(k, float(p)) for k, p in zip(basis, exact, strict=True) if p)
                return Groups(tuple(scale), products) if basis else None
            whole = math.lcm(*(power.denominator for power in exact))
            others = (Factor(k, float(-p * whole)) for k, p in zip(basis, exact, strict=True) if p)
            products.append((*others, Factor(j, float(whole))))
        return None

    def restored(self, formula: Sum) -> Sum:
        """Return a formula of the pure groups as one of the columns, in the target's unit."""
        return Sum((Term(1.0, (*self.scale, applied("", *substituted(formula, self.pure).terms))),))
