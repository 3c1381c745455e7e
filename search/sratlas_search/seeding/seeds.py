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
from sratlas_search.seeding.choosing import choose_seeds
from sratlas_search.seeding.collecting import uncollected
from sratlas_search.seeding.finishing import Finisher
from sratlas_search.seeding.laws import Laws, search_with_laws
from sratlas_search.seeding.rules import Rules
from sratlas_search.seeding.running import Run
from sratlas_search.seeding.start import Start
from sratlas_search.seeding.table import Table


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
    sample_weight: F64 | None = None,
) -> Seeds:
    """Make a population of fitted models. `Atlas.seed_population` explains the arguments.

    `start` holds the individuals to go on from, and may be empty.
    """
    rules = Rules.of(dialect, operators, max_length, max_depth)
    random = np.random.default_rng(random_state)
    run = Run(library, Table.of(X, y, sample_weight), rules, random)
    given = Start(start, run.dataset, rules)
    laws = search_with_laws(run, rules, effort, random_state, given)
    if given.dataset.table is not run.dataset.table:  # the wild rows have changed
        given = Start(start, run.dataset, rules)
    return _population(run, laws, given, rules, size)


@uncollected()
def _population(run: Run, laws: Laws, given: Start, rules: Rules, size: int) -> Seeds:
    """Choose the seeds, and put the caller's best individual first if none is as good."""
    champion = given.champion()
    least_r2 = champion.r2 if champion else 0.0
    chosen = choose_seeds(run.search, Finisher(run.dataset, rules), laws, size, least_r2)

    plain = Trees.from_prefixes(seed.prefix for seed in chosen)
    trees = rules.native(plain)
    rows = [
        _Row(text, seed.r2, seed.fit.form.entries() if seed.fit else (), False)
        for text, seed in zip(to_text(plain), chosen, strict=True)
    ]
    if champion and not (rows and rows[0].r2 >= champion.r2):
        # The search's own version of the champion would only repeat it.
        first = int(bool(rows) and champion.r2 - rows[0].r2 < tuning.Choosing.same_r2)
        rows = [_Row(champion.text, champion.r2, (), True), *rows[first:]][:size]
        trees = Trees.concatenate([champion.tree, trees[first:]])[:size]
    return _result(rows, trees, size, given.errors, run.dataset.table)


class _Row(NamedTuple):
    """The fields of a `Seed` that do not follow from its tree."""

    text: str
    r2: float
    entries: tuple[int, ...]
    given: bool


def _result(
    rows: list[_Row], trees: Trees, size: int, errors: Mapping[int, str], table: Table
) -> Seeds:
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
    wild = tuple(table.places[table.wild].tolist())
    return Seeds(seeds, trees, shortfall * (len(rows) < size), errors, wild)
