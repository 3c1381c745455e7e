"""Clusters ranked by their members' mean R² with a target."""

import numpy as np

from sratlas_core import limits
from sratlas_core.arrays import F64, Bools, spans
from sratlas_indexer.index import Index
from sratlas_service.columns import Columns, best_columns, given_columns
from sratlas_service.requests import RankClustersRequest
from sratlas_service.results import Ranking
from sratlas_service.scores import sample_rows, score


def rank_clusters(index: Index, request: RankClustersRequest) -> Ranking:
    X, y, expressions = request.x, request.y, index.expressions
    members, variables = expressions.members, index.inputs.shape[1]
    limits.MATCHES.check(min(request.top, len(members)) * request.members)

    def scores(X: F64, y: F64, columns: Columns) -> tuple[F64, F64, Bools]:
        r2, defined = score(index.terms, expressions.sums, X[:, columns], y, request.impute)
        return members.reduce(np.add, r2) / members.lengths, r2, defined

    columns = given_columns(request.columns, X.shape[1], variables)
    if columns is None:
        rows = sample_rows(X, y)
        sample = X[rows], y[rows]
        columns = best_columns(X.shape[1], variables, lambda c: scores(*sample, c)[0].max())
    means, r2, defined = scores(X, y, columns)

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
