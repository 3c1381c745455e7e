"""The atlas builder's own expressions, as models to start the search from."""

from contextlib import suppress

import numpy as np

from sratlas_core.arrays import F64
from sratlas_core.operators import OPERATORS
from sratlas_core.rewrite import rewrite
from sratlas_core.trees import Kind, Symbol
from sratlas_search.columns import best_columns
from sratlas_search.expressions.library import Library
from sratlas_search.scores import sample_rows, score_trees
from sratlas_search.seeding import tuning
from sratlas_search.seeding.forms import FOLDED, Form, Term, folded, model, times
from sratlas_search.seeding.sample import Dataset


def own_models(library: Library, X: F64, y: F64, dataset: Dataset, longest: int) -> list[Form]:
    """Return the atlas's own expressions that fit best as they stand.

    If X has more columns than the expressions have variables, the best columns are used.
    """
    entries = np.flatnonzero(library.own.lengths <= longest)
    used = [s.column for s in library.own.symbols if s.kind == Kind.VARIABLE]
    if not (len(entries) and used):
        return []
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
    scores, first = np.unique(-r2.round(tuning.Adopting.r2_digits), return_index=True)
    best = first[scores < 0][: tuning.Adopting.taken]

    places = {column: place for place, column in enumerate(dataset.columns.tolist())}
    leaves = [Term(1.0, (places[c],)) if c in places else Term(X[0, c]) for c in columns]
    models = []
    for change in (_unprotected, _on_magnitudes):
        trees = rewrite(own[best].relabel(change), FOLDED)
        for tree in np.flatnonzero(trees.lengths).tolist():
            origin = Term(1.0, (), (len(library) + int(entries[best[tree]]),))
            with suppress(ArithmeticError):  # a constant left the range of floats
                models.append(model(0.0, [times(origin, folded(trees.prefix(tree), leaves))]))
    return list({(*form.code, *form.values): form for form in models if form.terms}.values())


def _unprotected(symbol: Symbol) -> Symbol:
    row = OPERATORS.get(symbol.name)
    return symbol._replace(name=row.protects) if row and row.protects else symbol


def _on_magnitudes(symbol: Symbol) -> Symbol:
    """Keep the protections that take a magnitude, which matter where an argument is negative."""
    if symbol.name in ("gplearn_log", "logabs"):
        return symbol._replace(name="logabs")
    return symbol if symbol.name == "sqrtabs" else _unprotected(symbol)
