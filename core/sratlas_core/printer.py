"""Printing trees in a dialect, so that they read back with the same constants and columns."""

import keyword
import math
import re
from collections.abc import Sequence
from functools import cache

import numpy as np

from sratlas_core import shunting
from sratlas_core.dialects import Dialect, dialect_named
from sratlas_core.errors import InputError
from sratlas_core.latex import LATEX_OPERATORS, latex
from sratlas_core.lazy import worth_compiling
from sratlas_core.lexer import BINDING, PLAIN_NAME, Lexer, Token
from sratlas_core.names import column_numbers
from sratlas_core.rewrite import rewrite
from sratlas_core.shorthands import shorthand
from sratlas_core.shunting import ATOM, COMPARISON, POWER, SUM, UNARY
from sratlas_core.trees import Kind, Symbol, Trees, fold

_Text = tuple[str, int]
"""A printed subtree, and how tightly its outermost operator binds."""
_SYNTAX = re.compile(r"""[-+*/^(),<>=!'"`\[\]]""")
"""The characters that a printed text has between its names."""
_CONDITIONS = {
    "greater": "{} > {}",
    "less": "{} < {}",
    "greater_equal": "{} >= {}",
    "less_equal": "{} <= {}",
    "equal": "Eq({}, {})",
    "not_equal": "Ne({}, {})",
}
"""SymPy's comparisons. They are not numbers, so they stand only inside a Piecewise."""


def to_text(
    trees: Trees, dialect: str = "infix", variables: Sequence[str] | None = None
) -> list[str]:
    """Print checked trees in a dialect, or as "latex". `variables` name the columns by position.

    An operator that the dialect lacks is written with those it has, or raises `InputError`.
    `sratlas.to_text` is this function for trees from outside, which may have names of their own.
    """
    names = None if variables is None else list(column_numbers(variables))
    if names is not None:
        unnamed = trees.find(lambda s: s.kind == Kind.VARIABLE and s.column >= len(names))
        for tree, symbol in unnamed.items():
            raise InputError(f"expression {tree} uses column {symbol.column}, which has no name")
    if dialect == "latex":
        written = _printable(rewrite(trees, LATEX_OPERATORS), dialect)
        return [latex(written.prefix(tree), names) for tree in range(len(trees))]
    target = dialect_named(dialect)
    printer = (_SympyPrinter if dialect == "sympy" else Printer)(target, names)
    return printer.texts(_printable(printer.rewritten(trees), dialect))


def _printable(trees: Trees, dialect: str) -> Trees:
    for tree, cause in trees.errors.items():
        raise InputError(f"expression {tree} cannot be printed as {dialect}: {cause}")
    return trees


class Printer:
    def __init__(self, dialect: Dialect, names: list[str] | None) -> None:
        self.dialect, self.names, self.lexer = dialect, names, Lexer(dialect, names)
        self.operators = frozenset([*dialect.printed, *dialect.idioms])
        self._column, self._opaque = cache(self.column), cache(self.opaque)

    def rewritten(self, trees: Trees) -> Trees:
        return rewrite(trees, self.operators, self.dialect.weighted)

    def texts(self, trees: Trees) -> list[str]:
        roots = (fold(trees.prefix(tree), self.visit) for tree in range(len(trees)))
        return self.spaced([self.as_number(root)[0] for root in roots])

    def as_number(self, text: _Text) -> _Text:
        return text

    def visit(self, symbol: Symbol, value: float, children: list[_Text]) -> _Text:
        if symbol.kind == Kind.CONSTANT:
            return self.number(value)
        if symbol.kind == Kind.VARIABLE:
            return self.variable(symbol.column, value), ATOM
        known = symbol.operator is not None
        if known and symbol.name in self.dialect.idioms:
            return self.dialect.idioms[symbol.name].format(*(text for text, _ in children)), ATOM
        spelling = self.dialect.printed[symbol.name] if known else self._opaque(symbol)
        if not children:
            return spelling, ATOM
        if spelling not in BINDING:
            return f"{spelling}({', '.join(text for text, _ in children)})", ATOM
        if self.dialect.style == "bracketed":
            return f"({f' {spelling} '.join(text for text, _ in children)})", ATOM
        return self.minimal(spelling, children)

    def minimal(self, sign: str, children: list[_Text]) -> _Text:
        """Bracket what Python needs to read back the same tree."""
        if len(children) == 1:
            literal = children[0][0].replace(".", "").isdigit()
            return "-" + _bound(children[0], ATOM + 1 if literal else POWER), UNARY
        binding = BINDING[sign]
        left = _bound(children[0], binding + (binding == POWER))
        right = _bound(children[1], UNARY if binding == POWER else binding + 1)
        if sign == "/" and left == "1.0":
            left = self.whole(left)
        elif binding == POWER:
            right = self.whole(right)
        return (f"{left} {sign} {right}" if binding == SUM else left + sign + right), binding

    def whole(self, text: str) -> str:
        """Drop the fraction of a whole number."""
        short = text.removesuffix(".0")
        return short if short.lstrip("-").isdigit() else text

    def number(self, value: float) -> _Text:
        text = repr(value) if math.isfinite(value) else self.not_finite(value)
        if text[0] != "-":
            return text, ATOM
        return (f"({text})", ATOM) if self.dialect.style == "bracketed" else (text, UNARY)

    def not_finite(self, value: float) -> str:
        """Write infinity or NaN by its name, or else in digits if a column has that name."""
        word = "oo" if "oo" in self.dialect.constants else "Inf" if self.dialect.julia else "inf"
        digits = "1e999"
        if math.isnan(value):
            word, digits = "NaN" if self.dialect.julia else "nan", "(1e999 - 1e999)"
        return "-" * (value < 0) + (word if self.lexer.bare_column(word) is None else digits)

    def variable(self, column: int, weight: float) -> str:
        name = self._column(column)
        if self.dialect.quoting == "apostrophes":  # HeuristicLab omits a weight of 1
            return name if weight == 1.0 else f"({weight!r}*{name})"
        return f"({self.number(weight)[0]} * {name})" if self.dialect.weighted else name

    def column(self, column: int) -> str:
        """Spell a column's name, in quotes if it could be taken for anything else."""
        dialect = self.dialect
        name = self.names[column] if self.names else f"{dialect.prefix}{column + dialect.first}"
        if dialect.quoting == "apostrophes":
            return dialect.quote(name)
        if not self.names:
            return name
        for word in (name.replace(" ", "_"), name) if dialect.julia else (name,):
            if self.lexer.bare_column(word) == column and self.stands_alone(word):
                return word
        return dialect.quote(name)

    def stands_alone(self, name: str) -> bool:
        """Whether a name needs no quotes. Engines print theirs with spaces, and Python cannot."""
        if self.dialect.style != "minimal":
            return not _SYNTAX.search(name)
        return name.isidentifier() and not keyword.iskeyword(name)

    def is_label(self, name: str) -> bool:
        """Whether a name is one word. Adapters add a prime to a function that they do not know."""
        return bool(PLAIN_NAME.fullmatch(name.rstrip("'"))) and not keyword.iskeyword(name)

    def opaque(self, symbol: Symbol) -> str:
        """Spell an opaque terminal or function in the plainest way that reads back as itself."""
        name, dialect, classify = symbol.name, self.dialect, self.lexer.classify
        plain = self.is_label(name) and self.lexer.bare_column(name) is None
        plain &= not (dialect.worded_logic and name.rstrip("'") == "NOT")
        if symbol.arity:
            plain &= not (dialect.meaning(name) or shorthand(dialect.name, name, symbol.arity))
            plain = plain and classify(f"{name}(") == Token(shunting.OPEN, name)
            return name if plain else dialect.quote(name, called=True)
        itself = Token(shunting.LEAF, Symbol(Kind.OPAQUE, name))
        if plain and classify(name) == itself:
            return name
        if classify(f"`{name.replace('`', '``')}`") == itself:
            return dialect.quote(name)
        plain = plain and classify(f"{name}()") == itself
        return f"{name if plain else dialect.quote(name, called=True)}()"

    def spaced(self, texts: list[str]) -> list[str]:
        """Space out the texts that hold a column's name by chance, as `c/a*b` holds "a*b"."""
        odd = self.lexer.odd_names
        harmless = [name for name in odd if not _SYNTAX.search(name)]
        if len(harmless) == len(odd):
            return texts
        quick = worth_compiling(sum(map(len, texts)))
        read, meant = self.lexer.split(texts, quick), self.lexer.split(texts, quick, harmless)
        gap = " " + max(re.findall(" +", "".join(set(odd) - set(harmless))), default="")
        return [
            text if read.of(at) == meant.of(at) else gap.join(meant.of(at))
            for at, text in enumerate(texts)
        ]


class _SympyPrinter(Printer):
    def __init__(self, dialect: Dialect, names: list[str] | None) -> None:
        super().__init__(dialect, names)
        self._otherwise = "True" if self.lexer.bare_column("True") is None else "Eq(0, 0)"

    def rewritten(self, trees: Trees) -> Trees:
        """Do without conditions where one would hold another, if the operators allow it.

        SymPy multiplies nested conditions out. That is slow, and divides by zero in dead branches.
        """
        written = rewrite(trees, self.operators | {"where", *_CONDITIONS})
        tested = written.find(lambda symbol: symbol.name == "where")
        nested = np.array([i for i in tested if fold(written.prefix(i), _nesting) > 1], np.int64)
        plain, order = rewrite(trees[nested], self.operators), np.arange(len(trees))
        order[nested[plain.lengths > 0]] = len(trees) + np.flatnonzero(plain.lengths)
        return Trees.concatenate([written, plain])[order]

    def visit(self, symbol: Symbol, value: float, children: list[_Text]) -> _Text:
        name, numbers = symbol.name if symbol.operator else "", list(map(self.as_number, children))
        if name in _CONDITIONS:
            return _CONDITIONS[name].format(numbers[0][0], numbers[1][0]), COMPARISON
        if name == "where":
            condition, binding = children[0]
            condition = condition if binding == COMPARISON else f"Ne({condition}, 0)"
            return self._piecewise(condition, numbers[1][0], numbers[2][0])
        return super().visit(symbol, value, numbers)

    def as_number(self, text: _Text) -> _Text:
        return self._piecewise(text[0], "1", "0") if text[1] == COMPARISON else text

    def stands_alone(self, name: str) -> bool:
        """SymPy has its own meaning for N, S, beta and hundreds of other names."""
        return bool(re.fullmatch(r"[xX]\w*[0-9]|[a-dt-z]", name, re.ASCII))

    def is_label(self, name: str) -> bool:
        return super().is_label(name) and name.isidentifier()

    def _piecewise(self, condition: str, then: str, otherwise: str) -> _Text:
        return f"Piecewise(({then}, {condition}), ({otherwise}, {self._otherwise}))", ATOM


def _nesting(symbol: Symbol, value: float, children: list[int]) -> int:
    """Count how deeply conditions lie within conditions."""
    own = children[0] + 1 if symbol.operator and symbol.name == "where" else 0
    return max([own, *children])


def _bound(child: _Text, binding: int) -> str:
    return child[0] if child[1] >= binding else f"({child[0]})"
