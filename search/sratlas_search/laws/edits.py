"""Small rewrites that moves make, and that prepare a move's result for a fit."""

from collections.abc import Callable, Iterable

from sratlas_search.laws.formula import WAVES, Factor, Sum, Term, merged, raised
from sratlas_search.laws.normal import in_phase, is_bracket
from sratlas_search.laws.simple import simple


def tidy(formula: Sum) -> Sum:
    """Open the brackets that a move has left idle, and change nothing else before a fit."""
    terms: list[Term] = []
    for coefficient, old, fitted in formula.terms:
        factors: list[Factor] = []
        for base, power, loose in old:
            base = base if isinstance(base, int) else tidy(base)
            plain = () if isinstance(base, int) or base.function else base.terms
            if len(plain) == 1 and power % 1 == 0 and (inner := plain[0]).coefficient:
                coefficient *= inner.coefficient**power
                fitted |= inner.fitted
                factors += raised(inner.factors, power)
            else:
                factors.append(Factor(base, power, loose))
        term = Term(coefficient, merged(factors), fitted)
        base, power, _ = term.factors[0] if len(term.factors) == 1 else Factor(0)
        if abs(coefficient) == 1 and not fitted and power == 1 and is_bracket(base):
            terms += [inner.scaled(coefficient) for inner in base.terms]
        else:
            terms.append(term)
    alike: dict[frozenset[Factor], Term] = {}
    for term in terms:
        same = alike.get(key := frozenset(term.factors))
        alike[key] = Term(same.coefficient + term.coefficient, same.factors, True) if same else term
    terms = list(alike.values())
    if formula.function in WAVES and len(terms) > 1 and not terms[-1].fitted:
        moving, function, _ = in_phase(tuple(terms), formula.function)
        return Sum(moving, function)
    return Sum(tuple(terms), formula.function)


def as_decimals(formula: Sum) -> Sum:
    """Return a formula in which every coefficient but 1 and -1 counts as fitted."""
    return _unsnapped(formula, lambda coefficient, _: abs(coefficient) != 1)


def without_irrationals(formula: Sum) -> Sum:
    """Return a formula in which roots and multiples of π count as fitted, except inside waves."""

    def is_irrational(coefficient: float, function: str) -> bool:
        number = simple(coefficient)
        return function not in WAVES and bool(number and (number.pis or number.root))

    return _unsnapped(formula, is_irrational)


def _unsnapped(formula: Sum, chosen: Callable[[float, str], bool]) -> Sum:
    """Mark as fitted the coefficients that are `chosen`, given the function that they are in."""
    terms = (
        Term(
            coefficient,
            tuple(
                f if isinstance(f.base, int) else f._replace(base=_unsnapped(f.base, chosen))
                for f in factors
            ),
            fitted or chosen(coefficient, formula.function),
        )
        for coefficient, factors, fitted in formula.terms
    )
    return Sum(tuple(terms), formula.function)


def bracketed(terms: Iterable[Term], power: float = 1.0) -> Term:
    """Return terms as one, whose bracket starts with a coefficient of 1."""
    first, *others = terms
    scale = first.coefficient
    inner = (
        Term(1.0, first.factors),
        *(Term(t.coefficient / scale, t.factors, True) for t in others),
    )
    return Term(scale, (Factor(Sum(inner), power),), True)


def ratio(term: Term, to: Term) -> Term:
    factors = merged([*term.factors, *raised(to.factors, -1)])
    return Term(term.coefficient / to.coefficient, factors, True)
