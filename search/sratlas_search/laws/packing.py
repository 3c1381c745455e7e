"""Formulas to and from the arrays that the kernels fit."""

from typing import NamedTuple

import numpy as np

from sratlas_core.arrays import F64, I64
from sratlas_core.operator_loops import slopes_address_of
from sratlas_search.laws import tuning
from sratlas_search.laws.fitting import EXACT, EXPONENTIAL, FITTED, IDENTITY, LOOSE
from sratlas_search.laws.formula import Factor, Outline, Sum, Term
from sratlas_search.laws.rows import Rows


class _Addresses(dict[str, int]):
    def __missing__(self, function: str) -> int:
        return self.setdefault(function, slopes_address_of(function))


_FUNCTIONS = _Addresses({"": IDENTITY, "exp": EXPONENTIAL})


class Packed(NamedTuple):
    """A formula as `fitting` describes it."""

    code: I64
    """The number of sums, their functions, their first terms, and the states of the values."""
    values: F64


def pack(outline: Outline, rows: Rows, loosen: bool = True) -> Packed:
    """Pack a formula so that its coefficients are fitted, and with `loosen` its powers as well.

    The first term of a bracket stays as it is, since the factors outside can do all that it could.
    """
    sums, terms, width = outline.sums, outline.terms, rows.width
    bases, freedom = width + len(sums), rows.freedom.tolist()
    values = [term.coefficient for term in terms] + [0.0] * (len(terms) * bases)
    states = [FITTED] * len(terms) + [EXACT] * (len(terms) * bases)
    pivots = {_pivot(outline, s) for s in range(1, len(sums))}
    room = (rows.count - len(terms)) * tuning.Fitting.loose_share
    everywhere = loosen and len(terms) * width + len(sums) <= min(room, tuning.Fitting.most_loose)
    loosen = loosen and sum(len(term.factors) for term in terms) <= room
    absent = [LOOSE if free == 2 else EXACT for free in freedom]
    inner = width
    for t, term in enumerate(terms):
        start, function = len(terms) + t * bases, sums[outline.owners[t]].function
        held = t in pivots and not function
        if t in pivots and (held or not term.fitted):
            states[t] = EXACT
        if everywhere and not held:
            states[start : start + width] = absent
        for place, (base, power, fitted) in enumerate(term.factors):
            if isinstance(base, int):
                v, free = start + base, freedom[base] and not held
            else:
                inner += 1
                v, free = start + inner, base.function != "exp"
            values[v] += power
            free = free and loosen and not (t in pivots and function and not place)
            states[v] = FITTED if fitted else LOOSE if free else EXACT
    functions = [_FUNCTIONS[node.function] for node in sums]
    return Packed(np.array([len(sums), *functions, *outline.firsts, *states]), np.array(values))


def _pivot(outline: Outline, number: int) -> int:
    """Return the term that sets the scale of a bracket or a logarithm, or else -1."""
    terms, function = outline.sums[number]
    if function and (function != "log" or len(terms) > 1):
        return -1
    units = (k for k, term in enumerate(terms) if abs(term.coefficient) == 1 and not term.fitted)
    return outline.firsts[number] + next(units, 0)


def unpack(outline: Outline, width: int, values: list[float], states: list[int]) -> Sum:
    """Return the formula of an outline with these values."""
    count, bases = len(outline.terms), width + len(outline.sums)
    built: list[int | Sum] = [*range(width), *outline.sums]
    for s in reversed(range(len(outline.sums))):
        terms = []
        for t in range(outline.firsts[s], outline.firsts[s + 1]):
            start = count + t * bases
            factors = [
                Factor(built[b], power, states[start + b] == FITTED)
                for b, power in enumerate(values[start : start + bases])
                if power
            ]
            terms.append(Term(values[t], tuple(factors), states[t] == FITTED))
        node = built[width + s] = Sum(tuple(terms), outline.sums[s].function)
    return node
