"""The search: rounds in which the best models of each length are grown, bent and pruned."""

import math
import random
from collections.abc import Iterable, Sequence

import numpy as np

from sratlas_core.arrays import F64
from sratlas_core.threads import parallel
from sratlas_search.seeding.breeding import Breeder, Brood, Candidate
from sratlas_search.seeding.dictionary import Dictionary, Supply
from sratlas_search.seeding.fitting import EXACT
from sratlas_search.seeding.forms import Form

_WORK = 5e9
"""The budget at an effort of 1, in about nanoseconds. No clock is read, so that runs repeat."""
_PARENTS = 8
_DICTIONARY = 600_000
"""Its entries times its rows."""
_PATIENCE = 3
"""Rounds in which an exact fit may still be shortened."""
_LEADERS = 300
"""Of each length, only this many of the best are remembered."""


class Search:
    def __init__(self, supply: Supply, breeder: Breeder, random: np.random.Generator) -> None:
        self._supply, self._breeder, self._random = supply, breeder, random
        self._found: dict[tuple[int, float], Candidate] = {}
        self.ranked: list[Candidate] = []
        """The models so far, by merit."""

    def run(self, effort: float, given: Sequence[Form]) -> None:
        """The `given` models join the first round's."""
        rows, work, settled = len(self._breeder.sample.y), 0.0, 0
        while work < effort * _WORK and settled < _PATIENCE:
            before = self.ranked[0].merit if self.ranked else math.inf
            size = _DICTIONARY // (rows + 200) * (1 if self.ranked else 3)
            dictionary = self._supply.draw(size, self._relevance(), self._random)
            broods = self._breed(self._parents() if self.ranked else [None], dictionary)
            self._keep(child for brood in broods for child in brood.children)
            if given and not work:
                self._keep(self._breeder.adopt(given))
            work += 15 * size * (rows + 100) + sum(brood.work for brood in broods)
            if not self.ranked:
                return
            best = self.ranked[0]
            solved = best.fit.exact and best.length <= self._breeder.rules.max_length
            settled = settled + 1 if solved and best.merit > before - 1e-3 else 0

    def _breed(self, parents: Sequence[Candidate | None], dictionary: Dictionary) -> list[Brood]:
        """Each parent has its own stream of chance, so the number of threads changes nothing."""
        sources = list(map(random.Random, self._random.integers(2**62, size=len(parents)).tolist()))
        broods: dict[int, Brood] = {}

        def breed(i: int, _: int) -> None:
            broods[i] = self._breeder.breed(parents[i], dictionary, sources[i])

        parallel(breed, len(parents), 1)
        return [broods[i] for i in range(len(parents))]

    def _keep(self, children: Iterable[Candidate]) -> None:
        """Models of one length and one error are taken to be the same."""
        for child in children:
            old = self._found.setdefault(_key(child), child)
            if child.merit < old.merit:
                old.fit, old.merit = child.fit, child.merit
            self._breeder.note(child)
        counts = [0] * (self._breeder.longest + 1)
        self.ranked = []
        for candidate in sorted(self._found.values(), key=lambda candidate: candidate.merit):
            counts[candidate.length] += 1
            if counts[candidate.length] <= _LEADERS:
                self.ranked.append(candidate)
            else:
                del self._found[_key(candidate)]

    def _relevance(self) -> F64:
        """The columns that the best models use are drawn as often as all together otherwise."""
        used = np.zeros(len(self._breeder.sample.data))
        for candidate in self.ranked[:20]:
            terms = (term for _, form in candidate.fit.form.walk() for term in form.terms)
            used[[f for term in terms for f in term.factors if not isinstance(f, Form)]] += 1
        return used / max(float(used.sum()), 1) + 1 / len(used)

    def _parents(self) -> list[Candidate | None]:
        """For each of a spread of lengths, take a good model within it that has had few turns."""
        lengths = np.array([candidate.length for candidate in self.ranked])
        turns = np.array([candidate.turns for candidate in self.ranked])
        longest = min(self._breeder.longest, lengths[0] + 10)
        parents: list[Candidate | None] = []
        for share in (np.arange(_PARENTS) + self._random.random(_PARENTS)) / _PARENTS:
            within = np.flatnonzero(lengths <= max(lengths.min(), longest * share**0.6))
            standing = np.log1p(np.arange(len(within))) + 1.5 * turns[within]
            chosen = within[(standing - 0.5 * self._random.gumbel(size=len(within))).argmin()]
            turns[chosen] += 1
            self.ranked[chosen].turns += 1
            parents.append(self.ranked[chosen])
        return parents[::-1]  # the slowest first, so that the threads finish together


def _key(candidate: Candidate) -> tuple[int, float]:
    return candidate.length, round(math.log(candidate.fit.training + EXACT), 3)
