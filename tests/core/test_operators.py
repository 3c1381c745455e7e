"""Every row of the operator table, against finite differences and sampled values."""

import math
import subprocess
import sys

import numpy as np
import pytest

import sratlas
from sratlas_core import elementary
from sratlas_core.dialects import DIALECTS
from sratlas_core.operators import OPERATORS
from sratlas_search.proving import ranges


def call_of(name):
    return sratlas.parse(f"{name}({', '.join(['x0', 'x1', 'x2'][: OPERATORS[name].arity])})")


@pytest.mark.parametrize("name", OPERATORS)
@np.errstate(all="ignore")
def test_derivatives_match_finite_differences(name):
    row, tree, step = OPERATORS[name], call_of(name), 1e-7
    X = np.random.default_rng(1).uniform(-3, 3, (200, row.arity))
    values = sratlas.evaluate(tree, X)[0]
    X, values = X[np.isfinite(values)], values[np.isfinite(values)]
    if row.fast:
        np.testing.assert_allclose([row.fast(*x) for x in X], values, rtol=1e-10, atol=1e-12)
    slopes = np.zeros(X.shape)
    if row.slopes:
        slopes.flat = [row.slopes(y, *x) for y, x in zip(values, X, strict=True)]
    for argument, shift in enumerate(step * np.eye(row.arity)):
        above, below = (sratlas.evaluate(tree, X + sign * shift)[0] for sign in (1, -1))
        np.testing.assert_allclose(
            slopes[:, argument], (above - below) / (2 * step), rtol=1e-4, atol=1e-6
        )
    assert len(X) > 50


@pytest.mark.parametrize("name", OPERATORS)
def test_proven_ranges_hold_the_sampled_values_and_no_jump(name):
    row, tree, random, proven = OPERATORS[name], call_of(name), np.random.default_rng(0), 0
    for trial in range(120):
        centres = random.uniform(-1, 1, (row.arity, 1)) * random.choice([1, 3, 8])
        box = centres + [-1, 1] * random.choice(
            [0, 0.1, 1, 4], (row.arity, 1), p=[0.1, 0.5, 0.3, 0.1]
        )
        box = box.round() if trial % 3 == 0 else box  # ends often lie on special points
        [(low, high)] = ranges(tree, box, 1)
        if math.isnan(low):
            continue
        proven += 1
        # Walk through the box, by way of its corners and of zero.
        stops = [[random.choice([a, b, np.clip(0, a, b)]) for a, b in box] for _ in range(24)]
        walk = np.linspace(stops[:-1], stops[1:], 257, axis=1).reshape(-1, row.arity)
        walk = walk.clip(*box.T)
        values = sratlas.evaluate(tree, walk)[0]
        slack = 1e-12 * max(1, -low, high)
        assert low - slack <= values.min() <= values.max() <= high + slack, box
        assert largest_jump(tree, walk, values) <= 1e-3 * max(1, high - low), box
        if row.arity == 1 and row.intervals is not None:
            assert np.ptp(values) >= 0.98 * (high - low), box
    assert proven >= 10


def largest_jump(tree, walk, values):
    """Narrow down the largest change along a walk. Only a jump does not shrink."""
    for _ in range(5):
        at = np.abs(np.diff(values)).argmax()
        walk = np.linspace(walk[at], walk[at + 1], 513)
        values = sratlas.evaluate(tree, walk)[0]
    return np.abs(np.diff(values)).max()


@pytest.mark.parametrize(
    ("text", "boxes", "proven"),
    [
        ("1/(x0*x0 - 2*x0 + 1.05)", 1, False),
        ("1/(x0*x0 - 2*x0 + 1.05)", 200, True),
        ("1/(x0*x0 - 2*x0 + 0.95)", 200, False),
        ("sqrt(x0*x0)", 3, True),
        ("x0 + unknown(x0)", 200, False),
    ],
)
def test_a_box_is_split_until_the_intervals_decide(text, boxes, proven):
    bounds = ranges(sratlas.parse(text), np.array([[-1.0, 2.0]]), boxes)
    assert np.isfinite(bounds).all() == proven


@pytest.mark.parametrize("name", ["exp", "log", "sin", "cos", "tanh"])
@np.errstate(all="ignore")
def test_the_polynomials_match_the_c_library(name):
    periodic, special = name in ("sin", "cos"), [0.0, np.nan, np.inf, -np.inf]
    sizes = np.geomspace(1e-300, 100 if periodic else 1e300, 999)
    points = np.r_[sizes, -sizes, np.linspace(-700, 700, 999), np.linspace(-0.1, 2, 999), special]
    np.testing.assert_allclose(
        list(map(getattr(elementary, name), points)),
        getattr(np, name)(points),
        rtol=1e-12,
        atol=1e-12 if periodic else 1e-305,
    )


def test_every_spelling_belongs_to_a_dialect_and_reads_as_its_row():
    for name, row in OPERATORS.items():
        for word in row.spellings.split():
            dialect, _, spelling = word.partition(":")
            assert DIALECTS[dialect].meaning(spelling or name) == name
        for word in row.aliases.split():
            dialect, _, spelling = word.rpartition(":")
            assert DIALECTS[dialect or "infix"].meaning(spelling) == name


def test_the_table_does_not_load_numba():
    script = "import sys, sratlas, sratlas_core.dialects; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
