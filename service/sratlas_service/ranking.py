"""Clusters ranked by their members' mean R² with a target."""

from collections.abc import Sequence

import numpy as np

from sratlas_core import limits
from sratlas_core.arrays import F64, Bools, spans
from sratlas_indexer.index import Index
from sratlas_service.columns import Columns, best_columns, given_columns
from sratlas_service.requests import RankClustersRequest
from sratlas_service.results import Ranking
from sratlas_service.scores import sample_rows, score


def expression_scores(index: Index, X: F64, y: F64, impute: bool = False) -> tuple[F64, F64, Bools]:
    """Return each cluster's mean R², and each expression's R² and whether it is defined."""
    members = index.expressions.members
    r2, defined = score(index.terms.evaluate, index.expressions.sums, X, y, impute)
    return members.reduce(np.add, r2) / members.lengths, r2, defined


def ranked_columns(
    index: Index, X: F64, y: F64, columns: Sequence[int] | None, impute: bool = False
) -> Columns:
    """Return the caller's columns, or those on which the best cluster is best."""
    variables = index.inputs.shape[1]
    if given := given_columns(columns, X.shape[1], variables):
        return given
    rows = sample_rows(X, y)
    X, y = X[rows], y[rows]
    return best_columns(
        X.shape[1], variables, lambda c: expression_scores(index, X[:, c], y, impute)[0].max()
    )


def rank_clusters(index: Index, request: RankClustersRequest) -> Ranking:
    X, y, expressions = request.x, request.y, index.expressions
    members = expressions.members
    limits.MATCHES.check(min(request.top, len(members)) * request.members)
    columns = ranked_columns(index, X, y, request.columns, request.impute)
    means, r2, defined = expression_scores(index, X[:, columns], y, request.impute)

    clusters = np.argsort(-means, kind="stable")[: request.top]
    top = members.take(clusters)
    owner = np.repeat(np.arange(len(top)), top.lengths)
    eligible = defined[top.items] | request.impute
    # Rounding lets the shortest of those that fit alike come first.
    order = np.lexsort((-r2[top.items].round(12), ~eligible, owner))
    place = spans(np.zeros(len(top), np.int64), top.lengths)
    shown = eligible[order] & (place < request.members)
    best = np.full((len(top), request.members), -1, np.int32)
    best[owner[shown], place[shown]] = top.items[order[shown]]
    return Ranking(
        columns=columns,
        clusters=clusters.astype(np.int32),
        mean_r2=means[clusters],
        size=top.lengths,
        defined=top.reduce(np.add, defined.astype(np.int64)) / top.lengths,
        best_ids=best,
        best_expressions=expressions.texts_of(best),
        member_r2=np.where(best >= 0, r2[best], np.nan),
    )
