"""What a user would write instead, each as fast as it goes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import faiss
import numba
import numpy as np
from scipy import sparse

from sratlas_core.arrays import F32, F64, I64, U64
from sratlas_core.hashing import subtree_hashes
from sratlas_core.trees import Trees


def units(outputs: F64) -> F32:
    centred = outputs - outputs.mean(axis=1, keepdims=True)
    return (centred / np.linalg.norm(centred, axis=1, keepdims=True)).astype(np.float32)


def exhaustive_searches(stored: F32) -> dict[str, Callable[[F64], F32]]:
    """Return ways to find each output's largest r.

    The largest |r| would cost them more, so they are spared it.
    """

    def blocked(outputs: F64, block: int) -> F32:
        queries, best = units(outputs), np.full(len(outputs), -1, np.float32)
        ids, everyone = np.zeros(len(outputs), np.int64), np.arange(len(outputs))
        for start in range(0, len(stored), block):
            r = queries @ stored[start : start + block].T
            at = r.argmax(axis=1)
            better = r[everyone, at] > best
            best[better], ids[better] = r[everyone, at][better], start + at[better]
        return best

    def flat(outputs: F64, threshold: int) -> F32:
        faiss.cvar.distance_compute_blas_threshold = threshold
        return index.search(units(outputs), 1)[0][:, 0]

    index = faiss.IndexFlatIP(stored.shape[1])
    index.add(stored)
    return {
        **{f"NumPy, blocks of {n}": partial(blocked, block=n) for n in (512, 2048, 8192)},
        "faiss with BLAS": partial(flat, threshold=1),
        "faiss without BLAS": partial(flat, threshold=2**31 - 1),
    }


def merge_count(trees: Trees) -> F32:
    """The slides' batch method: hash and sort each tree once, then merge every pair."""
    return _merge_count(subtree_hashes(trees), trees.offsets)


@numba.njit(parallel=True)
def _merge_count(hashes: U64, offsets: I64) -> F32:
    count = len(offsets) - 1
    for tree in numba.prange(count):
        hashes[offsets[tree] : offsets[tree + 1]].sort()
    distances = np.zeros((count, count), np.float32)
    for turn in numba.prange(count):
        a = turn // 2 if turn % 2 else count - 1 - turn // 2  # long and short rows alternate
        for b in range(a):
            i, j, shared = offsets[a], offsets[b], 0
            while i < offsets[a + 1] and j < offsets[b + 1]:
                left, right = hashes[i], hashes[j]
                shared += left == right
                i += left <= right
                j += right <= left
            sizes = offsets[a + 1] - offsets[a] + offsets[b + 1] - offsets[b]
            distances[a, b] = distances[b, a] = 1 - 2 * shared / sizes
    return distances


def sparse_mean_distance(trees: Trees) -> F64:
    """Count shared (hash, occurrence) tokens with a sparse product."""
    hashes, owners = subtree_hashes(trees), np.repeat(np.arange(len(trees)), trees.lengths)
    order = np.lexsort((hashes, owners))
    hashes, at = hashes[order], np.arange(len(order))
    new = np.r_[True, (hashes[1:] != hashes[:-1]) | (owners[1:] != owners[:-1])]
    occurrence = at - np.maximum.accumulate(at * new)
    _, tokens = np.unique(hashes + occurrence.astype(np.uint64), return_inverse=True)
    holds = sparse.csr_array((np.ones(len(tokens), np.float32), (owners, tokens)))
    shared, sizes = (holds @ holds.T).toarray(), trees.lengths.astype(np.float32)
    return (1 - 2 * shared / (sizes[:, None] + sizes)).sum(axis=1) / (len(trees) - 1)


def numpy_programs(trees: Trees) -> list[list[Any]]:
    """Turn trees into postfix lists of ufuncs, constants and (column,), before any timing."""
    names = {"mul": "multiply", "div": "divide"}
    return [
        [
            getattr(np, names.get(s.name, s.name))
            if s.arity
            else value
            if s.kind == 1
            else (s.column,)
            for s, value in trees.prefix(tree)[::-1]
        ]
        for tree in range(len(trees))
    ]


def numpy_ranking(programs: list[list[Any]], clusters: I64, X: F64, y: F64) -> F64:
    """Evaluate each expression with NumPy, and return each cluster's mean R²."""
    columns, outputs = np.ascontiguousarray(X.T), np.empty((len(programs), len(X)))
    with np.errstate(all="ignore"):
        for row, program in enumerate(programs):
            stack: list[Any] = []
            for step in program:
                if type(step) is np.ufunc:
                    stack.append(
                        step(stack.pop()) if step.nin == 1 else step(stack.pop(), stack.pop())
                    )
                else:
                    stack.append(step if type(step) is float else columns[step[0]])
            outputs[row] = stack[0]
        r2 = np.nan_to_num(units(outputs) @ units(y[None])[0]) ** 2
    return np.bincount(clusters + 1, r2)[1:] / np.bincount(clusters + 1)[1:]
