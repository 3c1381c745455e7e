"""What each word is in a dialect."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sratlas_core import limits, shunting
from sratlas_core.arrays import Ragged
from sratlas_core.dialects import JULIA, Dialect
from sratlas_core.errors import unknown
from sratlas_core.lazy import worth_compiling
from sratlas_core.names import column_spellings
from sratlas_core.shunting import ATOM, BOTH, COMPARISON, EITHER, POWER, PRODUCT, SUM, UNARY
from sratlas_core.splitting import Words, as_characters, split
from sratlas_core.trees import CONSTANT, Kind, Symbol, variable

BINDING = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "^": POWER, "**": POWER}
PLAIN_NAME = re.compile(r"[^\W\d]\w*")
"""A name that is one word with no help from the list of columns."""


class Token(NamedTuple):
    kind: int
    label: Symbol | str = ""
    """A leaf or an opaque function, or else the spelling of a sign or a function."""
    binding: int = shunting.BRACKET
    number: float = 1.0
    cause: str = ""
    """Why the word is wrong."""


def _wrong(cause: str) -> Token:
    return Token(shunting.WRONG, cause=cause)


def _variable(column: int) -> Token:
    return Token(shunting.VARIABLE, variable(column))


def _opaque(name: str) -> Token:
    return Token(shunting.LEAF, Symbol(Kind.OPAQUE, name))


def _constant(value: float) -> Token:
    """No printer means (-pi)**2 by `-pi ^ 2`, so a named constant does not hold on to a minus."""
    return Token(shunting.NUMBER, CONSTANT, ATOM * math.isfinite(value), value)


def _signs(bindings: dict[str, int]) -> dict[str, Token]:
    return {sign: Token(shunting.SIGN, sign.strip(), binding) for sign, binding in bindings.items()}


_SYNTAX = (
    _signs(BINDING | dict.fromkeys(("<", ">", "<=", ">=", "==", "!="), COMPARISON))
    | _signs({"|": EITHER, "&": BOTH})
    | dict.fromkeys("({", Token(shunting.OPEN))
    | dict.fromkeys(")}", Token(shunting.CLOSE))
    | {
        ",": Token(shunting.COMMA),
        "%": Token(shunting.SIGN, "mod", PRODUCT),
        "~": Token(shunting.PREFIX, "~", UNARY),
        "1/": Token(shunting.PREFIX, "inv", ATOM),
        "=": Token(shunting.EQUALS, cause="unexpected '=': only a name may stand before it"),
        ";": _wrong("unexpected ';': give one expression at a time"),
    }
)
_TYPESET = {"−": "-", "×": "*", "·": "*", "÷": "/", "≤": "<=", "≥": ">=", "≠": "!="}
_SYNTAX |= {typeset: _SYNTAX[sign] for typeset, sign in _TYPESET.items()}
# HeuristicLab's logic. The space tells the sign in `a AND (b)` from the call `AND(a, b)`.
_WORDED = _signs({"AND ": PRODUCT, "OR ": SUM, "XOR ": SUM}) | {
    "NOT": Token(shunting.PREFIX, "NOT", ATOM)
}
_SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")
_CASTS = ("float64", "float32", "int64", "Symbol", "Id")
"""Mere brackets: NumPy prints `np.float64(0.5)`, SymPy `Symbol('a b')` and eggp `Id(x0)`."""
_MODULES, _MODULE_CONSTANTS = ("np", "numpy", "math"), ("pi", "e", "inf", "nan")
_LITERALS = {"nan": math.nan, "inf": math.inf, "infinity": math.inf, "true": 1.0, "false": 0.0}
_QUOTED = re.compile(r"""(['"`])((?:(?!\1).|\1\1)*+)\1\)?(\(\)?)?""", re.DOTALL)
_INDEXED = re.compile(r"(\w+)\[(?::\s*,\s*)?([0-9]{1,9})\]")
_NO_NAMES = as_characters([])


class Lexer:
    """The words of one dialect with one list of column names."""

    def __init__(self, dialect: Dialect, variables: Sequence[str] | None) -> None:
        self.dialect = dialect
        self.names = None if variables is None else tuple(map(str, variables))
        self._columns = None if variables is None else column_spellings(variables)
        self._numbered = re.compile(rf"(?:{dialect.prefix}|x)_?([0-9]{{1,9}})", re.IGNORECASE)
        self._worded = _WORDED if dialect.worded_logic else {}
        odd = [name for name in self._columns or () if not PLAIN_NAME.fullmatch(name)]
        needing_quotes = _needing_quotes(odd) if odd else set()
        self.odd_names = [name for name in odd if name not in needing_quotes]
        """The names that are one word without quotes, although they hold spaces or signs."""
        self._bare = {n: c for n, c in (self._columns or {}).items() if n not in needing_quotes}
        self._whole = self._whole_words(self.odd_names)
        self._tokens: dict[str, Token] = {}

    def split(self, texts: Sequence[str], quick: bool, odd: Iterable[str] | None = None) -> Words:
        """Split texts into words. `odd` takes the place of `odd_names`."""
        whole = self._whole if odd is None else self._whole_words(odd)
        return split(texts, whole, self.dialect.tight_inverse, quick)

    def bare_column(self, word: str) -> int | None:
        """Return the column that a word names without quotes, if any."""
        return self._bare.get(word)

    def classify(self, word: str) -> Token:
        """Say what a word is that is not a plain number."""
        if word not in self._tokens:
            self._tokens[word] = self._classify(word)
        return self._tokens[word]

    def _whole_words(self, names: Iterable[str]) -> Ragged:
        return as_characters(sorted([*names, *self._worded], key=len, reverse=True))

    def _classify(self, word: str) -> Token:
        if word in self._worded:
            return self._worded[word]
        if word in self._bare:
            return _variable(self._bare[word])
        if self.dialect.worded_logic and word[0] in "=[":
            return _wrong("a factor variable has no numeric column to stand for")
        if word in _SYNTAX:
            return _SYNTAX[word]
        if word[0] in "'\"`":
            return self._quoted(word)
        if word[0] == "#" and word[1:]:  # an argument in one of PySR's templates
            return self._column(word, int(word[1:11]), 1)
        if word[0] == "[" and word[1:] and self.dialect.julia:
            return Token(shunting.IGNORED)
        if not (word[0].isalpha() or word[0] == "_"):
            return _wrong(f"unexpected character {word[0]!r}")
        if word[-1] == "]":
            return self._indexed(word)
        if "." in word:
            module, _, word = word.partition(".")
            if module not in _MODULES or not (word[-1] == "(" or word in _MODULE_CONSTANTS):
                return _wrong(f"unknown name {module}.{word.rstrip('( ')}")
            if word in _MODULE_CONSTANTS:
                return _constant(getattr(math, word))
        if word[-1] in "()":
            return self._called(word.partition("(")[0].rstrip(), word[-1] == ")")
        value = self.dialect.constants.get(word, _LITERALS.get(word.lower()))
        if value is not None:
            return _constant(value)
        return _opaque(word) if word[-1] == "'" else self._named(word)

    def _called(self, name: str, empty: bool) -> Token:
        """A call with no arguments is an opaque terminal, even beside a list of columns."""
        if empty:
            return (
                _wrong(f"{name} has no argument") if self.dialect.meaning(name) else _opaque(name)
            )
        if name == "Function" and self.dialect.quoting == "symbols":
            return Token(shunting.IGNORED)  # the quoted name after it has its closing bracket
        return Token(shunting.OPEN, "" if name in _CASTS else name)

    def _quoted(self, word: str) -> Token:
        quoted = _QUOTED.fullmatch(word)
        if not quoted:
            return _wrong("a quote is not closed")
        name = self.dialect.unquote(quoted[1], quoted[2])
        if quoted[3] == "(":
            return Token(shunting.OPEN, Symbol(Kind.OPAQUE, name))
        return _opaque(name) if quoted[3] else self._named(name)

    def _indexed(self, word: str) -> Token:
        """Read a column such as `x[:, 0]`, a parameter such as `t[0]`, or a name with its unit."""
        indexed = _INDEXED.fullmatch(word)
        if indexed and indexed[1] in ("x", "X"):
            return self._column(word, int(indexed[2]), self.dialect.first)
        if indexed:
            return _opaque(word)
        if self.dialect.julia:
            return self.classify(word.partition("[")[0])
        return _wrong(f"unexpected '[' in {word}")

    def _named(self, name: str) -> Token:
        """Resolve a column's name, else the engine's numbering, else an opaque terminal."""
        columns, plain = self._columns, name.translate(_SUBSCRIPTS)
        for spelling in (name, plain):
            if columns and spelling in columns:
                return _variable(columns[spelling])
        numbered = self._numbered.fullmatch(plain)
        # Beside columns named x1 and x2, an x0 is a mistake and not the first column.
        if columns is not None and (not numbered or any(map(self._numbered.fullmatch, columns))):
            return _wrong(unknown("variable", name, self.names or ()))
        if name == "x":
            return _variable(0)
        if not numbered:
            return _opaque(name)
        return self._column(name, int(numbered[1]), self.dialect.first)

    def _column(self, name: str, number: int, first: int) -> Token:
        count = limits.COLUMNS.most if self.names is None else len(self.names)
        if 0 <= number - first < count:
            return _variable(number - first)
        span = f"{first} to {first + count - 1:,}"
        cause = f"no variable {name}: {self.dialect.name} numbers them {span}"
        if self.dialect.name in ("infix", "pysr") and not first and number == count:
            cause += f"; the dialect {JULIA} counts from 1"
        if self.dialect.name == JULIA and number == 0:
            cause += "; the dialect pysr counts from 0"
        return _wrong(cause)


def _needing_quotes(names: list[str]) -> set[str]:
    """Find the names that could not be told from a number, a sign, a call or a quoted name."""
    words = split(names, _NO_NAMES, False, worth_compiling(sum(map(len, names))))
    numbers = {
        word for word, numeric in zip(words.spellings, words.numeric, strict=True) if numeric
    }

    def needs_quotes(name: str, own: list[str]) -> bool:
        number = own[-1] in numbers and own[:-1] in ([], ["-"], ["+"])
        syntax = name in _SYNTAX or (len(own) == 1 and name[-1] == "(")
        return number or syntax or name != name.strip() or name[0] in "'\"`"

    return {name for at, name in enumerate(names) if needs_quotes(name, words.of(at))}
