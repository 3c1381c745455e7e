"""The search: rounds in which the best models of each length are grown, bent and pruned."""

import math
import random
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from sratlas_core.arrays import F64
from sratlas_core.threads import parallel
from sratlas_search.seeding import tuning
from sratlas_search.seeding.breeding import Breeder, Brood, Candidate
from sratlas_search.seeding.dictionary import Dictionary, Supply
from sratlas_search.seeding.forms import Form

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
        self._settled = 0

    @property
    def ended(self) -> bool:
        """Whether an exact fit has stopped getting shorter, or no model could be made at all."""
        return self._settled >= tuning.Searching.patience or bool(self.spent and not self.ranked)

    def advance(self, given: Sequence[Form] = ()) -> None:
        """Run one round. The `given` models join its children."""
        drawing, costs, rows = tuning.Drawing, tuning.Work, len(self.breeder.sample.y)
        before = self.ranked[0].penalised_loss if self.ranked else math.inf
        size = drawing.numbers // (rows + drawing.overhead_rows)
        size *= 1 if self.ranked else drawing.first_round
        dictionary = self.supply.draw(size, self._relevance(), self.random)
        broods = self._breed(self._parents() if self.ranked else [None], dictionary)
        self._keep(child for brood in broods for child in brood.children)
        if given:
            self._keep(self.breeder.adopt(given))
        drawn = costs.per_drawn_output * size * (rows + costs.overhead_rows)
        self.spent += (drawn + sum(brood.work for brood in broods)) / costs.budget
        if self.ranked:
            best = self.ranked[0]
            solved = best.fit.exact and best.length <= self.breeder.rules.max_length
            stalled = best.penalised_loss > before - tuning.Searching.least_improvement
            self._settled = self._settled + 1 if solved and stalled else 0

    def move_to(self, supply: Supply, breeder: Breeder, carried: Sequence[Candidate]) -> None:
        """Go on with other rows or weights, from some of the models found so far."""
        self.supply, self.breeder, self._found, self._settled = supply, breeder, {}, 0
        forms, step = (
            [candidate.fit.model() for candidate in carried],
            tuning.Writing.refitted_together,
        )
        adopted: dict[int, list[Candidate]] = {}
        parallel(lambda a, b: adopted.update({a: breeder.adopt(forms[a:b])}), len(forms), step)
        children = [child for start in sorted(adopted) for child in adopted[start]]
        self.spent += sum(child.fit.work for child in children) / tuning.Work.budget
        self._keep(children)

    def _breed(self, parents: Sequence[Candidate | None], dictionary: Dictionary) -> list[Brood]:
        """Breed the parents in parallel.

        Each has its own random generator, so that the number of threads changes nothing.
        """
        sources = list(map(random.Random, self.random.integers(2**62, size=len(parents)).tolist()))
        broods: dict[int, Brood] = {}

        def breed(i: int, _: int) -> None:
            broods[i] = self.breeder.breed(parents[i], dictionary, sources[i])

        parallel(breed, len(parents), 1)
        return [broods[i] for i in range(len(parents))]

    def _keep(self, children: Iterable[Candidate]) -> None:
        """Add children to the pool, and keep only the best models of each length."""
        for child in children:
            if self._watch:
                self._watch(child)
            old = self._found.setdefault(_key(child), child)
            if child.penalised_loss < old.penalised_loss:
                old.fit, old.penalised_loss = child.fit, child.penalised_loss
            self.breeder.note(child)
        counts = [0] * (self.breeder.longest + 1)
        self.ranked = []
        for candidate in sorted(
            self._found.values(), key=lambda candidate: candidate.penalised_loss
        ):
            counts[candidate.length] += 1
            if counts[candidate.length] <= tuning.Searching.kept_per_length:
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
        lengths = np.array([candidate.length for candidate in self.ranked])
        turns = np.array([candidate.turns for candidate in self.ranked])
        longest = min(self.breeder.longest, lengths[0] + tuned.parent_margin)
        parents: list[Candidate | None] = []
        for share in (np.arange(tuned.parents) + self.random.random(tuned.parents)) / tuned.parents:
            within = np.flatnonzero(
                lengths <= max(lengths.min(), longest * share**tuned.length_exponent)
            )
            standing = np.log1p(np.arange(len(within))) + tuned.turn_penalty * turns[within]
            noise = tuned.rank_noise * self.random.gumbel(size=len(within))
            chosen = within[(standing - noise).argmin()]
            turns[chosen] += 1
            self.ranked[chosen].turns += 1
            parents.append(self.ranked[chosen])
        return parents[::-1]  # the slowest first, so that the threads finish together


def _key(candidate: Candidate) -> tuple[int, float]:
    """Return what identifies a model: two of one length and one error are taken to be the same."""
    log_error = math.log(candidate.fit.training + tuning.Fitting.exact)
    return candidate.length, round(log_error, tuning.Searching.error_digits)
