"""The models one step from a given one: grown by a library term, bent by a function, or pruned."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from sratlas_search.seeding import tuning
from sratlas_search.seeding.dictionary import Dictionary
from sratlas_search.seeding.forms import Form, Path, Term, apply, model, times
from sratlas_search.seeding.functions import (
    EXP,
    GUARDED,
    INV,
    LOG,
    PLAIN,
    SCALE_FREE,
    SEARCH,
    SQUARE,
    tangent_of,
)
from sratlas_search.seeding.screening import Survey

_RESCALED = SCALE_FREE - {INV, SQUARE}
"""A move can take the scale out of these functions. Writing does so for the powers anyway."""

Move = Callable[[], Form]
"""A function that makes one child. Most moves are never chosen, and so cost almost nothing."""


class _Site(NamedTuple):
    """A place in a model that a move can change: a form's sum, or one of its terms."""

    path: Path
    form: Form
    term: int
    """The term's position in the form, or -1 for the form's sum."""

    def others(self) -> list[Term]:
        """Return the form's terms, except the one at this site."""
        return [term for i, term in enumerate(self.form.terms) if i != self.term]


class Moves:
    """Makes the children of one parent, with constants from which a fit is likely to succeed.

    `survey` is the parent's screening, and sites are numbered as they are there. `means` are the
    columns' means, and `functions` are those that the engine can write.
    """

    def __init__(
        self, parent: Form, survey: Survey, means: Sequence[float], functions: frozenset[int],
        source: random.Random,
    ) -> None:  # fmt: skip
        self._parent, self._survey, self._means = parent, survey, means
        self._functions, self._random = functions, source
        forms = list(parent.walk())
        self._sites = [_Site(p, f, term) for p, f in forms for term in range(-1, len(f.terms))]
        self._moments: list[list[float]] = survey.moments.tolist()
        self._outputs = dict(zip([path for path, _ in forms], survey.outputs.tolist(), strict=True))

    def grown(self, dictionary: Dictionary, index: int, band: int) -> Iterator[Form]:
        """Yield the ways to put a band's best entry at a site: as a term, or as a factor."""
        tuned = tuning.Moving
        which = self._survey.entries[index, band]
        entry, amount = dictionary.term(which), float(self._survey.coefficients[index, band])
        mean, deviation, least, most = dictionary.moments[which].tolist()
        reach = max(-least, most)

        def small(limit: float) -> tuple[float, list[Term]]:
            """Return the entry as a bias and a term, centred and no larger than the limit."""
            scale = math.copysign(min(abs(amount), limit / reach), amount) / deviation
            return -scale * mean, [entry.scaled(scale)]

        if index < len(self._sites) and (site := self._sites[index]).term < 0:
            _, low, high = self._moments[index]
            guarded = site.form.function in GUARDED
            if guarded:
                bias, terms = small(tuned.guarded_reach * min(abs(low), abs(high)))
            else:
                bias, terms = small(tuned.added_reach * (high - low) or 1)
            yield self._with(site, site.form.bias + bias, [*site.form.terms, *terms])
            if not site.form.bias and site.path:
                yield self._with(site, 0.0, [*site.form.terms, *terms])
            return

        bias, terms = small(tuned.factor_reach)
        factors = [apply(PLAIN, 1 + bias, terms), entry.scaled(1 / math.hypot(mean, deviation))]
        if EXP in self._functions:
            factors.append(apply(EXP, *small(tuned.exponent_reach)))
        if INV in self._functions:
            bias, terms = small(tuned.divisor_reach)
            factors.append(apply(INV, 1 - bias, [terms[0].scaled(-1)]))
        for factor in factors:
            if index < len(self._sites):
                term = times(site.form.terms[site.term], factor)
                yield self._with(site, site.form.bias, [*site.others(), term])
            else:
                yield model(0.0, [times(apply(PLAIN, tuned.free_bias, self._parent.terms), factor)])

    def bent(self) -> list[Move]:
        """List the moves that add or exchange a function, add a shift, or free a constant.

        A move is listed several times to make it more likely to be chosen.
        """
        tuned = tuning.Moving
        moves: list[Move] = []
        for index, site in enumerate(self._sites):
            for function in self._functions - {PLAIN}:
                if site.term >= 0 or len(site.form.terms) > 1:
                    weight = 1 if site.path or site.term >= 0 else tuned.whole_model_weight
                    moves += [partial(self._wrapped, index, function)] * weight
                if site.term < 0 and site.path and function != site.form.function:
                    moves.append(partial(self._exchanged, index, function))
            _, low, high = self._moments[index]
            if site.term >= 0:
                factors = enumerate(site.form.terms[site.term].factors)
                moves += [partial(self._shifted, site, j) for j, _ in factors] * tuned.shift_weight
                if site.form.terms[site.term].coefficient == 1:
                    moves += [self._freed] * tuned.freeing_weight
            elif site.path and not site.form.bias and site.form.function != EXP:
                nudge = math.copysign(tuned.nudge * (high - low), low + high)
                moves += [partial(self._with, site, nudge, site.form.terms)] * tuned.bias_weight
        return moves

    def pruned(self) -> list[Move]:
        """List the moves that drop a term, factor, function or bias, or fix a coefficient at 1."""
        moves: list[Move] = []
        for index, site in enumerate(self._sites):
            form = site.form
            if site.term < 0:
                if site.path and form.bias and form.function != EXP:
                    moves.append(partial(self._with, site, 0.0, form.terms))
                if form.function != PLAIN:
                    moves.append(partial(self._exchanged, index, PLAIN))
                continue
            term = form.terms[site.term]
            if len(form.terms) > 1:
                bias = form.bias and form.bias + self._moments[index][0]
                moves.append(partial(self._with, site, bias, site.others()))
            if len(term.factors) > 1:
                moves += [partial(self._without, site, j) for j in range(len(term.factors))]
            if form.function in _RESCALED and term.coefficient > 0 and term.coefficient != 1:
                terms = [Term(t.coefficient / term.coefficient, *t[1:]) for t in form.terms]
                moves.append(partial(self._with, site, form.bias / term.coefficient, terms))
            near_one = 0 < abs(term.coefficient - 1) < tuning.Moving.near_one
            if form.function in SEARCH and form.function not in SCALE_FREE and near_one:
                moves.append(
                    partial(self._with, site, form.bias, [*site.others(), Term(1.0, *term[1:])])
                )
        return moves

    def _with(self, site: _Site, bias: float, terms: Sequence[Term]) -> Form:
        return self._parent.replaced(site.path, apply(site.form.function, bias, terms))

    def _mean(self, site: _Site, j: int) -> float:
        factor = site.form.terms[site.term].factors[j]
        inner = isinstance(factor, Form)
        return self._outputs[(*site.path, (site.term, j))] if inner else self._means[factor]  # type: ignore[index]

    def _without(self, site: _Site, j: int) -> Form:
        term = site.form.terms[site.term].without(j)
        if site.form.function != LOG or site.form.bias or site.others():  # else scale is a shift
            term = term.scaled(self._mean(site, j) or 1.0)
        return self._with(site, site.form.bias, [*site.others(), term])

    def _freed(self) -> Form:
        freed = tuning.Moving.freed_coefficient
        return self._parent.with_values(freed if v == 1 else v for v in self._parent.values)

    def _shifted(self, site: _Site, j: int) -> Form:
        term = site.form.terms[site.term]
        shift = tuning.Moving.nudge * self._mean(site, j) or tuning.Moving.free_bias
        shifted = apply(PLAIN, shift, [Term(tuning.Moving.shifted_coefficient, (term.factors[j],))])
        return self._with(site, site.form.bias, [*site.others(), times(term.without(j), shifted)])

    def _like(self, function: int, index: int, bias: float, terms: Sequence[Term]) -> list[Term]:
        """Return `a + b*function(c + d*sum)`, which follows the sum with a slight bend."""
        mean, low, high = self._moments[index]
        reach = max(high - mean, mean - low) or 1.0
        centre, width = SEARCH[function].straight_at, SEARCH[function].straight_within
        value, slope = tangent_of(function)
        bend = self._random.choice([-1, 1]) * self._random.uniform(tuning.Moving.least_bend, 1)
        scale = bend * width / reach
        inner = apply(function, centre + scale * (bias - mean), [t.scaled(scale) for t in terms])
        return [Term(mean - value / (slope * scale)), inner.scaled(1 / (slope * scale))]

    def _wrapped(self, index: int, function: int) -> Form:
        site = self._sites[index]
        form = site.form
        if site.term < 0:
            return self._with(site, 0.0, self._like(function, index, form.bias, form.terms))
        bent = self._like(function, index, 0.0, [form.terms[site.term]])
        return self._with(site, form.bias, [*site.others(), *bent])

    def _exchanged(self, index: int, function: int) -> Form:
        path, form, _ = self._sites[index]
        _, low, high = self._moments[index]
        keeps = function not in GUARDED or low > 0
        if keeps and (function == PLAIN or max(-low, high) < tuning.Moving.largest_argument):
            return self._parent.replaced(path, apply(function, form.bias, form.terms))
        return self._parent.replaced(path, self._like(function, index, form.bias, form.terms)[1])
