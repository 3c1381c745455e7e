"""A reference for tables on which the best model is in doubt, and models fitted to follow it.

On few noisy rows, the model that happens to fit best does worse on new rows than an average of the
good ones and a line. That average is too long to be a formula. But its values have little noise,
so a formula that is fitted to them does nearly as well, and its constants come out shrunken. This
is projection predictive selection (Piironen, Paasiniemi and Vehtari 2020).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sratlas_core.arrays import F64
from sratlas_search.seeding import tuning
from sratlas_search.seeding.breeding import Breeder, Candidate
from sratlas_search.seeding.fitting import Fit, predict
from sratlas_search.seeding.forms import Form, Term, model
from sratlas_search.seeding.linear import average_line, best_columns
from sratlas_search.seeding.rules import Rules
from sratlas_search.seeding.sample import Sample


@dataclass(frozen=True)
class Reference:
    """The best guess at the truth, at the rows and at many points near them."""

    sample: Sample
    """The points, with the guess as their target."""
    error: float
    """The error that the guess itself should make on new rows."""

    def distance(self, outputs: F64) -> float:
        """Return what a model with these outputs adds to the reference's error."""
        with np.errstate(all="ignore"):
            errors = self.sample.errors(outputs)
        return float(np.fmin(errors, tuning.Blending.largest_distance).mean())


@np.errstate(all="ignore")
def blend(
    whole: Sample, points: Sample, outputs: F64, losses: F64, error: float, doubt: float,
    dependence: float,
) -> Reference:  # fmt: skip
    """Average models by their penalised `losses`, and blend the result with a line.

    `outputs` holds the models' values at the `points`. The best has this expected `error`, which
    may be too low by `doubt` because a search chose it. The line gets the weight that would give
    the least error if it were off by its excess error, and the models by that doubt. The doubt
    grows with the rows' `dependence`.
    """
    tuned, rows = tuning.Blending, len(whole.y)
    shares = np.exp(-np.expm1(losses - losses.min()) * rows / dependence / tuned.temperature)
    # No model is believed far outside the targets that were seen.
    low, high = whole.y.min(), whole.y.max()
    reach = tuned.reach * (high - low)
    believed = outputs.clip(low - reach, high + reach)
    shares = np.nan_to_num(shares)[:, None] * ~np.isnan(believed)
    totals = shares.sum(axis=0)

    line = average_line(whole, dependence)
    straight = line.predict(points.data)
    error += (dependence - 1) * doubt / tuned.doubt  # the charge for size was too low
    excess = max(line.error - error + tuned.line_doubt * doubt, tuned.least_line_doubt * doubt)
    share = np.nan_to_num(1 / (1 + excess / (dependence * doubt)))
    mean = np.where(totals > 0, np.nansum(shares * believed, axis=0) / totals, straight)
    guess = mean + share * np.nan_to_num(straight - mean)
    expected = min(error, line.error) + tuned.remaining_doubt * doubt * (1 - share)
    return Reference(points.with_target(guess), float(expected))


def dependence_of(fitted: Fit, sample: Sample) -> float:
    """Return how many rows hold the evidence of one, if rows that follow each other share errors.

    It is the integrated autocorrelation time of a model's residuals.
    """
    rows, total = len(sample.y), 1.0
    residuals = sample.scaled_y - (predict(fitted, sample.data) * sample.scales)[:rows]
    for lag in range(1, rows // tuning.Validating.runs):
        correlation = (residuals[lag:] * residuals[:-lag]).sum() / (residuals**2).sum()
        if not correlation > 2 / rows**0.5:  # no more than chance
            break
        total += 2 * correlation
    return min(total, tuning.Blending.largest_dependence)


def followers(reference: Reference, best: Sequence[Fit], rules: Rules) -> list[Candidate]:
    """Fit to the reference the `best` models, sparse lines, and sums of the two."""
    tuned, sample = tuning.Blending, reference.sample
    rows, scales = sample.rows, sample.scales[: len(sample.y)]
    forms = [fitted.model() for fitted in best[: tuned.followers]]
    # A column and its coefficient take four nodes, or two where variables have weights.
    most = min(len(rows), tuned.selected_columns, rules.max_length // (4 - 2 * rules.weighted) + 1)
    forms += _with_columns([], best_columns(rows, sample.y, scales, most))
    for fitted, form in zip(best[: tuned.extended], forms, strict=False):
        own = predict(fitted, sample.data)[: len(scales)]
        if np.isfinite(own).all():
            order = best_columns(np.vstack([own, rows]), sample.y, scales, most, 1)
            forms += _with_columns(form.terms, [column - 1 for column in order])
    candidates = Breeder(sample, rules).adopt(forms)
    return [candidate for candidate in candidates if candidate.length <= rules.max_length]


def _with_columns(terms: Sequence[Term], columns: Sequence[int]) -> list[Form]:
    """Return the sums of some terms with the first column, the first two columns, and so on."""
    added = [Term(0.5, (column,)) for column in columns]
    return [model(0.0, [*terms, *added[:count]]) for count in range(1, len(added) + 1)]
