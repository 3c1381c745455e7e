"""Printing a tree as LaTeX, for reading: constants keep four digits."""

from collections.abc import Sequence

from sratlas_core.shunting import ATOM, POWER, PRODUCT, SUM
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
}
_COMMANDS = "exp log sin cos tan sinh cosh tanh min max".split()
_NAMED = "asin acos atan atan2 asinh acosh atanh round sign mod greater where".split()
LATEX_OPERATORS = frozenset([*_TEMPLATES, *_COMMANDS, *_NAMED])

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
        name = symbol.name
        if not symbol.operator or name not in _TEMPLATES:
            head = f"\\{name}" if name in _COMMANDS else _word(name)
            return head + _bracket(", ".join(text for text, _ in children)), POWER
        if name == "add" and children[1][0].startswith("-"):
            return f"{children[0][0]} - {children[1][0][1:]}", SUM
        template, binding, needs = _TEMPLATES[name]
        texts = []
        for position, ((text, has), need) in enumerate(zip(children, needs, strict=True)):
            signed = text.startswith("-") and (position > 0 or name == "neg") and need > SUM
            texts.append(_bracket(text) if has < need or signed else text)
        return template.format(*texts), binding

    return fold(prefix, visit)[0]


def _number(value: float) -> tuple[str, int]:
    digits, _, exponent = f"{value:.4g}".replace("inf", r"\infty").partition("e")
    if exponent:
        return rf"{digits} \cdot 10^{{{int(exponent)}}}", PRODUCT
    return digits, PRODUCT if digits.startswith("-") else ATOM


def _word(name: str) -> str:
    return name if len(name) == 1 and name.isalpha() else rf"\mathrm{{{name.translate(_ESCAPES)}}}"


def _bracket(text: str) -> str:
    return rf"\left({text}\right)"
