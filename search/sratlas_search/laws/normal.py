"""The normal form: of the ways to write one function, the one that a person would choose."""

import math
from collections.abc import Iterable
from typing import TypeGuard

from sratlas_core.operators import OPERATORS
from sratlas_search.laws import tuning
from sratlas_search.laws.description import coefficient_cost, power_cost, signature
from sratlas_search.laws.formula import WAVES, Factor, Product, Sum, Term, merged, raised
from sratlas_search.laws.simple import POWERS, simple

_ODD = ("sin", "tanh", "atan", "asin")


class Normaliser:
    """Rewrites formulas without changing their values.

    Which rewrites are sound depends on the columns that are `positive` on every row.
    """

    def __init__(self, positive: Iterable[int]) -> None:
        self.positive = frozenset(positive)

    def __call__(self, formula: Sum, cleared: bool = False) -> Sum | None:
        """Return a formula's normal form, or None if a constant in it has no finite value.

        If it is `cleared`, a/(1/x + b) becomes the longer c*x/(x + d), which people know better.
        """
        try:
            normaliser = _Clearing(self.positive) if cleared else self
            return Sum(normaliser._terms(formula.terms) or (Term(0.0),))
        except ArithmeticError, ValueError:
            return None

    def _terms(self, terms: Iterable[Term]) -> tuple[Term, ...]:
        alike: dict[Product, Term] = {}
        for old in terms:
            for term in _opened(self._term(old)) if old.coefficient else ():
                if same := alike.get(term.factors):
                    total = same.coefficient + term.coefficient
                    term = _term(total, term.factors, same.fitted or term.fitted)
                alike[term.factors] = term
        kept = [term for term in alike.values() if term.coefficient]
        return tuple(sorted(kept, key=_term_order) if len(kept) > 1 else kept)

    def _term(self, term: Term) -> Term:
        coefficient, fitted = term.coefficient, term.fitted
        factors: list[Factor] = []
        exponent: list[Term] = []
        for factor in term.factors:
            base, power, loose = factor
            if isinstance(base, int):
                factors.append(factor)
            elif base.function == "exp":
                exponent += [_term(t.coefficient * power, t.factors, t.fitted or loose)
                             for t in base.terms]  # fmt: skip
            elif power:
                part = self._power(Sum(self._terms(base.terms), base.function), power, loose)
                coefficient, fitted = coefficient * part.coefficient, fitted or part.fitted
                for inner in part.factors:
                    if isinstance(inner.base, int) or inner.base.function != "exp":
                        factors.append(inner)
                    else:
                        exponent += inner.base.terms
        if exponent:
            part = self._exponential(self._terms(exponent))
            coefficient, fitted = coefficient * part.coefficient, fitted or part.fitted
            factors += part.factors
        term = Term(coefficient, merged(factors), fitted)
        for factor in term.factors:
            if is_bracket(factor.base):
                term = self._balanced(term, factor)
        ordered = in_order(map(_exact_power, merged(term.factors)))
        return _term(term.coefficient, ordered, term.fitted)

    def _power(self, base: Sum, power: float, fitted: bool) -> Term:
        """Return a power of a sum, with whatever can be taken out of it."""
        terms, function = base
        if not any(term.factors for term in terms):
            value = sum(term.coefficient for term in terms)
            value = float(OPERATORS[function].function(value)) if function else value
            return Term(math.pow(value, power), (), fitted or any(t.fitted for t in terms))
        whole, sign = not fitted and power == round(power), 1.0
        if not function and len(terms) == 1:
            coefficient, factors, loose = terms[0]
            if whole or all(map(self._is_positive, factors)):
                factors = tuple(Factor(b, p * power, f or fitted) for b, p, f in factors)
                scale = self._term(Term(math.pow(coefficient, power), factors, loose))
                return scale._replace(fitted=scale.fitted or (fitted and coefficient != 1))
        if function == "log" and whole and len(terms) == 1 and len(terms[0].factors) == 1:
            coefficient, (inner,), loose = terms[0]
            if inner.power != 1 and self._is_positive(Factor(inner.base)):
                lone = _term(math.pow(coefficient, 1 / inner.power), (Factor(inner.base),), loose)
                return Term(inner.power**power, (Factor(Sum((lone,), "log"), power),), inner.fitted)
        if function in WAVES and whole:
            terms, function, sign = in_phase(terms, function)
        if terms[0].coefficient < 0 and (function == "cos" or (function in _ODD and whole)):
            terms = tuple(term.scaled(-1) for term in terms)
            sign = sign if function == "cos" else -sign
        return Term(sign**power if whole else 1.0, (Factor(Sum(terms, function), power, fitted),))

    def _exponential(self, terms: tuple[Term, ...]) -> Term:
        """Return exp(terms), with constants and logarithms taken out of it."""
        outside, inside = Term(1.0), []
        for term in terms:
            base, power, _ = term.factors[0] if len(term.factors) == 1 else Factor(0)
            if not term.factors:
                scale = outside.coefficient * math.exp(term.coefficient)
                outside = Term(scale, outside.factors, True)
            elif not isinstance(base, int) and base.function == "log" and power == 1:
                part = self._power(Sum(base.terms), term.coefficient, term.fitted)
                outside = Term(
                    outside.coefficient * part.coefficient,
                    outside.factors + part.factors,
                    outside.fitted or part.fitted,
                )
            else:
                inside.append(term)
        return outside.times(Factor(Sum(tuple(inside), "exp"))) if inside else outside

    def _balanced(self, term: Term, bracket: Factor) -> Term:
        """Move factors and a scale into or out of a bracket, wherever that is cheaper."""
        assert not isinstance(bracket.base, int)
        if bracket not in term.factors:
            return term
        terms, (_, power, fitted) = bracket.base.terms, bracket
        outer = {f.base: f for f in term.factors if f is not bracket and f != bracket}
        inner = [{f.base: f for f in t.factors} for t in terms]
        whole = not fitted and power == round(power)
        options: dict[int | Sum, dict[float, float]] = {}
        for base in dict.fromkeys(base for factors in inner for base in factors):
            absent = Factor(base, 0.0)
            here, out = [factors.get(base, absent) for factors in inner], outer.get(base, absent)
            if not any(f.fitted for f in (*here, out)) and (whole or self._is_positive(absent)):
                options[base] = self._shifts(base, [f.power for f in here], out.power, bracket)
        # Either each base goes where it is cheapest, or one term becomes a plain number.
        shifts = {base: min(costs, key=costs.__getitem__) for base, costs in options.items()}
        least = sum(options[base][shift] for base, shift in shifts.items())
        for plain, factors in zip(terms, inner, strict=True):
            if factors.keys() <= options.keys():
                other = {base: -factors[base].power if base in factors else 0.0 for base in options}
                cost = sum(options[base][shift] for base, shift in other.items())
                usual = not whole and self._is_usual_in_root(plain, len(options))
                cost -= tuning.Costs.plain_number_in_root if usual else tuning.Costs.plain_number
                if cost < least:
                    shifts, least = other, cost
        moved = [Factor(base, shift) for base, shift in shifts.items() if shift]
        if moved:
            terms = self._terms(t.times(*moved) for t in terms)
        pivot = min(terms, key=lambda pivot: _pivot_cost(pivot, terms, term, bracket))
        scale = abs(pivot.coefficient)
        if scale != 1 or pivot.fitted:
            terms = tuple(
                Term(math.copysign(1.0, t.coefficient), t.factors) if t is pivot
                else _term(t.coefficient / scale, t.factors, t.fitted or pivot.fitted)
                for t in terms
            )  # fmt: skip
        taken = [Factor(f.base, -f.power * power, fitted) for f in moved]
        kept = merged([*outer.values(), *taken, Factor(Sum(terms), power, fitted)])
        loose = term.fitted or pivot.fitted or (fitted and scale != 1)
        return Term(term.coefficient * scale**power, kept, loose)

    def _shifts(
        self, base: int | Sum, inside: list[float], outside: float, bracket: Factor
    ) -> dict[float, float]:
        """Return the powers of a base that a bracket may be multiplied by, with their costs."""
        positive, extra = self._is_positive(Factor(base)), 0.0
        if not isinstance(base, int):
            extra = tuning.Costs.repeated_sum

        def cost(shift: float) -> float:
            powers = [power + shift for power in inside]
            left = round(outside - shift * bracket.power, 9)
            if shift and not positive and (min(powers) < 0 or shift != round(shift)):
                return math.inf
            total = sum(power_cost(power) + extra * bool(power) for power in powers)
            total += power_cost(left, bracket.fitted and bool(shift)) + extra * bool(left)
            return total + tuning.Costs.inner_fraction * sum(power < 0 for power in powers)

        shifts = {0.0, *(-power for power in inside)}
        if not bracket.fitted:
            shifts.add(outside / bracket.power)
        return {shift: cost(shift) for shift in sorted(shifts, key=abs)}

    def _is_usual_in_root(self, plain: Term, bases: int) -> bool:
        """Say whether people would make this term a plain number, in a root over so many bases."""
        return True

    def _is_positive(self, factor: Factor) -> bool:
        base = factor.base
        if isinstance(base, int):
            return base in self.positive
        if base.function == "exp" or factor.power != round(factor.power):
            return True
        return not base.function and all(
            term.coefficient > 0 and all(map(self._is_positive, term.factors))
            for term in base.terms
        )


class _Clearing(Normaliser):
    def _term(self, term: Term) -> Term:
        """Also multiply both sides of a fraction by what both divide by."""
        term = super()._term(term)
        sides = {f.power: f.base for f in term.factors if is_bracket(f.base) and not f.fitted}
        if not (is_bracket(above := sides.get(1, 0)) and is_bracket(below := sides.get(-1, 0))):
            return term
        divisors = [
            {f for t in side.terms for f in t.factors if f.power < 0} for side in (above, below)
        ]
        common = raised(in_order(f for f in divisors[0] & divisors[1] if not f.fitted), -1)

        def cleared(factor: Factor) -> Factor:
            if factor not in (Factor(above), Factor(below, -1.0)):
                return factor
            terms = (above if factor.power > 0 else below).terms
            new = (t._replace(factors=in_order(merged(t.factors + common))) for t in terms)
            return factor._replace(base=Sum(tuple(sorted(new, key=_term_order))))

        return term._replace(factors=tuple(map(cleared, term.factors)))

    def _shifts(
        self, base: int | Sum, inside: list[float], outside: float, bracket: Factor
    ) -> dict[float, float]:
        shifts = super()._shifts(base, inside, outside, bracket)
        assert not isinstance(bracket.base, int)
        lone = sum(len(term.factors) for term in bracket.base.terms) == 1
        if lone and bracket.power < 0 and bracket.power % 1 == 0:
            return {
                s: cost + tuning.Costs.uncleared * (min(inside) + s < 0)
                for s, cost in shifts.items()
            }
        return shifts

    def _is_usual_in_root(self, plain: Term, bases: int) -> bool:
        """People write sqrt(1 - u/v) and sqrt(u - 1), but seldom sqrt(v/u - 1)."""
        return plain.coefficient > 0 or bases == 1


def is_bracket(base: int | Sum) -> TypeGuard[Sum]:
    return not isinstance(base, int) and not base.function and len(base.terms) > 1


def _term(coefficient: float, factors: Product, fitted: bool) -> Term:
    """Make a term whose coefficient counts as exact only if it is still simple."""
    if not math.isfinite(coefficient):
        raise OverflowError
    if fitted or not coefficient or abs(coefficient) == 1:
        return Term(coefficient, factors, fitted)
    number = simple(coefficient)
    return Term(
        math.copysign(number.value, coefficient) if number else coefficient, factors, not number
    )


def _exact_power(factor: Factor) -> Factor:
    """Undo the rounding in a sum or product of exact powers."""
    if factor.fitted or factor.power in POWERS:
        return factor
    twelfths = round(12 * factor.power)
    if abs(12 * factor.power - twelfths) < 1e-9:
        return Factor(factor.base, twelfths / 12)
    return factor._replace(fitted=True)


def _opened(term: Term) -> tuple[Term, ...]:
    """Multiply out a constant times a bracket, unless the bracket saves repeating the constant."""
    if len(term.factors) != 1 or term.factors[0][1:] != (1, False):
        return (term,)
    base = term.factors[0].base
    if isinstance(base, int) or base.function:
        return (term,)
    opened = tuple(
        _term(t.coefficient * term.coefficient, t.factors, t.fitted or term.fitted)
        for t in base.terms
    )
    before = sum(coefficient_cost(t.coefficient, t.fitted) for t in (term, *base.terms))
    after = sum(coefficient_cost(t.coefficient, t.fitted) for t in opened)
    return opened if after <= before + tuning.Costs.functions[""] + tuning.Costs.term else (term,)


def in_phase(terms: tuple[Term, ...], function: str) -> tuple[tuple[Term, ...], str, float]:
    """Take whole quarter turns out of a wave's phase, and return its terms, function and sign."""
    if terms[-1].factors:
        return terms, function, 1.0
    *moving, phase = terms
    quarters = round(phase.coefficient / (math.pi / 2))
    rest = phase.coefficient - quarters * math.pi / 2
    if abs(rest) > 1e-9:  # a true phase: only whole half turns go, which keeps the function
        halves = round(phase.coefficient / math.pi) if phase.fitted else 0
        phase = phase._replace(coefficient=phase.coefficient - halves * math.pi)
        return (*moving, phase), function, -1.0 if halves % 2 else 1.0
    quarters += function == "cos"
    return tuple(moving), WAVES[quarters % 2], -1.0 if quarters % 4 > 1 else 1.0


def _pivot_cost(
    pivot: Term, terms: tuple[Term, ...], outer: Term, bracket: Factor
) -> tuple[float, bool, bool]:
    """Return what the coefficients cost if a bracket is divided by that of one of its terms."""
    scale = abs(pivot.coefficient)
    cost = sum(
        coefficient_cost(t.coefficient / scale, t.fitted or pivot.fitted)
        for t in terms
        if t is not pivot
    )
    loose = outer.fitted or pivot.fitted or (bracket.fitted and scale != 1)
    cost += coefficient_cost(outer.coefficient * scale**bracket.power, loose)
    # On a tie, K + x is better than 1 + x/K, but 1 + x**2/2 stays as it is.
    return round(cost, 6), bool(pivot.factors) != any(t.fitted for t in terms), scale != 1


def in_order(factors: Iterable[Factor]) -> Product:
    return tuple(sorted(factors, key=_factor_order))


def _factor_order(factor: Factor) -> tuple[int, str]:
    base = factor.base
    return (base, "") if isinstance(base, int) else (1 << 30, signature(base))


def _term_order(term: Term) -> tuple[bool, list[tuple[tuple[int, str], float]]]:
    return not term.factors, [(_factor_order(f), -f.power) for f in term.factors]
