"""Turning expressions from outside the search into models that it can start from."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from sratlas_core.arrays import F64, I64
from sratlas_core.operators import OPERATORS
from sratlas_core.rewrite import rewrite
from sratlas_core.trees import Symbol, Trees
from sratlas_search.seeding import tuning
from sratlas_search.seeding.forms import FOLDED, Form, Term, folded, model, times
from sratlas_search.seeding.functions import FUNCTIONS
from sratlas_search.seeding.rules import Rules
from sratlas_search.seeding.sample import Dataset


def best_distinct(r2: F64) -> I64:
    """Return the positions of the best positive scores, best first, and only one of equal ones."""
    scores, first = np.unique(-r2.round(tuning.Adopting.r2_digits), return_index=True)
    return first[scores < 0][: tuning.Adopting.taken]


def column_terms(X: F64, dataset: Dataset) -> list[Term]:
    """Return a term for each column of X. A column that the search leaves out is held constant."""
    terms = [Term(value) for value in X[0].tolist()]
    for place, column in enumerate(dataset.columns.tolist()):
        terms[column] = Term(1.0, (place,))
    return terms


def as_models(
    trees: Trees, leaves: Sequence[Term], rules: Rules, entries: Sequence[int] = ()
) -> list[Form]:
    """Turn trees into distinct models, with `leaves` in place of their variables.

    Protected operators are tried both as the plain ones and on magnitudes. A tree is left out if it
    needs a function that the search or the engine lacks. `entries` holds each tree's id in the
    library, if it has one.
    """
    models = []
    for change in (unprotected, _on_magnitudes):
        written = rewrite(trees.relabel(change), FOLDED)
        usable = (written.lengths > 0) & (written.lengths <= tuning.Adopting.longest)
        for tree in np.flatnonzero(usable).tolist():
            origin = Term(1.0, (), tuple(entries[tree : tree + 1]))
            with suppress(ArithmeticError):  # a constant left the range of floats
                models.append(model(0.0, [times(origin, folded(written.prefix(tree), leaves))]))
    writable = {"", *rules.writable}
    allowed = (m for m in models if m.terms and all(FUNCTIONS[f] in writable for f in m.functions))
    return list({(*form.code, *form.values): form for form in allowed}.values())


def unprotected(symbol: Symbol) -> Symbol:
    """Return the plain operator for a protected one, and any other symbol as it is."""
    row = OPERATORS.get(symbol.name)
    return symbol._replace(name=row.protects) if row and row.protects else symbol


def _on_magnitudes(symbol: Symbol) -> Symbol:
    """Keep the protections that take a magnitude, which matter where an argument is negative."""
    if symbol.name in ("gplearn_log", "logabs"):
        return symbol._replace(name="logabs")
    return symbol if symbol.name == "sqrtabs" else unprotected(symbol)
