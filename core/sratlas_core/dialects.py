"""The syntax in which each engine prints. Its function names are in the operator table."""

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


def _signs(table: str) -> dict[str, str]:
    """Read `sign=operator` pairs."""
    return dict(word.rsplit("=", 1) for word in table.split())


_SIGNS = _signs("+=add -=sub *=mul /=div **=pow ^=pow")
_LOGICAL_SIGNS = _signs(
    ">=greater <=less >==greater_equal <==less_equal ===equal !==not_equal "
    "&=logical_and |=logical_or ~=logical_not"
)
_COMMON = _LOGICAL_SIGNS | {
    word: row.name
    for row in OPERATORS.values()
    for word in (row.name, *row.aliases.split())
    if ":" not in word
}
"""What every dialect reads, unless it has its own meaning for the word."""
_ESCAPE = re.compile(r"\\(?:[\\nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4})")
"""The escapes that Python's `repr` writes."""


@dataclass(frozen=True)
class Dialect:
    name: str
    style: Literal["minimal", "bracketed", "calls"]
    """Signs with only the brackets needed, signs with every bracket, or function calls alone."""
    signs: Mapping[str, str] = field(default_factory=lambda: _SIGNS)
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
    def functions(self) -> dict[str, str]:
        """Each spelling that the operator table gives the dialect, with its operator."""
        return {
            spelling or row.name: row.name
            for row in OPERATORS.values()
            for dialect, _, spelling in (word.partition(":") for word in row.spellings.split())
            if dialect == self._listed_as
        }

    @cached_property
    def printed(self) -> dict[str, str]:
        """The operators that the dialect has a spelling for, each with that spelling."""
        signs = {} if self.style == "calls" else self.signs
        spelt = {name: word for word, name in reversed([*signs.items(), *self.functions.items()])}
        return {"neg": "-"} | spelt if self.style == "minimal" else spelt

    @cached_property
    def _caseless(self) -> dict[str, str]:
        aliases = {
            spelling: row.name
            for row in OPERATORS.values()
            for dialect, _, spelling in (word.partition(":") for word in row.aliases.split())
            if dialect == self._listed_as
        }
        return _COMMON | {word.lower(): name for word, name in (aliases | self.functions).items()}

    @property
    def _listed_as(self) -> str:
        """The dialect's name in the operator table."""
        return "pysr" if self.name == JULIA else self.name


def _caret(power: str) -> dict[str, str]:
    return _signs(f"+=add -=sub *=mul /=div ^={power} **={power}")


_PYSR = Dialect(
    "pysr",
    "bracketed",
    signs=_caret("pysr_pow"),
    constants={"pi": math.pi},
    tight_minus=NUMBERS_AND_BRACKETS,
    julia=True,
)

_DIALECTS = (
    Dialect("infix", "minimal", constants={"pi": math.pi, "e": math.e}),
    Dialect("gplearn", "calls", signs=_SIGNS | {"/": "gplearn_div"}, prefix="X"),
    Dialect("deap", "calls", prefix="ARG", constants={"pi": math.pi}),
    Dialect(
        "operon",
        "bracketed",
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
        quoting="symbols",
        constants={"pi": math.pi, "E": math.e, "oo": math.inf, "zoo": math.nan, "I": math.nan}
        | {"EulerGamma": np.euler_gamma, "GoldenRatio": (1 + math.sqrt(5)) / 2},
    ),
    _PYSR,
    replace(_PYSR, name=JULIA, first=1),
    Dialect("eggp", "bracketed", signs=_caret("pow"), tight_minus=NUMBERS),
    Dialect(
        "heuristiclab",
        "bracketed",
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
