"""Numerical functions for the derivatives and the fast forms in the operator table.

The elementary functions are polynomials here, which vectorise where the C library's do not. They
are good to about twelve digits, and serve only to fit constants.
"""

import math
from types import FunctionType

import numpy as np

_LN2 = math.log(2)
_LEAST_EXPONENT, _LARGEST_EXPONENT = -708.0, 709.0
"""Between these, an exponential is a normal float."""
_FRACTION_BITS, _EXPONENT_BIAS = 52, 1023
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_SMALL = 0.01
"""Under this, three terms of the series for tanh are better than its formula, which cancels."""

_EXP = tuple(1 / math.factorial(n) for n in range(11, -1, -1))
_LOG = tuple(2 / (2 * n + 1) for n in range(8, -1, -1))
_SIN = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(8, -1, -1))
_COS = tuple((-1) ** n / math.factorial(2 * n) for n in range(8, -1, -1))
_DIGAMMA = (1 / 132, -1 / 240, 1 / 252, -1 / 120, 1 / 12)
"""The coefficients of its asymptotic series, which has twelve digits from an argument of 10."""


def _horner(coefficients: tuple[float, ...], x: float) -> float:
    total = 0.0
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


def exp(x: float) -> float:
    """Compute 2**k * exp(rest), writing the whole number k into the exponent of a float."""
    inside = _LEAST_EXPONENT <= x <= _LARGEST_EXPONENT
    twos = np.rint((x if inside else 0.0) * (1 / _LN2))
    bits = (np.int64(np.int32(twos)) + _EXPONENT_BIAS) << _FRACTION_BITS
    value = _horner(_EXP, x - twos * _LN2) * np.int64(bits).view(np.float64)
    return value if inside else 0.0 if x < 0.0 else x * math.inf


def log(x: float) -> float:
    """Split x into 2**k * rest, with the rest near 1, where log(rest) is a short series."""
    bits = np.float64(abs(x)).view(np.int64)
    twos = (bits - _ROOT_HALF) >> _FRACTION_BITS
    rest = np.int64(bits - (twos << _FRACTION_BITS)).view(np.float64)
    ratio = (rest - 1.0) / (rest + 1.0)
    value = np.int32(twos) * _LN2 + ratio * _horner(_LOG, ratio * ratio)
    return value if 0.0 < x < math.inf else -math.inf if x == 0.0 else x if x > 0.0 else math.nan


def _half_turns(x: float) -> tuple[float, float]:
    """Return x less the nearest multiple of pi, and -1 if that multiple is odd or else 1."""
    turns = np.rint(x * (1 / math.pi))
    return x - turns * math.pi, 1 - 2 * abs(turns - 2 * np.rint(0.5 * turns))


def sin(x: float) -> float:
    rest, sign = _half_turns(x)
    return sign * rest * _horner(_SIN, rest * rest)


def cos(x: float) -> float:
    rest, sign = _half_turns(x)
    return sign * _horner(_COS, rest * rest)


def tanh(x: float) -> float:
    series, formula = x * (1 - x * x * (1 / 3 - x * x * (2 / 15))), 1 - 2 / (exp(2 * x) + 1)
    return series if abs(x) < _SMALL else formula


def power_slopes(y: float, a: float, b: float) -> tuple[float, float]:
    """Return the derivatives of y = a**b. That by b is NaN for a negative a."""
    return (b * y / a, y * log(a)) if a != 0.0 else (1.0 if b == 1.0 else 0.0, 0.0)


def digamma(x: float) -> float:
    """Return the derivative of the logarithm of the gamma function."""
    total = 0.0
    if x < 0.0:
        total, x = -math.pi / np.tan(math.pi * x), 1.0 - x
    while x < 10.0:
        total, x = total - 1.0 / x, x + 1.0
    return total + log(x) - 0.5 / x - _horner(_DIGAMMA, 1.0 / (x * x)) / (x * x)


FUNCTIONS = [value for value in list(vars().values()) if isinstance(value, FunctionType)]
"""All of the above, which are made known to numba when the first loop is needed."""
