"""Phenotypes: outputs with offset and scale taken out, so that a dot product is a correlation."""

import math

import numpy as np

from sratlas_core.arrays import F32, F64, U8, U64
from sratlas_core.hashing import mix
from sratlas_core.jit import kernel, summing_kernel

CONSTANT, PARTLY_UNDEFINED, UNDEFINED, SPIKY = 1, 2, 4, 8
"""Flags. An output undefined on every row has the first three; a spike is one row that holds
over 90% of the variance."""

NOISE = 1e-12
"""A standard deviation under this share of the largest magnitude is rounding noise."""

LANES = 8
"""Phenotypes are padded with zeros to whole SIMD vectors of this many floats."""

_MAGNITUDE = np.int64(2**63 - 1)
_RESOLUTION = 2.0**20


def padded(rows: int) -> int:
    return -(-rows // LANES) * LANES


@kernel
def peak(values: F64) -> float:
    """Return the largest magnitude, which is not finite if any value is not."""
    bits, largest = values.view(np.int64), np.int64(0)
    for i in range(len(bits)):  # integer comparisons vectorise, and order NaN above infinity
        largest = max(largest, bits[i] & _MAGNITUDE)
    return np.int64(largest).view(np.float64)


@kernel
def unit_scale(magnitude: float) -> float:
    """Return the power of two that brings a magnitude under 1, so that squares cannot overflow."""
    return math.ldexp(1.0, min(-math.frexp(magnitude)[1], 1000))


@summing_kernel
def centre(values: F64) -> float:
    """Subtract the mean, and return the sum of squares."""
    mean = squares = 0.0
    for i in range(len(values)):
        mean += values[i]
    mean /= len(values)
    for i in range(len(values)):
        values[i] -= mean
        squares += values[i] * values[i]
    return squares


@kernel
def standardise(values: F64, noise: float, unit: F32) -> int:
    """Write `values` to `unit` with zero mean and unit length, and return their flags.

    Values that are not finite count as the mean of the others. `values` is overwritten.
    """
    flags, largest = 0, peak(values)
    unit[:] = 0.0
    if np.isfinite(largest):
        scale = unit_scale(largest)
        for i in range(len(values)):
            values[i] *= scale
    else:
        flags, defined = PARTLY_UNDEFINED, np.isfinite(values)
        if not defined.any():
            return CONSTANT | PARTLY_UNDEFINED | UNDEFINED
        largest = peak(values[defined])
        scale = unit_scale(largest)
        mean = (values[defined] * scale).mean()
        for i in range(len(values)):
            values[i] = values[i] * scale if defined[i] else mean
    squares = centre(values)
    if squares <= len(values) * (noise * largest * scale) ** 2:
        return flags | CONSTANT
    scale = 1.0 / math.sqrt(squares)
    for i in range(len(values)):
        unit[i] = values[i] * scale
    return flags | (SPIKY if peak(values) ** 2 > 0.9 * squares else 0)


@kernel
def standardise_rows(outputs: F64, noise: float, units: F32, flags: U8) -> None:
    """Fill `units` and `flags` from `outputs` (n, rows), which are left as they are."""
    values = np.empty(outputs.shape[1])
    for row in range(len(outputs)):
        for i in range(len(values)):
            values[i] = outputs[row, i]
        flags[row] = standardise(values, noise, units[row])


@kernel
def fingerprints(units: F32) -> U64:
    """Hash phenotypes, rounded so that those equal to about six decimals collide."""
    keys = np.empty(len(units), np.uint64)
    weights = np.array([mix(np.uint64(i + 1)) | np.uint64(1) for i in range(units.shape[1])])
    for row in range(len(units)):
        key = np.uint64(0)
        for i in range(units.shape[1]):
            key += weights[i] * np.uint64(np.int64(np.rint(units[row, i] * _RESOLUTION)))
        keys[row] = key
    return keys
