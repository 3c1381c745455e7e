"""Judging which of the best models should do best on new rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sratlas_core.arrays import F64
from sratlas_core.evaluate import evaluate
from sratlas_core.trees import Kind, Trees, variable
from sratlas_search.seeding import tuning
from sratlas_search.seeding.adopting import as_models, column_terms
from sratlas_search.seeding.blending import Reference, blend, dependence_of, followers
from sratlas_search.seeding.breeding import Candidate, loss, rated, size_charge
from sratlas_search.seeding.finishing import Finished, Finisher
from sratlas_search.seeding.fitting import Fit, fit, predict, refit
from sratlas_search.seeding.forms import model
from sratlas_search.seeding.rules import Rules
from sratlas_search.seeding.sample import Dataset, Sample, surroundings

NO_RIVALS = Trees.from_prefixes([])


@dataclass(frozen=True)
class Verdict:
    """How well a model should do on new rows."""

    error: float
    """The error to expect, as a share of the target's variance."""
    charge: float
    """What its size adds to its loss."""
    shrunken: bool = False
    """Whether it was fitted to a reference, and not to the target."""

    @property
    def penalised_loss(self) -> float:
        """The `loss` of the error, plus the charge. Lower is better."""
        return loss(self.error) + self.charge


class Judged(NamedTuple):
    """The verdicts on a search's models and on their rivals."""

    own: list[tuple[Verdict, Finished]]
    """The models, starting with the one that should do best."""
    rivals: list[Verdict]


def judge(candidates: Sequence[Candidate], finisher: Finisher, rivals: Trees = NO_RIVALS) -> Judged:
    """Refit models on all rows, and judge them beside the `rivals`, which stay as they are.

    If chance could have made the best of them look much better than it is, all are judged again by
    their distance from a blend, and shrunken models join them.
    """
    dataset = finisher.dataset
    refitted = finisher.finish([c.fit for c in candidates], tuning.Choosing.refitting_steps)
    own = [
        (verdict(candidate, finished.fit, dataset), finished)
        for candidate, finished in zip(candidates, refitted, strict=True)
        if finished
    ]
    judged = Judged(_ordered(own), [_rival_verdict(tree, dataset) for tree in rivals])
    verdicts = [first for first, _ in judged.own] + judged.rivals
    if best := min(verdicts, key=lambda v: v.penalised_loss, default=None):
        doubt = tuning.Blending.doubt * best.charge * best.error
        if tuning.Blending.least_doubt < doubt < math.inf:
            return _by_reference(judged, rivals, finisher, best.error, doubt)
    return judged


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
    return Verdict(error, _charge(candidate, dataset))


def _charge(candidate: Candidate, dataset: Dataset) -> float:
    """Return the charge for a model's size, which shrinks as rows are added to those searched."""
    rows = len(dataset.searched.y)
    return size_charge(candidate.fit.form, candidate.length, rows) * rows / len(dataset.whole.y)


def _ordered(own: list[tuple[Verdict, Finished]]) -> list[tuple[Verdict, Finished]]:
    return sorted(own, key=lambda pair: pair[0].penalised_loss)


def _rival_verdict(tree: Trees, dataset: Dataset) -> Verdict:
    """Judge a tree from outside the search, as it stands and at its own length.

    It is turned into a model and judged like any other, which shows how much worse it should do on
    new rows than on these. If it cannot be, that follows from its number of constants.
    """
    table, rows, exact = dataset.table, len(dataset.whole.y), tuning.Fitting.exact
    anything, steps = Rules.of("infix", None, 1, None), tuning.Choosing.refitting_steps
    forms = as_models(tree, column_terms(table.X, dataset), anything)[:1]
    [searched] = fit(forms or [model(0.0, [])], dataset.searched, steps)
    [whole] = refit([searched], dataset.whole, steps)
    candidate = rated(searched, int(tree.lengths[0]), len(dataset.searched.y))
    if forms and max(searched.error, whole.error) < math.inf:
        optimism = verdict(candidate, whole, dataset).error / (whole.training + exact)
    else:
        constants = sum(symbol.kind == Kind.CONSTANT for symbol, _ in tree.prefix(0))
        optimism = (rows / max(rows - constants, 0.5)) ** 2
        optimism *= tuning.Choosing.rejected_rival if forms else 1
    return Verdict(optimism * (table.error(tree) + exact), _charge(candidate, dataset))


def _by_reference(
    judged: Judged, rivals: Trees, finisher: Finisher, error: float, doubt: float
) -> Judged:
    """Judge the same models by their distance from a blend, and add those that follow it."""
    tuned, dataset = tuning.Blending, finisher.dataset
    points, fits = surroundings(dataset), [finished.fit for _, finished in judged.own]
    verdicts = [first for first, _ in judged.own] + judged.rivals
    outputs = np.vstack(
        [*(predict(fitted, points.data) for fitted in fits), _outputs(rivals, points, dataset)]
    )
    losses = np.array([first.penalised_loss for first in verdicts])
    dependence = dependence_of(fits[0], dataset.whole) if fits else 1.0
    reference = blend(dataset.whole, points, outputs, losses, error, doubt, dependence)
    verdicts = [
        Verdict(reference.error + reference.distance(row), tuned.charged * first.charge)
        if first.error < math.inf
        else first
        for first, row in zip(verdicts, outputs, strict=True)
    ]
    own = list(zip(verdicts, (finished for _, finished in judged.own), strict=False))
    return Judged(_ordered(own + _shrunken(reference, fits, finisher)), verdicts[len(own) :])


def _shrunken(
    reference: Reference, best: Sequence[Fit], finisher: Finisher
) -> list[tuple[Verdict, Finished]]:
    """Return the models that follow a reference better than any that is as short."""
    tuned, dataset = tuning.Blending, finisher.dataset
    rows, verdicts, fits = len(dataset.whole.y), list[Verdict](), []
    for candidate in sorted(followers(reference, best, finisher.rules), key=lambda c: c.length):
        charge = tuned.charged * _charge(candidate, dataset) + tuned.shrinking_charge / rows
        # A follower's own expected error also counts its swings, and any pole just outside.
        new = Verdict(reference.error + candidate.fit.error, charge, True)
        if not verdicts or new.error < verdicts[-1].error:
            verdicts.append(new)
            fits.append(candidate.fit)
    written = finisher.as_they_stand(fits)
    return [(new, finished) for new, finished in zip(verdicts, written, strict=True) if finished]


@np.errstate(all="ignore")
def _outputs(trees: Trees, points: Sample, dataset: Dataset) -> F64:
    """Return the standardised outputs of trees over the caller's columns, at a sample's points."""
    used = sorted({symbol.column for symbol in trees.symbols if symbol.kind == Kind.VARIABLE} | {0})
    X = dataset.table.X[np.ix_(points.origins, used)]
    _, here, there = np.intersect1d(used, dataset.columns, return_indices=True)
    X[:, here] = points.data[there].T
    local = trees.relabel(
        lambda s: variable(used.index(s.column)) if s.kind == Kind.VARIABLE else s
    )
    return np.asarray((evaluate(local, X) - dataset.centre) / dataset.spread)
