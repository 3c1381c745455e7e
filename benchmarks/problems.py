"""Regression problems, with the formulas and ranges of HeuristicLab's instances."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy import cos, exp, log, pi, sin, sqrt

from sratlas_core.arrays import F64

Rows = Callable[[np.random.Generator], F64]


class Sample(NamedTuple):
    X: F64
    y: F64
    X_test: F64
    y_test: F64


@dataclass(frozen=True)
class Problem:
    formula: Callable[..., F64]
    train: Rows
    test: Rows
    noise: float = 0.0
    slides: float | None = None
    """The lowest test NMSE in the slides of Burlacu et al."""

    def sample(self, seed: int) -> Sample:
        random = np.random.default_rng(seed)
        X, X_test = self.train(random), self.test(random)
        with np.errstate(divide="ignore"):
            y, y_test = (
                self.formula(*rows.T) + self.noise * random.normal(size=len(rows))
                for rows in (X, X_test)
            )
        return Sample(X, y, X_test, y_test)


def nmse(outputs: F64, y: F64) -> float:
    with np.errstate(all="ignore"):
        error = float(np.mean((outputs - y) ** 2) / y.var())
    return error if np.isfinite(error) else np.inf


def uniform(rows: int, *ranges: tuple[float, float]) -> Rows:
    return lambda random: random.uniform(*np.transpose(ranges), (rows, len(ranges)))


def grid(*axes: tuple[float, float, float]) -> Rows:
    points = [np.arange(start, stop + step / 1000, step) for start, step, stop in axes]
    return lambda _: np.stack(np.meshgrid(*points), axis=-1).reshape(-1, len(axes))


def keijzer4(x: F64) -> F64:
    return x**3 * exp(-x) * cos(x) * sin(x) * (sin(x) ** 2 * cos(x) - 1)


def _breiman_rows(random: np.random.Generator) -> F64:
    rows = random.integers(-1, 2, (5000, 10)).astype(float)
    rows[:, 0] = random.choice([-1, 1], 5000)
    return rows


_UNIT, _SIGNED = uniform(5000, *[(0, 1)] * 10), uniform(250, *[(-1, 1)] * 10)

SLIDES = {
    "Breiman-I": Problem(
        lambda a, b, c, d, e, f, g, *_: np.where(
            a == 1, 3 + 3 * b + 2 * c + d, -3 + 3 * e + 2 * f + g
        ),
        _breiman_rows, _breiman_rows, 2**0.5, 0.117,
    ),
    "Friedman-I": Problem(
        lambda a, b, c, d, e, *_: (
            0.1 * exp(4 * a) + 4 / (1 + exp(-20 * (b - 0.5))) + 3 * c + 2 * d + e
        ),
        _UNIT, _UNIT, 1.0, 0.137,
    ),
    "Friedman-II": Problem(
        lambda a, b, c, d, e, *_: 10 * sin(pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e,
        _UNIT, _UNIT, 1.0, 0.041,
    ),
    "Pagie-1": Problem(
        lambda a, b: 1 / (1 + a**-4) + 1 / (1 + b**-4),
        grid(*[(-5, 0.4, 5)] * 2), uniform(1000, *[(-5, 5)] * 2), slides=0.005,
    ),
    "Poly-10": Problem(
        lambda a, b, c, d, e, f, g, _, i, j: a * b + c * d + e * f + a * g * i + c * f * j,
        _SIGNED, _SIGNED, slides=0.146,
    ),
    "Vladislavleva-1": Problem(
        lambda a, b: exp(-((a - 1) ** 2)) / (1.2 + (b - 2.5) ** 2),
        uniform(100, *[(0.3, 4)] * 2), grid(*[(-0.2, 0.1, 4.2)] * 2), slides=0.011,
    ),
    "Vladislavleva-2": Problem(
        keijzer4, grid((0.05, 0.1, 10)), grid((-0.5, 0.05, 10.5)), slides=0.002
    ),
    "Vladislavleva-3": Problem(
        lambda a, b: keijzer4(a) * (b - 5),
        grid((0.05, 0.1, 10), (0.05, 2, 10.05)), grid((-0.5, 0.05, 10.5), (-0.5, 0.5, 10.5)),
        slides=0.008,
    ),
    "Vladislavleva-4": Problem(
        lambda *x: 10 / (5 + ((np.array(x) - 3) ** 2).sum(axis=0)),
        uniform(1024, *[(0.05, 6.05)] * 5), uniform(5000, *[(-0.25, 6.35)] * 5), slides=0.051,
    ),
    "Vladislavleva-5": Problem(
        lambda a, b, c: 30 * (a - 1) * (c - 1) / (b**2 * (a - 10)),
        uniform(300, (0.05, 2), (1, 2), (0.05, 2)),
        grid((-0.05, 0.15, 2.05), (0.95, 0.1, 2.05), (-0.05, 0.15, 2.05)), slides=0.002,
    ),
    "Vladislavleva-6": Problem(
        lambda a, b: 6 * sin(a) * cos(b),
        uniform(30, *[(0.1, 5.9)] * 2), grid(*[(-0.05, 0.02, 6.05)] * 2), slides=0.0005,
    ),
    "Vladislavleva-7": Problem(
        lambda a, b: (a - 3) * (b - 3) + 2 * sin((a - 4) * (b - 4)),
        uniform(300, *[(0.05, 6.05)] * 2), uniform(1000, *[(-0.25, 6.35)] * 2), slides=0.104,
    ),
    "Vladislavleva-8": Problem(
        lambda a, b: ((a - 3) ** 4 + (b - 3) ** 3 - (b - 3)) / ((b - 2) ** 4 + 10),
        uniform(50, *[(0.05, 6.05)] * 2), grid(*[(-0.25, 0.2, 6.35)] * 2), slides=0.427,
    ),
}  # fmt: skip
"""The 13 problems of Burlacu et al., arXiv 1902.00882."""

PAPER = {
    "Keijzer-4": Problem(keijzer4, grid((0, 0.05, 10)), grid((0.05, 0.05, 10.05))),
    "Keijzer-9": Problem(
        lambda x: log(x + sqrt(x * x + 1)), grid((0, 1, 100)), grid((0, 0.1, 100))
    ),
    "Pagie-1d": Problem(lambda x: 1 / (1 + x**-4), grid((-5, 10 / 99, 5)), uniform(1000, (-5, 5))),
    "Nguyen-5": Problem(
        lambda x: sin(x * x) * cos(x) - 1, uniform(20, (-1, 1)), uniform(500, (-1, 1))
    ),
    "Nguyen-6": Problem(
        lambda x: sin(x) + sin(x + x * x), uniform(20, (-1, 1)), uniform(500, (-1, 1))
    ),
}
"""The five targets of Kronberger et al., arXiv 2109.13898."""


def _random(
    formula: Callable[..., F64], rows: int, *ranges: tuple[float, float], noise: float = 0.0
) -> Problem:
    return Problem(formula, uniform(rows, *ranges), uniform(1000, *ranges), noise)


def _borehole(rw: F64, r: F64, tu: F64, hu: F64, tl: F64, hl: F64, length: F64, kw: F64) -> F64:
    resistance = 1 + 2 * length * tu / (log(r / rw) * rw**2 * kw) + tu / tl
    return 2 * pi * tu * (hu - hl) / (log(r / rw) * resistance)


UNSEEN = {
    "Keijzer-11": _random(lambda a, b: a * b + sin((a - 1) * (b - 1)), 20, *[(-3, 3)] * 2),
    "Keijzer-14": _random(lambda a, b: 8 / (2 + a * a + b * b), 20, *[(-3, 3)] * 2),
    "Nguyen-7": _random(lambda x: log(x + 1) + log(x * x + 1), 20, (0, 2)),
    "Nguyen-11": _random(lambda a, b: a**b, 100, *[(0, 1)] * 2),
    "Ishigami": _random(
        lambda a, b, c: sin(a) + 7 * sin(b) ** 2 + 0.1 * c**4 * sin(a),
        300,
        *[(-pi, pi)] * 3,
        noise=0.3,
    ),
    "Borehole": _random(
        _borehole,
        300,
        (0.05, 0.15),
        (100, 5e4),
        (63070, 115600),
        (990, 1110),
        (63.1, 116),
        (700, 820),
        (1120, 1680),
        (9855, 12045),
    ),
    "Gravity": _random(
        lambda m, n, r: 6.674e-11 * m * n / r**2, 200, (1e23, 6e24), (500, 9e3), (6e6, 4e7)
    ),
    "Relativistic momentum": _random(
        lambda m, v, c: m * v / sqrt(1 - v**2 / c**2), 500, (1, 5), (1, 2), (3, 10)
    ),
    "Normal density": _random(
        lambda x, m, s: exp(-(((x - m) / s) ** 2) / 2) / (s * sqrt(2 * pi)), 500, *[(1, 3)] * 3
    ),
    "Damped oscillation": _random(
        lambda t: 3 * exp(-t / 40) * cos(0.45 * t + 1), 200, (0, 100), noise=0.1
    ),
    "Arrhenius": _random(
        lambda t, c: 4e7 * exp(-6200 / t) * c**1.5, 150, (290, 380), (0.1, 2), noise=0.03
    ),
    "Saturation in 100 columns": _random(
        lambda *x: 5 * x[17] * x[60] / (0.8 + x[17]) + sin(2 * x[93]),
        600,
        *[(0, 4)] * 100,
        noise=0.3,
    ),
}
"""Problems that played no part in designing or tuning the seeding."""


@dataclass(frozen=True)
class Table:
    """A CSV file whose last column is the target. Its first rows train and the rest test."""

    path: str
    rows: int

    def sample(self, seed: int) -> Sample:
        values = np.loadtxt(self.path, delimiter=",", skiprows=1)
        train, test = values[: self.rows], values[self.rows :]
        return Sample(*(part.copy() for t in (train, test) for part in (t[:, :-1], t[:, -1])))


def tables(given: Iterable[tuple[str, int]]) -> dict[str, Table]:
    return {Path(path).stem: Table(path, rows) for path, rows in given}
