"""The nearest stored expressions to individuals."""

from collections.abc import Callable, Sequence

import numpy as np

from sratlas_core import limits, phenotype
from sratlas_core.arrays import F32, F64, I64, U8, Array, plain
from sratlas_core.data import thin
from sratlas_core.errors import InputError
from sratlas_core.evaluate import evaluate
from sratlas_core.noise import NOISE, NOISE_32
from sratlas_core.threads import parallel
from sratlas_core.trees import Trees
from sratlas_proto.results import Hits
from sratlas_search.columns import given_columns
from sratlas_search.index import Index
from sratlas_search.nearest.views import Views, best_matches
from sratlas_search.statuses import explain

_BATCH = 16_384
"""Individuals whose outputs are in memory at once."""
_FAINT = 1e-6
"""Only a tree that varies by less than this share of the largest input's square is suspected of
cancelling. Rounding noise stays far below that, and most trees are spared a second evaluation."""


def nearest(
    index: Index, views: Views, population: Trees, outputs: Array | None, X: F64 | None, *,
    columns: Sequence[int] | None, k: int, signed: bool, effort: float, impute: bool | None,
    on_outputs: Callable[[F64], object] = lambda _: None,
) -> Hits:  # fmt: skip
    """Match each row of `outputs`, or else each tree, on the rows of X or the atlas's inputs.

    `on_outputs` is shown the trees' outputs on the compared rows, one batch after another.
    """
    impute = X is None if impute is None else impute
    X = index.inputs if X is None else X
    columns = given_columns(columns, X.shape[1], index)
    if columns is None:
        raise InputError(
            f"X has {X.shape[1]} columns and the atlas has {index.inputs.shape[1]} variable(s); "
            "ask atlas.for_table(X, y), or say with columns which ones the individuals use"
        )
    stored = impute and np.array_equal(X[:, columns], index.inputs)
    rows = np.arange(len(X)) if stored else thin(X[:, columns], limits.COMPARED_ROWS)
    stored = stored or (index.of_table and np.array_equal(X[rows][:, columns], index.inputs))
    if len(rows) < 3:
        raise InputError(f"any curve matches on {len(rows)} row(s); give at least 3")
    queries = population if outputs is None else outputs
    view = index.cells if stored else views.on(X[rows][:, columns], impute)

    undefined = phenotype.UNDEFINED if impute else phenotype.PARTLY_UNDEFINED
    status = np.array(["ok"] * len(queries), object)
    ids = np.full((len(queries), k), -1, np.int32)
    correlation = np.full(ids.shape, np.nan, np.float32)
    for start in range(0, len(queries), _BATCH):
        batch = slice(start, start + _BATCH)
        part = queries[batch]
        units, flags = (
            _of_trees(part, X[rows], on_outputs)
            if isinstance(part, Trees)
            else _standardise(part[:, rows] if len(rows) < len(X) else part)
        )
        status[batch][flags & phenotype.CONSTANT > 0] = "constant"
        status[batch][flags & undefined > 0] = "undefined"
        ok = np.flatnonzero(flags & (phenotype.CONSTANT | undefined) == 0)
        distinct, copies = _without_copies(units, ok)
        found_ids, found_r = best_matches(view, units[distinct], k, signed, effort)
        ids[start + ok], correlation[start + ok] = found_ids[copies], found_r[copies]

    errors = explain(queries, X.shape[1], status) if isinstance(queries, Trees) else {}
    found, expressions = ids >= 0, index.expressions
    return Hits(
        status=status,
        errors=errors,
        ids=ids,
        expressions=index.space.texts_of(ids),
        correlation=correlation,
        clusters=np.where(found, expressions.clusters[ids], -1),
        coordinates=np.where(found[..., None], expressions.coordinates[ids], np.nan),
        rows=len(rows),
    )


def _without_copies(units: F32, rows: I64) -> tuple[I64, I64]:
    """Return some of the rows, and for each row the place among them of one that equals it.

    A population holds many copies, which need only one search.
    """
    keys = units.view(np.uint64).sum(axis=1)[rows]
    _, first, places = np.unique(keys, return_index=True, return_inverse=True)
    originals = rows[first[places]]
    copies = np.flatnonzero(originals != rows)
    unlike = copies[(units[rows[copies]] != units[originals[copies]]).any(axis=1)]
    originals[unlike] = rows[unlike]
    return np.unique(originals, return_inverse=True)


def _standardise(outputs: Array) -> tuple[F32, U8]:
    units = np.empty((len(outputs), phenotype.padded(outputs.shape[1])), np.float32)
    flags = np.empty(len(outputs), np.uint8)
    noise = NOISE_32 if outputs.dtype == np.float32 else NOISE

    def work(start: int, stop: int) -> None:
        part = plain(outputs[start:stop], np.float64)
        filled = units[start:stop], flags[start:stop], np.empty(len(part))
        phenotype.standardise(part, np.ones(len(part), bool), noise, *filled)

    parallel(work, len(outputs), 512)
    return units, flags


def _of_trees(trees: Trees, X: F64, on_outputs: Callable[[F64], object]) -> tuple[F32, U8]:
    """Also flag as constant the trees whose terms cancel, such as `(x + 0.1) - x - 0.1`.

    Their rounding noise is large beside their own values, so the outputs alone do not show it.
    """
    on_outputs(outputs := evaluate(trees, X))
    units, flags = _standardise(outputs)
    with np.errstate(all="ignore"):
        spread = np.fmax.reduce(outputs, axis=1) - np.fmin.reduce(outputs, axis=1)
        faint = spread < _FAINT * max(1.0, np.abs(X).max()) ** 2
    suspects = np.flatnonzero(faint & (flags & phenotype.CONSTANT == 0))
    if len(suspects):
        _, again = _standardise(evaluate(trees[suspects], X, cancelling=True))
        flags[suspects[again == phenotype.CONSTANT]] |= phenotype.CONSTANT
    return units, flags
