"""One parser for every dialect: shunting-yard, with no recursion and no eval."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from sratlas_core import limits
from sratlas_core.arrays import offsets_of
from sratlas_core.dialects import Dialect, dialect_named
from sratlas_core.errors import ParseError
from sratlas_core.operators import OPERATORS
from sratlas_core.tokens import Lexer, Token
from sratlas_core.trees import CONSTANT, Kind, Symbol, Trees

BRACKET, SUM, PRODUCT, UNARY, POWER, ATOM = range(6)
BINDING = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "^": POWER, "**": POWER}

_MOST_CHARACTERS = 100 * limits.TREE_NODES.most
_NUMBER, _LEAF, _SIGN, _OPEN, _COMMA, _CLOSE, _INVERSE, _WRONG = Token


def parse(
    texts: str | Iterable[str],
    dialect: str = "infix",
    variables: Sequence[str] | None = None,
    *,
    strict: bool = True,
) -> Trees:
    """Parse expressions. `variables` are the columns' names, in order.

    A text that cannot be read raises `ParseError`. With `strict=False` it becomes an empty tree
    instead, with its cause in `Trees.errors`.
    """
    batch = [texts] if isinstance(texts, str) else list(texts)
    limits.TREES.check(len(batch))
    parser = _Parser(dialect_named(dialect), variables)
    lengths, errors = [], {}
    for number, text in enumerate(batch):
        try:
            lengths.append(parser.add(text))
        except ParseError as error:
            if strict:
                which = f"expression {number}: " if len(batch) > 1 else ""
                raise ParseError(f"{which}{error}", error.position) from None
            lengths.append(0)
            errors[number] = str(error)
    # Prefix order is by subtree start, and among subtrees that start together, outermost first.
    order = len(parser.starts) - 1 - np.argsort(parser.starts[::-1], kind="stable")
    nodes = np.array(parser.nodes, np.int32)[order]
    values = np.array(parser.values, np.float64)[order]
    return Trees(tuple(parser.symbols), nodes, values, offsets_of(lengths), errors)


class _Fault(Exception):
    """The cause of a parse error, and the number of the token at fault."""


class _Parser:
    """Appends trees in postfix order, each node with the position where its subtree starts."""

    def __init__(self, dialect: Dialect, variables: Sequence[str] | None) -> None:
        self.dialect = dialect
        self.lexer = Lexer(dialect, variables)
        self.symbols = {CONSTANT: 0}
        self.nodes: list[int] = []
        self.values: list[float] = []
        self.starts: list[int] = []
        self._tokens: dict[str, tuple[Token, Any]] = {}
        self._calls: dict[tuple[str, int], int] = {}
        self._variables: set[int] = set()
        self._bare = -1  # position of the last leaf, until a weight is folded into it

    def add(self, text: str) -> int:
        """Append one tree and return its length; a failure appends nothing."""
        if not isinstance(text, str):
            raise ParseError(f"expected the text of an expression, not {type(text).__name__}")
        if len(text) > _MOST_CHARACTERS:
            raise ParseError(f"the text has over {_MOST_CHARACTERS:,} characters")
        begin = len(self.nodes)
        try:
            self._read(self.lexer.split(text))
            if len(self.nodes) - begin > limits.TREE_NODES.most:
                raise _Fault(f"the tree has over {limits.TREE_NODES.most:,} nodes", 0)
        except _Fault as fault:
            del self.nodes[begin:], self.values[begin:], self.starts[begin:]
            cause, token = fault.args
            position = self.lexer.position(text, token)
            near = text[max(0, position - 30) : position + 30]
            raise ParseError(
                f"{cause[:200]}, at position {position} of {near!r}", position
            ) from None
        return len(self.nodes) - begin

    def _read(self, tokens: list[str]) -> None:
        nodes, values, starts, known = self.nodes, self.values, self.starts, self._tokens
        # A frame is an unfinished operator or bracket: [binding, spelling, arity, start, token].
        frames: list[list[Any]] = [[BRACKET, None, 1, 0, -1]]
        want_operand = True
        for at, token in enumerate(tokens):
            kind, detail = known.get(token) or self._classify(token, at)
            if want_operand:
                start = len(nodes)
                if kind is _OPEN:
                    frames.append([BRACKET, detail, 1, start, at])
                elif kind is _LEAF or kind is _NUMBER:
                    nodes.append(detail if kind is _LEAF else 0)
                    values.append(1.0 if kind is _LEAF else detail)
                    starts.append(start)
                    self._bare = start
                    want_operand = False
                    if kind is _NUMBER and frames[-1][0] == UNARY:
                        frames[-1][1] = None  # the sign of a literal, unless a power follows
                elif kind is _INVERSE:
                    frames.append([ATOM, "inv", 1, start, at])
                elif detail == "-":
                    frames.append([UNARY, "neg", 1, start, at])
                elif detail != "+":
                    raise _Fault(f"expected a number, a name or '(' before {token!r}", at)
            elif kind is _SIGN:
                self._sign(frames, detail, at)
                want_operand = True
            elif kind is _CLOSE or kind is _COMMA:
                while frames[-1][0]:
                    self._finish(frames.pop())
                frame = frames[-1]
                if len(frames) == 1 or (kind is _COMMA and not frame[1]):
                    raise _Fault(f"unexpected {token!r}", at)
                if kind is _COMMA:
                    frame[2] += 1
                    want_operand = True
                elif frames.pop()[1]:
                    self._finish(frame)
            else:
                raise _Fault(f"expected an operator before {token!r}", at)
        if want_operand:
            cause = "the expression ends too early" if tokens else "the expression is empty"
            raise _Fault(cause, len(tokens))
        while frames[-1][0]:
            self._finish(frames.pop())
        if len(frames) > 1:
            raise _Fault("'(' is never closed", frames[-1][4])

    def _sign(self, frames: list[list[Any]], sign: str, at: int) -> None:
        binding = BINDING[sign]
        while frames[-1][0] >= binding + (binding == POWER):
            if self.dialect.weighted and frames[-1][1] == sign:
                frames[-1][2] += 1
                return
            self._finish(frames.pop())
        frames.append([binding, sign, 2, self.starts[-1], at])

    def _finish(self, frame: list[Any]) -> None:
        _, spelling, arity, start, at = frame
        nodes, values = self.nodes, self.values
        if spelling is None:
            if len(nodes) == start + 1:
                values[-1] = -values[-1]
                return
            spelling = "neg"
        elif spelling == "*" and self.dialect.weighted and self._is_weight(start):
            nodes[start] = nodes[-1]
            del nodes[-1], values[-1], self.starts[-1]
            self._bare = -1
            return
        nodes.append(self._calls.get((spelling, arity)) or self._call(spelling, arity, at))
        values.append(1.0)
        self.starts.append(start)

    def _is_weight(self, start: int) -> bool:
        """Whether the last operands are just a constant and a variable that has no weight yet."""
        nodes = self.nodes
        pair = self._bare == start + 1 == len(nodes) - 1
        return pair and nodes[start] == 0 and nodes[-1] in self._variables

    def _classify(self, token: str, at: int) -> tuple[Token, Any]:
        kind, detail = self.lexer.classify(token)
        if kind is _WRONG:
            raise _Fault(detail, at)
        if kind is _LEAF:
            symbol, detail = detail, self.symbols.setdefault(detail, len(self.symbols))
            if symbol.kind == Kind.VARIABLE:
                self._variables.add(detail)
        self._tokens[token] = kind, detail
        return kind, detail

    def _call(self, spelling: str, arity: int, at: int) -> int:
        name = self.dialect.meaning(spelling)
        if name and not OPERATORS[name].accepts(arity):
            raise _Fault(f"{spelling} takes {OPERATORS[name].arity} argument(s), not {arity}", at)
        symbol = Symbol(Kind.OPERATOR if name else Kind.OPAQUE, name or spelling, arity)
        self._calls[spelling, arity] = self.symbols.setdefault(symbol, len(self.symbols))
        return self._calls[spelling, arity]
