"""Seeding from start to end: run the search, and choose a population from what it found."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np

from sratlas_core.arrays import F64
from sratlas_core.measures import measure
from sratlas_core.printer import to_text
from sratlas_core.trees import Trees
from sratlas_proto.results import Seed, Seeds
from sratlas_search.expressions.library import Library
from sratlas_search.seeding import selection, tuning
from sratlas_search.seeding.breeding import Breeder, Candidate
from sratlas_search.seeding.dictionary import Supply
from sratlas_search.seeding.finishing import Finished, Finisher
from sratlas_search.seeding.fitting import Fit, fit
from sratlas_search.seeding.forms import model
from sratlas_search.seeding.own import own_models
from sratlas_search.seeding.rules import Rules
from sratlas_search.seeding.sample import Dataset, prepare
from sratlas_search.seeding.search import Search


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
    random = np.random.default_rng(random_state)
    dataset = prepare(X, y, random)
    supply, breeder = Supply(library, rules, dataset.searched), Breeder(dataset.searched, rules)
    search = Search(supply, breeder, random)
    search.run(effort, own_models(library, X, y, dataset, breeder.longest))

    candidates = selection.by_turns([c for c in search.ranked if c.length <= rules.max_length])
    finisher = Finisher(X, y, dataset, rules)
    finalists = _finalists(candidates[: tuning.Choosing.finalists], finisher, dataset)
    pool = chain(
        (
            c.fit
            for c in candidates[tuning.Choosing.finalists :]
            if c.fit.training > tuning.Choosing.same_r2
        ),
        _single_terms(supply, breeder, random),
    )
    seeds = _Chosen(finalists[0].r2 if finalists else 1.0)
    plausible = sorted((f for f in finalists if f.r2 <= seeds.ceiling), key=lambda f: -f.r2)
    leading = selection.front([len(f.prefix) for f in plausible], [f.r2 for f in plausible])
    seeds.add(finalists[:1], size)
    seeds.add((f for f, leads in zip(plausible, leading, strict=True) if leads), size)
    _fill(seeds, chain((f.fit for f in plausible), pool), finisher, size, random)
    return _result(seeds.kept, rules, size)


class _Chosen:
    """Collects seeds with distinct outputs, whose R² is at most the `ceiling`.

    The ceiling is the R² of the best seed. A model that fits the rows better than that one was
    judged to overfit them.
    """

    def __init__(self, ceiling: float) -> None:
        self.ceiling = ceiling
        self.kept: list[Finished] = []
        self._errors: set[int] = set()

    def add(self, seeds: Iterable[Finished | None], most: int) -> None:
        for seed in filter(None, seeds):
            key = round(seed.r2 / tuning.Choosing.same_r2)
            if len(self.kept) < most and seed.r2 <= self.ceiling and key not in self._errors:
                self._errors.add(key)
                self.kept.append(seed)


def _finalists(candidates: list[Candidate], finisher: Finisher, dataset: Dataset) -> list[Finished]:
    """Refit models on all rows, and order them by how well they should do on new ones."""
    refitted = finisher.finish(
        [candidate.fit for candidate in candidates], tuning.Choosing.refitting_steps
    )
    rated = [
        (selection.final_loss(c, f, dataset), f)
        for c, f in zip(candidates, refitted, strict=True)
        if f
    ]
    return [finished for _, finished in sorted(rated, key=lambda pair: pair[0])]


def _fill(
    seeds: _Chosen, pool: Iterator[Fit], finisher: Finisher, size: int, random: np.random.Generator
) -> None:
    """Add varied models from the pool until there are `size` seeds or no more can be found."""
    tuned = tuning.Choosing
    barren, offered = 0, list[Fit]()
    while len(seeds.kept) < size and barren < tuned.barren_batches:
        wanted = min(size - len(seeds.kept) + tuned.spare_seeds, tuned.batch)
        offers = tuned.offers_per_seed * wanted + tuned.spare_offers
        offered += islice(pool, max(0, offers - len(offered)))
        if not offered:
            return
        before, recent = len(seeds.kept), [seed.fit for seed in seeds.kept[-tuned.batch :]]
        chosen = selection.diverse(recent, offered, wanted * tuned.barren_growth**barren, random)
        seeds.add(finisher.finish([offered[i] for i in chosen], 0), size)
        offered = [offered[i] for i in np.setdiff1d(np.arange(len(offered)), chosen)]
        barren = barren + 1 if len(seeds.kept) == before else 0


def _single_terms(supply: Supply, breeder: Breeder, random: np.random.Generator) -> Iterator[Fit]:
    """Yield the better half of each draw of library terms, scaled but not otherwise fitted."""
    sample, rules, tuned = breeder.sample, breeder.rules, tuning.Choosing
    while True:
        dictionary = supply.draw(tuned.single_terms_drawn, np.ones(len(sample.data)), random)
        order = np.argsort(-np.abs(np.einsum("ij,j->i", dictionary.units, sample.y)), stable=True)
        forms = (
            model(0.0, [dictionary.term(which)])
            for which in order[dictionary.lengths[order] <= rules.max_length]
        )
        allowed = [form for form in forms if breeder.writer.allows(form, rules.max_length)]
        scaled = fit(allowed[: tuned.single_terms_kept], sample, 0)
        fits = [fitted for fitted in scaled if fitted.error < np.inf]
        if not fits:
            return
        yield from fits


def _result(kept: list[Finished], rules: Rules, size: int) -> Seeds:
    kept = sorted(kept, key=lambda seed: -seed.r2)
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
