"""pyoperon and eggp on one thread, for a given processor time. They are not installed with sratlas.

    text, seconds = run_peer("eggp", X, y, seconds=5)
    predicted = Formula(text)(X_test)

Each keeps a front of accuracy against size, and one rule chooses from either front.
"""

import math
import multiprocessing
import os
import re
import signal
import sys
import time
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

import numpy as np

from benchmarks.laws.formula import Formula
from benchmarks.laws.symbolic import to_sympy

OPERATORS = "add sub mul div exp log sin cos sqrt square tanh".split()
MAX_LENGTHS = 50, 30, 20, 15
"""The size limit is sratlas's. A search that hangs is started again with the next one."""
FLOAT32 = 1e-12
"""A mean squared error below this share of the target's mean square is rounding in pyoperon."""
ENOUGH = 0.9
"""A run that got less than this share of its processor time is repeated with a longer limit."""
OVERRUN, GRACE = 2, 10
"""A search hangs if it takes so many times its time, and so many seconds more. eggp looks at the
clock only between generations, and one of those can take minutes."""
EGGP_MARGIN = 5
"""eggp stops this many seconds before its limit, once it has finished a generation."""

type Search = Callable[[np.ndarray, np.ndarray, int, int, int], list[str]]
"""Given rows, a target, whole seconds, a size limit and a seed, it returns its front as texts."""


def _pyoperon() -> Search:
    from pyoperon.sklearn import SymbolicRegressor

    def search(X: np.ndarray, y: np.ndarray, limit: int, length: int, seed: int) -> list[str]:
        model = SymbolicRegressor(
            allowed_symbols=",".join([*OPERATORS, "pow", "constant", "variable"]),
            objectives=["r2", "length"],
            optimizer_iterations=5,
            max_length=length,
            generations=10**6,
            max_evaluations=10**12,
            max_time=limit,
            n_threads=1,
            random_state=seed,
        ).fit(np.asfortranarray(X), y)
        names = [f"x{i}" for i in range(X.shape[1])]
        # It prints a fixed number of decimals, and the least float32 needs 45.
        return [model.get_model_string(row["tree"], 55, names) for row in model.pareto_front_]

    return search


def _eggp() -> Search:
    os.environ["GHCRTS"] = "-N1"  # It starts four threads unless this says otherwise.
    from eggp import EGGP

    def search(X: np.ndarray, y: np.ndarray, limit: int, length: int, seed: int) -> list[str]:
        """eggp takes no seed."""
        model = EGGP(
            gen=10**6,
            maxSize=length,
            nonterminals=",".join([*OPERATORS, "power"]),
            max_time=limit + EGGP_MARGIN,
        ).fit(X, y)
        return [_from_numpy(row.Numpy, row.theta) for row in model.results.itertuples()]

    return search


def _from_numpy(code: str, theta: str) -> str:
    """Rewrite the NumPy code of an eggp model, such as `t[0] * np.sin(x[:, 1])`."""
    constants = theta.split(";")
    code = re.sub(r"\bt\[(\d+)\]", lambda match: f"({constants[int(match[1])]})", code)
    return re.sub(r"x\[:, *(\d+)\]", r"x\1", code).replace("np.", "").replace("reciprocal", "inv")


PEERS = {"pyoperon": _pyoperon, "eggp": _eggp}
"""Each imports its library and returns its search."""


def _chosen(front: list[str], X: np.ndarray, y: np.ndarray) -> str:
    """Choose by the Bayesian information criterion, with a node counted as a parameter."""

    def criterion(text: str) -> float:
        formula = Formula(text)
        with np.errstate(all="ignore"):
            error = np.maximum(np.mean((formula(X) - y) ** 2), FLOAT32 * np.mean(y**2))
            value = len(y) * np.log(error) + formula.length * np.log(len(y))
        return float(value) if np.isfinite(value) else math.inf

    finite = [text for text in front if not re.search(r"nan|inf", text, re.IGNORECASE)]
    return min([*finite, repr(float(y.mean()))], key=criterion)


def _tidied(text: str) -> str:
    """Multiply out the numbers if that is shorter, so that no peer loses by how it prints."""
    text = re.sub(r"\d+\.\d{18,}", lambda number: repr(float(number[0])), text)
    try:
        return min(text, str(to_sympy(text)), key=lambda text: Formula(text).length)
    except ValueError:  # SymPy has brought in a complex number.
        return text


def _timed(
    name: str, X: np.ndarray, y: np.ndarray, seconds: float, length: int, seed: int
) -> tuple[list[str], float]:
    """Search in a process of its own, which the system ends if it takes far too long.

    Both peers stop by the wall clock, after whole seconds. The limit is rounded up, and is
    lengthened if other work on the machine has left the peer short of its processor time.
    """
    search, limit = PEERS[name](), math.ceil(seconds)
    for _ in range(3):
        wall, processor = time.perf_counter(), time.process_time()
        signal.setitimer(signal.ITIMER_PROF, OVERRUN * math.ceil(seconds) + GRACE)
        front = search(X, y, limit, length, seed)
        wall, processor = time.perf_counter() - wall, time.process_time() - processor
        if processor >= ENOUGH * seconds or wall < limit:
            break
        limit = math.ceil(seconds * wall / processor)
    return front, processor


def run_peer(
    name: str, X: np.ndarray, y: np.ndarray, seconds: float, seed: int = 0
) -> tuple[str, float]:
    """Return a peer's formula over x0, x1, ..., and the processor seconds that its search took.

    A search that hangs or crashes is not counted. If all do, the formula is the target's mean.
    """
    PEERS[name]()  # imports the library once for all the children
    for length in MAX_LENGTHS:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
            try:
                front, spent = child.submit(_timed, name, X, y, seconds, length, seed).result()
            except BrokenProcessPool:
                print(f"{name} gave no answer with a size limit of {length}.", file=sys.stderr)
            else:
                return _tidied(_chosen(front, X, y)), spent
    return _chosen([], X, y), seconds
