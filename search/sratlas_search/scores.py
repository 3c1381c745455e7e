"""The R² of sums of terms with a target, each sum computed as its own text would be."""

import numpy as np

from sratlas_core.arrays import F64, I32, I64, Bools, Ragged
from sratlas_core.data import thin
from sratlas_core.jit import kernel, summing_kernel
from sratlas_core.noise import NOISE
from sratlas_core.phenotype import peak, unit_scale
from sratlas_core.scaling import unit_target
from sratlas_core.threads import parallel
from sratlas_core.trees import Trees
from sratlas_search.expressions.outputs import BLOCK, Products, add_up, new_memo, products_on
from sratlas_search.expressions.terms import Terms

_ROWS, _PRODUCTS = 256, 2**24
"""The most rows, and the most values of products, that are in memory at once."""
_SAMPLE = 1024
# Running moments of (value*scale - shift) over the finite rows. The shift is the first such value,
# which keeps the variance accurate; the scale follows the peak, which keeps it from overflowing.
_COUNT, _PEAK, _SHIFT, _SUM, _SQUARES, _CROSS, _TARGET = range(7)


def sample_rows(X: F64, y: F64, most: int = _SAMPLE) -> I64:
    """Choose the rows on which choices are screened. They span the target's whole range."""
    return thin(np.column_stack([y, X[:, :64]]), most)


def score(terms: Terms, sums: Ragged, X: F64, y: F64, impute: bool = False) -> tuple[F64, Bools]:
    """Return each sum's R², and whether it is finite on every row.

    One that is not scores 0, unless `impute` replaces those values by its mean.
    """
    terms, sums = terms.needed_for(sums)
    target, moments = unit_target(y), np.zeros((len(sums), 7))
    step = int(np.clip(_PRODUCTS // (len(terms.products) + len(terms.own) + 1), 16, _ROWS))
    for first in range(0, len(X), step):
        rows = slice(first, first + step)
        _add_rows(products_on(terms, X[rows]), sums, target[rows], impute, moments)
    r2, defined = np.empty(len(sums)), moments[:, _COUNT] == len(X)
    parallel(lambda a, b: _finish(moments[a:b], r2[a:b]), len(sums), 2**16)
    return r2 * (defined | impute), defined


def score_trees(trees: Trees, X: F64, y: F64, impute: bool = False) -> F64:
    return score(Terms.of(trees), Ragged.singles(len(trees)), X, y, impute)[0]


def _add_rows(products: Products, sums: Ragged, target: F64, impute: bool, moments: F64) -> None:
    def work(start: int, stop: int) -> None:
        offsets = sums.offsets[start : stop + 1]
        _accumulate(products, sums.items, offsets, impute, target, moments[start:stop])

    parallel(work, len(sums), 8192)


@kernel
def _accumulate(
    products: Products, items: I32, offsets: I64, impute: bool, target: F64, moments: F64
) -> None:
    n, whole_total = len(target), target.sum()
    memo, outputs, made = new_memo(n), np.empty((BLOCK, n)), np.empty(BLOCK, np.bool_)
    finite_target = np.empty(n)
    for row in range(len(moments)):
        if row % BLOCK == 0:
            add_up(products, memo, items, offsets[row : row + BLOCK + 1], impute, outputs, made)
        if not made[row % BLOCK]:
            continue
        whole = outputs[row % BLOCK]
        largest = peak(whole)
        if np.isfinite(largest):
            _update(whole, target, whole_total, largest, moments[row])
            continue
        count = 0
        for i in range(n):
            if np.isfinite(whole[i]):
                whole[count], finite_target[count] = whole[i], target[i]
                count += 1
        if count:
            values, kept = whole[:count], finite_target[:count]
            _update(values, kept, kept.sum(), peak(values), moments[row])


@summing_kernel
def _update(values: F64, target: F64, target_total: float, largest: float, state: F64) -> None:
    scale = unit_scale(max(largest, state[_PEAK]))
    if state[_COUNT] == 0:
        state[_SHIFT] = values[0] * scale
    elif largest > state[_PEAK]:
        change = scale / unit_scale(state[_PEAK])
        state[_SHIFT] *= change
        state[_SUM] *= change
        state[_CROSS] *= change
        state[_SQUARES] *= change * change
    shift, total, squares, cross = state[_SHIFT], 0.0, 0.0, 0.0
    for i in range(len(values)):
        value = values[i] * scale - shift
        total += value
        squares += value * value
        cross += value * target[i]
    state[_COUNT] += len(values)
    state[_PEAK] = max(largest, state[_PEAK])
    state[_SUM] += total
    state[_SQUARES] += squares
    state[_CROSS] += cross
    state[_TARGET] += target_total


@kernel
def _finish(moments: F64, r2: F64) -> None:
    for row, (count, largest, _, total, squares, cross, target) in enumerate(moments):
        r2[row] = 0.0
        if count:
            spread = squares - total * total / count
            if spread > count * (NOISE * largest * unit_scale(largest)) ** 2:
                r2[row] = min(1.0, (cross - total * target / count) ** 2 / spread)
