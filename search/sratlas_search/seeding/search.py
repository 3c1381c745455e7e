"""The search: rounds in which the best models of each length are grown, bent and pruned."""

import math
import random
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import count
from operator import attrgetter

import numpy as np

from sratlas_core.arrays import F64
from sratlas_core.threads import parallel
from sratlas_search.seeding import tuning
from sratlas_search.seeding.breeding import Breeder, Brood, Candidate
from sratlas_search.seeding.collecting import uncollected
from sratlas_search.seeding.dictionary import Dictionary, Supply
from sratlas_search.seeding.forms import Form
from sratlas_search.seeding.sample import Sample

type Watcher = Callable[[Candidate], None]
"""A function that is shown every model that a search meets, in a repeatable order."""


class Search:
    """Improves a pool of models in rounds, each with a new dictionary and a few parents."""

    def __init__(
        self,
        supply: Supply,
        breeder: Breeder,
        random: np.random.Generator,
        watch: Watcher | None = None,
    ) -> None:
        self._watch = watch
        self.supply, self.breeder, self.random = supply, breeder, random
        self._found: dict[tuple[int, float], Candidate] = {}
        self.ranked: list[Candidate] = []
        """The models kept so far, with the lowest penalised loss first."""
        self.spent = 0.0
        """The effort that the rounds have cost."""
        self._settled, self._improved, self._counts = 0, 0.0, Counter[int]()
        self._next: Dictionary | None = None

    @property
    def ended(self) -> bool:
        """Whether an exact fit has stopped getting shorter, or no model could be made at all."""
        return self._settled >= tuning.Searching.patience or bool(self.spent and not self.ranked)

    @uncollected()
    def advance(self, given: Sequence[Form] = ()) -> None:
        """Run one round. The `given` models join its children.

        The parents are bred in parallel, while one thread draws the next round's dictionary. Each
        task has its own random generator, so that the number of threads changes nothing.
        """
        drawing, costs, rows = tuning.Drawing, tuning.Work, len(self.breeder.sample.y)
        before = self.ranked[0].penalised_loss if self.ranked else math.inf
        size = drawing.numbers // (rows + drawing.overhead_rows)
        size *= 1 if self.ranked else drawing.first_round
        drawer = np.random.default_rng(self.random.integers(2**62))
        draw = partial(self.supply.draw, size, self._relevance(), drawer)
        dictionary, self._next = self._next or draw(), None
        parents = self._parents() if self.ranked else [None]
        sources = list(map(random.Random, self.random.integers(2**62, size=len(parents)).tolist()))
        broods: dict[int, Brood] = {}
        finished = count(1)

        def work(task: int, _: int) -> None:
            if task == len(parents):
                self._next = draw()
                return
            broods[task] = self.breeder.breed(parents[task], dictionary, sources[task])
            if next(finished) == len(parents):  # the last thread need not wait for the dictionary
                self._keep(child for at in range(len(parents)) for child in broods[at].children)

        # The first round learns which columns matter, so the next dictionary has to wait for it.
        parallel(work, len(parents) + bool(self.ranked), 1)
        if given:
            self._keep(self._adopt(given))
        drawn = costs.per_drawn_output * size * (rows + costs.overhead_rows)
        self.spent += (drawn + sum(brood.work for brood in broods.values())) / costs.budget
        if self.ranked:
            best = self.ranked[0]
            solved = best.fit.exact and best.length <= self.breeder.rules.max_length
            stalled = best.penalised_loss > before - tuning.Searching.least_improvement
            self._settled = self._settled + 1 if solved and stalled else 0
            self._improved = self._improved if stalled else self.spent

    def fits_only_noise(self, effort: float) -> bool:
        """Return whether it has stalled on a few noisy rows, so that more effort would not help."""
        tuned = tuning.Searching
        return (
            len(self.breeder.sample.y) < tuned.few_rows
            and self.ranked[0].fit.training > tuned.noisy_error
            and self.spent > tuned.least_share * effort
            and self.spent - self._improved > tuned.stalled_share * self.spent
        )

    def move_to(self, sample: Sample, carried: Sequence[Candidate]) -> None:
        """Go on with other rows or weights, from some of the models found so far."""
        self.supply, self.breeder = self.supply.on(sample), Breeder(sample, self.breeder.rules)
        self._next, self._settled = None, 0
        self._found, self.ranked, self._counts = {}, [], Counter()
        children = self._adopt([candidate.fit.model() for candidate in carried])
        self.spent += sum(child.fit.work for child in children) / tuning.Work.budget
        self._keep(children)

    def _adopt(self, forms: Sequence[Form]) -> list[Candidate]:
        adopted: dict[int, list[Candidate]] = {}

        def work(start: int, stop: int) -> None:
            adopted[start] = self.breeder.adopt(forms[start:stop])

        parallel(work, len(forms), tuning.Breeding.grown)
        return [child for start in sorted(adopted) for child in adopted[start]]

    def _keep(self, children: Iterable[Candidate]) -> None:
        """Add children to the pool, and now and then drop all but the best of each length."""
        tuned = tuning.Searching
        for child in children:
            if self._watch:
                self._watch(child)
            old = self._found.setdefault(_key(child), child)
            if old is child:
                self.ranked.append(child)
                self._counts[child.length] += 1
            elif child.penalised_loss < old.penalised_loss:
                old.fit, old.penalised_loss = child.fit, child.penalised_loss
            self.breeder.note(child)
        self.ranked.sort(key=attrgetter("penalised_loss"))
        if max(self._counts.values(), default=0) > tuned.slack * tuned.kept_per_length:
            ranked, self.ranked, self._counts = self.ranked, [], Counter()
            for candidate in ranked:
                if self._counts[candidate.length] < tuned.kept_per_length:
                    self._counts[candidate.length] += 1
                    self.ranked.append(candidate)
                else:
                    del self._found[_key(candidate)]

    def _relevance(self) -> F64:
        """Return each column's weight in the next dictionary.

        Half of the weight goes to the columns that the best models use, and half to all alike.
        """
        used = np.zeros(len(self.breeder.sample.data))
        for candidate in self.ranked[: tuning.Searching.relevant_models]:
            terms = (term for _, form in candidate.fit.form.walk() for term in form.terms)
            used[[f for term in terms for f in term.factors if not isinstance(f, Form)]] += 1
        return used / max(float(used.sum()), 1) + 1 / len(used)

    def _parents(self) -> list[Candidate | None]:
        """For each of a spread of lengths, take a good model within it that has had few turns."""
        tuned = tuning.Searching
        lengths = np.fromiter(map(attrgetter("length"), self.ranked), np.int64, len(self.ranked))
        longest = min(self.breeder.longest, lengths[0] + tuned.parent_margin)
        parents: list[Candidate | None] = []
        for share in (np.arange(tuned.parents) + self.random.random(tuned.parents)) / tuned.parents:
            limit = max(lengths.min(), longest * share**tuned.length_exponent)
            within = np.flatnonzero(lengths <= limit)[: tuned.eligible].tolist()
            turns = np.array([self.ranked[at].turns for at in within])
            standing = np.log1p(np.arange(len(within))) + tuned.turn_penalty * turns
            noise = tuned.rank_noise * self.random.gumbel(size=len(within))
            parent = self.ranked[within[(standing - noise).argmin()]]
            parent.turns += 1
            parents.append(parent)
        return parents[::-1]  # the slowest first, so that the threads finish together


def _key(candidate: Candidate) -> tuple[int, float]:
    """Return what identifies a model: two of one length and one error are taken to be the same."""
    log_error = math.log(candidate.fit.training + tuning.Fitting.exact)
    return candidate.length, round(log_error, tuning.Searching.error_digits)
