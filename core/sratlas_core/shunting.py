"""Words into trees, by the shunting-yard algorithm, with no recursion."""

import numpy as np

from sratlas_core.arrays import F64, I32, I64

BRACKET, COMPARISON, EITHER, BOTH, SUM, PRODUCT, UNARY, POWER, ATOM = range(9)
"""How tightly things bind."""
NUMBER, LEAF, VARIABLE, SIGN, OPEN, COMMA, CLOSE, PREFIX, _END, WRONG, EQUALS, IGNORED = range(12)
"""The kinds of word."""
NO_LABEL, CONSTANT, NEG, PLUS, MINUS, TIMES, PIECEWISE, PIECE = range(-1, 7)
"""The labels that have a part in the syntax. A word's label says what it stands for."""
FINE, BAD_WORD, NO_OPERAND, NO_OPERATOR, STRAY, UNCLOSED, CHAINED = range(7)
"""Faults."""
NOTHING, NUMBERS, NUMBERS_AND_BRACKETS = range(3)
"""What a leading minus holds more tightly than a power does."""


def shunt(
    words: I32, offsets: I64, meanings: I32, numbers: F64, labels: int, weighted: bool, tight: int
) -> tuple[I32, I32, F64, I32, I64, I32]:
    """Read each text's words, given each spelling's (kind, label, binding) and number.

    Return the (label, arity) of each symbol. Then, for the nodes in prefix order, their symbols,
    values and words. Then each tree's length, and its (fault, word at fault).
    """
    room, longest = len(words) + 1, np.diff(offsets).max() + 2
    nodes, values, origins = np.empty(room, np.int32), np.empty(room), np.empty(room, np.int32)
    lengths, faults = (
        np.zeros(len(offsets) - 1, np.int64),
        np.zeros((len(offsets) - 1, 2), np.int32),
    )
    # Symbols are (label, arity, the symbol before with that label), and `latest` starts each chain.
    symbols, latest, made, done = np.empty((room, 3), np.int32), np.full(labels, -1), 0, 0
    # A frame is an unfinished operator or bracket: (label, arity, start, word, binding).
    # A finished node, in postfix order, has the first four of those. Its subtree begins at start.
    frames, post = np.zeros((longest, 5), np.int32), np.empty((longest, 4), np.int32)
    weights, places = np.empty(longest), np.empty(longest, np.int64)
    for tree in range(len(lengths)):
        frames[0, 0], frames[0, 4], top, count, bare = NO_LABEL, BRACKET, 0, 0, -1
        fault, blamed, want_operand = FINE, 0, True
        begin = offsets[tree]
        if begin + 1 < offsets[tree + 1] and meanings[words[begin + 1], 0] == EQUALS:
            begin += 2 * int(meanings[words[begin], 0] in (LEAF, VARIABLE, WRONG))  # "y = "
        for at in range(begin, offsets[tree + 1] + 1):
            kind, label, binding, blamed = _END, NO_LABEL, BRACKET, at
            if at < offsets[tree + 1]:
                word = words[at]
                kind, label, binding = meanings[word, 0], meanings[word, 1], meanings[word, 2]
            if kind >= WRONG:
                if kind == IGNORED:
                    continue
                fault = BAD_WORD
                break
            start, arity = count, 1
            if want_operand:
                negated = frames[top, 4] == UNARY and frames[top, 0] == NEG
                if kind <= VARIABLE:
                    post[count, 0], post[count, 1], post[count, 2], post[count, 3] = (
                        label,
                        0,
                        count,
                        at,
                    )
                    weights[count], bare = numbers[words[at]], count if kind == VARIABLE else -1
                    count, want_operand = count + 1, False
                    if negated and kind == NUMBER:
                        frames[top, 0] = NO_LABEL  # the sign of a literal, unless a power follows
                        if tight >= NUMBERS and binding == BRACKET:
                            frames[top, 4] = ATOM
                    continue
                if kind == SIGN and label == PLUS:
                    continue
                if kind == SIGN and label == MINUS:
                    label, binding = NEG, UNARY
                elif kind != OPEN and kind != PREFIX:
                    fault = NO_OPERAND
                    break
                elif negated and tight == NUMBERS_AND_BRACKETS and label == NO_LABEL:
                    frames[top, 4] = ATOM
            else:
                if kind <= VARIABLE or kind in (OPEN, PREFIX):
                    fault = NO_OPERATOR
                    break
                least = max(COMPARISON, binding + int(binding in (COMPARISON, POWER)))
                closing, chained = kind == CLOSE, False
                while frames[top, 4] >= least or (closing and top > 0):
                    own, first = frames[top, 0], frames[top, 2]
                    chained = weighted and kind == SIGN and own == label
                    if chained:
                        break
                    top -= 1
                    if frames[top + 1, 4] == BRACKET:
                        least, closing = ATOM + 1, False
                        if own == NO_LABEL:
                            continue
                    weighs = own == TIMES and bare == first + 1 == count - 1
                    if own == NO_LABEL and count == first + 1:
                        weights[first] = -weights[first]
                    elif weighted and weighs and post[first, 0] == CONSTANT:
                        post[first, 0], count, bare = post[bare, 0], count - 1, -1
                    else:
                        post[count, 0], weights[count] = NEG if own == NO_LABEL else own, 1.0
                        for field in range(1, 4):
                            post[count, field] = frames[top + 1, field]
                        count += 1
                if kind == COMMA and frames[top, 0] == NO_LABEL:
                    if top == 0 or frames[top - 1, 0] != PIECEWISE:
                        fault = STRAY
                        break
                    frames[top, 0] = PIECE
                if closing or (binding == COMPARISON and frames[top, 4] == COMPARISON):
                    fault = STRAY if closing else CHAINED
                    break
                want_operand = kind != CLOSE
                frames[top, 1] += int(chained or kind == COMMA)
                if chained or kind != SIGN:
                    continue
                start, arity = post[count - 1, 2], 2
            top += 1
            frames[top, 0], frames[top, 1], frames[top, 2] = label, arity, start
            frames[top, 3], frames[top, 4] = at, binding
        if fault == FINE and top:
            fault, blamed = UNCLOSED, frames[top, 3]
        if fault != FINE:
            faults[tree, 0], faults[tree, 1] = fault, blamed
            continue

        # Prefix order is by subtree start, and among subtrees that start together, outermost first.
        for node in range(count):
            places[node] = 0
            places[post[node, 2]] += 1
        for node in range(count):
            places[node] = done = done + places[node]
        for node in range(count):
            label, arity, symbol = post[node, 0], post[node, 1], latest[post[node, 0]]
            while symbol >= 0 and symbols[symbol, 1] != arity:
                symbol = symbols[symbol, 2]
            if symbol < 0:
                symbols[made, 0], symbols[made, 1], symbols[made, 2] = label, arity, latest[label]
                symbol = latest[label] = made
                made += 1
            places[post[node, 2]] -= 1
            place = places[post[node, 2]]
            nodes[place], values[place], origins[place] = symbol, weights[node], post[node, 3]
        lengths[tree] = count
    return symbols[:made, :2], nodes[:done], values[:done], origins[:done], lengths, faults
