"""What each word is in a dialect."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from sratlas_core import limits, shunting
from sratlas_core.dialects import Dialect
from sratlas_core.errors import InputError, unknown
from sratlas_core.shunting import POWER, PRODUCT, SUM
from sratlas_core.splitting import Words, as_characters, split
from sratlas_core.trees import CONSTANT, Kind, Symbol, variable

BINDING = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "^": POWER, "**": POWER}

_SIGNS = {"−": "-", "×": "*", "·": "*", "÷": "/"} | {sign: sign for sign in BINDING}
_SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")
_CASTS = ("", "float64", "float32", "int64", "Symbol")
"""Mere brackets: NumPy prints `np.float64(0.5)`, and SymPy `Symbol('a b')`."""
_MODULES, _MODULE_CONSTANTS = ("np", "numpy", "math"), ("pi", "e", "inf", "nan")
_NOT_FINITE = {"nan": math.nan, "inf": math.inf, "infinity": math.inf}


class Token(NamedTuple):
    kind: int
    label: Symbol | str = ""
    """A leaf, or the spelling of a sign or a function."""
    binding: int = shunting.BRACKET
    number: float = 1.0
    cause: str = ""
    """Why the word is wrong."""


def is_number(name: str) -> bool:
    """Such a name, as pandas gives by default, stands for its column only in quotes."""
    return bool(re.fullmatch(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*", name))


def _wrong(cause: str) -> Token:
    return Token(shunting.WRONG, cause=cause)


def _variable(column: int) -> Token:
    return Token(shunting.VARIABLE, variable(column))


class Lexer:
    """The words of one dialect with one list of column names."""

    def __init__(self, dialect: Dialect, variables: Sequence[str] | None) -> None:
        self.dialect = dialect
        self._columns = None if variables is None else column_numbers(variables)
        self._numbered = re.compile(rf"(?:{dialect.prefix}|x)_?([0-9]{{1,9}})", re.IGNORECASE)
        # A column's name is one word, whatever it holds, unless it is a number; the longest wins.
        odd = [name for name in self._columns or () if not (name.isidentifier() or is_number(name))]
        self._odd = as_characters(sorted(odd, key=len, reverse=True))
        self._tokens: dict[str, Token] = {}

    def split(self, texts: Sequence[str], quick: bool) -> Words:
        return split(texts, self._odd, self.dialect.tight_inverse, quick)

    def classify(self, word: str) -> Token:
        """Say what a word is that is not a plain number."""
        if word not in self._tokens:
            self._tokens[word] = self._classify(word)
        return self._tokens[word]

    def _classify(self, word: str) -> Token:
        if self._columns and word in self._columns:
            return _variable(self._columns[word])
        if word == "1/":
            return Token(shunting.INVERSE, "inv", shunting.ATOM)
        if word in _SIGNS:
            return Token(shunting.SIGN, _SIGNS[word], BINDING[_SIGNS[word]])
        if word == "%":
            return Token(shunting.SIGN, "mod", PRODUCT)
        if (word[0].isalpha() or word[0] == "_") and "." in word:
            module, _, word = word.partition(".")
            if module not in _MODULES or not (word[-1] == "(" or word in _MODULE_CONSTANTS):
                return _wrong(f"unknown name {module}.{word.rstrip('( ')}")
            if word in _MODULE_CONSTANTS:
                return Token(shunting.NUMBER, CONSTANT, number=getattr(math, word))
        if word[-1] == "(":
            name = word[:-1].rstrip()
            return Token(shunting.OPEN, "" if name in _CASTS else name)
        if word in ",)":
            return Token(shunting.COMMA if word == "," else shunting.CLOSE)
        if word[0] in "'\"`":
            return self._named(word[1:-1]) if word[1:] else _wrong("a quote is not closed")
        value = self.dialect.constants.get(word, _NOT_FINITE.get(word.lower()))
        if value is not None:
            return Token(shunting.NUMBER, CONSTANT, number=value)
        if word[0].isalpha() or word[0] == "_":
            return self._named(word)
        return _wrong(f"unexpected character {word[0]!r}")

    def _named(self, name: str) -> Token:
        """Resolve a column's name, else the engine's numbering, else an opaque terminal."""
        columns, first = self._columns, self.dialect.first
        plain = name.translate(_SUBSCRIPTS)
        for spelling in (name, plain):
            if columns and spelling in columns:
                return _variable(columns[spelling])
        numbered = self._numbered.fullmatch(plain)
        # Beside columns named x1 and x2, an x0 is a mistake and not the first column.
        if columns is not None and (not numbered or any(map(self._numbered.fullmatch, columns))):
            return _wrong(unknown("variable", name, columns))
        if name == "x":
            return _variable(0)
        if not numbered:
            return Token(shunting.LEAF, Symbol(Kind.OPAQUE, name))
        column = int(numbered[1]) - first
        count = limits.COLUMNS.most if columns is None else len(columns)
        if not 0 <= column < count:
            span = f"{first} to {first + count - 1:,}"
            return _wrong(f"no variable {name}: {self.dialect.name} numbers them {span}")
        return _variable(column)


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
