"""Finding the terms that are finite and continuous throughout the range of an atlas."""

import numpy as np

from sratlas_core.arrays import F64, Bools
from sratlas_core.threads import parallel
from sratlas_search.expressions.terms import Terms
from sratlas_search.proving import ranges

_BOXES = 20_000
"""The most parts of the range that are tried for one term. A build can afford many."""


def continuous(terms: Terms, box: F64) -> Bools:
    """Return which of the grammar's terms are proven so in a (variables, 2) box."""
    proven = np.empty(len(terms), bool)

    def work(start: int, stop: int) -> None:
        bounds = ranges(terms.trees(np.arange(start, stop)), box, _BOXES)
        proven[start:stop] = np.isfinite(bounds[:, 0])

    parallel(work, len(terms), 8192)
    return proven
