"""Every row of the operator table, against finite differences and sampled values."""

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
    row, tree, random = OPERATORS[name], call_of(name), np.random.default_rng(0)
    shape = 120, row.arity, 1
    centres = random.uniform(-1, 1, shape) * random.choice([1, 3, 8], (shape[0], 1, 1))
    boxes = centres + [-1, 1] * random.choice([0, 0.1, 1, 4], shape, p=[0.1, 0.5, 0.3, 0.1])
    boxes[::3] = boxes[::3].round()  # ends often lie on special points
    bounds = np.concatenate([ranges(tree, box, 1) for box in boxes])
    proven = ~np.isnan(bounds[:, 0])
    boxes, (low, high) = boxes[proven], bounds[proven].T
    assert len(boxes) >= 10

    # Walk through each box, by way of its corners and of zero.
    least, most = boxes[:, None, :, 0], boxes[:, None, :, 1]
    choices = random.integers(3, size=(len(boxes), 24, row.arity))
    stops = np.choose(choices, [least, most, np.clip(0, least, most)])
    walks = np.linspace(stops[:, :-1], stops[:, 1:], 257, axis=2)
    walks = walks.reshape(len(boxes), -1, row.arity).clip(least, most)
    values, slack = along(tree, walks), 1e-12 * np.maximum(1, np.maximum(-low, high))
    sound = (low - slack <= values.min(axis=1)) & (values.max(axis=1) <= high + slack)
    sound &= largest_jumps(tree, walks, values) <= 1e-3 * np.maximum(1, high - low)
    if row.arity == 1 and row.intervals is not None:
        sound &= np.ptp(values, axis=1) >= 0.98 * (high - low)
    assert boxes[~sound].tolist() == []


def along(tree, walks):
    return sratlas.evaluate(tree, walks.reshape(-1, walks.shape[2])).reshape(walks.shape[:2])


def largest_jumps(tree, walks, values):
    """Narrow down the largest change along each walk. Only a jump does not shrink."""
    each = np.arange(len(walks))
    for _ in range(5):
        at = np.abs(np.diff(values)).argmax(axis=1)
        walks = np.linspace(walks[each, at], walks[each, at + 1], 513, axis=1)
        values = along(tree, walks)
    return np.abs(np.diff(values)).max(axis=1)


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
