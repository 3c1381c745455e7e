"""How well the data determine a formula's constants, and so its values."""

import math
from dataclasses import dataclass

import numpy as np

from sratlas_core.arrays import F64
from sratlas_search.inference.parametric import Parametric
from sratlas_search.inference.solving import decomposed, squared_errors

_INVOLVED = 1e-6
"""A constant with more than this part in a direction that the data leave free is undetermined."""


@dataclass(frozen=True)
class Uncertainty:
    """The usual linear approximation around a least-squares fit."""

    variance: float
    """The variance of the noise in a row of weight 1, or NaN if the rows are too few to tell."""
    freedom: int
    """The number of rows, less that of the constants which they determine."""
    root: F64
    """(constants, directions): `variance * root @ root.T` is the constants' covariance."""
    errors: F64
    """The standard errors. A constant that the data do not determine has infinity."""

    @staticmethod
    def of(upper: F64, rows: int) -> Uncertainty:
        """Work it out from a fit's triangle, as `solving.triangles` gives it."""
        scales, _, singular, right = decomposed(upper)
        known = singular > 0
        root = right[known].T / singular[known] / scales[:, None]
        freedom = rows - int(known.sum())
        variance = float(squared_errors(upper)) / freedom if freedom > 0 else math.nan
        errors = math.sqrt(variance) * np.hypot.reduce(root, axis=1, initial=0.0)
        errors[(np.abs(right[~known]) > _INVOLVED).any(axis=0)] = math.inf
        return Uncertainty(variance, freedom, root, errors)

    def leverage(self, model: Parametric, X: F64) -> F64:
        """Return the variance of the formula's value on each row, in units of `variance`."""
        result = np.zeros(len(X))
        for span, _, jacobian in model.blocks(X, model.values[None]) if self.root.size else ():
            result[span] = np.square(self.root.T @ jacobian[0]).sum(axis=0)
        return result
