"""How each engine spells expressions, and what its operators mean."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from sratlas_core.errors import InputError, unknown
from sratlas_core.operators import OPERATORS


def _spellings(table: str) -> dict[str, str]:
    """Read `spelling=operator` pairs; a lone word is both."""
    pairs = (word.split("=") for word in table.split())
    return {pair[0]: pair[-1] for pair in pairs}


_SIGNS = _spellings("+=add -=sub *=mul /=div **=pow ^=pow")
_COMMON = {name: name for name in OPERATORS} | _spellings(
    "subtract=sub multiply=mul divide=div truediv=div power=pow negative=neg reciprocal=inv "
    "absolute=abs fabs=abs ln=log arcsin=asin arccos=acos arctan=atan arcsinh=asinh "
    "arccosh=acosh arctanh=atanh arctan2=atan2 rint=round minimum=min maximum=max"
)
_ELEMENTARY = "exp sin cos tan asin acos atan sinh cosh tanh"


@dataclass(frozen=True)
class Dialect:
    name: str
    style: Literal["minimal", "bracketed", "calls"]
    """Signs with only the brackets needed, signs with every bracket, or function calls alone."""
    functions: Mapping[str, str]
    """Spelling to operator. An operator prints as its first spelling."""
    signs: Mapping[str, str] = field(default_factory=lambda: _SIGNS)
    prefix: str = "x"
    first: int = 0
    """Unnamed variables are `prefix` and a number, counted from here."""
    quote: str = "{}"
    """How a name that is not an identifier is printed."""
    constants: Mapping[str, float] = field(default_factory=dict)
    weighted: bool = False
    """Whether a variable with its weight is one node, and a chain of one sign is one node."""
    tight_inverse: bool = False
    """Whether `1/` without spaces inverts just the next operand, so `a / 1/b` is `a*b`."""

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

    @cached_property
    def printed(self) -> dict[str, str]:
        """The operators that the dialect has, each with its spelling."""
        signs = {} if self.style == "calls" else self.signs
        spelt = {name: word for word, name in reversed([*signs.items(), *self.functions.items()])}
        return {"neg": "-"} | spelt if self.style == "minimal" else spelt

    @cached_property
    def _caseless(self) -> dict[str, str]:
        return _COMMON | {word.lower(): name for word, name in self.functions.items()}


def _caret(power: str) -> dict[str, str]:
    return _spellings(f"+=add -=sub *=mul /=div ^={power} **={power}")


_DIALECTS = (
    Dialect(
        "infix",
        "minimal",
        _spellings(
            "abs square sqrt cbrt exp log log2 log10 log1p sin cos tan arcsin=asin arccos=acos "
            "arctan=atan sinh cosh tanh arcsinh=asinh arccosh=acosh arctanh=atanh floor ceil "
            "rint=round sign mod minimum=min maximum=max greater where arctan2=atan2"
        ),
        quote="`{}`",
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
            f"safe_div=deap_div neg abs pow sqrt log {_ELEMENTARY} min=ordered_min max=ordered_max"
        ),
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
        prefix="X",
        first=1,
        weighted=True,
    ),
    Dialect(
        "sympy",
        "minimal",
        _spellings(
            f"Abs=abs sqrt log {_ELEMENTARY} asinh acosh atanh floor ceiling=ceil sign Mod=mod "
            "Min=min Max=max cot sec csc atan2 re im"
        ),
        quote="Symbol({!r})",
        constants={"pi": math.pi, "E": math.e, "oo": math.inf, "zoo": math.nan, "I": math.nan},
    ),
    Dialect(
        "pysr",
        "bracketed",
        _spellings(
            f"neg inv abs square cube sqrt cbrt log=pysr_log log2 log10 log1p {_ELEMENTARY} asinh "
            "acosh atanh floor ceil round sign mod min max relu greater=pysr_greater "
            "cond=pysr_cond safe_log=pysr_log safe_sqrt=sqrt pow=pysr_pow safe_pow=pysr_pow "
            "plus=add mult=mul"
        ),
        signs=_caret("pysr_pow"),
        constants={"pi": math.pi},
    ),
    Dialect(
        "eggp",
        "bracketed",
        _spellings(
            "Abs=abs Recip=inv Square=square Sqrt=sqrt Cbrt=cbrt Exp=exp Log=log Sin=sin Cos=cos "
            "Tan=tan ASin=asin ACos=acos ATan=atan Sinh=sinh Cosh=cosh Tanh=tanh ASinh=asinh "
            "ACosh=acosh ATanh=atanh"
        ),
        signs=_caret("pow"),
    ),
    Dialect(
        "heuristiclab",
        "bracketed",
        _spellings(
            "ABS=abs SQR=square CUBE=cube SQRT=sqrt CUBEROOT=cbrt EXP=exp LOG=log SIN=sin "
            "COS=cos TAN=tan TANH=tanh AQ=aq ROOT=rounded_root POW=rounded_pow"
        ),
        signs=_caret("rounded_pow"),
        first=1,
        quote="{!r}",
        weighted=True,
        tight_inverse=True,
    ),
)

DIALECTS = {dialect.name: dialect for dialect in _DIALECTS}


def dialect_named(name: str) -> Dialect:
    if name not in DIALECTS:
        raise InputError(unknown("dialect", name, DIALECTS))
    return DIALECTS[name]
