"""How each engine spells expressions, and what its operators mean."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from sratlas_core.errors import InputError, unknown
from sratlas_core.operators import OPERATORS
from sratlas_core.shunting import NOTHING, NUMBERS, NUMBERS_AND_BRACKETS

JULIA = "symbolicregression.jl"
"""The dialect that is PySR's in all but the numbering of its variables."""


def _spellings(table: str) -> dict[str, str]:
    """Read `spelling=operator` pairs; a lone word is both."""
    pairs = (word.rsplit("=", 1) for word in table.split())
    return {pair[0]: pair[-1] for pair in pairs}


_SIGNS = _spellings("+=add -=sub *=mul /=div **=pow ^=pow")
_COMMON = {name: name for name in OPERATORS} | _spellings(
    "subtract=sub multiply=mul divide=div truediv=div power=pow negative=neg reciprocal=inv "
    "absolute=abs fabs=abs ln=log arcsin=asin arccos=acos arctan=atan arcsinh=asinh "
    "arccosh=acosh arctanh=atanh arctan2=atan2 rint=round minimum=min maximum=max "
    "clamp=clip muladd=fma eq=equal ne=not_equal ite=where "
    ">=greater <=less >==greater_equal <==less_equal ===equal !==not_equal "
    "&=logical_and |=logical_or ~=logical_not"
)
_ELEMENTARY = "exp sin cos tan asin acos atan sinh cosh tanh"
_ESCAPE = re.compile(r"\\(?:[\\nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4})")
"""The escapes that Python's `repr` writes."""


@dataclass(frozen=True)
class Dialect:
    name: str
    style: Literal["minimal", "bracketed", "calls"]
    """Signs with only the brackets needed, signs with every bracket, or function calls alone."""
    functions: Mapping[str, str]
    """Spelling to operator. An operator prints as its first spelling."""
    signs: Mapping[str, str] = field(default_factory=lambda: _SIGNS)
    aliases: Mapping[str, str] = field(default_factory=dict)
    """Further spellings, which are read but never printed."""
    idioms: Mapping[str, str] = field(default_factory=dict)
    """Templates for the operators that the engine has but prints by means of others."""
    prefix: str = "x"
    first: int = 0
    """Unnamed variables are `prefix` and a number, counted from here."""
    quoting: Literal["backticks", "apostrophes", "symbols"] = "backticks"
    """How `quote` marks a name."""
    constants: Mapping[str, float] = field(default_factory=dict)
    weighted: bool = False
    """Whether a variable with its weight is one node, and a chain of one sign is one node."""
    tight_inverse: bool = False
    """Whether `1/` without spaces inverts just the next operand, so `a / 1/b` is `a*b`."""
    tight_minus: int = NOTHING
    """What keeps its minus under a power. Some printers write (-2)**x as `-2 ^ x`."""
    worded_logic: bool = False
    """Whether AND, OR, XOR and NOT are signs."""
    julia: bool = False
    """Whether names have underscores for spaces, and a unit may follow a leaf, as in `x0[kg]`."""

    def meaning(self, spelling: str) -> str | None:
        """Return the operator that a function name or a sign stands for."""
        own = self.functions.get(spelling) or self.signs.get(spelling)
        return own or self._caseless.get(spelling.lower())

    def meanings(self, spellings: Iterable[str]) -> frozenset[str]:
        """Return the operators of a function set."""
        names = {spelling: self.meaning(spelling) for spelling in spellings}
        for spelling, name in names.items():
            if name is None:
                raise InputError(unknown("operator", spelling, self._caseless))
        return frozenset(filter(None, names.values()))

    def quote(self, name: str, called: bool = False) -> str:
        """Write any name so that it is read as a name, or if `called` as that of a function."""
        if self.quoting == "symbols":
            literal = repr(name)
            literal = literal.replace(r"\'", r"\x27") if "'" in name and '"' in name else literal
            return f"{'Function' if called else 'Symbol'}({literal})"
        mark = "`" if self.quoting == "backticks" else '"' if "'" in name else "'"
        return mark + name.replace(mark, 2 * mark) + mark

    def unquote(self, mark: str, inside: str) -> str:
        """Return the name that stands between two quotation marks."""
        name = inside.replace(2 * mark, mark)
        if self.quoting != "symbols":
            return name
        return _ESCAPE.sub(lambda escape: escape[0].encode().decode("unicode_escape"), name)

    @cached_property
    def printed(self) -> dict[str, str]:
        """The operators that the dialect has a spelling for, each with that spelling."""
        signs = {} if self.style == "calls" else self.signs
        spelt = {name: word for word, name in reversed([*signs.items(), *self.functions.items()])}
        return {"neg": "-"} | spelt if self.style == "minimal" else spelt

    @cached_property
    def _caseless(self) -> dict[str, str]:
        own = {**self.aliases, **self.functions}
        return _COMMON | {word.lower(): name for word, name in own.items()}


def _caret(power: str) -> dict[str, str]:
    return _spellings(f"+=add -=sub *=mul /=div ^={power} **={power}")


_PYSR = Dialect(
    "pysr",
    "bracketed",
    _spellings(
        f"neg inv abs square cube sqrt cbrt log=pysr_log log2 log10 log1p {_ELEMENTARY} asinh "
        "acosh atanh floor ceil round sign mod min max relu greater=pysr_greater less "
        "greater_equal less_equal cond=pysr_cond logical_and=pysr_and logical_or=pysr_or "
        "erf erfc gamma atanh_clip clamp=clip fma"
    ),
    signs=_caret("pysr_pow"),
    aliases=_spellings(
        ">=pysr_greater plus=add mult=mul pow=pysr_pow abs2=square safe_pow=pysr_pow "
        "safe_log=pysr_log safe_log2=log2 safe_log10=log10 safe_log1p=log1p safe_sqrt=sqrt "
        "safe_asin=asin safe_acos=acos safe_acosh=acosh safe_atanh=atanh sqrt_abs=sqrtabs "
        "pow_abs=powabs log_abs=pysr_log_abs log2_abs=pysr_log2_abs log10_abs=pysr_log10_abs"
    ),
    constants={"pi": math.pi},
    tight_minus=NUMBERS_AND_BRACKETS,
    julia=True,
)

_DIALECTS = (
    Dialect(
        "infix",
        "minimal",
        _spellings(
            "abs square sqrt cbrt exp log log2 log10 log1p sin cos tan arcsin=asin arccos=acos "
            "arctan=atan sinh cosh tanh arcsinh=asinh arccosh=acosh arctanh=atanh floor ceil "
            "rint=round sign mod minimum=min maximum=max greater where arctan2=atan2 less "
            "greater_equal less_equal equal not_equal logical_and logical_or logical_not "
            "heaviside clip erf erfc gamma"
        ),
        constants={"pi": math.pi, "e": math.e},
    ),
    Dialect(
        "gplearn",
        "calls",
        _spellings(
            "add sub mul div=gplearn_div sqrt=sqrtabs log=gplearn_log abs neg inv=gplearn_inv "
            "max min sin cos tan"
        ),
        signs=_SIGNS | {"/": "gplearn_div"},
        prefix="X",
    ),
    Dialect(
        "deap",
        "calls",
        _spellings(
            "add sub mul protectedDiv=deap_div protected_div=deap_div safeDiv=deap_div "
            f"safe_div=deap_div neg abs pow sqrt log {_ELEMENTARY} min=ordered_min max=ordered_max "
            "gt=greater lt=less ge=greater_equal le=less_equal eq=equal ne=not_equal "
            "and_=logical_and or_=logical_or not_=logical_not if_then_else=where"
        ),
        aliases=_spellings("xor=not_equal"),
        prefix="ARG",
        constants={"pi": math.pi},
    ),
    Dialect(
        "operon",
        "bracketed",
        _spellings(
            f"abs sqrt cbrt log {_ELEMENTARY} floor ceil min=ordered_min max=ordered_max "
            "fmin=ordered_min fmax=ordered_max"
        ),
        signs=_caret("pow"),
        idioms={
            "aq": "({} / (sqrt(1 + {} ^ 2)))",
            "square": "({} ^ 2)",
            "inv": "(1 / {})",
            "log1p": "log({}+1)",
            "logabs": "log(abs({}))",
            "sqrtabs": "sqrt(abs({}))",
            "powabs": "(abs({}) ^ {})",
        },
        prefix="X",
        first=1,
        weighted=True,
    ),
    Dialect(
        "sympy",
        "minimal",
        _spellings(
            f"Abs=abs sqrt log {_ELEMENTARY} asinh acosh atanh floor ceiling=ceil sign Mod=mod "
            "Min=min Max=max cot sec csc atan2 re im Heaviside=heaviside erf erfc gamma "
            "sinc=sympy_sinc"
        ),
        aliases=_spellings("conjugate=re Rational=div And=logical_and Or=logical_or"),
        quoting="symbols",
        constants={"pi": math.pi, "E": math.e, "oo": math.inf, "zoo": math.nan, "I": math.nan}
        | {"EulerGamma": np.euler_gamma, "GoldenRatio": (1 + math.sqrt(5)) / 2},
    ),
    _PYSR,
    replace(_PYSR, name=JULIA, first=1),
    Dialect(
        "eggp",
        "bracketed",
        _spellings(
            "Abs=abs Recip=inv Square=square Sqrt=sqrt Cbrt=cbrt Exp=exp Log=log Sin=sin Cos=cos "
            "Tan=tan ASin=asin ACos=acos ATan=atan Sinh=sinh Cosh=cosh Tanh=tanh ASinh=asinh "
            "ACosh=acosh ATanh=atanh"
        ),
        signs=_caret("pow"),
        aliases=_spellings("PowerAbs=powabs"),
        tight_minus=NUMBERS,
    ),
    Dialect(
        "heuristiclab",
        "bracketed",
        _spellings(
            "ABS=abs SQR=square CUBE=cube SQRT=sqrt CUBEROOT=cbrt EXP=exp LOG=log SIN=sin "
            "COS=cos TAN=tan TANH=tanh AQ=aq ROOT=rounded_root POW=rounded_pow ERF=erf "
            "GAMMA=gamma NORM=normal_cdf IF=if_positive GT=signed_greater LT=signed_less "
            "AND=signed_and OR=signed_or XOR=signed_xor NOT=signed_not"
        ),
        signs=_caret("rounded_pow"),
        first=1,
        quoting="apostrophes",
        weighted=True,
        tight_inverse=True,
        tight_minus=NUMBERS,
        worded_logic=True,
    ),
)

DIALECTS = {dialect.name: dialect for dialect in _DIALECTS}


def dialect_named(name: str) -> Dialect:
    if name not in DIALECTS:
        raise InputError(unknown("dialect", name, DIALECTS))
    return DIALECTS[name]
