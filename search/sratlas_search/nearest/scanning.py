"""Exact search without phenotypes in memory, for views too large to index.

A sum's phenotype is a weighted sum of its terms' phenotypes, and so is its correlation with a
query. The few sums whose terms nearly cancel would lose digits that way, and keep their own.
"""

from dataclasses import dataclass

import numpy as np

from sratlas_core.arrays import F32, F64, I32, I64, Ragged, batches, offsets_of
from sratlas_core.jit import kernel
from sratlas_core.phenotype import CONSTANT, padded
from sratlas_core.simd import (
    absolute,
    at_least,
    fma,
    load,
    load_one,
    splat,
    store,
)
from sratlas_core.threads import THREADS, parallel
from sratlas_search.expressions.outputs import Products
from sratlas_search.expressions.phenotypes import phenotypes_of
from sratlas_search.expressions.space import Space
from sratlas_search.nearest.cells import RANK
from sratlas_search.nearest.matching import NONE, STEPS, STRIDE, no_matches, offer, project

_CANCELLATION = 16.0
"""The most that a sum's weights may add up to. Each unit costs about 1e-7 in r."""
_BATCH = 2**16
_QUERIES = 4 * STRIDE


@dataclass(frozen=True)
class Sums:
    bases: F32
    """(groups, dimensions, RANK): the phenotypes of the terms, and of the sums that keep theirs."""
    parts: Ragged
    """Each expression's rows of the projection on `bases`."""
    weights: F32
    ids: I32


def as_sums(space: Space, products: Products, ids: I32, deviations: F64) -> Sums:
    """Describe the expressions `ids`, whose outputs have these standard `deviations`."""
    terms = phenotypes_of(products, Ragged.singles(len(space.terms)), impute=False, keep=False)
    # A constant's phenotype is zero, so what little it does vary counts in full as error.
    loads = terms.deviations * np.where(terms.flags & CONSTANT, 1e7, 1)
    parts, weights, lengths, kept, used = [], [], [], [], np.zeros(len(loads), bool)
    count = len(loads)
    for batch in batches(len(ids), _BATCH):
        sums = space.sums(ids[batch])
        with np.errstate(over="ignore"):
            alone = sums.reduce(np.add, loads) > _CANCELLATION * deviations[batch]
            shares = terms.deviations[sums.items] / np.repeat(deviations[batch], sums.lengths)
        first, stays = sums.offsets[:-1][alone], ~np.repeat(alone, sums.lengths)
        used[sums.items[stays]] = True
        sums.items[first], shares[first], stays[first] = count + np.arange(len(first)), 1, True
        count += len(first)
        parts.append(sums.items[stays])
        weights.append(shares[stays].astype(np.float32))
        lengths.append(np.where(alone, 1, sums.lengths).astype(np.int8))
        kept.append(ids[batch][alone])
    own, singles = space.sums(np.concatenate(kept)), np.flatnonzero(used).astype(np.int32)
    offsets = np.append(np.arange(len(singles)), len(singles) + own.offsets)
    rows = np.append(used, np.ones(len(own), bool)).cumsum(dtype=np.int32) - 1
    return Sums(
        _bases(products, Ragged(np.append(singles, own.items), offsets)),
        Ragged((rows + rows // RANK)[np.concatenate(parts)], offsets_of(np.concatenate(lengths))),
        np.concatenate(weights),
        ids,
    )


def _bases(products: Products, sums: Ragged) -> F32:
    bases = np.zeros((-(-len(sums) // RANK), padded(products.values.shape[1]), RANK), np.float32)
    for rows in batches(len(sums), _BATCH // 4):
        bases[rows // RANK, :, rows % RANK] = phenotypes_of(products, sums.take(rows)).units
    return bases


def scan(sums: Sums, queries: F32, k: int, signed: bool) -> tuple[I32, F32]:
    """Return what `search.search` does."""
    ids, correlations = no_matches(len(queries), k)

    def work(start: int, stop: int) -> None:
        along = np.zeros((len(sums.bases), RANK + 1, _QUERIES), np.float32)
        for first in range(start, stop, _QUERIES):
            span = slice(first, min(first + _QUERIES, stop))
            project(queries[span], sums.bases, along)
            index = sums.parts.items, sums.parts.offsets, sums.weights, sums.ids
            _scan(along, *index, signed, ids[span], correlations[span])

    parallel(work, len(queries), _QUERIES * min(4, -(-len(queries) // (THREADS * _QUERIES))))
    return ids, correlations


@kernel
def _scan(
    along: F32, parts: I32, offsets: I64, weights: F32, row_ids: I32, signed: bool, ids: I32,
    correlations: F32,
) -> None:  # fmt: skip
    count, k = ids.shape
    scores, found = np.full((count, k), NONE), np.empty(_QUERIES, np.float32)
    to_beat = np.full(_QUERIES, np.inf, np.float32)
    to_beat[:count] = NONE
    for row in range(len(row_ids)):
        r0 = r1 = r2 = r3 = splat(0.0, STRIDE)
        for part in range(offsets[row], offsets[row + 1]):
            weight, at = load_one(weights, part, STRIDE), np.int64(parts[part]) * _QUERIES
            r0 = fma(weight, load(along, at, STRIDE), r0)
            r1 = fma(weight, load(along, at + STRIDE, STRIDE), r1)
            r2 = fma(weight, load(along, at + 2 * STRIDE, STRIDE), r2)
            r3 = fma(weight, load(along, at + 3 * STRIDE, STRIDE), r3)
        if not (
            at_least(r0 if signed else absolute(r0), load(to_beat, 0, STRIDE))
            | at_least(r1 if signed else absolute(r1), load(to_beat, STRIDE, STRIDE))
            | at_least(r2 if signed else absolute(r2), load(to_beat, 2 * STRIDE, STRIDE))
            | at_least(r3 if signed else absolute(r3), load(to_beat, 3 * STRIDE, STRIDE))
        ):
            continue
        for lane, r in enumerate((r0, r1, r2, r3)):
            store(found, lane * STRIDE, r)
        for query in range(count):
            if (found[query] if signed else abs(found[query])) >= to_beat[query]:
                offer(scores, ids, correlations, query, row_ids[row], found[query], signed)
                to_beat[query] = scores[query, k - 1] + 0.5 / STEPS  # ids rise, so a tie loses
