"""Moves that make a formula smaller, or write it another way from which a fit can go further."""

import math
from collections.abc import Iterator
from itertools import combinations, islice, permutations

import numpy as np

from sratlas_search.laws import tuning
from sratlas_search.laws.edits import bracketed, ratio
from sratlas_search.laws.formula import (
    FUNCTIONS,
    ONE,
    WAVES,
    Factor,
    Outline,
    Product,
    Sum,
    Term,
    applied,
    merged,
    raised,
)

_ALIKE = {"sin": [""], "asin": ["sin"], "tanh": ["atan", "sin"], "atan": ["tanh"]}
"""Functions that agree near zero."""


def reshapings(formula: Sum) -> Iterator[Sum]:
    """Yield a formula's neighbours of about its own size."""
    outline = Outline(formula)
    opened = [part for term in formula.terms for part in _multiplied_out(term)]
    if len(formula.terms) < len(opened) <= tuning.Searching.most_opened:
        yield Sum(tuple(opened))
    for number, node in enumerate(outline.sums):
        yield from (outline.with_terms(number, terms) for terms in _regroupings(node, number))
        if number:
            yield from _changes_of_factor(outline, number)


def shortenings(formula: Sum) -> Iterator[Sum]:
    """Yield a formula without one of its terms or factors, in each way."""
    outline = Outline(formula)
    for number, term in enumerate(outline.terms):
        if len(outline.sums[outline.owners[number]].terms) > 1:
            yield outline.with_term(number)
        for place in range(len(term.factors)):
            fewer = term.factors[:place] + term.factors[place + 1 :]
            yield outline.with_term(number, term._replace(factors=fewer))


def scales_in_roots(formula: Sum) -> Iterator[Sum]:
    """Yield a formula with a fitted coefficient moved into a root, where it may prove simple."""
    outline = Outline(formula)
    for number, node in enumerate(outline.sums[1:], 1):
        holder, place = outline.holders[number]
        coefficient, factors, fitted = outline.terms[holder]
        if fitted and not node.function and abs(power := factors[place].power) == 0.5:
            scale = abs(coefficient) ** (1 / power)
            inside = (Term(t.coefficient * scale, t.factors, True) for t in node.terms)
            root = factors[place]._replace(base=Sum(tuple(inside)))
            moved = (*factors[:place], root, *factors[place + 1 :])
            yield outline.with_term(holder, Term(math.copysign(1, coefficient), moved))


def _regroupings(node: Sum, inner: int) -> Iterator[tuple[Term, ...]]:
    terms = node.terms

    def without(*places: int) -> list[Term]:
        return [term for place, term in enumerate(terms) if place not in places]

    if len(terms) == 1:
        return
    yield from _factorings(terms)
    yield from (tuple(without(place)) for place in range(len(terms)))
    if node.function or not inner:
        yield (bracketed(terms),)
    for place, term in enumerate(terms):
        for factor in term.factors:
            if not isinstance(factor.base, int):  # a factor of one term may belong to all
                bare = term._replace(factors=tuple(f for f in term.factors if f != factor))
                yield (bracketed([bare, *without(place)]).times(factor),)
    pairs = sorted(
        combinations(range(len(terms)), 2), key=lambda pair: _unlikeness(*(terms[k] for k in pair))
    )
    for i, j in pairs[: tuning.Searching.pairs * (len(terms) > 2)]:
        yield (*without(i, j), bracketed([terms[i], terms[j]]))
    if len(terms) > 3:
        yield from ((terms[k], bracketed(without(k))) for k in range(len(terms)))
    for i, j in islice(permutations(range(len(terms)), 2), tuning.Searching.squares):
        step = ratio(terms[j], terms[i])
        square = terms[i].times(applied("", ONE, step.scaled(0.5), power=2.0))
        last = set(merged([*terms[j].factors, *step.factors]))
        third = [k for k, term in enumerate(terms) if set(term.factors) == last]
        if third and i < third[0]:
            yield (*without(i, j, third[0]), square)
            rest = terms[third[0]].scaled(1 - 0.25 * step.coefficient * terms[j].coefficient
                                          / terms[third[0]].coefficient)  # fmt: skip
            yield (*without(i, j, third[0]), square, rest)
        elif node.function == "exp" and not last:  # the missing constant is a factor outside
            yield (*without(i, j), square)


def _factorings(terms: tuple[Term, ...]) -> Iterator[tuple[Term, ...]]:
    """Write a polynomial in one product as a product of lines, if its roots are real."""
    for first, second in islice(
        permutations(terms, 2), tuning.Searching.squares * (len(terms) > 2)
    ):
        step = ratio(second, first).factors
        powers = [set(merged([*first.factors, *raised(step, k)])) for k in range(len(terms))]
        ordered = [term for power in powers for term in terms if set(term.factors) == power]
        if len(ordered) == len(terms) and all(term.coefficient for term in terms):
            roots = np.sort_complex(np.roots([term.coefficient for term in reversed(ordered)]))
            if (np.abs(roots.imag) < tuning.Searching.same_root * np.abs(roots)).all():
                kept = roots.real.tolist()
                for k in range(1, len(kept)):
                    same = math.isclose(kept[k], kept[k - 1], rel_tol=tuning.Searching.same_root)
                    kept[k] = kept[k - same]
                lines = (applied("", ONE, Term(-1 / root, step, True)) for root in kept)
                yield (first.times(*lines),)
            return


def _unlikeness(first: Term, second: Term) -> int:
    shared = set(first.factors) & set(second.factors)
    sizes = abs(first.coefficient), abs(second.coefficient)
    same_size = math.isclose(*sizes, rel_tol=tuning.Searching.same_size)
    return -sum(1 if isinstance(f.base, int) else 3 for f in shared) - 2 * same_size


def _changes_of_factor(outline: Outline, number: int) -> Iterator[Sum]:
    base, power, _ = outline.factor(number)
    assert not isinstance(base, int)
    terms, function = base
    holder, place = outline.holders[number]
    outer = outline.terms[holder]
    rest = outer._replace(factors=outer.factors[:place] + outer.factors[place + 1 :])
    yield outline.with_factor(number)
    if not function and power == 1:
        yield outline.with_term(
            holder, *(rest.scaled(t.coefficient).times(*t.factors) for t in terms)
        )
    if not function and len(terms) == 1:  # the fit finds out whether the roots are real
        yield outline.with_factor(
            number, *raised(terms[0].factors, power), scale=abs(terms[0].coefficient) ** power
        )
    if not function and len(terms) > 1:  # brackets inside a bracket, multiplied out
        opened = [part for term in terms for part in _multiplied_out(term)]
        if len(terms) < len(opened) <= tuning.Searching.most_opened:
            yield outline.with_terms(number, opened)
    if not function and len(terms) == 2:
        yield from _changes_of_binomial(outline, number, *terms)
        yield from _changes_of_binomial(outline, number, *reversed(terms))
    if function == "log" and power == 1 and len(terms) == 1:
        yield from _changes_of_logarithm(outline, holder, rest, terms[0].factors)
    if function == "log" and any(_is_nearly_one(term) for term in terms):
        yield outline.with_factor(number, applied("", *terms, Term(-1.0), power=power))
    if function == "exp":
        for sign in (1.0, -1.0):
            bracket = applied("", ONE, *(term.scaled(sign) for term in terms), power=sign)
            yield outline.with_factor(number, bracket)
            # These are exp(u) too, to first order.
            doubled = ONE.times(applied("exp", *(term.scaled(2 * sign) for term in terms)))
            yield outline.with_factor(number, applied("", ONE, doubled, power=sign))
            over = applied("", *terms, power=-sign)
            yield outline.with_factor(
                number, applied("", ONE, doubled.scaled(-1), power=sign), over
            )
    if function in _ALIKE:
        for other in _ALIKE[function]:
            yield outline.with_factor(number, applied(other, *terms, power=power))
    if function == "tanh" and abs(power) == 1:
        doubled = ONE.times(applied("exp", *(term.scaled(2) for term in terms)))
        fraction = rest.scaled(-2 * power).times(applied("", doubled, Term(power), power=-1.0))
        yield outline.with_term(holder, rest, fraction)
    if function and function not in FUNCTIONS:  # it may be odd or even
        yield outline.with_terms(number, (term.scaled(-1) for term in terms))
    if function in WAVES:
        yield from _changes_of_wave(outline, number, rest)


def _is_nearly_one(term: Term) -> bool:
    """Say whether a fit has put a constant next to 1, where log(u) only imitates u - 1."""
    near = math.isclose(term.coefficient, 1, rel_tol=tuning.Searching.nearly_one)
    return near and term.fitted and not term.factors


def _changes_of_wave(outline: Outline, number: int, rest: Term) -> Iterator[Sum]:
    """Yield `rest` times a wave with a simpler phase, as a series, and by the usual identities."""
    (terms, function), power = outline.sums[number], outline.factor(number).power
    holder = outline.holders[number][0]
    if len(terms) > 1 and not terms[-1].factors:
        phase = terms[-1].coefficient
        quarter = Term(round(phase / (math.pi / 2)) * math.pi / 2)
        yield outline.with_terms(number, (*terms[:-1], quarter))
    if function == "cos":
        yield outline.with_factor(
            number, applied("", ONE, Term(-0.5, (applied("", *terms, power=2.0),)), power=power)
        )
    if function == "sin" and (cosine := applied("cos", *terms, power=power)) in rest.factors:
        others = rest._replace(factors=tuple(f for f in rest.factors if f != cosine))
        double = applied("sin", *(term.scaled(2) for term in terms), power=power)
        yield outline.with_term(holder, others.scaled(0.5**power).times(double))
    if power == 2:
        partner = applied(WAVES[function == "sin"], *terms, power=2.0)
        yield outline.with_term(holder, rest, rest.scaled(-1).times(partner))
        double = applied("cos", *(term.scaled(2) for term in terms))
        sign = -0.5 if function == "sin" else 0.5
        yield outline.with_term(holder, rest.scaled(0.5), rest.scaled(sign).times(double))
    if power == 1:
        halves = [term.scaled(0.5) for term in terms]
        if function == "sin":
            yield outline.with_factor(number, *(applied(f, *halves) for f in WAVES), scale=2.0)
        else:
            for wave, sign in (("sin", -1.0), ("cos", 1.0)):
                square = applied(wave, *halves, power=2.0)
                yield outline.with_term(
                    holder, rest.scaled(-sign), rest.scaled(2 * sign).times(square)
                )


def _multiplied_out(term: Term) -> list[Term]:
    for place, (base, power, _) in enumerate(term.factors):
        if not isinstance(base, int) and not base.function and power in (1, 2):
            rest = (*term.factors[:place], *term.factors[place + 1 :], Factor(base, power - 1))
            parts = (
                Term(term.coefficient * t.coefficient, merged(rest + t.factors), True)
                for t in base.terms
            )
            return [part for each in parts for part in _multiplied_out(each)]
    return [term]


def _changes_of_binomial(outline: Outline, number: int, first: Term, second: Term) -> Iterator[Sum]:
    """Yield forms that agree with a power of `first + second` where the second is small."""
    power, step = outline.factor(number).power, ratio(second, first)
    if first.coefficient < 0 and power != round(power):
        return
    outside, scale = raised(first.factors, power), first.coefficient**power
    yield outline.with_factor(number, *outside, applied("exp", step.scaled(power)), scale=scale)
    inverse = applied("", ONE, step.scaled(-1), power=-power)
    yield outline.with_factor(number, *outside, inverse, scale=scale)


def _changes_of_logarithm(
    outline: Outline, holder: int, rest: Term, inside: Product
) -> Iterator[Sum]:
    """Yield other ways to write `rest` times the logarithm of a product."""
    for power in {1.0, *(factor.power for factor in inside)}:
        logarithm = applied("log", Term(1.0, raised(inside, 1 / power)))
        yield outline.with_term(holder, rest.scaled(power).times(logarithm), rest)
    if len(inside) > 1:
        logarithms = (
            rest.scaled(p).times(applied("log", Term(1.0, (Factor(b),)))) for b, p, _ in inside
        )
        yield outline.with_term(holder, *logarithms, rest)
