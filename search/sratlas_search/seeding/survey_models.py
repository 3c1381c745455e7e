"""All the fitted models that one search meets, from the poorest to the best."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sratlas_core.arrays import F64, Bools
from sratlas_core.evaluate import evaluate
from sratlas_core.trees import Kind, Trees, variable
from sratlas_search.expressions.library import Library
from sratlas_search.seeding import tuning
from sratlas_search.seeding.breeding import Candidate
from sratlas_search.seeding.choosing import choose_seeds
from sratlas_search.seeding.finishing import Finisher
from sratlas_search.seeding.fitting import Fit
from sratlas_search.seeding.laws import search_with_laws
from sratlas_search.seeding.quick_writing import quick_prefix
from sratlas_search.seeding.rules import Rules
from sratlas_search.seeding.running import Run
from sratlas_search.seeding.sample import Dataset
from sratlas_search.seeding.table import Table


class FittedModels(NamedTuple):
    """The models that a search met."""

    trees: Trees
    """The models, in the operators of the infix dialect. The seeds come first."""
    seeds: int
    """How many of them are seeds."""


def fitted_models(
    library: Library,
    X: F64,
    y: F64,
    *,
    count: int,
    effort: float,
    random_state: int,
    seeds: int | None = None,
) -> FittedModels:
    """Run the search once, and return distinct fitted models of every size and quality.

    Parameters
    ----------
    library : Library
        The terms that models are made from.
    X : array of shape (rows, columns)
        The inputs, all finite.
    y : array of shape (rows,)
        The target.
    count : int
        The most models to return. The search meets roughly 10,000 for each unit of effort, and
        far fewer if it ends early with an exact fit.
    effort, random_state
        As for `seed_population`.
    seeds : int, optional
        The `size` of the seeded population that comes first. Only these models are refitted and
        evaluated on all rows. The default is 500, and fewer on a long table to save time.

    Returns
    -------
    FittedModels
        Trees over the columns of X, in the units of y, and defined throughout the columns' ranges.
        The first are exactly those of `seed_population` with that `size` and its other defaults.
        The rest were fitted on the search's sample of rows. Some of them may overfit it.
    """
    met: dict[float, tuple[int, Fit]] = {}

    def watch(candidate: Candidate) -> None:
        key = _identity(candidate.fit)
        if key not in met or candidate.length < met[key][0]:
            met[key] = candidate.length, candidate.fit

    rules = Rules.of("infix", None, tuning.Surveying.max_length, None)
    random = np.random.default_rng(random_state)
    run = Run(library, Table.of(X, y), rules, random, watch)
    laws = search_with_laws(run, rules, effort, random_state)
    search, dataset = run.search, run.dataset
    finisher = Finisher(dataset, rules)
    if seeds is None:
        seeds = int(np.clip(tuning.Surveying.seed_outputs // len(y), *tuning.Surveying.seeds))
    chosen = choose_seeds(search, finisher, laws, seeds)[:count]
    # A seed keeps the form of the model that it was refitted from.
    forms = {seed.fit.form for seed in chosen if seed.fit}
    for candidate in search.ranked:
        if candidate.fit.form in forms:
            met.pop(_identity(candidate.fit), None)
    others = _spread(met.values())[: count - len(chosen)]

    prefixes = (quick_prefix(fitted, dataset) for fitted in others)
    rest = finisher.packed(prefixes, tuning.Surveying.digits, tuning.Surveying.unnoticed)
    first = Trees.from_prefixes(seed.prefix for seed in chosen)
    return FittedModels(
        Trees.concatenate([first, rest[_faithful(rest, others, dataset)]]), len(chosen)
    )


def _faithful(trees: Trees, fits: list[Fit], dataset: Dataset) -> Bools:
    """Return which trees have no more error on a few searched rows than their fits had on all.

    The fitter's fast exponential stops falling far below zero, so a rare model with an enormous
    coefficient fits only there. A tree with no nodes fails too.
    """
    sample, tuned = dataset.searched, tuning.Surveying
    rows = slice(None, None, max(1, len(sample.y) // tuned.checked_rows))
    places = {column: place for place, column in enumerate(dataset.columns.tolist())}
    local = trees.relabel(lambda s: variable(places[s.column]) if s.kind == Kind.VARIABLE else s)
    with np.errstate(all="ignore"):
        misses = (evaluate(local, sample.rows.T[rows]) - dataset.centre) / dataset.spread
        misses = (misses - sample.y[rows]) * sample.scales[: len(sample.y)][rows]
        errors = np.einsum("ij,ij->i", misses, misses) / len(sample.y)
    return np.asarray(errors <= np.array([fitted.training for fitted in fits]) + tuned.slack)


def _identity(fitted: Fit) -> float:
    """Return a number that two ways of writing one model have in common."""
    return round(math.log(fitted.training + tuning.Fitting.exact), tuning.Surveying.error_digits)


def _spread(models: Iterable[tuple[int, Fit]]) -> list[Fit]:
    """Order (length, model) pairs so that any first part covers all lengths and qualities."""
    seen, turns = Counter[tuple[int, int]](), []
    for length, fitted in models:
        cell = length, int(fitted.training * tuning.Surveying.quality_bands)
        seen[cell] += 1
        turns.append((seen[cell], fitted))
    return [fitted for _, fitted in sorted(turns, key=lambda pair: pair[0])]
