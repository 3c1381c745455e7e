"""Judging which of the best models should do best on new rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sratlas_core.trees import Kind, Trees
from sratlas_search.seeding import tuning
from sratlas_search.seeding.adopting import as_models, column_terms
from sratlas_search.seeding.breeding import Candidate, loss, rated, size_charge
from sratlas_search.seeding.finishing import Finished, Finisher
from sratlas_search.seeding.fitting import Fit, fit, predict, refit
from sratlas_search.seeding.forms import model
from sratlas_search.seeding.rules import Rules
from sratlas_search.seeding.sample import Dataset


@dataclass(frozen=True)
class Verdict:
    """How well a model should do on new rows."""

    error: float
    """The error to expect, as a share of the target's variance."""
    penalised_loss: float
    """The `loss` of that error, plus a charge for the model's size. Lower is better."""


def judge(candidates: Sequence[Candidate], finisher: Finisher) -> list[tuple[Verdict, Finished]]:
    """Refit models on all rows, and order them by how well they should do on new ones."""
    refitted = finisher.finish([c.fit for c in candidates], tuning.Choosing.refitting_steps)
    judged = [
        (verdict(candidate, finished.fit, finisher.dataset), finished)
        for candidate, finished in zip(candidates, refitted, strict=True)
        if finished
    ]
    return sorted(judged, key=lambda pair: pair[0].penalised_loss)


def verdict(candidate: Candidate, refitted: Fit, dataset: Dataset) -> Verdict:
    """Judge a model in the light of all the rows.

    The cross-validated error after refitting is blended with the error on the rows that were held
    out of the search, which count by their number.
    """
    tuned, error = tuning.Choosing, refitted.error
    if held := dataset.held_out:
        with np.errstate(all="ignore"):
            missed = held.errors(predict(candidate.fit, held.data)).mean()
        missed = np.fmin(missed, tuned.largest_error) + tuning.Fitting.exact
        share = tuned.held_out_weight * len(held.y) / len(dataset.whole.y)
        error *= (missed / error) ** min(tuned.largest_held_out_share, share)
    return _charged(error, candidate, dataset)


def judge_rivals(rivals: Trees, dataset: Dataset) -> list[Verdict]:
    """Judge trees from outside the search, as they stand and at their own lengths.

    Each is turned into a model and judged like any other, which shows how much worse it should do
    on new rows than on these. If it cannot be, that follows from its number of constants.
    """
    table, rows, exact = dataset.table, len(dataset.whole.y), tuning.Fitting.exact
    leaves, anything = column_terms(table.X, dataset), Rules.of("infix", None, 1, None)
    steps, verdicts = tuning.Choosing.refitting_steps, []
    for tree in rivals:
        length, forms = int(tree.lengths[0]), as_models(tree, leaves, anything)[:1]
        searched = fit(forms or [model(0.0, [])], dataset.searched, steps)[0]
        [whole] = refit([searched], dataset.whole, steps)
        candidate = rated(searched, length, len(dataset.searched.y))
        if forms and max(searched.error, whole.error) < math.inf:
            optimism = verdict(candidate, whole, dataset).error / (whole.training + exact)
        else:
            constants = sum(symbol.kind == Kind.CONSTANT for symbol, _ in tree.prefix(0))
            optimism = (rows / max(rows - constants, 0.5)) ** 2
        verdicts.append(_charged(optimism * (table.error(tree) + exact), candidate, dataset))
    return verdicts


def _charged(error: float, candidate: Candidate, dataset: Dataset) -> Verdict:
    """Add the charge for a model's size, which shrinks as rows are added to the searched ones."""
    rows = len(dataset.searched.y)
    charge = size_charge(candidate.fit.form, candidate.length, rows)
    return Verdict(error, loss(error) + charge * rows / len(dataset.whole.y))
