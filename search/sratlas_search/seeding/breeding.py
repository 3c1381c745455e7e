"""One step of the search: choosing moves from a model, and fitting and rating what they make."""

import math
import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from sratlas_search.records import for_kernel
from sratlas_search.seeding import tuning
from sratlas_search.seeding.dictionary import Dictionary
from sratlas_search.seeding.fitting import Fit, fit
from sratlas_search.seeding.forms import Form, model
from sratlas_search.seeding.functions import FUNCTIONS, PLAIN, SEARCH
from sratlas_search.seeding.moves import Move, Moves
from sratlas_search.seeding.rules import Rules
from sratlas_search.seeding.sample import Sample
from sratlas_search.seeding.screening import Survey, survey
from sratlas_search.seeding.tape import program_of
from sratlas_search.seeding.writing import Writer

_CHARGES = [0.0, *(search.charge for search in SEARCH.values())]
"""The further nodes that each function counts as."""


def loss(error: float) -> float:
    """Return the logarithm of an error, flattened so that its last digits are worth fewer nodes."""
    tuned = tuning.Rating
    coarse, fine = math.log(error + tuned.coarse_error), math.log(error + tuning.Fitting.exact)
    return tuned.coarse_weight * coarse + tuned.fine_weight * fine


@dataclass(slots=True)
class Candidate:
    """A fitted model, with what the search needs to rank it."""

    fit: Fit
    length: int
    """The most nodes that it will take in the caller's engine."""
    penalised_loss: float
    """The `loss` of its expected error, plus a charge for its size. Lower is better."""
    turns: int = 0
    """How often it has been a parent."""


def size_charge(form: Form, length: int, rows: int) -> float:
    """Return what a model's nodes and functions add to its loss on this many rows."""
    charge = tuning.Rating.node_charge / rows + tuning.Rating.least_node_charge
    return charge * (length + sum(map(_CHARGES.__getitem__, form.functions)))


def rated(fitted: Fit, length: int, rows: int) -> Candidate:
    """Rate a model that was fitted on this many rows."""
    return Candidate(fitted, length, loss(fitted.error) + size_charge(fitted.form, length, rows))


@dataclass
class Brood:
    """The children of one parent, and the work that they cost in the units of `tuning.Work`."""

    children: list[Candidate] = field(default_factory=list)
    work: float = 0.0


def _made(moves: Sequence[Move]) -> list[Form]:
    forms = []
    for move in moves:
        with suppress(ArithmeticError):  # a constant left the range of floats
            forms.append(move())
    return forms


class Breeder:
    """Makes, fits and rates the children of models, on one sample and within an engine's rules."""

    def __init__(self, sample: Sample, rules: Rules) -> None:
        self.sample, self.rules, self.writer = sample, rules, Writer(rules)
        self.longest = min(rules.max_length, tuning.Breeding.longest) + tuning.Breeding.spare_nodes
        """The most nodes that a model may have during the search."""
        writable = {FUNCTIONS[PLAIN], *rules.writable}
        self._functions = frozenset(f for f, name in enumerate(FUNCTIONS) if name in writable)
        self._means = sample.rows.mean(axis=1).tolist()
        self._incumbents = np.ones(self.longest + 1)
        """The least training error so far, at or under each length."""

    def note(self, candidate: Candidate) -> None:
        """Make a model the incumbent of its length and of longer ones, where it fits better."""
        error = candidate.fit.training + tuning.Fitting.exact
        if error < self._incumbents[candidate.length]:
            longer = self._incumbents[candidate.length :]
            longer.clip(max=error, out=longer)

    def breed(
        self, parent: Candidate | None, dictionary: Dictionary, source: random.Random
    ) -> Brood:
        """Return a parent's children. With no parent, they are single terms of the dictionary."""
        tuned = tuning.Breeding
        brood, form = Brood(), parent.fit.model() if parent else model(0.0, [])
        if parent and parent.turns > 1 and source.random() < tuned.shake_chance:
            for _ in range(source.randint(*tuned.shaken_parts)):
                if options := self._survey(form, dictionary, source, 0, brood)[0].pruned():
                    self._add(_made([source.choice(options)]), False, brood)
                    form = brood.children[-1].fit.model() if brood.children else form
        length = self.writer.size(form)[0]
        exact = parent is not None and parent.fit.exact and not brood.children
        room = 0 if exact else self.longest - length
        moves, found = self._survey(form, dictionary, source, room, brood)
        grown = islice(self._grown(moves, found, dictionary), tuned.tries_per_grown * tuned.grown)
        forms = list(islice(filter(self._allowed, grown), tuned.grown))
        full = exact or length > self.rules.max_length - tuned.least_room
        pruned = tuned.pruned_when_full if full else tuned.pruned
        for options, count in ((moves.bent(), tuned.bent), (moves.pruned(), pruned)):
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
        """Screen the entries that fit in `room` more nodes, and return the model's moves."""
        tuned, costs = tuning.Screening, tuning.Work
        sample, lengths, sites = self.sample, dictionary.lengths, len(form.values) + 1
        bands = np.r_[0, lengths.searchsorted(tuned.length_bands, "right"), len(lengths)]
        if not form.terms:
            bands = np.linspace(0, len(lengths), tuning.Breeding.grown + 1).astype(np.int64)
        fitting = max(lengths.searchsorted(room - 1, "right"), bands[1] * (room > 1))
        ends = np.full(sites, min(fitting, bands[1]))
        outermost = sites - 2 - len(form.terms)
        ends[[outermost, *source.sample(range(sites), min(sites, tuned.full_sites))]] = fitting
        program, values = program_of(form), np.array(form.values)
        found = survey(
            program,
            values,
            sample.data,
            sample.y,
            sample.scales,
            dictionary.units,
            bands,
            ends,
            for_kernel(tuned),
        )
        rows, products = len(sample.y) + costs.overhead_rows, sites + costs.overhead_sites
        brood.work += costs.per_survey + costs.per_screened_product * ends.sum() * rows * products
        return Moves(form, found, self._means, self._functions, source), found

    def _grown(self, moves: Moves, found: Survey, dictionary: Dictionary) -> Iterator[Form]:
        """Yield children with a new term, starting with those that promise most for each node."""
        sites, bands = np.nonzero(found.entries >= 0)
        nodes = dictionary.lengths[found.entries[sites, bands]] + tuning.Screening.joining_nodes
        gains = found.gains[sites, bands].clip(0, tuning.Screening.largest_gain)
        for at in np.argsort(np.log1p(-gains) / nodes, stable=True):
            with suppress(ArithmeticError):
                yield from moves.grown(dictionary, sites[at], bands[at])

    def _allowed(self, form: Form) -> bool:
        return self.writer.allows(form, self.longest)

    def _add(self, forms: Sequence[Form], hasty: bool, brood: Brood) -> None:
        """Fit models and add them to a brood. If `hasty`, give up on hopeless ones early."""
        forms = list(filter(self._allowed, forms))
        lengths = [self.writer.size(form)[0] for form in forms]
        fits = fit(
            forms, self.sample, tuning.Breeding.steps, self._incumbents[lengths] if hasty else None
        )
        costs = tuning.Work
        for fitted, length in zip(fits, lengths, strict=True):
            brood.work += (
                fitted.work + costs.per_child + costs.per_form * len(fitted.form.functions)
            )
            if fitted.error < math.inf:
                brood.children.append(rated(fitted, length, len(self.sample.y)))
