"""The places where a formula can grow, and how the formula responds to a change at each."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sratlas_core.arrays import F64
from sratlas_search.laws import tuning
from sratlas_search.laws.edits import bracketed
from sratlas_search.laws.formula import Factor, Outline, Product, Sum, Term, merged
from sratlas_search.laws.packing import pack
from sratlas_search.laws.rows import Rows
from sratlas_search.laws.screening import differentiate_formula
from sratlas_search.records import for_kernel


class Site(NamedTuple):
    """Some terms of one sum, or none of them. They can be multiplied, or added to."""

    outline: Outline
    owner: int
    """The sum."""
    chosen: tuple[Term, ...]
    others: tuple[Term, ...]
    response: F64
    """The derivative of the weighted formula by a factor on the chosen terms, or by a new term if
    none is chosen."""
    space: F64
    """The formula's tangent space, and then the residual that is to be explained."""
    logarithmic: bool = False
    """Whether that residual is the logarithm of the target over the formula."""

    def _whole(self) -> Term:
        if len(self.chosen) > 1:
            return bracketed(self.chosen)
        return self.chosen[0] if self.chosen else Term(1.0)

    def plus(self, product: Product, coefficient: float = 0.0) -> Sum:
        """Return the formula with the chosen terms times (1 + coefficient * product)."""
        if len(self.chosen) > 1:
            return self.times(Factor(Sum((Term(1.0), Term(coefficient, product, True)))))
        whole = self._whole()
        added = Term(whole.coefficient * coefficient, merged(whole.factors + product), True)
        return self.outline.with_terms(self.owner, (*self.others, *self.chosen, added))

    def times(self, *factors: Factor, scale: float = 1.0) -> Sum:
        """Return the formula with the chosen terms times some factors."""
        whole = self._whole()
        new = Term(whole.coefficient * scale, merged(whole.factors + factors), True)
        return self.outline.with_terms(self.owner, (*self.others, new))


def sites_of(formula: Sum, rows: Rows, loosen: bool) -> Iterator[Site]:
    """Yield a formula's sites, from the outside in."""
    outline = Outline(formula)
    space, residual, adjoints, products = differentiate_formula(
        *pack(outline, rows, loosen), *rows.arrays, for_kernel(tuning.Fitting)
    )
    if not np.isfinite(space.sum() + adjoints.sum()):
        return
    for s, (terms, function) in enumerate(outline.sums):
        if function != "exp":  # a term in an exponent is a factor on the term outside
            yield Site(outline, s, (), terms, adjoints[s], space)
        first = outline.firsts[s]
        shares = [t.coefficient * products[first + k] * adjoints[s] for k, t in enumerate(terms)]
        for k, term in enumerate(terms):
            yield Site(outline, s, (term,), terms[:k] + terms[k + 1 :], shares[k], space)
        if len(terms) > 1 and (function or not s):
            yield Site(outline, s, terms, (), sum(shares), space)  # type: ignore[arg-type]
    fitted = rows.target - residual
    if np.mean(residual**2) > tuning.Screening.far * np.mean(fitted**2) > 0:
        # A factor that is far from 1 shows better in the logarithm of the target over the formula.
        reach = tuning.Screening.log_reach
        wanted = fitted * np.clip(
            np.nan_to_num(np.log(np.abs(rows.target / fitted))), -reach, reach
        )
        space = space.copy()
        space[-1] = wanted - (space[:-1] @ wanted) @ space[:-1]
        yield Site(outline, 0, formula.terms, (), fitted, space, logarithmic=True)
