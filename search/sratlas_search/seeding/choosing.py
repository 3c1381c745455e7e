"""Choosing a population from the models that a search kept: the best, the front, and others."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np

from sratlas_search.seeding import selection, tuning
from sratlas_search.seeding.breeding import Breeder
from sratlas_search.seeding.dictionary import Supply
from sratlas_search.seeding.finishing import Finished, Finisher
from sratlas_search.seeding.fitting import Fit, fit
from sratlas_search.seeding.forms import model
from sratlas_search.seeding.judging import judge
from sratlas_search.seeding.search import Search


def choose_seeds(
    search: Search, finisher: Finisher, size: int, least_r2: float = 0.0
) -> list[Finished]:
    """Return up to `size` distinct seeds, by falling R².

    The first is the model that should do best on new rows. If its R² is under `least_r2`, the most
    promising finalist that reaches that R² goes before it, if there is one.
    """
    tuned, limit = tuning.Choosing, search.breeder.rules.max_length
    candidates = selection.by_turns([c for c in search.ranked if c.length <= limit])
    finalists = [finished for _, finished in judge(candidates[: tuned.finalists], finisher).own]
    pool = chain(
        (c.fit for c in candidates[tuned.finalists :] if c.fit.training > tuned.same_r2),
        _single_terms(search.supply, search.breeder, search.random),
    )
    seeds = _Chosen(finalists[0].r2 if finalists else 1.0)
    plausible = sorted((f for f in finalists if f.r2 <= seeds.ceiling), key=lambda f: -f.r2)
    leading = selection.front([len(f.prefix) for f in plausible], [f.r2 for f in plausible])
    seeds.add(finalists[:1], size)
    seeds.add((f for f, leads in zip(plausible, leading, strict=True) if leads), size)
    _fill(seeds, chain((f.fit for f in plausible), pool), finisher, size, search.random)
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
        self.kept: list[Finished] = []
        self._errors: set[int] = set()

    def add(self, seeds: Iterable[Finished | None], most: int) -> None:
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
        before, recent = len(seeds.kept), [seed.fit for seed in seeds.kept[-tuned.batch :]]
        chosen = selection.diverse(recent, offered, wanted * tuned.barren_growth**barren, random)
        seeds.add(finisher.finish([offered[i] for i in chosen], 0), size)
        offered = [offered[i] for i in np.setdiff1d(np.arange(len(offered)), chosen)]
        barren = barren + 1 if len(seeds.kept) == before else 0


def _single_terms(supply: Supply, breeder: Breeder, random: np.random.Generator) -> Iterator[Fit]:
    """Yield the better half of each draw of library terms, scaled but not otherwise fitted."""
    sample, rules, tuned = breeder.sample, breeder.rules, tuning.Choosing
    weighted = sample.scaled_y * sample.scales[: len(sample.y)]
    while True:
        dictionary = supply.draw(tuned.single_terms_drawn, np.ones(len(sample.data)), random)
        order = np.argsort(-np.abs(np.einsum("ij,j->i", dictionary.units, weighted)), stable=True)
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
