"""Reading patterns: infix in which `?a` stands for any subtree and `#a` for any constant."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from sratlas_core import limits
from sratlas_core.errors import InputError, ParseError
from sratlas_core.exact_text import decoded, exact_texts
from sratlas_core.limits import Limit
from sratlas_core.parse import parse
from sratlas_core.trees import CONSTANT, Kind, Node, Symbol, Trees, fold, operator, variable

ANY_SUBTREE, ANY_CONSTANT = "?", "#"
_WAYS = Limit("ways to write the squares, cubes and inverses in a pattern", 64)
_WILDCARD = re.compile(r"[?#]\w*")
_CHAINS = operator("add"), operator("mul")
_CALLED_POWERS = {2.0: operator("square"), 3.0: operator("cube")}
_POW, _DIV, _INV = operator("pow"), operator("div"), operator("inv")


@dataclass(frozen=True)
class Pattern:
    """A node of a pattern. A sum or a product has all its terms or factors as children."""

    symbol: Symbol | None
    """None for a wildcard."""
    value: float = 1.0
    wildcard: str = ""
    children: tuple[Pattern, ...] = ()

    @property
    def is_chain(self) -> bool:
        return self.symbol in _CHAINS


def read_pattern(text: str, names: Sequence[str] | None, width: int) -> list[Pattern]:
    """Return each way to write a pattern, as engines write `a**2` as `square(a)` and so on.

    `names` are those of the table's `width` columns, if it has any.
    """
    limits.PATTERN_CHARACTERS.check(len(text))
    columns = _columns(names, width)
    wildcards = sorted(set(_WILDCARD.findall(text)) - set(columns))
    try:
        trees = parse(text, variables=[*columns, *wildcards])
    except ParseError as error:
        raise InputError(
            f"cannot read the pattern: {error} (wildcards are ?a for a subtree, #a for a constant)"
        ) from None
    limits.PATTERN_NODES.check(len(trees.nodes))
    for symbol in trees.symbols:
        # A misspelt function would match nothing. Adapters mark an engine's own with a prime.
        if symbol.kind == Kind.OPAQUE and symbol.arity and not _quoted_or_primed(symbol, text):
            raise InputError(
                f"the pattern has the unknown function {symbol.name!r}; if the models have a "
                f"function of that name, write it as `{symbol.name}`(...)"
            )

    def visit(symbol: Symbol, value: float, children: list[list[Pattern]]) -> list[Pattern]:
        if symbol.kind == Kind.VARIABLE and symbol.column >= width:
            return [Pattern(None, wildcard=wildcards[symbol.column - width])]
        ways = [way for chosen in product(*children) for way in _ways(symbol, value, chosen)]
        _WAYS.check(len(ways))
        return ways

    return fold(trees.prefix(0), visit)


def pattern_texts(
    prefixes: Sequence[Sequence[Symbol | None]], names: Sequence[str] | None, width: int
) -> list[str]:
    """Write patterns in which every constant is wild. None stands for any subtree."""
    columns = _columns(names, width)
    # The wildcards are printed as two more columns, under names that occur nowhere else.
    stand_ins = {f"w{secrets.token_hex(8)}": mark for mark in (ANY_SUBTREE, ANY_CONSTANT)}

    def node(symbol: Symbol | None) -> Node:
        if symbol is None:
            return variable(width), 1.0
        return variable(width + 1) if symbol == CONSTANT else symbol, 1.0

    trees = Trees.from_prefixes([list(map(node, prefix)) for prefix in prefixes])
    texts = decoded(exact_texts(trees, [*columns, *stand_ins]))
    for stand_in, wildcard in stand_ins.items():
        texts = [text.replace(stand_in, wildcard) for text in texts]
    return texts


def _columns(names: Sequence[str] | None, width: int) -> list[str]:
    return [f"x{column}" for column in range(width)] if names is None else list(names)


def _quoted_or_primed(symbol: Symbol, text: str) -> bool:
    return symbol.name.endswith("'") or f"`{symbol.name.replace('`', '``')}`" in text


def _ways(symbol: Symbol, value: float, children: tuple[Pattern, ...]) -> list[Pattern]:
    if symbol in _CHAINS:
        flat = [part for c in children for part in (c.children if c.symbol == symbol else (c,))]
        # The search fails soonest if the operands that match anything come last.
        return [Pattern(symbol, children=tuple(sorted(flat, key=lambda part: part.symbol is None)))]
    ways = [Pattern(symbol, value, children=children)]
    if symbol == _POW and children[1].symbol == CONSTANT and children[1].value in _CALLED_POWERS:
        ways.append(Pattern(_CALLED_POWERS[children[1].value], children=children[:1]))
    if symbol == _DIV and children[0] == Pattern(CONSTANT):
        ways.append(Pattern(_INV, children=children[1:]))
    if symbol == _INV:
        ways.append(Pattern(_DIV, children=(Pattern(CONSTANT), *children)))
    for exponent, called in _CALLED_POWERS.items():
        if symbol == called:
            ways.append(Pattern(_POW, children=(*children, Pattern(CONSTANT, exponent))))
    return ways
