"""The operator table. Adding an operator is one row here."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

NAN = math.nan
GUARD = 0.001
"""At or under this magnitude gplearn's protected operators return their fallback."""


@dataclass(frozen=True)
class Operator:
    name: str
    function: Callable[..., Any]
    """The meaning, on floats. It is compiled by numba."""
    forms: str = ""
    """Other ways to write it, as infix over a, b and c, separated by semicolons. A form has the
    operator's values wherever those are finite."""
    commutative: bool = False
    variadic: bool = False
    """Whether it takes more than two arguments, folding from the left."""
    protects: str = ""
    """The plain operator that it equals away from that one's singularities, and stands in for."""

    @property
    def arity(self) -> int:
        return self.function.__code__.co_argcount

    def accepts(self, arity: int) -> bool:
        return arity == self.arity or (self.variadic and arity > 2)


_ROWS = (
    Operator("add", lambda a, b: a + b, "a - (0 - b)", commutative=True, variadic=True),
    Operator("sub", lambda a, b: a - b, "a + neg(b)", variadic=True),
    Operator("mul", lambda a, b: a * b, "a/(1/b)", commutative=True, variadic=True),
    Operator("div", lambda a, b: a / b, "a*inv(b)", variadic=True),
    Operator("pow", lambda a, b: a**b),
    Operator("neg", lambda a: -a, "-1*a; 0 - a"),
    Operator("inv", lambda a: 1.0 / a, "1/a; a**-1"),
    Operator("abs", lambda a: abs(a), "max(a, -a); sqrt(square(a))"),
    Operator("square", lambda a: a * a, "a**2; rounded_pow(a, 2); a*a"),
    Operator("cube", lambda a: a * a * a, "a**3; rounded_pow(a, 3); a*square(a)"),
    Operator("sqrt", lambda a: np.sqrt(a), "a**0.5"),
    Operator("cbrt", lambda a: np.cbrt(a), f"sign(a)*powabs(a, {1 / 3})"),
    Operator("exp", lambda a: np.exp(a), f"{math.e}**a"),
    Operator("log", lambda a: np.log(a)),
    Operator("log2", lambda a: np.log2(a), f"{1 / math.log(2)}*log(a)"),
    Operator("log10", lambda a: np.log10(a), f"{1 / math.log(10)}*log(a)"),
    Operator("log1p", lambda a: np.log1p(a), "log(a + 1)"),
    Operator("sin", lambda a: np.sin(a), f"cos(a - {math.pi / 2})"),
    Operator("cos", lambda a: np.cos(a), f"sin(a + {math.pi / 2})"),
    Operator("tan", lambda a: np.tan(a), "sin(a)/cos(a)"),
    Operator("cot", lambda a: 1.0 / np.tan(a), "1/tan(a)"),
    Operator("sec", lambda a: 1.0 / np.cos(a), "1/cos(a)"),
    Operator("csc", lambda a: 1.0 / np.sin(a), "1/sin(a)"),
    Operator("atan2", lambda a, b: np.arctan2(a, b)),
    Operator("asin", lambda a: np.arcsin(a)),
    Operator("acos", lambda a: np.arccos(a)),
    Operator("atan", lambda a: np.arctan(a)),
    Operator("sinh", lambda a: np.sinh(a), "0.5*(exp(a) - exp(-a))"),
    Operator("cosh", lambda a: np.cosh(a), "0.5*(exp(a) + exp(-a))"),
    Operator("tanh", lambda a: np.tanh(a), "1 - 2/(exp(2*a) + 1)"),
    Operator("asinh", lambda a: np.arcsinh(a), "log(a + sqrt(square(a) + 1))"),
    Operator("acosh", lambda a: np.arccosh(a), "log(a + sqrt(square(a) - 1))"),
    Operator("atanh", lambda a: np.arctanh(a), "0.5*log((1 + a)/(1 - a))"),
    Operator("floor", lambda a: np.floor(a), "-ceil(-a)"),
    Operator("ceil", lambda a: np.ceil(a), "-floor(-a)"),
    Operator("round", lambda a: np.rint(a)),
    Operator("sign", lambda a: np.sign(a)),
    Operator("mod", lambda a, b: np.mod(a, b), "a - b*floor(a/b)"),
    Operator("min", lambda a, b: np.minimum(a, b), commutative=True, variadic=True),
    Operator("max", lambda a, b: np.maximum(a, b), commutative=True, variadic=True),
    Operator("greater", lambda a, b: 1.0 if a > b else 0.0),
    Operator("where", lambda a, b, c: b if a != 0.0 else c),
    Operator("relu", lambda a: np.maximum(a, 0.0), "max(a, 0)"),
    # SymPy brings these in by itself, unless its symbols are declared real.
    Operator("re", lambda a: a, "1*a"),
    Operator("im", lambda a: 0.0 * a, "0*a"),
    Operator("aq", lambda a, b: a / np.sqrt(1.0 + b * b), "a/sqrt(1 + square(b))"),
    Operator("logabs", lambda a: np.log(abs(a)), "log(abs(a))", protects="log"),
    Operator("sqrtabs", lambda a: np.sqrt(abs(a)), "sqrt(abs(a))", protects="sqrt"),
    Operator("powabs", lambda a, b: abs(a) ** b, "abs(a)**b"),
    # The min and max of C++ and Python return their first argument when either is NaN.
    Operator(
        "ordered_min",
        lambda a, b: b if b < a else a,
        "where(greater(a, b), b, a)",
        commutative=True,
        variadic=True,
        protects="min",
    ),
    Operator(
        "ordered_max",
        lambda a, b: b if b > a else a,
        "where(greater(b, a), b, a)",
        commutative=True,
        variadic=True,
        protects="max",
    ),
    Operator(
        "gplearn_div",
        lambda a, b: a / b if abs(b) > GUARD else 1.0,
        f"where(greater(abs(b), {GUARD}), a/b, 1)",
        protects="div",
    ),
    Operator(
        "gplearn_inv",
        lambda a: 1.0 / a if abs(a) > GUARD else 0.0,
        f"where(greater(abs(a), {GUARD}), 1/a, 0)",
        protects="inv",
    ),
    Operator(
        "gplearn_log",
        lambda a: np.log(abs(a)) if abs(a) > GUARD else 0.0,
        f"where(greater(abs(a), {GUARD}), logabs(a), 0)",
        protects="log",
    ),
    Operator(
        "deap_div", lambda a, b: a / b if b != 0.0 else 1.0, "where(b, a/b, 1)", protects="div"
    ),
    Operator("pysr_log", lambda a: np.log(a) if a > 0.0 else NAN, "log(a)", protects="log"),
    Operator(
        "pysr_pow", lambda a, b: NAN if a == 0.0 and b < 0.0 else a**b, "a**b", protects="pow"
    ),
    Operator("pysr_greater", lambda a, b: 1.0 if a > b else 0.0, "where(greater(a, b), 1, 0)"),
    Operator("pysr_cond", lambda a, b: b if a > 0.0 else 0.0, "where(greater(a, 0), b, 0)"),
    Operator("rounded_pow", lambda a, b: a ** np.rint(b), "a**round(b)"),
    Operator("rounded_root", lambda a, b: a ** (1.0 / np.rint(b)), "a**(1/round(b))"),
)

OPERATORS = {row.name: row for row in _ROWS}
