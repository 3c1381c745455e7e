"""Formulas as sums of products of powers."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sratlas_core.arrays import Array
from sratlas_core.evaluate import evaluate
from sratlas_core.trees import Trees, operator, variable

FUNCTIONS = {
    "exp": np.exp, "log": np.log, "sin": np.sin, "cos": np.cos, "tanh": np.tanh,
    "atan": np.arctan, "asin": np.arcsin,
}  # fmt: skip
"""The usual functions. A caller may name any other operator that has one argument."""
WAVES = ("sin", "cos")


class Factor(NamedTuple):
    """A power of a column or of a sum."""

    base: int | Sum
    power: float = 1.0
    fitted: bool = False
    """Whether the power is a fitted number. Otherwise it is exact."""


class Term(NamedTuple):
    """A coefficient times a product of factors."""

    coefficient: float
    factors: tuple[Factor, ...] = ()
    fitted: bool = False
    """Whether the coefficient is a fitted number. Otherwise it is exact."""

    def times(self, *factors: Factor) -> Term:
        return Term(self.coefficient, (*self.factors, *factors), self.fitted)

    def scaled(self, by: float) -> Term:
        return Term(self.coefficient * by, self.factors, self.fitted)


class Sum(NamedTuple):
    """A function of a sum of terms. A whole formula, like a bracket, has no function."""

    terms: tuple[Term, ...]
    function: str = ""


type Product = tuple[Factor, ...]

ONE = Term(1.0)


def applied(function: str, *terms: Term, power: float = 1.0) -> Factor:
    """Return the factor `function(sum of terms) ** power`."""
    return Factor(Sum(terms, function), power)


def raised(factors: Iterable[Factor], power: float) -> Product:
    return tuple(Factor(f.base, f.power * power, f.fitted) for f in factors)


def merged(factors: Iterable[Factor]) -> Product:
    """Add up the powers of equal bases, and drop those that come to zero."""
    found: dict[int | Sum, Factor] = {}
    for f in factors:
        same = found.get(f.base)
        found[f.base] = Factor(f.base, f.power + same.power, f.fitted or same.fitted) if same else f
    return tuple(f for f in found.values() if f.power)


def is_tight(formula: Sum) -> bool:
    """Say whether all of a formula's powers are exact."""
    return not any(
        fitted or not (isinstance(base, int) or is_tight(base))
        for term in formula.terms
        for base, _, fitted in term.factors
    )


def product_values(factors: Product, columns: Array) -> Any:
    """Compute a product, given each column's values. Callers silence NumPy's warnings."""
    values: Any = 1.0
    for base, power, _ in factors:
        of = columns[base] if isinstance(base, int) else values_of(base, columns)
        values = values * (of if power == 1 else of**power)
    return values


def values_of(formula: Sum, columns: Array) -> Array:
    """Compute a formula, given each column's values. Callers silence NumPy's warnings."""
    total = np.zeros_like(columns[0])
    for term in formula.terms:
        total += term.coefficient * product_values(term.factors, columns)
    if formula.function in FUNCTIONS:
        return np.asarray(FUNCTIONS[formula.function](total))
    if not formula.function:
        return np.asarray(total)
    tree = Trees.from_prefixes([[(operator(formula.function), 1.0), (variable(0), 1.0)]])
    values = evaluate(tree, total.astype(np.float64).reshape(-1, 1))
    return np.asarray(values.reshape(total.shape), total.dtype)


def substituted(formula: Sum, columns: Sequence[Sequence[Factor]]) -> Sum:
    """Return a formula with a product in place of each column."""

    def factors(factor: Factor) -> Iterable[Factor]:
        base, power, fitted = factor
        if isinstance(base, int):
            return (Factor(b, p * power, f or fitted) for b, p, f in columns[base])
        return [Factor(substituted(base, columns), power, fitted)]

    terms = (
        term._replace(factors=tuple(new for old in term.factors for new in factors(old)))
        for term in formula.terms
    )
    return Sum(tuple(terms), formula.function)


class Outline:
    """A formula's sums and terms, numbered from the outside in, and edits by those numbers."""

    def __init__(self, formula: Sum) -> None:
        self.sums = [formula]
        self.holders = [(-1, -1)]
        """For each sum, the term in which it is a factor, and which factor it is."""
        self.terms: list[Term] = []
        self.owners: list[int] = []
        """For each term, the sum that it is in."""
        self.firsts = [0]
        """Sum s has the terms from `firsts[s]` up to `firsts[s + 1]`."""
        for number, node in enumerate(self.sums):
            for term in node.terms:
                for place, factor in enumerate(term.factors):
                    if not isinstance(factor.base, int):
                        self.sums.append(factor.base)
                        self.holders.append((len(self.terms), place))
                self.terms.append(term)
                self.owners.append(number)
            self.firsts.append(len(self.terms))

    def factor(self, number: int) -> Factor:
        """Return the factor whose base is a given sum."""
        term, place = self.holders[number]
        return self.terms[term].factors[place]

    def with_terms(self, number: int, terms: Iterable[Term]) -> Sum:
        """Return the formula with other terms in one sum."""
        node = Sum(tuple(terms), self.sums[number].function)
        if not number:
            return node
        return self.with_factor(number, self.factor(number)._replace(base=node))

    def with_term(self, number: int, *terms: Term) -> Sum:
        """Return the formula with any number of terms in place of one."""
        owner = self.owners[number]
        place, old = number - self.firsts[owner], self.sums[owner].terms
        return self.with_terms(owner, (*old[:place], *terms, *old[place + 1 :]))

    def with_factor(self, number: int, *factors: Factor, scale: float = 1.0) -> Sum:
        """Return the formula with any number of factors in place of that of one sum."""
        holder, place = self.holders[number]
        term = self.terms[holder]
        new = (*term.factors[:place], *factors, *term.factors[place + 1 :])
        return self.with_term(holder, Term(term.coefficient * scale, new, term.fitted))
