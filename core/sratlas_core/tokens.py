"""Splitting text into tokens, and what each token is in a dialect."""

import math
import re
from collections.abc import Sequence
from enum import IntEnum
from itertools import islice
from typing import Any

from sratlas_core import limits
from sratlas_core.dialects import Dialect
from sratlas_core.errors import InputError, unknown
from sratlas_core.trees import Kind, Symbol, variable


class Token(IntEnum):
    NUMBER = 0
    LEAF = 1
    SIGN = 2
    OPEN = 3
    """A bracket, with the name of its function or None."""
    COMMA = 4
    CLOSE = 5
    INVERSE = 6
    WRONG = 7
    """Not a token; it comes with the cause."""


_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eEf][-+]?[0-9]+)?"
_QUOTED = r"""'[^']*'|"[^"]*"|`[^`]*`"""
_CALL = r"(?:np\.|numpy\.|math\.)?[^\W\d]\w*\s*\("
_SIGNS = {"−": "-", "×": "*", "·": "*", "÷": "/"} | {s: s for s in ("+", "-", "*", "/", "^", "**")}
_SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")
_CASTS = ("", "float64", "float32", "int64")
"""Mere brackets: NumPy prints a scalar as `np.float64(0.5)`."""
_NOT_FINITE = {"nan": math.nan, "inf": math.inf, "infinity": math.inf}


class Lexer:
    """The tokens of one dialect with one list of column names."""

    def __init__(self, dialect: Dialect, variables: Sequence[str] | None) -> None:
        self._dialect = dialect
        self._columns = None if variables is None else column_numbers(variables)
        self._numbered = re.compile(rf"(?:{dialect.prefix}|x)_?([0-9]{{1,9}})", re.IGNORECASE)
        # A column's name is one token, whatever it holds; the longest name wins.
        odd = sorted((n for n in self._columns or () if not n.isidentifier()), key=len)[::-1]
        names = [re.escape(n) + (r"(?![\w.])" if re.match(r"\w", n[-1]) else "") for n in odd]
        inverse = [r"1/(?=\S)"] if dialect.tight_inverse else []
        symbol = rf"Symbol\((?:{_QUOTED})\)"
        rest = [_NUMBER, symbol, _CALL, r"\w+", _QUOTED, r"\*\*", r"\S"]
        self._pattern = re.compile("|".join(names + inverse + rest))
        self.split = self._pattern.findall

    def position(self, text: str, token: int) -> int:
        """Return where the token with this number starts, or the end of the text."""
        match = next(islice(self._pattern.finditer(text), token, None), None)
        return match.start() if match else len(text)

    def classify(self, token: str) -> tuple[Token, Any]:
        if self._columns and token in self._columns:
            return Token.LEAF, variable(self._columns[token])
        if token == "1/":
            return Token.INVERSE, None
        if token[0] in "0123456789." and token != ".":
            return Token.NUMBER, float(token.replace("f", "e"))
        if token in _SIGNS:
            return Token.SIGN, _SIGNS[token]
        if token[-1] == "(":
            name = token[:-1].rstrip().rpartition(".")[2]
            return Token.OPEN, None if name in _CASTS else name
        if token in ",)":
            return Token.COMMA if token == "," else Token.CLOSE, None
        if token.startswith("Symbol("):
            return self._named(token[8:-2])
        if token[0] in "'\"`":
            return self._named(token[1:-1]) if token[1:] else (Token.WRONG, "a quote is not closed")
        value = self._dialect.constants.get(token, _NOT_FINITE.get(token.lower()))
        if value is not None:
            return Token.NUMBER, value
        if token[0].isalpha() or token[0] == "_":
            return self._named(token)
        return Token.WRONG, f"unexpected character {token[0]!r}"

    def _named(self, name: str) -> tuple[Token, Any]:
        """Resolve a column's name, else the engine's numbering, else an opaque terminal."""
        columns, first = self._columns, self._dialect.first
        plain = name.translate(_SUBSCRIPTS)
        for spelling in (name, plain):
            if columns and spelling in columns:
                return Token.LEAF, variable(columns[spelling])
        numbered = self._numbered.fullmatch(plain)
        # Beside columns named x1 and x2, an x0 is a mistake and not the first column.
        if columns is not None and (not numbered or any(map(self._numbered.fullmatch, columns))):
            return Token.WRONG, unknown("variable", name, columns)
        if name == "x":
            return Token.LEAF, variable(0)
        if not numbered:
            return Token.LEAF, Symbol(Kind.OPAQUE, name)
        column = int(numbered[1]) - first
        count = limits.COLUMNS.most if columns is None else len(columns)
        if not 0 <= column < count:
            span = f"{first} to {first + count - 1:,}"
            return Token.WRONG, f"no variable {name}: {self._dialect.name} numbers them {span}"
        return Token.LEAF, variable(column)


def column_numbers(variables: Sequence[str]) -> dict[str, int]:
    """Map column names, which must be distinct, to their positions."""
    if isinstance(variables, str):
        raise InputError("variables must be a list of names, not one string")
    numbers: dict[str, int] = {}
    for name in map(str, variables):
        if not name.strip():
            raise InputError(f"the name of column {len(numbers)} is empty")
        if name in numbers:
            raise InputError(f"two columns are named {name!r}")
        numbers[name] = len(numbers)
    return numbers
