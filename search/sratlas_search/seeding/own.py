"""The atlas builder's own expressions, as models to start the search from."""

import numpy as np

from sratlas_core.trees import Kind
from sratlas_search.columns import best_columns
from sratlas_search.expressions.library import Library
from sratlas_search.scores import sample_rows, score_trees
from sratlas_search.seeding import tuning
from sratlas_search.seeding.adopting import as_models, best_distinct, column_terms
from sratlas_search.seeding.forms import Form
from sratlas_search.seeding.rules import Rules
from sratlas_search.seeding.sample import Dataset


def own_models(library: Library, dataset: Dataset, rules: Rules, longest: int) -> list[Form]:
    """Return the atlas's own expressions that fit best as they stand.

    If X has more columns than the expressions have variables, the best columns are used.
    """
    entries = np.flatnonzero(library.own.lengths <= longest)
    used = [s.column for s in library.own.symbols if s.kind == Kind.VARIABLE]
    if not (len(entries) and used):
        return []
    X, y = dataset.table.usual
    rows, own = sample_rows(X, y), library.own[entries]
    X, y, columns = X[rows], y[rows], tuple(range(X.shape[1]))
    r2 = score_trees(own, X, y)
    if max(used) + 1 < len(columns):
        some = own[:: -(-len(own) // tuning.Adopting.screened)]
        chosen = best_columns(
            len(columns), max(used) + 1, lambda c: score_trees(some, X[:, c], y).max()
        )
        if (moved := score_trees(own, X[:, chosen], y)).max() > r2.max():
            r2, columns = moved, chosen
    best = best_distinct(r2)
    terms = column_terms(X, dataset)
    leaves = [terms[column] for column in columns]
    return as_models(own[best], leaves, rules, (len(library) + entries[best]).tolist())
