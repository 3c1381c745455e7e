"""Recording a generation: its nearest expressions and its models, in one file."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sratlas_core import limits
from sratlas_core.arrays import F64, I64, Array
from sratlas_core.errors import InputError
from sratlas_core.names import column_numbers
from sratlas_core.scaling import WORST, fit_of_outputs, fit_of_trees
from sratlas_core.trees import Trees
from sratlas_proto.results import Deletion, Hits
from sratlas_search.index import Index
from sratlas_search.models.identity import exact_hashes
from sratlas_search.nearest.hits import nearest
from sratlas_search.nearest.views import Views
from sratlas_service.runs.about import Fingerprint, digest
from sratlas_service.runs.describing import describe, locate, storable
from sratlas_service.runs.files import RunFiles
from sratlas_service.runs.generations import FITTED, columns_of, notes_of
from sratlas_service.runs.remembered import Remembered
from sratlas_service.runs.starting import ADVICE, Given, checked_table, start_run


def nearest_in_run(
    index: Index, views: Views, runs: RunFiles, population: Trees, variables: Sequence[str] | None,
    outputs: Array | None, X: F64 | None, columns: Sequence[int] | None, signed: bool, run: str,
    generation: int, y: F64 | None, fitted: bool, output_rows: Sequence[int] | None,
    fits: Array | None, **options: Any,
) -> Hits:  # fmt: skip
    """Find the nearest expressions. If a run is named, return once they and the models are on disk.

    Recording the same generation a second time changes nothing.
    """
    rows = X if X is None or output_rows is None else X[list(output_rows)]
    scored: list[F64] = []
    if run and X is not None and y is not None and len(X) <= limits.COMPARED_ROWS:
        # All the rows are compared, so one evaluation gives both the matches and the R².
        options["on_outputs"] = lambda values: scored.append(fit_of_outputs(values, y))
    hits = nearest(
        index, views, population, outputs, rows, columns=columns, signed=signed, **options
    )
    if scored:
        fits = np.concatenate(scored)
        fits[hits.status == "constant", 1] *= 0  # its rounding noise may correlate by chance
    if not run or X is None:
        return hits
    if not len(hits):
        raise InputError("a generation needs at least one individual")
    names = tuple(column_numbers(variables)) if variables else None
    given = Given(X, y, names, list(columns or range(X.shape[1])))
    about = runs.about(run) or start_run(index, views, runs, run, given, signed)
    table = checked_table(runs, about, given)
    remembered = runs.memory.of(table.nonce)
    if remembered.target is None and y is not None:
        remembered.target = y.copy()
    target = remembered.target

    def fit(trees: Trees, individuals: I64) -> F64:
        if fits is not None:
            return np.asarray(fits[individuals].astype(np.float64).clip(WORST, 1.0))
        if target is None:
            return np.full((len(individuals), 2), np.nan)
        if outputs is not None:
            return np.asarray(fit_of_outputs(outputs, target)[individuals])
        return fit_of_trees(trees, X, target)

    # A tree that was stored with no R², for lack of y or of its outputs, is later stored anew.
    evidence = (target is None) + 2 * (outputs is not None)
    trees = storable(population if len(population) else _no_trees(len(hits)), table)
    _add(runs, run, FITTED if fitted else generation, table, hits, trees, evidence, fit)
    return hits


def delete_run(runs: RunFiles, run: str) -> Deletion:
    """Delete a recorded run, and say whether there was one."""
    return Deletion(runs.delete(run))


def _no_trees(count: int) -> Trees:
    """Return empty trees, for individuals that are known only by their outputs."""
    return Trees((), np.zeros(0, np.int32), np.zeros(0), np.zeros(count + 1, np.int64))


def _add(
    runs: RunFiles, run: str, generation: int, table: Fingerprint, hits: Hits, trees: Trees,
    evidence: int, fit: Callable[[Trees, I64], F64],
) -> None:  # fmt: skip
    """Store a generation, with only those of its models that the run does not have yet."""
    hashes, remembered = exact_hashes(trees), runs.memory.of(table.nonce)
    keys = np.where(trees.lengths > 0, hashes + np.uint64(evidence), 0)
    with remembered.lock:
        _catch_up(remembered, runs, run, generation)
        places, new = locate(keys, remembered.find(keys), generation)
        columns = columns_of(run, generation, hits, places, describe(trees, keys, new, table, fit))
        if runs.add(run, generation, columns, notes_of(trees.symbols, digest(hashes))):
            remembered.add(generation, new, keys[new])
            return
    if not _is_stored(runs, run, generation, hits, digest(hashes)):
        what = "fitted model" if generation == FITTED else f"generation {generation}"
        raise InputError(f"a run named {run!r} has another {what}; {ADVICE}")


def _catch_up(remembered: Remembered, runs: RunFiles, run: str, generation: int) -> None:
    """Learn what other processes have stored, unless this one knows the generation before."""
    if generation - 1 not in remembered.generations:
        for missed in sorted(set(runs.recorded(run)) - remembered.generations):
            keys = runs.read(run, missed, ["key"])[0].get("key", np.zeros(0, np.uint64))
            remembered.add(missed, np.arange(len(keys)), keys)


def _is_stored(runs: RunFiles, run: str, generation: int, hits: Hits, population: str) -> bool:
    columns, notes = runs.read(run, generation, ["expression_id", "correlation"])
    stored, given = map(np.nan_to_num, (columns["correlation"], hits.correlation[:, 0]))
    return (
        notes.get("population", population) == population
        and np.array_equal(columns["expression_id"], hits.ids[:, 0])
        and np.allclose(stored, given, atol=1e-5)
    )
