"""Finding the formulas for a table, from start to end."""

import math
from dataclasses import replace

import numpy as np

from sratlas.formulas import estimating
from sratlas.formulas.assessing import Errors, Scored, noise_of, r2_of, settle
from sratlas.formulas.formula import Constant, Formula
from sratlas.formulas.front import Front
from sratlas.formulas.jobs import Given, Job, jobs_for
from sratlas.formulas.model import Model
from sratlas.formulas.options import Options
from sratlas.formulas.remarks import remarks
from sratlas.formulas.rows import canonical
from sratlas.formulas.searching import Candidates
from sratlas.formulas.units import Units
from sratlas.formulas.watching import Watch, watching
from sratlas.formulas.writing import text_of
from sratlas_core.arrays import F64, I64
from sratlas_core.trees import Kind
from sratlas_search.inference.parametric import Rows

_SCORED_ROWS = 30_000
"""A longer table is scored on so many of its rows, which tell an RMSE to half a percent."""
_MAIN_SEARCH = 0.8
"""The share of a time budget that the search gets, if it is to be cross-validated afterwards."""


def fit_formulas(given: Given, test: Given | None, options: Options) -> tuple[Front, ...]:
    """Return a front for each target."""
    jobs = jobs_for(given, test, options)
    with watching(options.max_time, options.verbose) as watch:
        share = 1 / len(jobs)
        return tuple(_fit(job, watch, at * share, (at + 1) * share) for at, job in enumerate(jobs))


def _fit(job: Job, watch: Watch, start: float, end: float) -> Front:
    """Fit one target, in a stretch of the whole way that `watch` follows."""
    searcher, options = job.searcher, job.searcher.options
    rows, places = canonical(job.fitted.rows)
    validated = options.estimate and job.tested is None
    middle = start + (end - start) * (_MAIN_SEARCH if validated else 1.0)
    if options.form is None:
        found = searcher.search(rows, 1.0, watch.progress(start, middle, searcher.describe))
    else:
        found = searcher.fit_form(rows)
    stop = watch.stop

    tame = found.weights > 0
    rows, weights = (rows, found.weights) if tame.all() else (rows.take(tame), found.weights[tame])
    sample = np.arange(len(weights))
    if len(sample) > _SCORED_ROWS:
        random = np.random.default_rng(options.random_state)
        sample = np.sort(random.choice(len(sample), _SCORED_ROWS, replace=False))
    front, chosen = _settled(job, found, rows, weights, sample)

    scored = rows.take(sample)
    if job.tested:
        estimate = estimating.from_test(front, job.tested.rows, options.test_last is not None)
    elif not options.estimate:
        estimate = estimating.none(front, "that was turned off")
    elif options.form is not None:
        estimate = estimating.from_constants(front)
    else:
        stretch = watch, middle, end
        estimate = estimating.from_searches(front, searcher, scored, weights[sample], *stretch)

    against = job.tested.rows if job.tested else scored
    formulas = tuple(
        _formula(own, new, scored, against, searcher.units)
        for own, new in zip(front, estimate.errors, strict=True)
    )
    wild = job.fitted.places[~tame[places]]
    notes = remarks(job, front[chosen], wild, len(weights), len(sample), stop)
    missing = tuple(job.fitted.missing.tolist())
    return Front(
        job.table.target, formulas, chosen, estimate.label, notes, tuple(wild.tolist()), missing
    )


def _settled(
    job: Job, found: Candidates, rows: Rows, weights: F64, sample: I64
) -> tuple[list[Scored], int]:
    """Round and score the candidates. Keep the chosen one, and those that beat all shorter ones.

    The chosen formula's constants come from all the rows, and the others' from the `sample`.
    """
    whole, part = rows._replace(weights=weights), rows.take(sample)
    noise = noise_of(found.relative_scale, part)
    front: list[Scored] = []
    chosen, least = 0, math.inf
    for at, candidate in enumerate(found.models):
        fitted = whole if at == found.chosen else part._replace(weights=weights[sample])
        model = Model(job.searcher.inputs, *settle(candidate, fitted), noise)
        scored = Scored.of(model, part, weights[sample])
        if at == found.chosen:
            chosen = len(front)
        elif not scored.errors.fitted < least:
            continue
        front.append(scored)
        least = min(least, scored.errors.fitted)
    return front, chosen


def _formula(
    scored: Scored, new: Errors, rows: Rows, new_rows: Rows, units: Units | None
) -> Formula:
    model, errors, known = scored.model, scored.errors, scored.left_out.fitted
    if 0 < known < new.fitted:
        model = replace(model, inflation=new.fitted / known)
    parametric = model.parametric
    return Formula(
        text=text_of(parametric.tree, model.inputs.names),
        size=len(parametric.nodes),
        rmse=math.sqrt(errors.plain),
        r2=r2_of(errors.plain, rows),
        relative_error=_relative(model, rows) if model.noise.values else math.nan,
        new_rmse=math.sqrt(new.plain),
        new_r2=r2_of(new.plain, new_rows),
        constants=_constants(model, units),
        model=model,
    )


@np.errstate(all="ignore")
def _relative(model: Model, rows: Rows) -> float:
    """Take the median, which the rows whose target is near 0 do not decide."""
    return float(np.nanmedian(np.abs(model.predict(rows.X) / rows.y - 1)))


def _constants(model: Model, units: Units | None) -> tuple[Constant, ...]:
    """List the fitted constants, and then any exact ones that have a unit."""
    nodes, constants = model.parametric.nodes, model.parametric.constants
    unit_at = units.of_constants(model.parametric) if units else {}
    unit_of = {nodes[at][0].name: unit for at, unit in unit_at.items()}
    fitted = (
        Constant(name, value, error, unit_of.get(name))
        for (name, value), error in zip(
            constants.items(), model.uncertainty.errors.tolist(), strict=True
        )
    )
    exact = (
        Constant("", nodes[at][1], 0.0, unit)
        for at, unit in unit_at.items()
        if unit and nodes[at][0].kind == Kind.CONSTANT
    )
    return (*fitted, *exact)
