"""Snapping fitted numbers to simple ones, where the data allow it.

The numbers go one at a time, the surest first, and each moves the others along their covariance.
Navigation receivers fix their whole numbers of wavelengths in the same way (Teunissen 1998).
"""

import math
from typing import Any

import numpy as np

from sratlas_core.arrays import F64, I64
from sratlas_core.jit import borrowing_kernel, kernel
from sratlas_search.algebra import cholesky, products, solve
from sratlas_search.laws.fitting import (
    EXACT,
    FITTED,
    IDENTITY,
    LOOSE,
    Model,
    fit,
    linearise,
    new_model,
    prepare,
)
from sratlas_search.least_squares import Workspace

_POWERS, _ALL_POWERS, _COEFFICIENTS = 0, 1, 2
"""What is snapped: the powers that the data allow, all powers, or the coefficients."""
RESULTS = 4


@borrowing_kernel
def _copy(source: Any, into: Any) -> None:
    for i in range(len(source)):
        into[i] = source[i]


@borrowing_kernel
def _covariance(
    model: Model, values: F64, work: Workspace, variance: float, out: F64, tuned: Any
) -> None:
    """Compute the covariance of the fitted values, under a weak prior that keeps it finite."""
    count, terms = model.counts[0] + model.counts[1], len(model.products)
    linearise(model, values, work)
    products(work.jacobian[:count], work.jacobian[:count], len(model.target), True, work.gram)
    for k in range(count):
        v = model.places[k]
        spread = tuned.prior_spread * (1.0 if v >= terms else abs(values[v]) + 1e-150)
        work.diagonal[k] = variance / spread**2 + tuned.linear_damping * work.gram[k, k]
    cholesky(work.gram, work.diagonal[:count], work.lower)
    for k in range(count):
        for j in range(count):
            out[k, j] = variance if j == k else 0.0
        solve(work.lower, out[k, :count])


@borrowing_kernel
def _choose(
    model: Model, v: int, value: float, variance: float, freedom: float, kind: int, table: F64,
    tuned: Any,
) -> tuple[float, float]:  # fmt: skip
    """Return the likeliest simple number for a value, and its log odds against the next choice.

    The odds are negative if the value should stay as it is.
    """
    terms, signed, zero_cost = len(model.products), False, -tuned.zero_term
    if v >= terms:
        b = (v - terms) % len(model.logs)
        signed, zero_cost = model.signed[b], -tuned.zero_power
        if kind == _ALL_POWERS or signed:
            variance = max(variance, tuned.forced_spread**2)
        width, stay_cost = tuned.power_width, tuned.stay_power
    else:
        width, stay_cost = abs(value) * tuned.coefficient_width + 1e-300, tuned.stay_coefficient
        for s in range(len(model.functions)):
            if model.firsts[s] == v and model.firsts[s + 1] == v + 1:
                zero_cost = np.inf
    stay = min(0.5 * math.log(2 * math.pi * variance / width**2 + 1e-300), 0.0) - stay_cost
    if kind == _ALL_POWERS or signed:
        stay = -np.inf
    chosen, best, second = value, stay, -np.inf
    for k in range(-1, len(table)):
        number, cost = (0.0, zero_cost) if k < 0 else (table[k, 0], table[k, 1])
        if k >= 0 and -cost < best - tuned.sure:
            break
        if v < terms:
            number = math.copysign(number, value)
        elif signed and number % 2 != model.odd[v]:
            continue
        squared = (value - number) ** 2 / variance
        if stay > -np.inf and squared > tuned.farthest**2 * (1 + tuned.few_rows / freedom):
            continue
        score = -cost - 0.5 * (freedom + 1) * math.log1p(squared / freedom)
        second = max(second, min(score, best))
        if score > best:
            chosen, best = number, score
    return chosen, best - second if best > stay else -1.0


@kernel
def _snap(
    model: Model, values: F64, work: Workspace, kind: int, table: F64, floor: float, tuned: Any
) -> float:
    """Snap the values of one kind in rounds, refit the others after each, and return the error."""
    n, terms, room = len(model.target), len(model.products), len(work.jacobian)
    covariance, kept_values = np.empty((room, room)), np.empty(len(values))
    kept_states, barred = np.empty(len(values), np.int64), np.zeros(len(values), np.bool_)
    while True:
        error = prepare(model, values, work, kind != _COEFFICIENTS, tuned)
        count, waiting = model.counts[0] + model.counts[1], False
        for v in model.places[:count]:
            waiting |= (v < terms) == (kind == _COEFFICIENTS) and not barred[v]
        if not waiting or not np.isfinite(error):
            return error
        freedom = float(max(n - count, 1))
        noise = error + (floor if kind == _COEFFICIENTS else max(floor, tuned.power_floor))
        _covariance(model, values, work, noise * n / freedom, covariance, tuned)
        _copy(values, kept_values)
        _copy(model.states, kept_states)
        moved, snapped, last = 0.0, 0, -1
        while moved < tuned.linear_reach:
            pick, number, odds = -1, 0.0, 0.0
            for k in range(count):
                v = model.places[k]
                if (v < terms) == (kind == _COEFFICIENTS) and model.states[v] and not barred[v]:
                    variance = max(covariance[k, k], 1e-300)
                    found = _choose(model, v, values[v], variance, freedom, kind, table, tuned)
                    if found[1] >= odds:
                        pick, number, odds = k, found[0], found[1]
            if pick < 0:
                break
            v = model.places[pick]
            step = number - values[v]
            size = abs(step) / (abs(values[v]) + 1e-300 if v < terms else 1.0)
            if snapped and size > tuned.linear_reach:
                break
            _move(model, values, covariance, count, pick, step, size < tuned.longest_step)
            values[v], model.states[v], model.odd[v] = number, EXACT, number % 2 == 1
            moved, snapped, last = moved + size, snapped + 1, v
        if not snapped:
            return prepare(model, values, work, False, tuned)
        after = fit(model, values, work, tuned.refit_steps, np.inf, tuned)
        loss = 0.5 * freedom * math.log((after + floor) / (error + floor))
        if kind != _ALL_POWERS and not loss < tuned.worst_loss + tuned.loss_each * snapped:
            _restore(model, values, kept_values, kept_states)
            barred[last] = True


@borrowing_kernel
def _move(
    model: Model, values: F64, covariance: F64, count: int, pick: int, step: float, follow: bool
) -> None:
    """Condition the other values, and their covariance, on one having moved by `step`."""
    for k in range(count):
        if k != pick and model.states[model.places[k]] and covariance[pick, pick] > 0:
            share = covariance[k, pick] / covariance[pick, pick]
            if follow:
                values[model.places[k]] += share * step
            for j in range(count):
                covariance[k, j] -= share * covariance[pick, j]


@borrowing_kernel
def _restore(model: Model, values: F64, kept_values: F64, kept_states: I64) -> None:
    for v in range(len(values)):
        values[v], model.states[v], model.centres[v] = kept_values[v], kept_states[v], 0.0
        if not model.signed[(v - len(model.products)) % len(model.logs)]:
            model.odd[v] = np.rint(values[v]) % 2 == 1


@borrowing_kernel
def _make_positive(model: Model, values: F64) -> bool:
    """Negate the brackets that are negative on every row, and say whether there were any."""
    (bases, n), terms, changed = model.logs.shape, len(model.products), False
    for s in range(1, len(model.functions)):
        b, total = len(model.column_centres) + s, 0.0
        for i in range(n if model.functions[s] == IDENTITY else 0):
            total += model.signs[b, i]
        if total == -n:
            changed = True
            for t in range(terms):
                inside = model.firsts[s] <= t < model.firsts[s + 1]
                if inside or model.odd[terms + t * bases + b]:
                    values[t] = -values[t]
    return changed


@borrowing_kernel
def _is_real(model: Model, values: F64) -> bool:
    """Say whether every base that is negative somewhere has a whole power."""
    terms, real = len(model.products), True
    for v in range(terms, len(values)):
        if model.signed[(v - terms) % len(model.logs)] and values[v] != 0:
            real &= values[v] % 2 == model.odd[v]
    return real


@kernel
def fit_and_snap(
    code: I64, values: F64, logs: F64, signs: F64, centres: F64, target: F64, weights: F64,
    powers: F64, coefficients: F64, floor: float, bar: float, loose_bar: float, tuned: Any,
    errors: F64, all_values: F64, all_states: I64,
) -> int:  # fmt: skip
    """Fit a packed formula as it is and with its powers loosened, and snap both fits.

    Each is snapped as far as the data allow, and then with all its powers forced to be simple. The
    last three arguments get these four results. The first fit is dropped unless its error is under
    `bar`, and the second unless under `loose_bar`. Return the work done for each row.
    """
    model, work = new_model(code, values, logs, signs, centres, target, weights)
    states, terms, n = model.states, len(model.products), len(target)
    loose, kept_values = np.empty(len(values), np.int64), np.empty((3, len(values)))
    kept_states = np.empty((2, len(values)), np.int64)
    _copy(states, loose)
    _copy(values, kept_values[2])
    for v in range(len(values)):
        states[v] = states[v] == FITTED
    for stage in range(2):
        error = fit(model, values, work, tuned.steps, loose_bar if stage else bar, tuned)
        if not np.isfinite(error):
            break
        # A coefficient that has run far off was making up for a power, and would not come back.
        astray = False
        for t in range(model.firsts[1], terms):
            change = values[t] / kept_values[2, t]
            astray |= kept_values[2, t] != 0 and not 1 / tuned.astray < change < tuned.astray
        if _make_positive(model, values):
            prepare(model, values, work, False, tuned)
        _copy(values, kept_values[0])
        _copy(states, kept_states[0])
        for kind in range(2 if error < (loose_bar if stage else bar) else 0):
            _snap(model, values, work, kind, powers, floor, tuned)
            _copy(values, kept_values[1])
            _copy(states, kept_states[1])
            left = False
            for v in range(terms, len(values)):
                left |= states[v] == FITTED
            last = fit(model, values, work, tuned.steps, bar, tuned)
            if last < bar and _is_real(model, values):
                result = 2 * stage + kind
                errors[result] = _snap(
                    model, values, work, _COEFFICIENTS, coefficients, floor, tuned
                )
                if not _is_real(model, values):
                    errors[result] = np.inf
                _copy(values, all_values[result])
                _copy(states, all_states[result])
            if not left:
                break
            _restore(model, values, kept_values[1], kept_states[1])
        _restore(model, values, kept_values[2 * astray], kept_states[0])
        loosened = 0
        for v in range(len(values)):
            if loose[v] == LOOSE:
                states[v], loosened = FITTED, loosened + 1
        if error < tuned.exact_floors * floor or not loosened:
            break
        loose_bar = min(loose_bar, error * math.exp(-tuned.loosening_gain / n))
    return int(model.counts[2])
