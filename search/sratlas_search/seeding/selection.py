"""Choosing the best model, the front, and others that fit well and differ in structure."""

from collections.abc import Sequence
from functools import cache
from itertools import chain

import numpy as np

from sratlas_core.arrays import Bools
from sratlas_core.trees import Symbol, Trees, operator, variable
from sratlas_search.distances.distance import DistanceMatrix
from sratlas_search.seeding import tuning
from sratlas_search.seeding.breeding import Candidate
from sratlas_search.seeding.fitting import Fit
from sratlas_search.seeding.forms import Form
from sratlas_search.seeding.functions import FUNCTIONS, PLAIN


def by_turns(ranked: Sequence[Candidate]) -> list[Candidate]:
    """Order candidates so that the best of each length come first, then the second best, ..."""
    seen: dict[int, int] = {}
    places = []
    for candidate in ranked:
        seen[candidate.length] = seen.get(candidate.length, 0) + 1
        places.append(seen[candidate.length])
    return [ranked[i] for i in np.argsort(places, stable=True)]


def front(lengths: Sequence[int], r2: Sequence[float]) -> Bools:
    """Return which models fit better than every other that is as short."""
    order = np.lexsort((np.negative(r2), np.array(lengths)))
    ordered, leading = np.array(r2)[order], np.empty(len(order), bool)
    leading[order] = ordered > np.maximum.accumulate(np.r_[-np.inf, ordered])[:-1]
    return leading


def diverse(
    taken: Sequence[Fit], pool: Sequence[Fit], count: int, random: np.random.Generator
) -> list[int]:
    """Choose `count` models from the pool, and return their positions in it.

    Each choice is the model that best combines a good fit with a large tree distance from the
    `taken` models and from the earlier choices.
    """
    ranks = np.argsort(np.argsort([fitted.error for fitted in pool], stable=True)) / len(pool)
    priority = -tuning.Choosing.fit_weight * ranks
    priority += tuning.Choosing.noise * random.gumbel(size=len(pool))
    distances = DistanceMatrix(_skeletons([f.form for f in (*pool, *taken)]), "structural")
    nearest = distances[len(pool) :][:, : len(pool)].min(axis=0, initial=1)
    chosen: list[int] = []
    for _ in range(min(count, len(pool))):
        chosen.append(best := int((priority + nearest).argmax()))
        priority[best] = -np.inf
        nearest = np.minimum(nearest, distances[best : best + 1][0, : len(pool)])
    return chosen


def _skeletons(models: Sequence[Form]) -> Trees:
    """Return the models' structures without constants. Relatives share most of their forms."""
    symbols: dict[Symbol, int] = {}

    @cache
    def code(name: str, arity: int, column: int = 0) -> int:
        symbol = operator(name, arity) if name else variable(column)
        return symbols.setdefault(symbol, len(symbols))

    @cache
    def nodes(form: Form) -> list[int]:
        prefix = [code(FUNCTIONS[form.function], 1)] if form.function != PLAIN else []
        prefix += [code("add", len(form.terms))] if form.terms[1:] else []
        for _, factors, _ in form.terms:
            prefix += [code("mul", len(factors))] if factors[1:] else []
            for factor in factors:
                prefix += nodes(factor) if isinstance(factor, Form) else [code("", 0, factor)]
        return prefix

    prefixes = list(map(nodes, models))
    flat = np.fromiter(chain.from_iterable(prefixes), np.int32)
    return Trees.from_arrays(list(symbols), flat, np.ones(len(flat)), list(map(len, prefixes)))
