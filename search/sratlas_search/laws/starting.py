"""The first formulas: regressions on the logarithms of the target and of the columns."""

from collections.abc import Iterator

import numpy as np

from sratlas_core.arrays import F64
from sratlas_search.laws import tuning
from sratlas_search.laws.atoms import Steps, column
from sratlas_search.laws.formula import ONE, Factor, Sum, Term, applied, merged
from sratlas_search.laws.rows import TINY, Rows
from sratlas_search.laws.screening import gains


def starts(rows: Rows, functions: frozenset[str]) -> Iterator[Sum]:
    """Yield a constant, a straight line, and the logarithm of a product."""
    yield Sum((ONE,))
    if rows.count > rows.width + 2:
        yield Sum((*map(column, range(rows.width)), ONE))
    positive = np.flatnonzero(rows.positive & ~rows.binary).tolist()
    if "log" in functions and positive and rows.count > len(positive) + 2:
        design = np.vstack([rows.logs[positive], np.ones(rows.count)]) * rows.weights
        slopes = np.linalg.lstsq(design.T, rows.target)[0][:-1]
        # The first power of a logarithm's argument stays as it is, so it must be a large one.
        order = np.argsort(-np.abs(slopes) * rows.logs[positive].std(axis=1)).tolist()
        if lead := slopes[order[0]]:
            factors = [Factor(positive[k], float(slopes[k] / lead), k != order[0]) for k in order]
            yield Sum((Term(1.0, (applied("log", Term(1.0, tuple(factors))),)), ONE))


def products(rows: Rows, atoms: Steps) -> Iterator[Sum]:
    """Yield products of columns whose logarithms fit that of the target, and then with atoms too.

    An atom that is zero where the target is stands out sharply there.
    """
    columns = np.flatnonzero(~rows.binary & ~rows.has_zero).tolist()
    size = np.abs(rows.target)
    # A row's logarithm is as sure as its weighted size, up to the point where most rows count.
    weights = np.minimum(size, np.median(size))
    if not weights.any() or rows.count <= len(columns) + 2:
        return
    single = [k for k, p in enumerate(atoms.products) if len(p) == 1 and p[0].power == 1]
    bases = [*columns, *(atoms.products[k][0].base for k in single)]
    values = np.vstack([rows.columns[columns], atoms.values[single]])
    logs, target = np.log(np.abs(values) + TINY), weights * np.log(np.abs(rows.y) + TINY)
    chosen, found = list(range(len(columns))), np.empty((2, len(logs)))
    for _ in range(tuning.Searching.starting_atoms + 1):
        design = np.vstack([logs[chosen], np.ones(rows.count)]) * weights
        powers = np.linalg.lstsq(design.T, target)[0]
        whole = _whole_powers(powers[:-1], values[chosen], rows)
        factors = [
            Factor(bases[k], float(power), False) if np.isfinite(power)
            else Factor(bases[k], float(fitted), True)
            for k, fitted, power in zip(chosen, powers, whole, strict=False)
        ]  # fmt: skip
        yield Sum((Term(1.0, merged(factors)),))
        residual = target - powers @ design
        space = np.vstack([np.linalg.qr(design.T)[0].T, residual])
        gains(logs, weights, np.ascontiguousarray(space), tuning.Screening.novelty, found)
        best = int(np.argmax(found[0])) if len(logs) else -1
        if best < 0 or not found[0, best] > tuning.Searching.starting_gain * (residual @ residual):
            return
        chosen.append(best)


def _whole_powers(powers: F64, values: F64, rows: Rows) -> F64:
    """Round the powers of the bases that change sign, so that the product has the target's sign.

    The other powers become NaN.
    """
    signs = np.where(values < 0, -1.0, 1.0)
    signed = np.flatnonzero((signs < 0).any(axis=1))
    whole = np.full(len(powers), np.nan)
    whole[signed] = np.round(powers[signed])
    wanted = np.sign(rows.y) * signs[whole % 2 == 1].prod(axis=0)
    for size in (1, 2):  # a wrong parity in one base or in two
        flips = [
            (i, j)[:size] for i in signed for j in signed[signed > i if size > 1 else slice(1)]
        ]
        for flip in flips:
            changed = wanted * signs[list(flip)].prod(axis=0)
            if abs(changed.mean()) > abs(wanted.mean()) + 4 / np.sqrt(rows.count):
                wanted = changed
                whole[list(flip)] += np.where(powers[list(flip)] > whole[list(flip)], 1, -1)
    return whole
