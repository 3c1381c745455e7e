"""One parser for every dialect, with no eval."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from sratlas_core import limits, shunting
from sratlas_core.arrays import I32, offsets_of
from sratlas_core.data import listed
from sratlas_core.dialects import Dialect, dialect_named
from sratlas_core.errors import ParseError
from sratlas_core.idioms import contracted
from sratlas_core.lazy import compiled, worth_compiling
from sratlas_core.lexer import Lexer
from sratlas_core.operators import OPERATORS
from sratlas_core.shorthands import PIECE, PIECEWISE, shorthand, written_out
from sratlas_core.shunting import shunt
from sratlas_core.splitting import Words
from sratlas_core.trees import CONSTANT, Kind, Symbol, Trees

_MOST_CHARACTERS = 100 * limits.TREE_NODES.most
_CHUNK = 2**18
"""Characters to read at a time."""
_SYNTAX: tuple[Symbol | str, ...] = (CONSTANT, "neg", "+", "-", "*", PIECEWISE, PIECE)
"""What the first of `shunting`'s labels stand for."""
_Faults = dict[int, tuple[str, int]]
"""A cause and a position, by text."""


def parse(
    texts: str | Iterable[str],
    dialect: str = "infix",
    variables: Sequence[str] | None = None,
    *,
    strict: bool = True,
) -> Trees:
    """Read expressions from their texts.

    Parameters
    ----------
    texts : str or iterable of str
        One expression, or a batch of them.
    dialect : str, default "infix"
        The engine that printed them: "infix", "gplearn", "deap", "operon", "sympy", "pysr",
        "symbolicregression.jl", "eggp" or "heuristiclab". It decides what the operators mean, and
        whether variables are counted from 0 or from 1.
    variables : sequence of str, optional
        The columns' names, in order. The trees remember them, and are then matched with a
        DataFrame's columns by name.
    strict : bool, default True
        Whether a text that cannot be read raises `ParseError`. Otherwise it becomes an empty
        tree, and its cause is in `Trees.errors`.

    Returns
    -------
    Trees
        One tree for each text, in order.

    Examples
    --------
    >>> trees = sratlas.parse(["add(X0, 0.5)", "sin(X1)"], dialect="gplearn")
    >>> sratlas.to_text(trees)
    ['x0 + 0.5', 'sin(x1)']
    """
    batch = [texts] if isinstance(texts, str) else listed(texts)
    lexer, refused = Lexer(dialect_named(dialect), variables), _Faults()
    for number, text in enumerate(batch):
        if not isinstance(text, str):
            refused[number] = f"expected the text of an expression, not {type(text).__name__}", 0
        elif len(text) > _MOST_CHARACTERS:
            refused[number] = f"the text has over {_MOST_CHARACTERS:,} characters", 0
    for number in refused:
        batch[number] = ""
    ends = offsets_of(list(map(len, batch)))
    limits.CHARACTERS.check(int(ends[-1]))
    firsts = np.flatnonzero(np.diff(ends[:-1] // _CHUNK, prepend=-1)).tolist()
    bounds, quick = [*firsts, len(batch)], worth_compiling(int(ends[-1]))
    parts: dict[int, tuple[Trees, _Faults]] = {}

    def work(chunk: int, _: int) -> None:
        parts[bounds[chunk]] = _read(lexer, batch[bounds[chunk] : bounds[chunk + 1]], quick)

    if firsts[1:]:
        from sratlas_core.threads import parallel

        parallel(work, len(firsts), 1)
    elif firsts:
        work(0, 1)
    faults = {
        first + i: fault for first in firsts for i, fault in parts[first][1].items()
    } | refused
    if strict and faults:
        cause, position = faults[number := min(faults)]
        raise ParseError(f"expression {number}: {cause}" if batch[1:] else cause, position)
    trees = Trees.concatenate([parts[first][0] for first in firsts])
    trees = trees.without({number: faults[number][0] for number in sorted(faults)})
    return replace(trees, names=lexer.names)


def _read(lexer: Lexer, texts: list[str], quick: bool) -> tuple[Trees, _Faults]:
    words, labels = lexer.split(texts, quick), {label: i for i, label in enumerate(_SYNTAX)}
    meanings, numbers = np.zeros((len(words.spellings), 3), np.int32), np.ones(len(words.spellings))
    spelt = np.array(words.spellings, object)
    numbers[words.numeric] = [float(word.replace("f", "e")) for word in spelt[words.numeric]]
    for word in np.flatnonzero(~words.numeric).tolist():
        token = lexer.classify(spelt[word])
        label = labels.setdefault(token.label, len(labels)) if token.label else shunting.NO_LABEL
        meanings[word], numbers[word] = (token.kind, label, token.binding), token.number
    dialect, run = lexer.dialect, compiled(shunt) if quick else shunt
    rules = len(labels), dialect.weighted, dialect.tight_minus
    pairs, nodes, values, origins, lengths, found = run(
        words.items, words.offsets, meanings, numbers, *rules
    )
    named, offsets = list(labels), offsets_of(lengths)
    calls = [(named[label], arity) for label, arity in pairs.tolist()]
    resolved = [_symbol(dialect, label, arity) for label, arity in calls]
    wrong = np.array([isinstance(symbol, str) for symbol in resolved], bool)

    causes = {}
    for node in np.flatnonzero(wrong[nodes])[::-1] if wrong.any() else ():
        causes[int(offsets.searchsorted(node, "right")) - 1] = (
            str(resolved[nodes[node]]),
            origins[node],
        )
    for tree in np.flatnonzero(lengths > limits.TREE_NODES.most).tolist():
        causes[tree] = f"the tree has over {limits.TREE_NODES.most:,} nodes", words.offsets[tree]
    for tree in np.flatnonzero(found[:, 0]).tolist():
        causes[tree] = _cause(lexer, words, tree, *found[tree]), found[tree, 1]
    symbols = tuple(
        Symbol(Kind.OPAQUE, "", arity) if isinstance(symbol, str) else symbol
        for symbol, (_, arity) in zip(resolved, calls, strict=True)
    )
    trees = Trees(symbols, nodes, values, offsets)
    if dialect.idioms:
        pointless = (spelt == "1") | (spelt == "2")
        trees = contracted(trees, pointless.take(words.items.take(origins)), quick)
    shorthands = {
        index: write
        for index, (label, arity) in enumerate(calls)
        if isinstance(label, str) and (write := shorthand(dialect.name, label, arity))
    }
    if shorthands:
        trees = written_out(trees, shorthands)
        causes = {i: (cause, words.offsets[i]) for i, cause in trees.errors.items()} | causes
    faults = _Faults()
    for tree, (cause, word) in causes.items():
        at = int(words.positions[word]) if word < words.offsets[tree + 1] else len(texts[tree])
        near = texts[tree][max(0, at - 30) : at + 30]
        faults[tree] = f"at position {at} of {near!r}: {cause[:200]}", at
    changed = dialect.idioms or shorthands or wrong.any()
    return _tidied(trees.without(dict.fromkeys(faults, ""))) if changed else trees, faults


def _tidied(trees: Trees) -> Trees:
    """Drop the symbols that no node has any more."""
    used = np.bincount(trees.nodes, minlength=len(trees.symbols)) > 0
    places: I32 = used.cumsum(dtype=np.int32) - 1
    symbols = tuple(compress(trees.symbols, used))
    return trees if used.all() else replace(trees, symbols=symbols, nodes=places.take(trees.nodes))


def _symbol(dialect: Dialect, label: Symbol | str, arity: int) -> Symbol | str:
    """Return what a label means with so many arguments, or why it cannot have them."""
    if arity > limits.TREE_NODES.most:
        return "a function has too many arguments"
    if isinstance(label, Symbol):
        return label._replace(arity=arity)
    name = None if shorthand(dialect.name, label, arity) else dialect.meaning(label)
    if name and not OPERATORS[name].accepts(arity):
        return f"{label} takes {OPERATORS[name].arity} argument(s), not {arity}"
    return Symbol(Kind.OPERATOR if name else Kind.OPAQUE, name or label, arity)


def _cause(lexer: Lexer, words: Words, tree: int, fault: int, at: int) -> str:
    if at == words.offsets[tree + 1]:
        return "the expression " + ("is empty" if at == words.offsets[tree] else "ends too early")
    word = words.spellings[words.items[at]]
    return {
        shunting.NO_OPERAND: f"expected a number, a name or '(' before {word!r}",
        shunting.NO_OPERATOR: f"expected an operator before {word!r}",
        shunting.STRAY: f"unexpected {word!r}",
        shunting.UNCLOSED: "'(' is never closed",
        shunting.CHAINED: "comparisons cannot be chained; write (a < b) & (b < c)",
    }.get(fault) or lexer.classify(word).cause
