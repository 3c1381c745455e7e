"""Candidates that are stored expressions, mapped onto the caller's columns."""

from collections.abc import Iterator

import numpy as np

from sratlas_core import phenotype
from sratlas_core.arrays import F64, I64
from sratlas_core.evaluate import evaluate
from sratlas_core.measures import measure
from sratlas_core.trees import Kind, Trees, variable
from sratlas_indexer.index import Index
from sratlas_service.columns import Columns, best_columns
from sratlas_service.scores import score
from sratlas_service.seeding.candidates import Candidates
from sratlas_service.seeding.rules import Rules

_BATCH = 512


def stored_candidates(
    index: Index, X: F64, y: F64, rules: Rules, most: int
) -> Iterator[Candidates]:
    """Yield batches, best first and with distinct phenotypes, from `most` a choice of columns."""
    allowed = _allowed(index, rules)
    if not len(allowed):
        return
    sums, variables = index.expressions.sums.take(allowed), index.inputs.shape[1]
    tried: dict[Columns, tuple[I64, F64]] = {}

    def quality(columns: Columns) -> float:
        r2 = score(index.terms, sums, X[:, columns], y)[0].round(12)
        threshold = np.partition(r2, -most)[-most] if most < len(r2) else 0.0
        best = np.flatnonzero((r2 >= threshold) & (r2 > 0))
        tried[columns] = best, r2[best]
        return float(r2.max())

    if X.shape[1] < variables:
        quality(tuple(slot % X.shape[1] for slot in range(variables)))
    else:
        best_columns(X.shape[1], variables, quality)
    choices = list(tried)
    choice = np.repeat(np.arange(len(choices)), [len(best) for best, _ in tried.values()])
    rows, r2 = map(np.concatenate, zip(*tried.values(), strict=True))
    order = np.lexsort((rows, -r2))  # the shortest first among those that fit alike

    seen: set[int] = set()
    for start in range(0, len(order), _BATCH):
        batch = order[start : start + _BATCH]
        trees = index.terms.trees.join("add", sums.take(rows[batch]))
        trees = _onto(trees, np.array(choices)[choice[batch]])
        sources = np.fromiter(((source,) for source in allowed[rows[batch]].tolist()), object)
        yield Candidates(trees, r2[batch], sources)[_unseen(trees, X, y, seen)]


def _allowed(index: Index, rules: Rules) -> I64:
    """Return the expressions that may obey the rules once scaled."""
    terms, sums, writable = index.terms.trees, index.expressions.sums, rules.writable
    usable = np.ones(len(terms), bool)
    usable[list(terms.find(lambda s: s.kind == Kind.OPERATOR and s.name not in writable))] = False
    lengths = index.expressions.lengths
    depths = sums.reduce(np.maximum, measure(terms, "depth")) + (sums.lengths > 1)
    levels = np.where(rules.weighted & (lengths == 1), 1, 2)  # a product and a sum
    fits = (lengths + 2 * levels <= rules.max_length) & (depths + levels <= rules.max_depth)
    return np.flatnonzero(fits & sums.reduce(np.logical_and, usable))


def _onto(trees: Trees, columns: I64) -> Trees:
    """Replace each tree's variables by its own row of `columns`."""
    slots = np.array([s.column if s.kind == Kind.VARIABLE else -1 for s in trees.symbols])
    at = np.flatnonzero(slots[trees.nodes] >= 0)
    owners = trees.offsets.searchsorted(at, "right") - 1
    used, which = np.unique(columns[owners, slots[trees.nodes[at]]], return_inverse=True)
    nodes = trees.nodes.copy()
    nodes[at] = len(trees.symbols) + which
    symbols = (*trees.symbols, *map(variable, used.tolist()))
    return Trees(symbols, nodes, trees.values, trees.offsets)


def _unseen(trees: Trees, X: F64, y: F64, seen: set[int]) -> I64:
    """Return the trees that would not, once scaled, repeat the values of an earlier one."""
    units = np.empty((len(trees), phenotype.padded(len(X))), np.float32)
    flags = np.empty(len(trees), np.uint8)
    phenotype.standardise_rows(evaluate(trees, X), phenotype.NOISE, units, flags)
    units[np.einsum("ij,j->i", units[:, : len(X)], y - y.mean()) < 0] *= -1
    fresh = []
    for tree, key in enumerate(phenotype.fingerprints(units).tolist()):
        if key not in seen:
            seen.add(key)
            fresh.append(tree)
    return np.array(fresh, np.int64)
