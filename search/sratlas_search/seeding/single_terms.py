"""Library terms as models by themselves, for when the search's own models run out."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from sratlas_core.threads import parallel
from sratlas_search.seeding import tuning
from sratlas_search.seeding.finishing import Finished, Finisher
from sratlas_search.seeding.fitting import Fit, rescale
from sratlas_search.seeding.forms import model
from sratlas_search.seeding.search import Search


class SingleTerms:
    """Draws terms on a few of a search's rows, and keeps the better half of each draw."""

    def __init__(self, search: Search) -> None:
        self._breeder, self._random = search.breeder, search.random
        self._sample = search.breeder.sample.thinned(tuning.Choosing.single_term_rows)
        self._supply = search.supply.on(self._sample)

    def scaled(self) -> Iterator[Fit]:
        """Yield terms that are scaled but not otherwise fitted, until a draw has none to give."""
        while drawn := self._draw(self._random):
            if not (fits := [f for f in rescale(drawn, self._sample) if f.error < np.inf]):
                return
            yield from fits

    def finished(self, finisher: Finisher, draws: int) -> Iterator[Finished | None]:
        """Make seeds of several draws, each on one thread."""
        states = self._random.integers(2**62, size=draws).tolist()
        batches: list[list[Finished | None]] = [[] for _ in states]

        def work(draw: int, _: int) -> None:
            if drawn := self._draw(np.random.default_rng(states[draw])):
                fits = rescale(drawn, finisher.dataset.whole)
                batches[draw] = finisher.as_they_stand(fits, quick=True)

        parallel(work, draws, 1)
        return chain.from_iterable(batches)

    def _draw(self, random: np.random.Generator) -> list[Fit]:
        tuned, sample, limit = tuning.Choosing, self._sample, self._breeder.rules.max_length
        dictionary = self._supply.draw(tuned.single_terms_drawn, np.ones(len(sample.data)), random)
        weighted = (sample.scaled_y * sample.scales[: len(sample.y)]).astype(np.float32)
        order = np.argsort(-np.abs(np.einsum("ij,j->i", dictionary.units, weighted)), stable=True)
        short = order[dictionary.lengths[order] <= limit].tolist()
        forms = (model(0.0, [dictionary.term(which)]) for which in short)
        allowed = (form for form in forms if self._breeder.writer.allows(form, limit))
        return list(map(Fit.unfitted, islice(allowed, tuned.single_terms_kept)))
