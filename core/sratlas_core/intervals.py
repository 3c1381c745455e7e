"""The functions that interval arithmetic knows, and their images of an interval."""

import math

import numpy as np

from sratlas_core.jit import kernel

FUNCTIONS = ("", "inv", "square", "exp", "log", "sin", "sqrt", "tanh")
PLAIN, INV, SQUARE, EXP, LOG, SIN, SQRT, TANH = range(len(FUNCTIONS))


@kernel
def square(low: float, high: float) -> tuple[float, float]:
    return 0.0 if low < 0 < high else min(low * low, high * high), max(low * low, high * high)


@kernel
def image(function: int, low: float, high: float) -> tuple[float, float]:
    """The function must be continuous from `low` to `high`."""
    if function == INV:
        return 1 / high, 1 / low
    if function == SQUARE:
        return square(low, high)
    if function == EXP:
        return math.exp(low), math.exp(high)
    if function == LOG:
        return math.log(low), math.log(high)
    if function == SQRT:
        return math.sqrt(low), math.sqrt(high)
    if function == TANH:
        return math.tanh(low), math.tanh(high)
    if function == SIN:
        a, b, first, last = math.sin(low), math.sin(high), low / math.tau, high / math.tau
        trough, crest = np.ceil(first + 0.25) <= last + 0.25, np.ceil(first - 0.25) <= last - 0.25
        return -1.0 if trough else min(a, b), 1.0 if crest else max(a, b)
    return low, high
