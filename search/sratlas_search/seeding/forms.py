"""Models as nested sums of products, with a constant wherever one can matter."""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from sratlas_core.trees import Kind, Node, Symbol, fold
from sratlas_search.seeding import tuning
from sratlas_search.seeding.functions import EXP, FUNCTIONS, INV, LOG, PLAIN, SQRT, SQUARE, value_of

FOLDED = frozenset({"add", "mul", "pow", *FUNCTIONS[1:]})
CHILD = -1

Path = tuple[tuple[int, int], ...]
"""The way down to a form: a term, then one of its factors, and so on."""


class Term(NamedTuple):
    """A coefficient times a product of factors."""

    coefficient: float
    factors: tuple[int | Form, ...] = ()
    """Each factor is a column's number or an inner form."""
    entries: tuple[int, ...] = ()
    """The library terms that it came from."""

    def scaled(self, by: float) -> Term:
        """Return the term multiplied by a number."""
        return Term(self.coefficient * by, self.factors, self.entries)

    def without(self, factor: int) -> Term:
        """Return the term without the factor at this position."""
        rest = self.factors[:factor] + self.factors[factor + 1 :]
        return Term(self.coefficient, rest, self.entries)


class Form:
    """A function applied to a sum: `function(bias + the sum of terms)`.

    A model is a form whose function is `PLAIN`. Inside it, a bias of exactly 0 and a coefficient of
    exactly 1 take no node and are not fitted.

    Kernels read `code` and `values`, which list the inner forms first. Each form has its function,
    its number of terms, and for each term the number of factors and then each one's column or
    `CHILD`. Its values are the bias and the coefficients.
    """

    __slots__ = ("bias", "code", "function", "functions", "size", "terms", "values", "whole_size")

    def __init__(self, function: int, bias: float, terms: Sequence[Term]) -> None:
        self.function, self.bias, self.terms = function, bias, tuple(terms)
        self.size: tuple[int, int, bool] | None = None
        """The result of `writing.Writer._size`, which is kept here to be computed only once."""
        self.whole_size: tuple[int, int] | None = None
        """The same for `writing.Writer.size`, which takes the form as a whole model."""
        code: list[int] = []
        values: list[float] = []
        own, self.functions = [function, len(terms)], [function]
        for _, factors, _ in terms:
            own.append(len(factors))
            for factor in factors:
                if isinstance(factor, Form):
                    code += factor.code
                    values += factor.values
                    self.functions += factor.functions
                    own.append(CHILD)
                else:
                    own.append(factor)
        self.code: list[int] = code + own
        self.values: list[float] = [*values, bias, *[term[0] for term in terms]]

    def walk(self, path: Path = ()) -> Iterator[tuple[Path, Form]]:
        """Yield every form, in the order of `code`."""
        for i, term in enumerate(self.terms):
            for j, factor in enumerate(term.factors):
                if isinstance(factor, Form):
                    yield from factor.walk((*path, (i, j)))
        yield path, self

    def entries(self) -> tuple[int, ...]:
        """Return the library terms that it was made from."""
        entries, forms = set[int](), [self]
        for form in forms:
            for _, factors, own in form.terms:
                entries.update(own)
                forms += [factor for factor in factors if isinstance(factor, Form)]
        return tuple(sorted(entries))

    def with_values(self, values: Iterator[float]) -> Form:
        """Return the same structure with other constants, given in the order of `values`."""
        products = [
            tuple([f.with_values(values) if isinstance(f, Form) else f for f in term.factors])
            for term in self.terms
        ]
        bias, pairs = next(values), zip(products, self.terms, strict=True)
        return Form(self.function, bias, [Term(next(values), p, t.entries) for p, t in pairs])

    def replaced(self, path: Path, new: Term) -> Form:
        """Return the model with the form at `path` replaced by a term."""
        return model(0.0, [self._replaced(path, new)])

    def _replaced(self, path: Path, new: Term) -> Term:
        if not path:
            return new
        (i, j), terms = path[0], list(self.terms)
        inner = terms[i].factors[j]
        assert isinstance(inner, Form)
        terms[i] = times(terms[i].without(j), inner._replaced(path[1:], new))
        return apply(self.function, self.bias, terms)


def model(bias: float, terms: Sequence[Term]) -> Form:
    """Return the model `bias + the sum of terms`."""
    return Form(PLAIN, *_flattened(bias, terms))


def apply(function: int, bias: float, terms: Sequence[Term]) -> Term:
    """Return `function(bias + the sum of terms)` in its simplest shape."""
    bias, terms = _flattened(bias, terms)
    if not terms:
        return Term(value_of(function, bias))
    if len(terms) == 1 and not bias:
        if function == PLAIN:
            return terms[0]
        if function == INV:
            return _inverse(terms[0])
    return Term(1.0, (Form(function, bias, terms),))


def times(a: Term, b: Term) -> Term:
    """Multiply two terms. Exponentials merge, and a sum times itself becomes a square."""
    factors = list(a.factors)
    for new in b.factors:
        for at, old in enumerate(factors):
            if isinstance(new, Form) and isinstance(old, Form):
                if old.function == new.function == EXP:
                    bias, terms = _flattened(old.bias + new.bias, old.terms + new.terms)
                    factors[at] = Form(EXP, bias, terms)
                    break
                if old is new and new.function == PLAIN:
                    factors[at] = Form(SQUARE, new.bias, new.terms)
                    break
        else:
            factors.append(new)
    if len(factors) > 1:
        factors.sort(key=_order)
    return Term(a.coefficient * b.coefficient, tuple(factors), a.entries + b.entries)


def folded(prefix: Sequence[Node], leaves: Sequence[Term]) -> Term:
    """Turn a tree of the `FOLDED` operators into a term, with `leaves` for its variables."""

    def visit(symbol: Symbol, value: float, children: list[Term]) -> Term:
        if not children:
            return leaves[symbol.column] if symbol.kind == Kind.VARIABLE else Term(value)
        if symbol.name in ("mul", "pow"):
            return reduce(times if symbol.name == "mul" else _power, children)
        return apply(PLAIN if symbol.name == "add" else FUNCTIONS.index(symbol.name), 0.0, children)

    return fold(prefix, visit)


def _power(base: Term, exponent: Term) -> Term:
    power = math.nan if exponent.factors else abs(exponent.coefficient)
    if power == 0.5:
        result = apply(SQRT, 0.0, [base])
    elif power in range(1, tuning.Adopting.largest_power + 1):
        result = reduce(times, [base] * int(power))
    else:
        return apply(EXP, 0.0, [times(exponent, apply(LOG, 0.0, [base]))])
    return result if exponent.coefficient > 0 else apply(INV, 0.0, [result])


def _order(factor: int | Form) -> tuple[int, int]:
    return (factor.function, factor.code[-1]) if isinstance(factor, Form) else (-1, factor)


def _flattened(bias: float, terms: Sequence[Term]) -> tuple[float, list[Term]]:
    """Open the brackets that multiply nothing, and add up like terms."""
    flat: dict[tuple[int | Form, ...], Term] = {}
    for term in terms:
        coefficient, factors, entries = term
        parts: Sequence[Term] = (term,)
        if not factors:
            bias += coefficient
            continue
        if len(factors) == 1 and isinstance(inner := factors[0], Form) and inner.function == PLAIN:
            bias += coefficient * inner.bias
            parts = [Term(coefficient * c, f, e or entries) for c, f, e in inner.terms]
        for part in parts:
            like = flat.get(part.factors)
            flat[part.factors] = Term(like[0] + part[0], *like[1:]) if like else part
    return bias, list(flat.values())


def _inverse(term: Term) -> Term:
    result, below = (
        Term(1 / term.coefficient if term.coefficient else math.nan, (), term.entries),
        [],
    )
    for factor in term.factors:
        if isinstance(factor, Form) and factor.function == EXP:
            negated = [inner.scaled(-1) for inner in factor.terms]
            result = times(result, apply(EXP, -factor.bias, negated))
        elif isinstance(factor, Form) and factor.function == INV:
            result = times(result, apply(PLAIN, factor.bias, factor.terms))
        else:
            below.append(factor)
    if not below:
        return result
    return times(result, Term(1.0, (Form(INV, *_flattened(0.0, [Term(1.0, tuple(below))])),)))
