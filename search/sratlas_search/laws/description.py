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
    cost, count = _COSTS.functions[formula.function], 0
    for term in formula.terms:
        cost += _COSTS.term if term.factors else _COSTS.constant_term
        cost += coefficient_cost(term.coefficient, term.fitted)
        count += term.fitted
        for base, power, fitted in term.factors:
            cost, count = cost + power_cost(power, fitted), count + fitted
            if not isinstance(base, int):
                inner = describe(base)
                cost, count = cost + inner[0] - _COSTS.column, count + inner[1]
    return cost, count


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
