"""Handing a stage's tuning numbers to a kernel, so that changing one recompiles nothing."""

import inspect
from functools import cache
from typing import cast

import numpy as np


@cache
def for_kernel[Stage](stage: type[Stage]) -> Stage:
    """Return a stage's single numbers as a NumPy record, which a kernel can take as an argument.

    The record's field names are part of its type, so numba compiles anew if they ever change.
    """
    numbers = dict(inspect.getmembers(stage, lambda n: isinstance(n, int | float)))
    names = [name for name in numbers if not name.startswith("_")]
    return cast(Stage, np.rec.fromrecords([tuple(map(numbers.get, names))], names=names)[0])
