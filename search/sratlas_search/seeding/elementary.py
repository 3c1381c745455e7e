"""Elementary functions as polynomials, which vectorise where the C library's do not.

They are good to about twelve digits, and serve only to fit constants.
"""

import math

import numpy as np

from sratlas_core.jit import summing_kernel

LARGEST_EXPONENT = 80.0
"""Beyond this an exponential counts as infinite, as it nearly is for engines in float32."""

_EXP = tuple(1 / math.factorial(n) for n in range(12, -1, -1))
_SIN = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(8, -1, -1))
_COS = tuple((-1) ** n / math.factorial(2 * n) for n in range(8, -1, -1))


@summing_kernel
def _horner(coefficients: tuple[float, ...], x: float) -> float:
    total = 0.0
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


@summing_kernel
def exp(x: float) -> float:
    power = _horner(_EXP, (-LARGEST_EXPONENT if x < -LARGEST_EXPONENT else x) / 256)
    for _ in range(8):
        power *= power
    return math.inf if x > LARGEST_EXPONENT else power


@summing_kernel
def sin_cos(x: float) -> tuple[float, float]:
    turns = np.rint(x * (1 / math.pi))
    rest, sign = x - turns * math.pi, 1 - 2 * abs(turns - 2 * np.rint(0.5 * turns))
    return sign * rest * _horner(_SIN, rest * rest), sign * _horner(_COS, rest * rest)
