"""How many nats it takes to describe a formula."""

from sratlas_search.laws import tuning
from sratlas_search.laws.formula import Sum
from sratlas_search.laws.simple import POWERS, simple

_COSTS = tuning.Costs


def power_cost(power: float, fitted: bool = False) -> float:
    """Return what a column costs with this power."""
    if not power:
        return 0.0
    return _COSTS.column + (_COSTS.fitted_power if fitted else POWERS.get(power, _COSTS.odd_power))


def coefficient_cost(coefficient: float, fitted: bool) -> float:
    number = None if fitted else simple(coefficient)
    return min(number.cost, _COSTS.fitted - _COSTS.exact_saving) if number else _COSTS.fitted


def describe(formula: Sum) -> tuple[float, int]:
    """Return a formula's cost, and how many fitted numbers it has."""
    cost, powers, fitted, exact = _describe(formula, False)
    factors = formula.terms[0].factors if len(formula.terms) == 1 else ()
    if all(isinstance(f.base, int) for f in factors):
        usual = sum(f.fitted and abs(f.power) >= tuning.Screening.faint for f in factors)
        cost -= _COSTS.power_law * usual
    # Where one number is a measured one, the others are less likely to be simple.
    fitted += powers
    return cost + exact * (_COSTS.exact_beside_fitted if fitted else _COSTS.exact), fitted


def _describe(formula: Sum, inner: bool) -> tuple[float, int, int, int]:
    """Return a cost, and the numbers of fitted powers, fitted coefficients and exact ones."""
    terms, function = formula
    cost, powers, fitted = (
        _COSTS.functions.get(function, _COSTS.named_function),
        0,
        sum(term.fitted for term in terms),
    )
    exact = len(terms) - fitted
    if inner and (not function or (function == "log" and len(terms) == 1)):
        # One coefficient can be 1 at no loss, if the scale is put outside.
        cost, exact = cost + _COSTS.inner_scale * (not exact), max(exact - 1, 0)
    for term in terms:
        cost += _COSTS.term if term.factors else _COSTS.constant_term
        cost += coefficient_cost(term.coefficient, term.fitted)
        cost += _COSTS.minus * (term.coefficient < 0)
        for base, power, loose in term.factors:
            cost, powers = cost + power_cost(power, loose), powers + loose
            if not isinstance(base, int):
                more = _describe(base, True)
                cost += more[0] - _COSTS.column
                powers, fitted, exact = powers + more[1], fitted + more[2], exact + more[3]
    return cost, powers, fitted, exact


def signature(formula: Sum) -> str:
    """Return a text that is equal for formulas that differ only in their fitted numbers."""
    terms = []
    for term in formula.terms:
        factors = [
            f"{base if isinstance(base, int) else signature(base)}^{'?' if fitted else power}"
            for base, power, fitted in term.factors
        ]
        terms.append(f"{' '.join(factors)}*{'?' if term.fitted else f'{term.coefficient:.9g}'}")
    return f"{formula.function}({'+'.join(terms)})"
