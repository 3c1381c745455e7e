"""Work on trees that needs no atlas. Numba is loaded at the first call."""

from numpy.typing import ArrayLike

from sratlas.arguments import Individuals, as_population, names_of, warn_of
from sratlas_core import limits
from sratlas_core.arrays import F64
from sratlas_core.data import as_rows


def evaluate(trees: Individuals, X: ArrayLike) -> F64:
    """Return the (trees, rows) outputs on X (rows, columns), in float64.

    A tree that is unreadable, opaque or uses a column that X lacks gives NaN and a warning.
    """
    from sratlas_core import evaluate as machine

    batch, rows = as_population(trees, variables=names_of(X)).read(), as_rows(X, finite=False)
    limits.VALUES.check(len(batch) * len(rows))
    valueless = machine.valueless(batch, rows.shape[1])
    warn_of({**batch.errors, **{tree: cause for tree, (_, cause) in valueless.items()}})
    return machine.evaluate(batch, rows)


def measure(trees: Individuals, name: str) -> F64:
    """Return each tree's length, depth, visitation_length, complexity or variables."""
    from sratlas_core import measures

    batch = as_population(trees).read()
    warn_of(batch.errors)
    return measures.measure(batch, name)
