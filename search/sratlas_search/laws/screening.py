"""Telling which additions to a formula are worth a fit.

Adding c times a vector at some site of a formula changes it by c times the vector times the site's
derivative. The gain of the addition is the squared error that this removes, once the formula's own
numbers have been refitted to first order. It takes a few dot products.
"""

import math
from typing import Any

import numpy as np

from sratlas_core.arrays import F64, I64
from sratlas_core.elementary import cos, sin
from sratlas_core.jit import borrowing_kernel, kernel, summing_kernel
from sratlas_search.algebra import dot, orthonormalise, products
from sratlas_search.laws.fitting import EXACT, FITTED, linearise, new_model, prepare


@kernel
def differentiate_formula(
    code: I64, values: F64, logs: F64, signs: F64, centres: F64, target: F64, weights: F64,
    tuned: Any,
) -> tuple[F64, F64, F64, F64]:  # fmt: skip
    """Return a packed formula's tangent space, its residual, its adjoints and its products.

    The tangent space has orthonormal rows, and after them the part of the residual outside it.
    """
    model, work = new_model(code, values, logs, signs, centres, target, weights)
    for v in range(len(values)):
        model.states[v] = EXACT if model.states[v] == EXACT else FITTED
    prepare(model, values, work, True, tuned)
    linearise(model, values, work)
    count, n = model.counts[0] + model.counts[1], len(target)
    space = work.jacobian[: count + 1]
    orthonormalise(space[:count], n, tuned.tangent_ridge)
    for i in range(n):
        space[count, i] = work.residual[i]
    for k in range(count):
        along = dot(space[k], space[count], n)
        for i in range(n):
            space[count, i] -= along * space[k, i]
    return space, work.residual, model.adjoints, model.products


@summing_kernel
def gains(vectors: F64, site: F64, space: F64, novelty: float, out: F64) -> None:
    """Write the gain of adding each vector at a site to `out[0]`, and its coefficient to `out[1]`.

    A vector has no gain unless a share `novelty` of its squared length is outside the space.
    """
    count, n = space.shape
    scaled, along = np.empty((count, n)), np.empty((len(vectors), count))
    for k in range(count):
        for i in range(n):
            scaled[k, i] = space[k, i] * site[i]
    products(vectors, scaled, n, False, along)
    for j in range(len(vectors)):
        length, vector = 0.0, vectors[j]
        for i in range(n):
            length += (vector[i] * site[i]) ** 2
        outside = length - dot(along[j], along[j], count - 1)
        new = outside > novelty * length
        out[1, j] = along[j, count - 1] / outside if new else 0.0
        out[0, j] = out[1, j] * along[j, count - 1] if new else 0.0


@borrowing_kernel
def worth(share: float, tuned: Any) -> float:
    """Return what it is worth in nats to remove a share of the error.

    Only ratios between gains count, so weak and strong additions are weighed alike against costs.
    """
    return float(tuned.gain_weight * np.log(-np.log1p(-min(share, 1 - tuned.least_left))))


@kernel
def climb_products(
    steps: F64, costs: F64, codes: I64, plain: int, site: F64, space: F64, tuned: Any,
    paths: I64, scores: F64,
) -> None:  # fmt: skip
    """Search the products of `steps` for those with the best gain at a site, by a beam search.

    `paths` is (depth, width, depth) and gets the best products of each number of steps. `scores` is
    (depth, width) and gets the `worth` of each one's gain, less its cost.
    Steps after the first `plain` ones extend only the leading products. The sum of its steps'
    `codes` identifies a product.
    """
    (depth, width), n = scores.shape, len(site)
    error, out, base = dot(space[-1], space[-1], n), np.empty((2, len(steps))), np.empty(n)
    seen = np.zeros(depth * width, np.int64)
    for level in range(depth):
        for rank in range(width if level else 1):
            if level and scores[level - 1, rank] == -np.inf:
                break
            cost, code, path = 0.0, 0, paths[level - 1, rank]
            for i in range(n):
                base[i] = site[i]
            for step in path[:level]:
                cost, code = cost + costs[step], code + codes[step]
                for i in range(n):
                    base[i] *= steps[step, i]
            count = len(steps) if rank < tuned.leading else plain
            gains(steps[:count], base, space, tuned.novelty, out)
            for step in range(count):
                score = worth(out[0, step] / error, tuned) - cost - costs[step]
                if score > scores[level, -1]:
                    _enter(level, path, step, code + codes[step], score, paths, scores, seen)


@borrowing_kernel
def _enter(
    level: int, path: I64, step: int, code: int, score: float, paths: I64, scores: F64, seen: I64
) -> None:
    """Put a product in its place in the beam, unless it was found before."""
    width = scores.shape[1]
    for other in seen:
        if other == code:
            return
    rank = width - 1
    while rank and scores[level, rank - 1] < score:
        scores[level, rank] = scores[level, rank - 1]
        seen[level * width + rank] = seen[level * width + rank - 1]
        for k in range(level + 1):
            paths[level, rank, k] = paths[level, rank - 1, k]
        rank -= 1
    scores[level, rank], seen[level * width + rank] = score, code
    for k in range(level):
        paths[level, rank, k] = path[k]
    paths[level, rank, level] = step


@summing_kernel
def periodograms(arguments: F64, spans: F64, signal: F64, count: int, finer: int, out: F64) -> None:
    """Find the strongest wave in a signal along each argument.

    `count` frequencies are tried, `finer` to each cycle over the argument's span. A row of `out`
    gets the wave's power, its angular frequency, and the phase that it has as a cosine.
    """
    n = len(signal)
    rows = np.empty((4, n))
    real, imaginary, turn_real, turn_imaginary = rows[0], rows[1], rows[2], rows[3]
    for j in range(len(arguments)):
        unit = 2 * math.pi / (finer * spans[j])
        for i in range(n):
            angle = unit * arguments[j, i]
            real[i], imaginary[i] = signal[i], 0.0
            turn_real[i], turn_imaginary[i] = cos(angle), sin(angle)
        out[j, 0] = 0.0
        for k in range(1, count + 1):
            cosine = sine = 0.0
            for i in range(n):
                a = real[i] * turn_real[i] - imaginary[i] * turn_imaginary[i]
                b = real[i] * turn_imaginary[i] + imaginary[i] * turn_real[i]
                real[i], imaginary[i] = a, b
                cosine, sine = cosine + a, sine + b
            if cosine**2 + sine**2 > out[j, 0]:
                out[j, 0], out[j, 1] = cosine**2 + sine**2, k * unit
                out[j, 2] = -math.atan2(sine, cosine)
