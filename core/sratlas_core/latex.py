"""Printing a tree as LaTeX, with every digit of its constants."""

import re
from collections.abc import Sequence

from sratlas_core.operator_row import Latex
from sratlas_core.operators import OPERATORS
from sratlas_core.shunting import ATOM, BRACKET, COMPARISON, POWER, PRODUCT, SUM
from sratlas_core.trees import Kind, Node, Symbol, fold

LATEX_OPERATORS = frozenset(name for name, row in OPERATORS.items() if row.latex)

_ESCAPES = str.maketrans(
    {"\\": r"\backslash{}", "^": r"\hat{}", "~": r"\sim{}", " ": r"\ "}
    | {character: "\\" + character for character in "#$%&_{}"}
)


def latex(prefix: Sequence[Node], names: Sequence[str] | None) -> str:
    """Print a binary tree over `LATEX_OPERATORS`, in math mode."""

    def visit(symbol: Symbol, value: float, children: list[tuple[str, int]]) -> tuple[str, int]:
        if symbol.kind == Kind.CONSTANT:
            return _number(value)
        if symbol.kind == Kind.VARIABLE:
            return _word(names[symbol.column]) if names else f"x_{{{symbol.column}}}", ATOM
        if not children:
            return _word(symbol.name), ATOM
        name, written = symbol.name, symbol.operator.latex if symbol.operator else ""
        numbers = list(map(_as_number, children))
        if not isinstance(written, Latex):
            return (written or _word(name)) + _bracket(", ".join(t for t, _ in numbers)), POWER
        template, binding, needs = written
        if name == "where":
            test = children[0][0] if children[0][1] == COMPARISON else rf"{numbers[0][0]} \neq 0"
            return template.format(test, numbers[1][0], numbers[2][0]), binding
        if name == "add" and numbers[1][0].startswith("-"):
            return f"{numbers[0][0]} - {numbers[1][0][1:]}", SUM
        texts = []
        for position, ((text, has), need) in enumerate(zip(numbers, needs, strict=True)):
            signed = text.startswith("-") and (position > 0 or name == "neg") and need > SUM
            texts.append(_bracket(text) if has < need or signed else text)
        return template.format(*texts), binding

    root = fold(prefix, visit)
    return (root if root[1] == BRACKET else _as_number(root))[0]


def _as_number(child: tuple[str, int]) -> tuple[str, int]:
    """Put a comparison in Iverson's brackets, which give 1 or 0, and cases in round ones."""
    text, binding = child
    if binding == COMPARISON:
        return rf"\left[{text}\right]", ATOM
    return (_bracket(text), ATOM) if binding == BRACKET else child


def _number(value: float) -> tuple[str, int]:
    digits, _, exponent = repr(value).replace("inf", r"\infty").partition("e")
    digits = digits.removesuffix(".0").replace("nan", r"\mathrm{NaN}")
    if exponent:
        return rf"{digits} \cdot 10^{{{int(exponent)}}}", PRODUCT
    return digits, PRODUCT if digits.startswith("-") else ATOM


def _word(name: str) -> str:
    """Set a name upright, in angle brackets if it could be taken for a number or a formula."""
    if len(name) == 1 and name.isalpha():
        return name
    word = rf"\mathrm{{{name.translate(_ESCAPES)}}}"
    return rf"\langle {word}\rangle" if re.search(r"^\s*[\d.]|[-+*/<>=]", name) else word


def _bracket(text: str) -> str:
    return rf"\left({text}\right)"
