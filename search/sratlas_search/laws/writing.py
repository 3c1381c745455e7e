"""Formulas as trees, in the shape in which a person would write them."""

import math
from collections.abc import Container
from functools import reduce

from sratlas_core.trees import CONSTANT, Node, Symbol, fold, operator, variable
from sratlas_search.laws.formula import WAVES, Factor, Sum, Term, raised
from sratlas_search.laws.simple import POWERS, Simple, simple

type Prefix = list[Node]

_NAMED_POWERS = {0.5: "sqrt", 2.0: "square", 3.0: "cube"}


def write(formula: Sum, operators: Container[str] = ("pow", "sub", "div")) -> Prefix:
    """Return a formula's nodes in prefix order. Powers, `-` and `/` suit the `operators`."""
    written = _sum(formula)
    written = written if "pow" in operators else fold(written, _without_pow)
    written = written if "div" in operators else fold(written, _without_div)
    return written if "sub" in operators else fold(written, _without_sub)


def _without_sub(symbol: Symbol, value: float, children: list[Prefix]) -> Prefix:
    """Add a term with a negative coefficient, in place of subtracting it."""
    if symbol.name == "sub":
        left, right = children
        at = next(at for at, (s, _) in enumerate(right) if s.name not in ("mul", "div"))
        if right[at][0] == CONSTANT:
            return _apply("add", left, [*right[:at], *_number(-right[at][1]), *right[at + 1 :]])
    return [(symbol, value), *(node for child in children for node in child)]


def _without_div(symbol: Symbol, value: float, children: list[Prefix]) -> Prefix:
    """Multiply by a number's reciprocal, in place of dividing by the number."""
    if symbol.name == "div" and children[1][0][0] == CONSTANT:
        return _apply("mul", _number(1 / children[1][0][1]), children[0])
    return [(symbol, value), *(node for child in children for node in child)]


def _without_pow(symbol: Symbol, value: float, children: list[Prefix]) -> Prefix:
    def power(base: Prefix, size: float) -> Prefix:
        if size in _NAMED_POWERS:
            return _apply(_NAMED_POWERS[size], base)
        if size % 1:
            return _apply("sqrt", power(base, 2 * size))
        if size % 2:
            return base if size == 1 else _apply("mul", base, power(base, size - 1))
        return _apply("square", power(base, size / 2))

    kind, size = children[1][0] if symbol.name == "pow" else (None, 0.0)
    if kind == CONSTANT and size > 0 and size in POWERS and 4 * size % 1 == 0:
        return power(children[0], size)
    return [(symbol, value), *(node for child in children for node in child)]


def _sum(formula: Sum, inner: bool = False) -> Prefix:
    terms = [_with_positive_sign(term) for term in formula.terms] or [Term(0.0)]
    # Positive terms come first, which spares a minus sign. People write 1/(1 + u) and log(1 + u).
    one_first = inner and formula.function in ("", "log")
    terms.sort(key=lambda term: (term.coefficient < 0, one_first and term != Term(1.0)))
    first, angle = terms[0], formula.function in WAVES
    written = _term(first, angle)
    for term in terms[1:]:
        name = "sub" if term.coefficient < 0 else "add"
        unsigned = term._replace(coefficient=abs(term.coefficient))
        written = _apply(name, written, _term(unsigned, angle))
    if formula.function == "exp" and len(terms) == 1 and (power := _variable_power(first)):
        return power
    return _apply(formula.function, written) if formula.function else written


def _apply(name: str, *arguments: Prefix) -> Prefix:
    return [(operator(name), 1.0), *(node for argument in arguments for node in argument)]


def _number(value: float) -> Prefix:
    return [(CONSTANT, float(value))]


def _variable_power(term: Term) -> Prefix | None:
    """Write exp(v*log(u)) as u**v."""
    for factor in term.factors:
        base = factor.base
        if not isinstance(base, int) and base.function == "log" and factor.power == 1:
            rest = term._replace(factors=tuple(f for f in term.factors if f != factor))
            return _apply("pow", _sum(Sum(base.terms), inner=True), _term(rest))
    return None


def _with_positive_sign(term: Term) -> Term:
    """Move a minus sign into one of a term's factors, if that can take it."""
    for place, (base, power, _) in enumerate(term.factors if term.coefficient < 0 else ()):
        if not isinstance(base, int) and power % 2 == 1 and (negated := _negated(base)):
            factors = (*term.factors[:place], Factor(negated, power), *term.factors[place + 1 :])
            return Term(-term.coefficient, factors, term.fitted)
    return term


def _negated(base: Sum) -> Sum | None:
    """Turn round a difference, or the fraction in a logarithm."""
    (first, *others), function = base
    if not function and any(term.coefficient < 0 for term in base.terms):
        return Sum(tuple(term.scaled(-1) for term in base.terms))
    fraction = not others and any(f.power < 0 and not f.fitted for f in first.factors)
    if function == "log" and fraction and first.coefficient:
        return Sum((Term(1 / first.coefficient, raised(first.factors, -1), first.fitted),), "log")
    return None


def _term(term: Term, angle: bool = False) -> Prefix:
    number = None if term.fitted else simple(term.coefficient)
    roots = [f for f in term.factors if abs(f.power) == 0.5 and not f.fitted]
    if len(roots) + bool(number and number.root) < 2:
        roots = []
    above, below = _sides([f for f in term.factors if f not in roots])
    if roots:
        inside = _sides([Factor(f.base, 2 * f.power) for f in roots])
        if number and number.root:
            inside, number = _with_number(number._replace(root=False), *inside), simple(1.0)
        if inside[0]:
            above.append(_apply("sqrt", _fraction(*inside)))
        else:
            below.append(_apply("sqrt", _fraction(inside[1], [])))
    if number:
        above, below = _with_number(number, above, below, angle)
    else:
        above.insert(0, _number(abs(term.coefficient)))
    if term.coefficient < 0:
        first = above[0] if above else _number(1)
        negated = _number(-first[0][1]) if first[0][0] == CONSTANT else _apply("neg", first)
        above[:1] = [negated]
    return _fraction(above, below)


def _sides(factors: list[Factor]) -> tuple[list[Prefix], list[Prefix]]:
    """Write factors above and below a fraction's bar."""
    sides: tuple[list[Prefix], list[Prefix]] = [], []
    for base, power, fitted in factors:
        below = power < 0 and not fitted
        size = -power if below else power
        written = [(variable(base), 1.0)] if isinstance(base, int) else _sum(base, inner=True)
        if size == 0.5 and not fitted:
            written = _apply("sqrt", written)
        elif size != 1:
            thirds = not fitted and size * 4 != round(size * 4) and size * 3 == round(size * 3)
            exponent = _apply("div", _number(size * 3), _number(3)) if thirds else _number(size)
            written = _apply("pow", written, exponent)
        sides[below].append(written)
    return sides


def _with_number(
    number: Simple, above: list[Prefix], below: list[Prefix], angle: bool = False
) -> tuple[list[Prefix], list[Prefix]]:
    """Put a simple number in front of a fraction's two sides. Half an `angle` is written x/2."""
    if number.root:
        over, under = _with_number(number._replace(root=False), [], [])
        if over:
            return [_apply("sqrt", _fraction(over, under)), *above], below
        return above, [_apply("sqrt", _fraction(under, [])), *below]
    top, bottom = number.ratio.as_integer_ratio()
    decimal = 10**6 % bottom == 0 and (
        top > 1 or bottom % 5 == 0 or not (below or (angle and above))
    )
    if decimal and not number.pis:
        top, bottom = number.value, 1  # type: ignore[assignment]
    sides = [[_number(whole)] if whole != 1 else [] for whole in (top, bottom)]
    if number.pis:
        size, pi = abs(number.pis), _number(math.pi)
        sides[number.pis < 0].append(_apply("pow", pi, _number(size)) if size > 1 else pi)
    return sides[0] + above, sides[1] + below


def _fraction(above: list[Prefix], below: list[Prefix]) -> Prefix:
    def product(parts: list[Prefix]) -> Prefix:
        return reduce(lambda left, right: _apply("mul", left, right), parts or [_number(1)])

    return _apply("div", product(above), product(below)) if below else product(above)
