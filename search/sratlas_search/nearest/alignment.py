"""Arrays of float32 that start on a cache line, so that no vector load has to read two."""

import math

import numpy as np

from sratlas_core.arrays import F32

LINE = 16
"""The floats in a cache line."""


def aligned(shape: tuple[int, ...]) -> F32:
    """Return an array that is not yet filled."""
    memory = np.empty(math.prod(shape) + LINE, np.float32)
    start = -memory.__array_interface__["data"][0] // memory.itemsize % LINE
    return memory[start : start + math.prod(shape)].reshape(shape)


def aligned_copy(array: F32, width: int | None = None) -> F32:
    """Copy an array, filling its last axis up to `width` with zeros."""
    copy = aligned((*array.shape[:-1], width or array.shape[-1]))
    copy[..., : array.shape[-1]], copy[..., array.shape[-1] :] = array, 0
    return copy
