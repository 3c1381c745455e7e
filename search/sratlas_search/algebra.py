"""Small dense linear algebra inside kernels. BLAS would start threads of its own."""

import math

import numpy as np

from sratlas_core.arrays import F64, Array
from sratlas_core.jit import borrowing_kernel, summing_kernel


@borrowing_kernel
def dot(a: Array, b: Array, n: int) -> float:
    """Return the dot product of the first n entries of two vectors."""
    total = 0.0
    for i in range(n):
        total += a[i] * b[i]
    return total


@borrowing_kernel
def products(a: Array, b: Array, n: int, lower: bool, out: Array) -> None:
    """Set `out[i, j]` to the dot product of the first n entries of `a[i]` and `b[j]`.

    Tiles of 4 by 3 stay in registers. With `lower`, those above the diagonal are skipped.
    """
    zero, last_a, last_b = out.dtype.type(0), len(a) - 1, len(b) - 1
    for i0 in range(0, len(a), 4):
        i1, i2, i3 = min(i0 + 1, last_a), min(i0 + 2, last_a), min(i0 + 3, last_a)
        for j0 in range(0, i3 + 1 if lower else len(b), 3):
            j1, j2 = min(j0 + 1, last_b), min(j0 + 2, last_b)
            s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = s30 = s31 = s32 = zero
            for k in range(n):
                x, y, z = b[j0, k], b[j1, k], b[j2, k]
                s00, s01, s02 = s00 + a[i0, k] * x, s01 + a[i0, k] * y, s02 + a[i0, k] * z
                s10, s11, s12 = s10 + a[i1, k] * x, s11 + a[i1, k] * y, s12 + a[i1, k] * z
                s20, s21, s22 = s20 + a[i2, k] * x, s21 + a[i2, k] * y, s22 + a[i2, k] * z
                s30, s31, s32 = s30 + a[i3, k] * x, s31 + a[i3, k] * y, s32 + a[i3, k] * z
            out[i0, j0], out[i0, j1], out[i0, j2] = s00, s01, s02
            out[i1, j0], out[i1, j1], out[i1, j2] = s10, s11, s12
            out[i2, j0], out[i2, j1], out[i2, j2] = s20, s21, s22
            out[i3, j0], out[i3, j1], out[i3, j2] = s30, s31, s32


@borrowing_kernel
def cholesky(gram: F64, damping: F64, lower: F64) -> None:
    """Factor `gram + diag(damping)`, reading only its lower triangle."""
    for i in range(len(damping)):
        for j in range(i + 1):
            total = gram[i, j]
            for k in range(j):
                total -= lower[i, k] * lower[j, k]
            if j < i:
                lower[i, j] = total / lower[j, j]
            else:
                lower[i, i] = math.sqrt(max(total, 0.0) + damping[i] + 1e-300)


@borrowing_kernel
def solve(lower: F64, vector: F64) -> None:
    """Overwrite `vector` with the solution of the factored system."""
    for i in range(len(vector)):
        for k in range(i):
            vector[i] -= lower[i, k] * vector[k]
        vector[i] /= lower[i, i]
    for i in range(len(vector) - 1, -1, -1):
        vector[i] /= lower[i, i]
        for k in range(i):
            vector[k] -= lower[i, k] * vector[i]


@summing_kernel
def orthonormalise(rows: F64, n: int, ridge: float) -> None:
    """Make the rows orthonormal over their first n entries, carrying the later entries along.

    Directions weaker than `ridge`, beside the rows' squared lengths, fade out.
    """
    count = len(rows)
    gram, lower, damping = np.empty((count, count)), np.empty((count, count)), np.empty(count)
    products(rows, rows, n, True, gram)
    for i in range(count):
        damping[i] = ridge * gram[i, i]
    cholesky(gram, damping, lower)
    for i in range(count):
        row = rows[i]
        for j in range(i):
            weight, other = lower[i, j], rows[j]
            for k in range(len(row)):
                row[k] -= weight * other[k]
        scale = 1 / lower[i, i]
        for k in range(len(row)):
            row[k] *= scale
