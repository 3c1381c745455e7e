"""Clusters ranked by their members' mean R² with a target."""

from collections.abc import Sequence

import numpy as np

from sratlas_core import limits
from sratlas_core.arrays import F64, I32, I64, Bools, batches
from sratlas_core.jit import kernel
from sratlas_proto.results import Ranking
from sratlas_search.columns import Columns, best_columns, given_columns
from sratlas_search.index import Index
from sratlas_search.scores import sample_rows, score

_BATCH = 2**19
_SCREENED = 100_000
"""A choice of columns is judged on about this many expressions."""


def expression_scores(index: Index, X: F64, y: F64, impute: bool = False) -> tuple[F64, F64, Bools]:
    """Return each cluster's mean R², and each expression's R² and whether it is defined."""
    space, members = index.space, index.expressions.members
    r2, defined = np.empty(len(space)), np.empty(len(space), bool)
    for ids in batches(len(space), _BATCH):
        span = slice(ids[0], ids[-1] + 1)
        r2[span], defined[span] = score(space.terms, space.sums(ids), X, y, impute)
    return _totals(index.expressions.clusters, r2, len(members)) / members.lengths, r2, defined


def ranked_columns(
    index: Index, X: F64, y: F64, columns: Sequence[int] | None, impute: bool = False
) -> Columns:
    """Return the caller's columns, or those on which the best cluster is best."""
    variables, members = index.inputs.shape[1], index.expressions.members
    if given := given_columns(columns, X.shape[1], index):
        return given
    rows, ids = sample_rows(X, y), np.sort(members.items[:: -(-len(members.items) // _SCREENED)])
    X, y, sums, clusters = X[rows], y[rows], index.space.sums(ids), index.expressions.clusters[ids]
    sizes = np.bincount(clusters, minlength=len(members)).clip(1)

    def quality(columns: Columns) -> float:
        r2, _ = score(index.space.terms, sums, X[:, columns], y, impute)
        return float((_totals(clusters, r2, len(sizes)) / sizes).max())

    return best_columns(X.shape[1], variables, quality)


def rank_clusters(
    index: Index, X: F64, y: F64, *, columns: Sequence[int] | None, top: int, members: int,
    impute: bool,
) -> Ranking:  # fmt: skip
    """Return the `top` clusters by their mean R² with y, each with its best `members`."""
    groups = index.expressions.members
    limits.MATCHES.check(min(top, len(groups)) * members)
    columns = ranked_columns(index, X, y, columns, impute)
    means, r2, defined = expression_scores(index, X[:, columns], y, impute)

    clusters = np.argsort(-means, kind="stable")[:top]
    best = np.full((len(clusters), members), -1, np.int32)
    counts = _best(groups.items, groups.offsets, clusters, r2, defined, impute, best)
    return Ranking(
        columns=columns,
        clusters=clusters.astype(np.int32),
        mean_r2=means[clusters],
        size=groups.lengths[clusters],
        defined=counts / groups.lengths[clusters],
        best_ids=best,
        best_expressions=index.space.texts_of(best),
        member_r2=np.where(best >= 0, r2[best], np.nan),
    )


@kernel
def _totals(clusters: I32, r2: F64, count: int) -> F64:
    totals = np.zeros(count + 1)  # the last is for the constants, of cluster -1
    for i in range(len(clusters)):
        totals[clusters[i]] += r2[i]
    return totals[:count]


@kernel
def _best(
    items: I32, offsets: I64, clusters: I64, r2: F64, defined: Bools, impute: bool, best: I32
) -> I64:
    """Fill in each cluster's best members, and count its defined ones.

    Rounding lets the shortest of those that fit alike come first.
    """
    counts, most = np.zeros(len(clusters), np.int64), best.shape[1]
    for row, cluster in enumerate(clusters):
        scores = np.full(most + 1, -1.0)
        for member in items[offsets[cluster] : offsets[cluster + 1]]:
            counts[row] += defined[member]
            at, rounded = most, np.rint(r2[member] * 1e12) if defined[member] or impute else -1.0
            while at and rounded > scores[at - 1]:
                if at < most:
                    scores[at], best[row, at] = scores[at - 1], best[row, at - 1]
                at -= 1
                scores[at], best[row, at] = rounded, member
    return counts
