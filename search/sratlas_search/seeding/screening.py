"""Finding which dictionary entries would help a model, and where.

Adding c*g to a sum inside a model changes its output by about c*g times the model's derivative by
that sum. Multiplying a term by 1 + c*g does the same, times the term. So the gain from every entry
g at every site follows from dot products, with the model's own constants free to adjust.
"""

from typing import NamedTuple

import numpy as np

from sratlas_core.arrays import F32, F64, I64
from sratlas_core.jit import summing_kernel
from sratlas_search.algebra import dot, orthonormalise, products
from sratlas_search.seeding import tuning
from sratlas_search.seeding.tape import Program, backward, fitted_constants, forward, new_tape


class Survey(NamedTuple):
    """The best dictionary entries for each site of a model, and the sizes of the model's parts.

    Each of the model's constants is a site: a bias stands for its sum, and a coefficient for its
    term. One more site, after those, stands for the whole model as a factor.
    """

    entries: I64
    """(sites, bands): the best entry in each band of the dictionary, or -1."""
    gains: F64
    """(sites, bands): the share of the squared error that this entry would remove."""
    coefficients: F64
    """(sites, bands): the coefficient that this entry would get."""
    moments: F64
    """(constants, 3): the mean, least and largest value of each sum and each term."""
    outputs: F64
    """Each form's mean output."""


@summing_kernel
def survey(
    program: Program, values: F64, data: F64, y: F64, scales: F64, units: F32, bands: I64,
    ends: I64, tuned: tuning.Screening,
) -> Survey:  # fmt: skip
    """Find the entries of a dictionary that would help a model most at each of its sites.

    `units` holds the entries' standardised outputs, and a site tries the first `ends[site]` of
    them. Band b is made of the entries from `bands[b]` up to `bands[b + 1]`. Each row's error
    is multiplied by its scale.
    """
    n, (fitted, rows) = len(y), fitted_constants(program, values)
    tape, basis, count = new_tape(program, scales[:n]), np.empty((len(fitted), n)), len(fitted)
    forward(program, values, data, n, tape)
    backward(program, values, data, n, tape, rows, basis)
    orthonormalise(basis, n, tuned.ridge)
    residual = np.empty(n)
    for i in range(n):
        residual[i] = scales[i] * (y[i] - tape.outputs[-1, i])
    error = dot(residual, residual, n)
    for k in range(count):
        along = dot(basis[k], residual, n)
        for i in range(n):
            residual[i] -= along * basis[k, i]

    shape = len(values) + 1, len(bands) - 1
    found = Survey(
        np.full(shape, -1), np.zeros(shape), np.zeros(shape),
        np.empty((len(values), 3)), np.empty(len(program.functions)),
    )  # fmt: skip
    weights, total = np.empty(n), np.empty(n)
    for form in range(len(program.functions)):
        found.outputs[form] = tape.outputs[form].mean()
        for i in range(n):
            total[i] = 0.0
        for constant in range(program.biases[form + 1] - 1, program.biases[form] - 1, -1):
            whole = constant == program.biases[form]
            for i in range(n):
                weights[i] = values[constant] * tape.products[constant, i]
                total[i] += weights[i]
            _describe(total if whole else weights, found.moments[constant])
            for i in range(n):
                weights[i] = tape.adjoints[form, i] * (1.0 if whole else weights[i])
            _screen(
                weights,
                basis,
                residual,
                error,
                units[: ends[constant]],
                bands,
                found,
                constant,
                tuned,
            )
    # The whole model is screened as a factor, which frees its bias too.
    for i in range(n):
        weights[i] = scales[i] * (tape.outputs[-1, i] - values[program.biases[-2]])
    _screen(weights, basis, residual, error, units[: ends[-1]], bands, found, len(values), tuned)
    return found


@summing_kernel
def _describe(values: F64, moments: F64) -> None:
    moments[0], moments[1], moments[2] = values.mean(), values.min(), values.max()


@summing_kernel
def _screen(
    weights: F64, basis: F64, residual: F64, error: float, units: F32, bands: I64, found: Survey,
    site: int, tuned: tuning.Screening,
) -> None:  # fmt: skip
    """Record in `found` the best entry of each band at one site.

    An entry acts on the output multiplied by `weights`. Only its part outside `basis` counts,
    because the model's own constants can already move the output within that.
    """
    n, count = len(weights), len(basis)
    scale = 1 / np.sqrt(dot(weights, weights, n) / n)
    if not len(units) or not np.isfinite(scale):
        return
    size = np.sqrt(error)
    weighted, squared = np.empty((count + 1, n), np.float32), np.empty(n, np.float32)
    for i in range(n):
        squared[i] = (scale * weights[i]) ** 2
        weighted[count, i] = scale * weights[i] * residual[i] / size
    for k in range(count):
        for i in range(n):
            weighted[k, i] = scale * weights[i] * basis[k, i]
    along, band = np.empty((tuned.block, count + 1), np.float32), 0
    for start in range(0, len(units), tuned.block):
        block = units[start : start + tuned.block]
        products(block, weighted, n, False, along)
        for row in range(len(block)):
            whole, inside = np.float32(0), 0.0
            for i in range(n):
                whole += squared[i] * block[row, i] * block[row, i]
            for k in range(count):
                inside += along[row, k] ** 2
            outside = max(float(whole) - inside, 0.0) + 2 * tuned.ridge * whole
            gain = along[row, count] ** 2 / outside
            while start + row >= bands[band + 1]:
                band += 1
            if gain > found.gains[site, band]:
                found.entries[site, band], found.gains[site, band] = start + row, gain
                found.coefficients[site, band] = scale * size * along[row, count] / outside
