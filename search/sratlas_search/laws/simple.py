"""The simple numbers that constants are snapped to, and what it costs to name each.

A cost is minus the logarithm of how often people's formulas have the number, in nats.
"""

import math
from fractions import Fraction
from typing import NamedTuple

POWERS = {
    1.0: 0.0, -1.0: 0.5, 2.0: 1.5, -2.0: 2.0, 0.5: 2.2, -0.5: 2.5, 3.0: 2.7, -3.0: 3.2, 4.0: 3.3,
    1.5: 3.6, -4.0: 3.8, -1.5: 3.9, 5.0: 4.2, -5.0: 4.5, 6.0: 4.6, -6.0: 4.8, 1 / 3: 4.6,
    2 / 3: 4.8, 0.25: 5.0, 2.5: 5.0, -1 / 3: 5.2, -2 / 3: 5.2, -0.25: 5.3, -2.5: 5.3, 0.75: 5.3,
    4 / 3: 5.6, -0.75: 5.8, 5 / 3: 5.8, -4 / 3: 6.0, 7.0: 6.0, -7.0: 6.0, 8.0: 6.0, -8.0: 6.0,
}  # fmt: skip
"""Small whole numbers are the cheapest, then halves, and then thirds and quarters."""


class Simple(NamedTuple):
    """The number `ratio * pi ** pis`, or its square root."""

    cost: float
    ratio: Fraction
    pis: int = 0
    root: bool = False

    @property
    def value(self) -> float:
        return float((self.ratio * math.pi**self.pis) ** (0.5 if self.root else 1))


def _whole_cost(number: int) -> float:
    """Charge for each prime factor, so that 16 and 12 are simpler than 11."""
    cost = 0.0
    for prime, price in ((2, 1.5), (3, 2.4), (5, 3.2)):
        while number % prime == 0:
            number, cost, price = number // prime, cost + price, 0.6 * price + 0.2
    return cost + (2.0 * math.log(number) + 1.0 if number > 1 else 0.0)


def _table() -> dict[float, Simple]:
    ratios = {Fraction(p, q) for p in range(1, 33) for q in range(1, 33)}
    plain = [Simple(_whole_cost(r.numerator) + _whole_cost(r.denominator), r) for r in ratios]
    numbers = list(plain)
    for pis, price in ((1, 2.3), (-1, 2.3), (2, 4.2), (-2, 4.2), (3, 6.0), (-3, 6.0)):
        numbers += [Simple(n.cost + price, n.ratio, pis) for n in plain]
    numbers += [Simple(n.cost + 3.5, n.ratio, n.pis, True) for n in numbers]
    numbers += [
        Simple(_whole_cost(digit) + 3.0 + 0.6 * abs(tens), digit * Fraction(10) ** tens)
        for digit in range(1, 10)
        for tens in range(-6, 7)
    ]
    table: dict[float, Simple] = {}
    for number in sorted(numbers):
        if number.cost < 8.5:  # a dearer number is no shorter to state than a fitted one
            table.setdefault(_rounded(number.value), number)
    return table


def _rounded(value: float) -> float:
    """Keep 40 bits, so that products of simple numbers are found in spite of rounding."""
    fraction, exponent = math.frexp(value)
    return math.ldexp(round(fraction * 2**40), exponent - 40)


COEFFICIENTS = _table()
"""The positive simple coefficients, cheapest first."""


def simple(coefficient: float) -> Simple | None:
    """Return a coefficient's size as a simple number, if it is one."""
    return COEFFICIENTS.get(_rounded(abs(coefficient)))
