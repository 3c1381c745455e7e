"""Seeding from start to end: run the search, and choose a population from what it found."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sratlas_core.arrays import F64
from sratlas_core.measures import measure
from sratlas_core.printer import to_text
from sratlas_core.trees import Trees
from sratlas_proto.results import Seed, Seeds
from sratlas_search.expressions.library import Library
from sratlas_search.seeding import selection, tuning
from sratlas_search.seeding.breeding import Breeder
from sratlas_search.seeding.choosing import choose_seeds
from sratlas_search.seeding.dictionary import Supply
from sratlas_search.seeding.finishing import Finisher
from sratlas_search.seeding.own import own_models
from sratlas_search.seeding.rules import Rules
from sratlas_search.seeding.sample import Dataset, prepare
from sratlas_search.seeding.search import Search, Watcher
from sratlas_search.seeding.start import Start


def seed_population(
    library: Library,
    X: F64,
    y: F64,
    *,
    size: int,
    max_length: int,
    max_depth: int | None,
    operators: Sequence[str] | None,
    dialect: str,
    random_state: int,
    effort: float,
    start: Trees,
) -> Seeds:
    """Make a population of fitted models. `Atlas.seed_population` explains the arguments.

    `start` holds the individuals to go on from, and may be empty.
    """
    rules = Rules.of(dialect, operators, max_length, max_depth)
    random = np.random.default_rng(random_state)
    dataset = prepare(X, y, random)
    given = Start(start, X, y, dataset, rules)
    search = run_search(library, X, y, dataset, rules, effort, random, start=given)
    champion = given.champion()
    least_r2 = champion.r2 if champion else 0.0
    chosen = choose_seeds(search, Finisher(X, y, dataset, rules), size, least_r2)

    plain = Trees.from_prefixes(seed.prefix for seed in chosen)
    trees = rules.native(plain)
    rows = [
        _Row(text, seed.r2, seed.fit.form.entries(), False)
        for text, seed in zip(to_text(plain), chosen, strict=True)
    ]
    if champion and not (rows and rows[0].r2 >= champion.r2):
        # The search's own version of the champion would only repeat it.
        first = int(bool(rows) and champion.r2 - rows[0].r2 < tuning.Choosing.same_r2)
        rows = [_Row(champion.text, champion.r2, (), True), *rows[first:]][:size]
        trees = Trees.concatenate([champion.tree, trees[first:]])[:size]
    return _result(rows, trees, size, given.errors)


def run_search(
    library: Library,
    X: F64,
    y: F64,
    dataset: Dataset,
    rules: Rules,
    effort: float,
    random: np.random.Generator,
    *,
    start: Start | None = None,
    watch: Watcher | None = None,
) -> Search:
    """Search for models of y, starting from the atlas's own expressions and the caller's."""
    supply, breeder = Supply(library, rules, dataset.searched), Breeder(dataset.searched, rules)
    given = own_models(library, X, y, dataset, rules, breeder.longest)
    given += start.models(breeder.longest) if start else []
    search = Search(supply, breeder, random, watch)
    search.run(effort, given)
    return search


class _Row(NamedTuple):
    """The fields of a `Seed` that do not follow from its tree."""

    text: str
    r2: float
    entries: tuple[int, ...]
    given: bool


def _result(rows: list[_Row], trees: Trees, size: int, errors: Mapping[int, str]) -> Seeds:
    lengths, depths = trees.lengths.tolist(), measure(trees, "depth").astype(int).tolist()
    leading = selection.front(lengths, [row.r2 for row in rows]).tolist()
    seeds = tuple(
        Seed(row.text, row.r2, length, depth, row.entries, front, row.given)
        for row, length, depth, front in zip(rows, lengths, depths, leading, strict=True)
    )
    shortfall = (
        f"only {len(rows):,} of the {size:,} seeds asked for were found: no other model is "
        "distinct, defined throughout the data's range and correlated with the target, within "
        "the operators, length and depth allowed"
    )
    return Seeds(seeds, trees, shortfall * (len(rows) < size), errors)
