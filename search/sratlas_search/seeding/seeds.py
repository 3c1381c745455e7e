"""Seeding from start to end: run the search, and choose a population from what it found."""

from collections.abc import Sequence

import numpy as np

from sratlas_core.arrays import F64
from sratlas_core.measures import measure
from sratlas_core.printer import to_text
from sratlas_core.trees import Trees
from sratlas_proto.results import Seed, Seeds
from sratlas_search.expressions.library import Library
from sratlas_search.seeding import selection
from sratlas_search.seeding.breeding import Breeder
from sratlas_search.seeding.choosing import choose_seeds
from sratlas_search.seeding.dictionary import Supply
from sratlas_search.seeding.finishing import Finished, Finisher
from sratlas_search.seeding.own import own_models
from sratlas_search.seeding.rules import Rules
from sratlas_search.seeding.sample import prepare
from sratlas_search.seeding.search import Search, Watcher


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
) -> Seeds:
    rules = Rules.of(dialect, operators, max_length, max_depth)
    search, finisher = run_search(library, X, y, rules, effort, random_state)
    return _result(choose_seeds(search, finisher, size), rules, size)


def run_search(
    library: Library,
    X: F64,
    y: F64,
    rules: Rules,
    effort: float,
    random_state: int,
    watch: Watcher | None = None,
) -> tuple[Search, Finisher]:
    """Search for models of y, and return the ended search and what makes its models into trees."""
    random = np.random.default_rng(random_state)
    dataset = prepare(X, y, random)
    supply, breeder = Supply(library, rules, dataset.searched), Breeder(dataset.searched, rules)
    search = Search(supply, breeder, random, watch)
    search.run(effort, own_models(library, X, y, dataset, breeder.longest))
    return search, Finisher(X, y, dataset, rules)


def _result(kept: list[Finished], rules: Rules, size: int) -> Seeds:
    trees, r2 = Trees.from_prefixes(seed.prefix for seed in kept), [seed.r2 for seed in kept]
    lengths, depths = trees.lengths.tolist(), measure(trees, "depth").astype(int).tolist()
    entries, leading = (
        (seed.fit.form.entries() for seed in kept),
        selection.front(lengths, r2).tolist(),
    )
    seeds = tuple(map(Seed, to_text(trees), r2, lengths, depths, entries, leading, strict=True))
    shortfall = (
        f"only {len(kept):,} of the {size:,} seeds asked for were found: no other model is "
        "distinct, defined throughout the data's range and correlated with the target, within "
        "the operators, length and depth allowed"
    )
    return Seeds(seeds, rules.native(trees), shortfall * (len(kept) < size))
