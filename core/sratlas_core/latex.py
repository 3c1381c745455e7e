"""Printing a tree as LaTeX, with every digit of its constants."""

import re
from collections.abc import Sequence

from sratlas_core.shunting import ATOM, BRACKET, COMPARISON, POWER, PRODUCT, SUM
from sratlas_core.trees import Kind, Node, Symbol, fold

# A template, how tightly it binds, and how tightly each argument must bind to need no brackets.
_TEMPLATES: dict[str, tuple[str, int, tuple[int, ...]]] = {
    "add": ("{} + {}", SUM, (SUM, SUM)),
    "sub": ("{} - {}", SUM, (SUM, PRODUCT)),
    "mul": (r"{} \cdot {}", PRODUCT, (PRODUCT, PRODUCT)),
    "div": (r"\frac{{{}}}{{{}}}", POWER, (SUM, SUM)),
    "pow": ("{}^{{{}}}", POWER, (ATOM, SUM)),
    "neg": ("-{}", PRODUCT, (PRODUCT,)),
    "abs": (r"\left|{}\right|", ATOM, (SUM,)),
    "sqrt": (r"\sqrt{{{}}}", ATOM, (SUM,)),
    "cbrt": (r"\sqrt[3]{{{}}}", ATOM, (SUM,)),
    "floor": (r"\left\lfloor {}\right\rfloor", ATOM, (SUM,)),
    "ceil": (r"\left\lceil {}\right\rceil", ATOM, (SUM,)),
    "gamma": (r"\Gamma\left({}\right)", POWER, (SUM,)),
    "where": (r"\begin{{cases}} {1} & {0} \\ {2} & \text{{otherwise}} \end{{cases}}", BRACKET, ()),
}
_RELATIONS = {
    "greater": ">",
    "less": "<",
    "greater_equal": r"\geq",
    "less_equal": r"\leq",
    "equal": "=",
    "not_equal": r"\neq",
}
_COMMANDS = "exp log sin cos tan sinh cosh tanh min max".split()
_NAMED = "asin acos atan atan2 asinh acosh atanh round sign mod heaviside erf erfc".split()
LATEX_OPERATORS = frozenset([*_TEMPLATES, *_RELATIONS, *_COMMANDS, *_NAMED])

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
        name = symbol.name if symbol.operator else ""
        if name == "where":
            (test, binding), *cases = children
            test = test if binding == COMPARISON else rf"{_as_number(children[0])[0]} \neq 0"
            return _TEMPLATES[name][0].format(test, *(_as_number(c)[0] for c in cases)), BRACKET
        children = list(map(_as_number, children))
        if name in _RELATIONS:
            return f"{children[0][0]} {_RELATIONS[name]} {children[1][0]}", COMPARISON
        if name not in _TEMPLATES:
            head = f"\\{name}" if name in _COMMANDS else _word(symbol.name)
            return head + _bracket(", ".join(text for text, _ in children)), POWER
        if name == "add" and children[1][0].startswith("-"):
            return f"{children[0][0]} - {children[1][0][1:]}", SUM
        template, binding, needs = _TEMPLATES[name]
        texts = []
        for position, ((text, has), need) in enumerate(zip(children, needs, strict=True)):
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
