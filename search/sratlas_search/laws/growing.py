"""Moves that make a formula larger, chosen by what its residual looks like."""

import math
from collections.abc import Iterator
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import Any

import numpy as np

from sratlas_core.arrays import F64
from sratlas_search.laws import tuning
from sratlas_search.laws.atoms import Steps, atoms, column_powers, product_cost, resolves_waves
from sratlas_search.laws.formula import (
    WAVES,
    Factor,
    Product,
    Sum,
    Term,
    applied,
    merged,
    product_values,
)
from sratlas_search.laws.hints import Hints, lowest
from sratlas_search.laws.normal import in_order
from sratlas_search.laws.rows import TINY, Rows
from sratlas_search.laws.screening import climb_products, gains, worth
from sratlas_search.laws.shapes import Table, shapes_with, tabulate
from sratlas_search.laws.sites import Site, sites_of
from sratlas_search.laws.waves import Periodogram
from sratlas_search.records import for_kernel

_STAGE = tuning.Screening
type Proposal = tuple[float, Sum]
"""A child, and the worth of its expected gain less the cost of what it adds."""


class Grower:
    """Proposes larger formulas for some rows."""

    def __init__(self, rows: Rows, functions: frozenset[str], paired: list[int]) -> None:
        self.rows, self.functions = rows, functions
        self.powers = Steps.of(column_powers(rows), rows)
        self.atoms = Steps.of(atoms(rows, functions, paired), rows)
        self.work: list[int] = []
        """The arithmetic for each row in each job so far. Threads add to it."""
        self._least = -math.expm1(
            -2 * min(_STAGE.least_gain / rows.count, _STAGE.least_gain_per_row)
        )
        self._table = lru_cache(_STAGE.cached_numbers // (200 * rows.count))(self._tabulate)

    @cached_property
    def periodogram(self) -> Periodogram:
        return Periodogram(self.rows, self.work)

    def children(
        self, formula: Sum, hints: Hints, thorough: bool, loosen: bool, tried: set[Sum]
    ) -> list[Sum]:
        """Return the most promising children that have not been tried.

        With `thorough`, waves are sought along all products. With `loosen`, additions get no credit
        for what a change of the formula's powers could do.
        """
        reused = [(Factor(node, power),) for node in hints.sums for power in (1.0, -1.0)]
        plain = self.powers.joined(Steps.of(reused, self.rows))
        steps = plain.joined(self.atoms)
        known = list(hints.arguments)
        if self.rows.width <= _STAGE.narrow:
            known += [p for p in self.powers.products if abs(p[0].power) == 1]
        proposals: list[Proposal] = []
        waves: list[Sum] = []
        for site in sites_of(formula, self.rows, loosen):
            constant = len(site.chosen) == 1 and not site.chosen[0].factors
            if not constant or site.outline.sums[site.owner].function == "exp":
                best = self._best_products(
                    site.response, site.space, steps, len(plain.products), _STAGE
                )
            proposals += [] if constant else self._additions(site, best)
            arguments = [product for _, product in best[: _STAGE.arguments]]
            arguments = [*dict.fromkeys([*arguments, *map(lowest, arguments), *known])]
            shaped = [p for argument in arguments for p in self._shapes(site, argument)]
            shaped = [proposal for proposal in shaped if proposal[1] not in tried]
            proposals += sorted(shaped, key=itemgetter(0), reverse=True)[: _STAGE.shapes]
            if not site.owner and not (site.chosen and site.others) and "cos" in self.functions:
                waves += self.periodogram.children(site, arguments, thorough)
        proposals.sort(key=itemgetter(0), reverse=True)
        return [*dict.fromkeys(child for _, child in proposals if child not in tried)][
            : _STAGE.children
        ] + waves

    def best_products(self, response: F64, space: F64, stage: Any) -> list[tuple[float, Product]]:
        """Return the products that are best added with a response, and their scores."""
        return self._best_products(response, space, self._steps, len(self.powers.products), stage)

    @cached_property
    def _steps(self) -> Steps:
        return self.powers.joined(self.atoms)

    def _best_products(
        self, response: F64, space: F64, steps: Steps, plain: int, stage: Any
    ) -> list[tuple[float, Product]]:
        depth, width = _STAGE.depth, _STAGE.width
        paths, scores = np.zeros((depth, width, depth), np.int64), np.full((depth, width), -np.inf)
        response = response / np.abs(response).max()
        climb_products(*steps[1:], plain, response, space, for_kernel(stage), paths, scores)
        self.work.append(depth * (_STAGE.leading * len(steps.codes) + plain) * len(space) // 8)
        found = {}
        for place in np.argsort(-scores, axis=None, stable=True)[: _STAGE.products + 1].tolist():
            level, rank = divmod(place, width)
            path = paths[level, rank, : level + 1].tolist()
            product = merged(factor for step in path for factor in steps.products[step])
            if product and scores[level, rank] > -np.inf:
                found[in_order(product)] = float(scores[level, rank])
        return [(score, product) for product, score in found.items()]

    def _additions(self, site: Site, best: list[tuple[float, Product]]) -> Iterator[Proposal]:
        least = worth(self._least, for_kernel(_STAGE))
        for rank, (score, product) in enumerate(best[: _STAGE.products]):
            if score + product_cost(product) > least:
                yield score, site.plus(product)
                if site.chosen and not rank and not all(isinstance(f.base, int) for f in product):
                    size = float(np.median(product_values(product, self.rows.columns)))
                    yield score, site.times(*product, scale=1 / size if size else 1.0)
        if not site.chosen and all(term.factors for term in site.others):
            yield best[0][0] if best else 0.0, site.plus(())

    def _tabulate(self, argument: Product) -> Table | None:
        values = product_values(argument, self.rows.columns)
        sizes = np.abs(values[values != 0])
        if not (((sizes > TINY) & (sizes < 1 / TINY)).all() and len(np.unique(values)) > 2):
            return None
        functions = self.functions
        if not resolves_waves(self.rows, argument):
            functions -= frozenset(WAVES)
        self.work.append(_STAGE.table_work)
        table = tabulate(shapes_with(functions), values)
        # The last row is the argument itself, which is the logarithm of its exponential.
        return table._replace(values=np.vstack([table.values, values]))

    def _shapes(self, site: Site, argument: Product) -> Iterator[Proposal]:
        """Propose the best shapes of an argument, each at its best scale."""
        if (table := self._table(argument)) is None:
            return
        found = np.empty((2, len(table.values)))
        gains(table.values, site.response, site.space, _STAGE.novelty, found)
        self.work.append(len(table.values) * len(site.space) // 8)
        shares = np.minimum(found[0] / (site.space[-1] @ site.space[-1]), 1 - _STAGE.least_left)
        scores = _STAGE.gain_weight * np.log(-np.log1p(-shares)) - product_cost(argument)
        scores[~(shares > self._least)] = -np.inf
        if site.chosen and "exp" in self.functions and scores[-1] > -np.inf:
            exponential = applied("exp", Term(float(found[1, -1]), argument, True))
            yield scores[-1], self._times(site, exponential)
        scores = scores[:-1] - table.costs
        for _ in range(_STAGE.shapes):
            scores[self._unfit(table, site)] = -np.inf
            row = int(np.argmax(scores))
            if not scores[row] > -np.inf:
                return
            shape, amount = table.shapes[table.numbers[row]], float(found[1, row])
            factor = shape.of(argument, *table.lines[row])
            if site.logarithmic and not shape.multiplies and "exp" in self.functions:
                yield scores[row], site.times(applied("exp", Term(amount, (factor,), True)))
            if not shape.multiplies:
                yield scores[row], site.plus((factor,), amount)
            else:
                size = min(max(abs(amount), _STAGE.least_power), _STAGE.largest_power)
                size = max(round(size), 1) if table.signed[row] else size
                power = math.copysign(size, amount)
                raised = Factor(factor.base, power, not table.signed[row])
                yield scores[row], self._times(site, raised)
            scores[table.numbers == table.numbers[row]] = -np.inf

    @staticmethod
    def _unfit(table: Table, site: Site) -> slice:
        """Return the rows of a table that a site cannot take: a new term has no power to fit."""
        powers = sum(shape.multiplies for shape in table.shapes)
        return slice(0 if site.chosen else int(np.searchsorted(table.numbers, powers)))

    def _times(self, site: Site, factor: Factor) -> Sum:
        """Multiply a site by a factor, and keep the site's typical size."""
        if not site.owner and not site.others:
            return site.times(factor)
        values = product_values((factor,), self.rows.columns)
        size = float(values[np.argsort(np.abs(values))[len(values) // 2]])
        return site.times(factor, scale=1 / size if size else 1.0)
