"""Choosing a population from the models that a search kept: the best, the front, and others."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np

from sratlas_search.seeding import selection, tuning
from sratlas_search.seeding.finishing import Finished, Finisher
from sratlas_search.seeding.fitting import Fit
from sratlas_search.seeding.judging import judge
from sratlas_search.seeding.laws import Laws, Leader
from sratlas_search.seeding.search import Search
from sratlas_search.seeding.single_terms import SingleTerms


def choose_seeds(
    search: Search, finisher: Finisher, laws: Laws, size: int, least_r2: float = 0.0
) -> list[Finished | Leader]:
    """Return up to `size` distinct seeds, by falling R².

    The first is the model that should do best on new rows. If its R² is under `least_r2`, the most
    promising finalist that reaches that R² goes before it, if there is one.
    """
    tuned, limit = tuning.Choosing, search.breeder.rules.max_length
    candidates = selection.by_turns([c for c in search.ranked if c.length <= limit])
    judged = [finished for _, finished in judge(candidates[: tuned.finalists], finisher).own]
    law = laws.leader(judged[0] if judged else None, finisher.dataset.table)
    finalists: list[Finished | Leader] = [law, *judged] if law else [*judged]
    others = (c.fit for c in candidates[tuned.finalists :] if c.fit.training > tuned.same_r2)
    seeds = _Chosen(finalists[0].r2 if finalists else 1.0)
    plausible = sorted((f for f in finalists if f.r2 <= seeds.ceiling), key=lambda f: -f.r2)
    leading = selection.front([len(f.prefix) for f in plausible], [f.r2 for f in plausible])
    seeds.add(finalists[:1], size)
    seeds.add((f for f, leads in zip(plausible, leading, strict=True) if leads), size)
    pool, terms = chain((f.fit for f in plausible if f.fit), others), SingleTerms(search)
    if size > tuned.crowd:
        _fill_in_bulk(seeds, list(pool), terms, finisher, size)
    else:
        _fill(seeds, chain(pool, terms.scaled()), finisher, size, search.random)
    chosen = sorted(seeds.kept, key=lambda seed: -seed.r2)
    if seeds.ceiling < least_r2:
        chosen[:0] = [finalist for finalist in finalists if finalist.r2 >= least_r2][:1]
    return chosen[:size]


class _Chosen:
    """Collects seeds with distinct outputs, whose R² is at most the `ceiling`.

    The ceiling is the R² of the best seed. A model that fits the rows better than that one was
    judged to overfit them.
    """

    def __init__(self, ceiling: float) -> None:
        self.ceiling = ceiling
        self.kept: list[Finished | Leader] = []
        self._errors: set[int] = set()

    def add(self, seeds: Iterable[Finished | Leader | None], most: int) -> None:
        for seed in filter(None, seeds):
            key = round(seed.r2 / tuning.Choosing.same_r2)
            if len(self.kept) < most and seed.r2 <= self.ceiling and key not in self._errors:
                self._errors.add(key)
                self.kept.append(seed)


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
        before, recent = len(seeds.kept), [s.fit for s in seeds.kept[-tuned.batch :] if s.fit]
        chosen = selection.diverse(recent, offered, wanted * tuned.barren_growth**barren, random)
        seeds.add(finisher.finish([offered[i] for i in chosen], 0), size)
        offered = [offered[i] for i in np.setdiff1d(np.arange(len(offered)), chosen)]
        barren = barren + 1 if len(seeds.kept) == before else 0


def _fill_in_bulk(
    seeds: _Chosen, pool: list[Fit], terms: SingleTerms, finisher: Finisher, size: int
) -> None:
    """Add all the models of the pool, and then single terms, until there are `size` seeds."""
    tuned, barren = tuning.Choosing, 0
    while pool and len(seeds.kept) < size:
        wanted = max(size - len(seeds.kept), tuned.batch)
        seeds.add(finisher.finish(pool[:wanted], 0, quick=True), size)
        pool = pool[wanted:]
    while len(seeds.kept) < size and barren < tuned.barren_batches:
        before = len(seeds.kept)
        draws = min(-(-(size - before) // tuned.single_terms_kept), tuned.draws_at_once)
        seeds.add(terms.finished(finisher, draws), size)
        barren = barren + 1 if len(seeds.kept) == before else 0
