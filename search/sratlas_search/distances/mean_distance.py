"""Each tree's exact mean distance to the others, without the matrix.

A token adds 2 / (n + m) for each other tree that holds it, where n and m are the two sizes. So its
holders are counted by size, in runs, and one weight serves a whole run. Tokens do not interact, so
the nodes are dealt by their hashes into buckets that fit the processor's cache.
"""

import numpy as np

from sratlas_core.arrays import F64, I32, I64, U64
from sratlas_core.hashing import subtree_hashes
from sratlas_core.jit import kernel, summing_kernel
from sratlas_core.threads import parallel
from sratlas_core.trees import Trees
from sratlas_proto.results import Distances
from sratlas_search.distances.tokens import tokenise

_BUCKET, _BUCKETS = 2**14, 512
"""About the nodes in a bucket, and the most buckets."""
_DEALT = 2**18
"""Fewer nodes than this are not worth a thread to deal them."""
_PIECES = 8
"""The work is split the same way on any number of threads, and so gives the same digits."""


def mean_distances(population: Trees, mode: str) -> Distances:
    """Return the means of `mean_distance`, with the causes of those that are NaN."""
    return Distances(population.errors, mean_distance(population, mode))


def mean_distance(trees: Trees, mode: str) -> F64:
    """Return each tree's mean distance to the other readable trees, or NaN if it is not one."""
    by_size = np.argsort(trees.lengths)
    hashes, owners, bounds = _dealt(subtree_hashes(trees, mode), trees.offsets, by_size)
    sizes, buckets = trees.lengths[by_size].astype(np.int32), len(bounds) - 1
    totals = np.zeros((min(_PIECES, buckets), len(trees)))

    def work(piece: int, _: int) -> None:
        for bucket in range(piece, buckets, len(totals)):
            span = slice(bounds[bucket], bounds[bucket + 1])
            _add_similarities(
                *tokenise(hashes[span], owners[span]), owners[span], sizes, totals[piece]
            )

    parallel(work, len(totals), 1)
    means, others = np.zeros(len(trees)), len(trees) - len(trees.errors) - 1
    if others > 0:
        means[by_size] = np.maximum(1 - totals.sum(axis=0) / others, 0)
    return np.where(trees.lengths > 0, means, np.nan)


def _dealt(hashes: U64, offsets: I64, order: I64) -> tuple[U64, I32, I64]:
    """Return the hashes by bucket, their trees' places in `order`, and the buckets' bounds."""
    buckets = min(1 + len(hashes) // _BUCKET, _BUCKETS)
    grain = len(order) // min(_PIECES, 1 + len(hashes) // _DEALT) + 1
    places = np.zeros((len(order) // grain + 1, buckets), np.int64)
    dealt, owners = np.empty_like(hashes), np.empty(len(hashes), np.int32)

    def deal(move: bool) -> None:
        def work(start: int, stop: int) -> None:
            arrays = hashes, offsets, order[start:stop], start, places[start // grain]
            _deal(*arrays, move, dealt, owners)

        parallel(work, len(order), grain)

    if buckets > 1:
        deal(move=False)
        places[:] = places.T.cumsum().reshape(buckets, -1).T - places
    bounds = np.append(places[0], len(hashes))
    deal(move=True)
    return dealt, owners, bounds


@kernel
def _deal(
    hashes: U64, offsets: I64, trees: I64, first: int, places: I64, move: bool, dealt: U64,
    owners: I32,
) -> None:  # fmt: skip
    """Advance each bucket's place by its nodes, and with `move` put them there."""
    buckets, half = np.uint64(len(places)), np.uint64(32)
    for owner, tree in enumerate(trees, first):
        for key in hashes[offsets[tree] : offsets[tree + 1]]:
            bucket = ((key >> half) * buckets) >> half
            place = np.uint64(places[bucket])
            places[bucket] += 1
            if move:
                dealt[place], owners[place] = key, owner


@summing_kernel
def _add_similarities(tokens: I32, counts: I32, owners: I32, lengths: I32, totals: F64) -> None:
    """Add what these tokens give to each tree's summed similarity. The owners' lengths rise."""
    starts, slots = np.empty(len(counts), np.uint32), 0
    for token, holding in enumerate(counts):
        starts[token] = slots
        slots += min(holding, lengths[-1])
    ends, latest = starts.copy(), np.zeros(len(counts), np.int32)
    run_of = np.empty(len(tokens), np.uint32)
    sizes, holders = np.empty(slots, np.int32), np.zeros(slots, np.int32)
    for node in range(len(tokens)):
        held, size = np.uint32(tokens[node]), lengths[np.uint32(owners[node])]
        ends[held] += latest[held] != size  # a new run, without a branch
        run = run_of[node] = np.uint32(ends[held] - 1)
        latest[held] = sizes[run] = size
        holders[run] += 1
    weights = np.zeros(slots)
    for shared in np.flatnonzero(counts > 1):
        begin, end = np.uint64(starts[shared]), np.uint64(ends[shared])
        for own in range(begin, end):
            size, weight = sizes[own], 0.0
            for other in range(begin, end):
                weight += holders[other] / np.int32(size + sizes[other])
            weights[own] = 2.0 * weight - 1.0 / size  # less the tree's match with itself
    for node in range(len(tokens)):
        totals[np.uint32(owners[node])] += weights[run_of[node]]
