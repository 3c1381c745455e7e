"""Finding the frequency of a wave, which gradient descent cannot reach from afar."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations, islice, product

import numpy as np

from sratlas_core.arrays import F64
from sratlas_search.laws import tuning
from sratlas_search.laws.atoms import column, resolves_waves
from sratlas_search.laws.formula import Factor, Product, Sum, Term, applied, product_values
from sratlas_search.laws.rows import Rows
from sratlas_search.laws.screening import periodograms
from sratlas_search.laws.sites import Site

_STAGE = tuning.Screening


class Periodogram:
    """Looks for waves in residuals, along products of a few columns."""

    def __init__(self, rows: Rows, work: list[int]) -> None:
        self.rows, self.work = rows, work

    def children(self, site: Site, arguments: list[Product], thorough: bool) -> Iterator[Sum]:
        """Propose the strongest waves at a site, along some arguments or along all."""
        rows = self.rows
        arguments, values, spans = self._computed(arguments)
        if thorough:
            more = self._all
            arguments = arguments + more[0]
            values, spans = np.vstack([values, more[1]]), np.concatenate([spans, more[2]])
        response, residual = site.response / np.abs(site.response).max(), site.space[-1]
        signal, found = response * residual, np.zeros((len(arguments), 3))
        most = _STAGE.cycles if thorough or rows.width > 1 else rows.count
        cycles = min(most, rows.count // _STAGE.rows_per_cycle, _STAGE.most_cycles)
        periodograms(values, spans, signal, cycles * _STAGE.finer, _STAGE.finer, found)
        self.work.append(len(arguments) * cycles * _STAGE.finer)
        # On noise a power is exponential with this mean, so the highest is about the logarithm of
        # the number of tries times it.
        chance = (signal @ signal) * (np.log(len(arguments) * cycles + 1) + _STAGE.wave_margin)
        for j in np.argsort(-found[:, 0], stable=True)[: _STAGE.waves].tolist():
            if found[j, 0] > chance:
                power, frequency, phase = found[j].tolist()
                amount = 2 * power**0.5 / float(response @ response * np.abs(site.response).max())
                yield from _forms(site, arguments[j], frequency, phase, amount)

    @cached_property
    def _all(self) -> tuple[list[Product], F64, F64]:
        return self._computed([*islice(_arguments(self.rows), _STAGE.wave_arguments)])

    def _computed(self, arguments: list[Product]) -> tuple[list[Product], F64, F64]:
        """Return the usable arguments, their values, and the spans that hold most of their rows."""
        arguments = [a for a in arguments if resolves_waves(self.rows, a)]
        values = np.empty((len(arguments), self.rows.count))
        for row, argument in zip(values, arguments, strict=True):
            row[:] = product_values(argument, self.rows.columns)
        ordered, tail = np.sort(values, axis=1), self.rows.count // 20
        spans = ordered[:, -1 - tail] - ordered[:, tail]
        kept = np.flatnonzero(np.isfinite(values.sum(axis=1)) & (spans > 0))
        return [arguments[j] for j in kept], values[kept], spans[kept]


def _arguments(rows: Rows) -> Iterator[Product]:
    """Yield products of up to three columns, and differences times a column, simplest first."""
    columns = range(rows.width)
    for count in (1, 2, 3):
        for chosen in combinations(columns, count):
            for powers in product((1.0, -1.0), repeat=count):
                yield tuple(map(Factor, chosen, powers, strict=True))
    for i, j in combinations(columns, 2):
        difference = applied("", column(i), column(j, -1.0))
        yield from ((Factor(k), difference) for k in columns if k not in (i, j))


def _forms(
    site: Site, argument: Product, frequency: float, phase: float, amount: float
) -> Iterator[Sum]:
    """Yield the usual ways in which a wave enters a formula."""
    angle, half = Term(frequency, argument, True), Term(frequency / 2, argument, True)
    yield site.plus((applied("cos", angle, Term(phase, (), True)),), amount)
    nearest = "cos" if abs(np.cos(phase)) > abs(np.sin(phase)) else "sin"
    yield site.plus((applied(nearest, angle),))
    if site.chosen:
        yield site.times(applied("cos", angle, Term(phase, (), True)))
        yield site.times(applied(nearest, angle))
        for function in ("sin", "cos"):
            yield site.times(applied(function, half, power=2.0))
        for power in (-2.0, -1.0):  # the same beat, which fades as its argument grows
            fading = (Factor(base, power * own) for base, own, _ in argument)
            yield site.times(applied("sin", half, power=-power), *fading)
