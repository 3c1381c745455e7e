"""One step of the search: choosing moves from a model, and fitting and rating what they make."""

import math
import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from sratlas_core.intervals import FUNCTIONS, PLAIN
from sratlas_search.seeding.dictionary import Dictionary
from sratlas_search.seeding.fitting import EXACT, Fit, fit
from sratlas_search.seeding.forms import Form, model
from sratlas_search.seeding.moves import Move, Moves
from sratlas_search.seeding.rules import Rules
from sratlas_search.seeding.sample import Sample
from sratlas_search.seeding.screening import Survey, survey
from sratlas_search.seeding.tape import lay_out
from sratlas_search.seeding.writing import Writer

_GROWN, _BENT, _PRUNED = 24, 8, 8
"""Children of each kind from one parent."""
_STEPS = 30
_BANDS = (2, 5, 9, 14)
"""Entries compete within these bands of length, so that short ones are tried too."""
_SITES = 6
"""Sites screened with the whole dictionary. The others get its shortest band."""
_SPARE = 6
"""A model may pass the caller's length by this many nodes, to be pruned back."""
_LONGEST = 200
_SHAKEN = 0.6
"""How often a parent that has had a turn loses a few parts first, to leave a local optimum."""
_NODE = 3.0
"""What a node must gain, in log error times rows, much as in the Bayesian information criterion."""
_FLEXIBLE = {"inv": 1.5, "exp": 1.5, "tanh": 1.5, "log": 0.75, "sqrt": 0.75, "sin": 4.5}
"""Further nodes that a function is charged as. A sine can fit almost any noise."""
_CHARGES = [_FLEXIBLE.get(name, 0.0) for name in FUNCTIONS]


def badness(error: float) -> float:
    """Return the log error, except that digits past the seventh are worth fewer nodes."""
    return 0.7 * math.log(error + 1e-7) + 0.3 * math.log(error + EXACT)


@dataclass(slots=True)
class Candidate:
    fit: Fit
    length: int
    merit: float
    """Its `badness` plus a charge for its size; lower is better."""
    turns: int = 0


@dataclass
class Brood:
    children: list[Candidate] = field(default_factory=list)
    work: float = 0.0


def _made(moves: Sequence[Move]) -> list[Form]:
    forms = []
    for move in moves:
        with suppress(ArithmeticError):  # a constant left the range of floats
            forms.append(move())
    return forms


class Breeder:
    def __init__(self, sample: Sample, rules: Rules) -> None:
        self.sample, self.rules, self.writer = sample, rules, Writer(rules)
        self.longest = min(rules.max_length, _LONGEST) + _SPARE
        writable = {FUNCTIONS[PLAIN], *rules.writable}
        self._functions = frozenset(f for f, name in enumerate(FUNCTIONS) if name in writable)
        self._means = sample.rows.mean(axis=1).tolist()
        self._bars = np.ones(self.longest + 1)
        """The least training error so far, at or under each length."""

    def note(self, candidate: Candidate) -> None:
        if (error := candidate.fit.training + EXACT) < self._bars[candidate.length]:
            self._bars[candidate.length :] = self._bars[candidate.length :].clip(max=error)

    def breed(
        self, parent: Candidate | None, dictionary: Dictionary, source: random.Random
    ) -> Brood:
        brood, form = Brood(), parent.fit.model() if parent else model(0.0, [])
        if parent and parent.turns > 1 and source.random() < _SHAKEN:
            for _ in range(source.randint(1, 3)):
                if options := self._survey(form, dictionary, source, 0, brood)[0].pruned():
                    self._add(_made([source.choice(options)]), False, brood)
                    form = brood.children[-1].fit.model() if brood.children else form
        length = self.writer.size(form)[0]
        exact = parent is not None and parent.fit.exact and not brood.children
        room = 0 if exact else self.longest - length
        moves, found = self._survey(form, dictionary, source, room, brood)
        grown = islice(self._grown(moves, found, dictionary), 3 * _GROWN)
        forms = list(islice(filter(self._allowed, grown), _GROWN))
        full = exact or length > self.rules.max_length - 3
        for options, count in ((moves.bent(), _BENT), (moves.pruned(), _PRUNED * (1 + 2 * full))):
            forms += _made(source.sample(options, min(count, len(options))))
        self._add(forms, True, brood)
        return brood

    def adopt(self, forms: Sequence[Form]) -> list[Candidate]:
        """Fit and rate models that have no parent."""
        self._add(forms, False, brood := Brood())
        return brood.children

    def _survey(
        self, form: Form, dictionary: Dictionary, source: random.Random, room: int, brood: Brood
    ) -> tuple[Moves, Survey]:
        sample, lengths, sites = self.sample, dictionary.lengths, len(form.values) + 1
        bands = np.r_[0, lengths.searchsorted(_BANDS, "right"), len(lengths)]
        if not form.terms:
            bands = np.linspace(0, len(lengths), _GROWN + 1).astype(np.int64)
        fitting = max(lengths.searchsorted(room - 1, "right"), bands[1] * (room > 1))
        ends = np.full(sites, min(fitting, bands[1]))
        outermost = sites - 2 - len(form.terms)
        ends[[outermost, *source.sample(range(sites), min(sites, _SITES))]] = fitting
        layout, values = lay_out(np.array(form.code, np.int32)), np.array(form.values)
        found = survey(layout, values, sample.data, sample.y, dictionary.units, bands, ends)
        brood.work += 1e5 + 0.03 * ends.sum() * (len(sample.y) + 100) * (sites + 4)
        return Moves(form, found, self._means, self._functions, source), found

    def _grown(self, moves: Moves, found: Survey, dictionary: Dictionary) -> Iterator[Form]:
        """Yield children by the gain that they promise for each node."""
        sites, bands = np.nonzero(found.entries >= 0)
        nodes = dictionary.lengths[found.entries[sites, bands]] + 6
        for at in np.argsort(
            np.log1p(-found.gains[sites, bands].clip(0, 0.999)) / nodes, stable=True
        ):
            with suppress(ArithmeticError):
                yield from moves.grown(dictionary, sites[at], bands[at])

    def _allowed(self, form: Form) -> bool:
        return self.writer.allows(form, self.longest)

    def _add(self, forms: Sequence[Form], hasty: bool, brood: Brood) -> None:
        forms = list(filter(self._allowed, forms))
        lengths = [self.writer.size(form)[0] for form in forms]
        fits = fit(forms, self.sample, _STEPS, self._bars[lengths] if hasty else None)
        charge = _NODE / len(self.sample.y) + 1e-3
        for fitted, length in zip(fits, lengths, strict=True):
            brood.work += (
                fitted.work + 4e4 + 3e4 * len(fitted.form.functions)
            )  # the rest is Python's
            if fitted.error < math.inf:
                size = length + sum(map(_CHARGES.__getitem__, fitted.form.functions))
                brood.children.append(
                    Candidate(fitted, length, badness(fitted.error) + charge * size)
                )
