"""The two measures of fit that are recorded for each model."""

import numpy as np

from sratlas_core.arrays import F64, Array
from sratlas_core.trees import Trees
from sratlas_search.scaling import Scaling, Target, compare, linear_scaling

WORST = -1e300
"""The R² of a model whose errors are too large to square. Unlike infinity, it can be averaged."""


def fit_of_trees(trees: Trees, X: F64, y: F64) -> F64:
    """Return what `fit_of_outputs` gives for the trees' outputs on all the rows."""
    return _recorded(linear_scaling(trees, X, Target.of(y)))


def fit_of_outputs(outputs: Array, y: F64) -> F64:
    """Return two numbers for each row of outputs: its R², and that of the best `a*outputs + b`.

    Both are NaN if an output is not finite.
    """
    return _recorded(compare(outputs, Target.of(y)))


def _recorded(found: Scaling) -> F64:
    r2 = np.maximum(found.r2, WORST)
    return np.column_stack([r2, np.maximum(r2, found.scaled_r2)])
