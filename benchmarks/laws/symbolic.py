"""SRBench's own rule for a solution, which asks SymPy.

The steps are those of `assess_symbolic_model.py` and `symbolic_utils.py` in cavalab/srbench.
"""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

import sympy

from benchmarks.laws.formula import Formula

LEAST_R2 = 0.5
DECIMALS = 3
_NAMED = {"pi": sympy.Float("3.1415926535"), "e": sympy.E, "E": sympy.E}
"""SRBench writes π as this number, in the model and in the truth."""


class _OutOfTime(BaseException):
    """It is no `Exception`, since SymPy catches those in places."""


def to_sympy(text: str) -> sympy.Expr:
    """Read a text as SymPy would, which multiplies out the numbers in a product."""
    formula = Formula(text)
    numbers = [sympy.Number(constant) for constant in formula.constants]
    return formula.build(sympy, lambda i: sympy.Symbol(f"x{i}"), numbers, _NAMED)


def rounded(expression: sympy.Expr, digits: int = 3) -> sympy.Expr:
    """Round each decimal number to three places, and keep it with a precision of `digits`."""
    numbers = {number: round(float(number), DECIMALS) for number in expression.atoms(sympy.Float)}
    return expression.xreplace(
        {old: sympy.Float(new, digits) if new else sympy.S.Zero for old, new in numbers.items()}
    )


@contextmanager
def _processor_limit(seconds: float) -> Iterator[None]:
    def stop(*_: object) -> None:
        raise _OutOfTime

    before = signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)


def by_sympy(text: str, truth: str, r2: float, seconds: float = 20) -> bool | None:
    """Say whether SRBench counts a model as a solution, or return None if time runs out."""
    if not r2 > LEAST_R2:
        return False
    model, law = to_sympy(text), to_sympy(truth)
    try:
        with _processor_limit(seconds):
            model, law = sympy.simplify(rounded(model), ratio=1), rounded(law)
            if not model.free_symbols:  # Rounding has erased it, and 0 is a constant ratio.
                return False
            difference = rounded(law - model)
            return bool(
                rounded(model / law).is_constant()
                or difference.is_constant()
                or rounded(sympy.simplify(difference, ratio=1)).is_constant()
            )
    except _OutOfTime:
        return None
    except ArithmeticError, RecursionError, TypeError, ValueError:
        return False  # SRBench counts a model on which SymPy fails as wrong.
