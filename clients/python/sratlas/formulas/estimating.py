"""Estimating each formula's error on new rows, with a label that says how that was done."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sratlas.formulas.assessing import UNKNOWN, Errors, Scored
from sratlas.formulas.searching import Searcher
from sratlas.formulas.watching import Watch
from sratlas_core.arrays import F64, I64
from sratlas_search.inference.optimism import FEWEST_ROWS, cross_validate, folds_for
from sratlas_search.inference.parametric import Parametric, Rows

_GRACE = 0.25
"""A search may begin this share of the time budget late, so that an overrun costs no estimate."""


@dataclass(frozen=True)
class Estimate:
    errors: list[Errors]
    label: str


class _Stopped(Exception):
    """The user has pressed Ctrl-C, or the time is up."""


def none(front: list[Scored], cause: str) -> Estimate:
    return Estimate([UNKNOWN] * len(front), f"There is no estimate for new rows: {cause}.")


def from_test(front: list[Scored], rows: Rows, last: bool) -> Estimate:
    """Score the formulas on rows that had no part in the fit."""
    errors = []
    for model in (scored.model for scored in front):
        weights = rows.weights / model.noise.scale(rows.y) ** 2
        errors.append(Errors.of(rows.y - model.predict(rows.X), rows, weights))
    which = f"last {len(rows.y):,} rows" if last else f"{len(rows.y):,} rows of the test table"
    return Estimate(errors, f'"New" is measured on the {which}, which the fit never saw.')


def from_constants(front: list[Scored]) -> Estimate:
    """The rows had no part in choosing a user's form, so it is enough to leave each out."""
    if front[0].left_out is UNKNOWN:
        return none(front, "the form has as many constants as there are rows")
    label = '"New" is an estimate for new rows, from leaving each row out of the fit in turn.'
    return Estimate([scored.left_out for scored in front], label)


def from_searches(
    front: list[Scored], searcher: Searcher, rows: Rows, fit_weights: F64, watch: Watch,
    start: float, end: float,
) -> Estimate:  # fmt: skip
    """Cross-validate the search itself, in a stretch of the way that `watch` follows."""
    if len(rows.y) < FEWEST_ROWS:
        return none(front, "the table is too short")
    turns = folds_for(len(rows.y))[1]
    points = np.linspace(start, end, turns + 1).tolist()
    stretches = pairwise(points)

    def search(which: I64, share: float) -> list[Parametric]:
        if watch.is_over(end + _GRACE):
            raise _Stopped
        progress = watch.progress(*next(stretches), lambda _: "estimating the error on new rows")
        found = searcher.search(rows.take(which), share, progress)
        if watch.interrupted:
            raise _Stopped
        return found.models

    models = [scored.model.parametric for scored in front]
    weighted = rows._replace(weights=fit_weights)
    try:
        optimism = cross_validate(search, weighted, models, searcher.options.random_state)
    except _Stopped:
        return none(front, f"{watch.stop} came first")
    errors = map(_corrected, front, optimism.ratios.tolist(), optimism.errors.tolist(), strict=True)
    searches = f"{turns} more searches" if turns > 1 else "a second search"
    label = f'"New" is an estimate for new rows, from {searches} tested on unseen rows.'
    return Estimate(list(errors), label)


def _corrected(scored: Scored, ratio: float, validated: float) -> Errors:
    """Grow a formula's errors as those of the cross-validated searches grew.

    It does no worse on new rows than their formulas did, since it had more rows and more effort.
    It does no better than if only its constants had been fitted.
    """
    own, floor = scored.errors, scored.left_out
    if floor is UNKNOWN or not own.fitted:
        return floor
    grown = own.times(min(ratio, validated / own.fitted))
    return Errors(max(grown.plain, floor.plain), max(grown.fitted, floor.fitted))
