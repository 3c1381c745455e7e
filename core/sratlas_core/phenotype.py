"""Phenotypes: outputs with offset and scale taken out, so that a dot product is a correlation."""

import math

import numpy as np

from sratlas_core.arrays import F32, F64, U8, U64, Bools
from sratlas_core.hashing import mix
from sratlas_core.jit import kernel, summing_kernel

CONSTANT, PARTLY_UNDEFINED, UNDEFINED, SPIKY = 1, 2, 4, 8
"""Flags. An output undefined on every row has the first three; a spike is one row that holds
over 90% of the variance."""

LANES = 8
"""Phenotypes are padded with zeros to whole SIMD vectors of this many floats."""

_NOWHERE_DEFINED = CONSTANT | PARTLY_UNDEFINED | UNDEFINED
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
def _standardise(values: F64, noise: float, unit: F32) -> tuple[int, float]:
    flags, largest = 0, peak(values)
    unit[:] = 0.0
    if np.isfinite(largest):
        scale = unit_scale(largest)
        for i in range(len(values)):
            values[i] *= scale
    else:
        flags, count, largest, mean = PARTLY_UNDEFINED, 0, 0.0, 0.0
        for value in values:
            count += np.isfinite(value)
            largest = max(largest, abs(value) if np.isfinite(value) else 0.0)
        if not count:
            return _NOWHERE_DEFINED, 0.0
        scale = unit_scale(largest)
        for value in values:
            mean += value * scale if np.isfinite(value) else 0.0
        mean /= count
        for i in range(len(values)):
            values[i] = values[i] * scale if np.isfinite(values[i]) else mean
    squares = centre(values)
    deviation = math.sqrt(squares / len(values)) / scale
    if deviation <= noise * largest:
        return flags | CONSTANT, deviation
    scale = 1.0 / math.sqrt(squares)
    for i in range(len(values)):
        unit[i] = values[i] * scale
    return flags | (SPIKY if peak(values) ** 2 > 0.9 * squares else 0), deviation


@kernel
def standardise(
    outputs: F64, made: Bools, noise: float, units: F32, flags: U8, deviations: F64
) -> None:
    """Write each of `outputs` (n, rows) to `units`, with zero mean and unit length.

    Values that are not finite count as the mean of the others. An output that was not `made` is
    only flagged as undefined.
    """
    values = np.empty(outputs.shape[1])
    for row in range(len(outputs)):
        if not made[row]:
            flags[row], deviations[row] = _NOWHERE_DEFINED, 0.0
            continue
        for i in range(len(values)):
            values[i] = outputs[row, i]
        flags[row], deviations[row] = _standardise(values, noise, units[row])


@kernel
def fingerprints(units: F32, keys: U64) -> None:
    """Hash phenotypes, rounded so that those equal to about six decimals collide."""
    weights = np.empty(units.shape[1], np.uint64)
    for i in range(len(weights)):
        weights[i] = mix(np.uint64(i + 1)) | np.uint64(1)
    for row in range(len(units)):
        key = np.uint64(0)
        for i in range(len(weights)):
            key += weights[i] * np.uint64(np.int64(np.rint(units[row, i] * _RESOLUTION)))
        keys[row] = key
