"""The operator table. Adding an operator is one row here."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

NAN = math.nan
GUARD = 0.001
"""At or under this magnitude gplearn's protected operators return their fallback."""
_PAST_GUARD = f"sign(max(abs({{0}}) - {GUARD}, 0))"
"""1 where the argument is past the guard and 0 elsewhere, for forms that have no condition."""
_GUARDED = f"max(abs({{0}}), {GUARD})"
_SHIFT = 1e-8
"""What the older PySR adds to a magnitude before it takes the logarithm."""


def _gamma(a: float) -> float:
    """Give NaN at the poles, and beyond 171.62 and near 0, where the value overflows."""
    finite = a < 171.62 and abs(a) > 1e-308 and (a > 0.0 or a != np.floor(a))
    return math.gamma(a) if finite else NAN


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


def _logic(name: str, function: Callable[..., float], forms: str) -> Operator:
    return Operator(name, function, forms, commutative=True, variadic=True)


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
    Operator("round", lambda a: np.rint(a), "where(mod(a, 2) == 0.5, floor(a), floor(a + 0.5))"),
    Operator("sign", lambda a: np.sign(a)),
    Operator("mod", lambda a, b: np.mod(a, b), "a - b*floor(a/b)"),
    Operator("min", lambda a, b: np.minimum(a, b), commutative=True, variadic=True),
    Operator("max", lambda a, b: np.maximum(a, b), commutative=True, variadic=True),
    Operator(
        "greater",
        lambda a, b: 1.0 if a > b else 0.0,
        "pysr_greater(a, b); if_positive(a - b, 1, 0)",
    ),
    Operator("where", lambda a, b, c: b if a != 0.0 else c, "if_positive(abs(a), b, c)"),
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
        f"where(greater(abs(b), {GUARD}), a/b, 1);"
        + f"{_PAST_GUARD}*a*sign(b)/{_GUARDED} + (1 - {_PAST_GUARD})".format("b"),
        protects="div",
    ),
    Operator(
        "gplearn_inv",
        lambda a: 1.0 / a if abs(a) > GUARD else 0.0,
        f"where(greater(abs(a), {GUARD}), 1/a, 0);"
        + f"{_PAST_GUARD}*sign(a)/{_GUARDED}".format("a"),
        protects="inv",
    ),
    Operator(
        "gplearn_log",
        lambda a: np.log(abs(a)) if abs(a) > GUARD else 0.0,
        f"where(greater(abs(a), {GUARD}), logabs(a), 0);"
        + f"{_PAST_GUARD}*log({_GUARDED})".format("a"),
        protects="log",
    ),
    Operator(
        "deap_div",
        lambda a, b: a / b if b != 0.0 else 1.0,
        "where(b, a/b, 1); (a*abs(sign(b)) + (1 - abs(sign(b))))/(b + (1 - abs(sign(b))))",
        protects="div",
    ),
    Operator("pysr_log", lambda a: np.log(a) if a > 0.0 else NAN, "log(a)", protects="log"),
    Operator(
        "pysr_pow", lambda a, b: NAN if a == 0.0 and b < 0.0 else a**b, "a**b", protects="pow"
    ),
    Operator("pysr_greater", lambda a, b: 1.0 if a > b else 0.0, "where(greater(a, b), 1, 0)"),
    Operator("pysr_cond", lambda a, b: b if a > 0.0 else 0.0, "where(greater(a, 0), b, 0)"),
    Operator("rounded_pow", lambda a, b: a ** np.rint(b), "a**round(b)"),
    Operator("rounded_root", lambda a, b: a ** (1.0 / np.rint(b)), "a**(1/round(b))"),
    # Comparisons and logic give 1 or 0, and take any number but 0 as true.
    Operator("less", lambda a, b: 1.0 if a < b else 0.0, "b > a"),
    Operator("greater_equal", lambda a, b: 1.0 if a >= b else 0.0),
    Operator("less_equal", lambda a, b: 1.0 if a <= b else 0.0, "b >= a"),
    Operator("equal", lambda a, b: 1.0 if a == b else 0.0, commutative=True),
    Operator("not_equal", lambda a, b: 1.0 if a != b else 0.0, commutative=True),
    _logic(
        "logical_and", lambda a, b: 1.0 if a != 0.0 and b != 0.0 else 0.0, "where(a, b != 0, 0)"
    ),
    _logic("logical_or", lambda a, b: 1.0 if a != 0.0 or b != 0.0 else 0.0, "where(a, 1, b != 0)"),
    Operator("logical_not", lambda a: 1.0 if a == 0.0 else 0.0, "a == 0"),
    Operator("heaviside", lambda a, b: b if a == 0.0 else np.maximum(np.sign(a), 0.0)),
    Operator("clip", lambda a, b, c: np.minimum(np.maximum(a, b), c), "min(max(a, b), c)"),
    Operator("fma", lambda a, b, c: a * b + c, "a*b + c"),
    Operator("erf", lambda a: math.erf(a), "1 - erfc(a)"),
    Operator("erfc", lambda a: math.erfc(a), "1 - erf(a)"),
    Operator("gamma", _gamma),
    Operator(
        "normal_cdf",
        lambda a: 0.5 * math.erfc(-math.sqrt(0.5) * a),
        f"0.5*erfc(-{math.sqrt(0.5)}*a)",
    ),
    # NumPy's sinc multiplies its argument by pi, and SymPy's does not.
    Operator("sympy_sinc", lambda a: np.sin(a) / a if a != 0.0 else 1.0, "where(a, sin(a)/a, 1)"),
    # PySR takes a positive number as true.
    _logic("pysr_and", lambda a, b: 1.0 if a > 0.0 and b > 0.0 else 0.0, "where(a > 0, b > 0, 0)"),
    _logic("pysr_or", lambda a, b: 1.0 if a > 0.0 or b > 0.0 else 0.0, "where(a > 0, 1, b > 0)"),
    Operator("pysr_log_abs", lambda a: np.log(abs(a) + _SHIFT), f"log(abs(a) + {_SHIFT})"),
    Operator("pysr_log2_abs", lambda a: np.log2(abs(a) + _SHIFT), f"log2(abs(a) + {_SHIFT})"),
    Operator("pysr_log10_abs", lambda a: np.log10(abs(a) + _SHIFT), f"log10(abs(a) + {_SHIFT})"),
    Operator("log1p_abs", lambda a: np.log1p(abs(a)), "log1p(abs(a))"),
    Operator("acosh_abs", lambda a: np.arccosh(abs(a) + 1.0), "acosh(abs(a) + 1)"),
    Operator(
        "atanh_clip", lambda a: np.arctanh(np.mod(a + 1.0, 2.0) - 1.0), "atanh(mod(a + 1, 2) - 1)"
    ),
    # HeuristicLab takes a positive number as true as well, and its own false is -1.
    Operator("if_positive", lambda a, b, c: b if a > 0.0 else c, "where(a > 0, b, c)"),
    Operator("signed_greater", lambda a, b: 1.0 if a > b else -1.0, "2*(a > b) - 1"),
    Operator("signed_less", lambda a, b: 1.0 if a < b else -1.0, "2*(a < b) - 1"),
    Operator("signed_not", lambda a: -1.0 if a > 0.0 else 1.0, "1 - 2*(a > 0)"),
    _logic("signed_and", lambda a, b: 1.0 if a > 0.0 and b > 0.0 else -1.0, "2*pysr_and(a, b) - 1"),
    _logic("signed_or", lambda a, b: 1.0 if a > 0.0 or b > 0.0 else -1.0, "2*pysr_or(a, b) - 1"),
    _logic(
        "signed_xor",
        lambda a, b: 1.0 if (a > 0.0) != (b > 0.0) else -1.0,
        "2*((a > 0) != (b > 0)) - 1",
    ),
)

OPERATORS = {row.name: row for row in _ROWS}
