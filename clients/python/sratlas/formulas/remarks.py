"""What the user is told about the rows of a fit."""

from sratlas.formulas.assessing import Scored
from sratlas.formulas.jobs import Job
from sratlas_core.arrays import I64


def remarks(
    job: Job, chosen: Scored, wild: I64, distinct: int, scored: int, stop: str
) -> tuple[str, ...]:
    """Account for every row. `distinct` of them were fitted, and `scored` gave the scores."""
    table, fitted, missing = job.table, len(job.fitted.places) - len(wild), job.fitted.missing
    tested = job.tested if job.searcher.options.test_last is None else None
    first = f"Fitted on {_rows(fitted)}"
    if distinct < fitted:
        first += f" ({distinct:,} without their copies)"
    if table.uncertainty is not None:
        first += f", weighted by the uncertainties in {table.uncertainty!r}"
        if table.weights is None and not chosen.model.noise.values:
            reduced = float(f"{chosen.model.uncertainty.variance:.3g}")
            first += f"; χ² per degree of freedom is {reduced:g}"
    elif table.weights is not None:
        first += ", with weights"
    notes = [first + "."]
    if scored < distinct:
        notes.append(f"The scores, and the other formulas' constants, are from {scored:,} of them.")
    if chosen.model.noise.values:
        notes.append("The errors grow with the target, so relative errors were minimised.")
    if len(missing):
        notes.append(
            f"Left out {_rows(len(missing))} with empty cells, at {table.data.places(missing)}."
        )
    if tested and len(tested.missing):
        notes.append(f"Left out {_rows(len(tested.missing))} of the test table, with empty cells.")
    if len(wild):
        count = _rows(len(wild), "wild ")
        notes.append(f"Left out {count}, far from all the others, at {table.data.places(wild)}.")
    if stop:
        notes.append(f"The search was cut short by {stop}, so these are the best formulas so far.")
    return (*notes, *job.notes)


def _rows(count: int, kind: str = "") -> str:
    return f"{count:,} {kind}row{'s' * (count != 1)}"
