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

_MEANS_KIND, _MEANS_LABEL, _MEANS_BINDING = range(3)
"""The columns of `meanings`."""
_LABEL, _ARITY, _START, _WORD, _BINDING = range(5)
"""The columns of a frame, which is an unfinished operator or bracket. A finished node has the first
four. `_START` is where its subtree begins among the finished nodes, which are in postfix order."""
_EARLIER = 2
"""A symbol has a label and an arity, and then the symbol before it that has the same label."""
_FAULT, _BLAMED = range(2)


def shunt(
    words: I32, offsets: I64, meanings: I32, numbers: F64, labels: int, weighted: bool, tight: int
) -> tuple[I32, I32, F64, I32, I64, I32]:
    """Read each text's words, given each spelling's (kind, label, binding) and number.

    Return the (label, arity) of each symbol. Then, for the nodes in prefix order, their symbols,
    values and words. Then each tree's length, and its (fault, word at fault).
    """
    room, longest = len(words) + 1, 0
    for tree in range(len(offsets) - 1):
        longest = max(longest, offsets[tree + 1] - offsets[tree] + 2)
    nodes, values, origins = np.empty(room, np.int32), np.empty(room), np.empty(room, np.int32)
    lengths = np.zeros(len(offsets) - 1, np.int64)
    faults = np.zeros((len(lengths), 2), np.int32)
    # `latest` has the newest symbol of each label.
    symbols, latest, made, done = np.empty((room, 3), np.int32), np.full(labels, -1), 0, 0
    frames, post = np.zeros((longest, 5), np.int32), np.empty((longest, 4), np.int32)
    weights, places = np.empty(longest), np.empty(longest, np.int64)
    for tree in range(len(lengths)):
        frames[0, _LABEL], frames[0, _BINDING], top, count, bare = NO_LABEL, BRACKET, 0, 0, -1
        fault, blamed, want_operand = FINE, 0, True
        begin = offsets[tree]
        if begin + 1 < offsets[tree + 1] and meanings[words[begin + 1], _MEANS_KIND] == EQUALS:
            # Skip a leading "y = ".
            begin += 2 * int(meanings[words[begin], _MEANS_KIND] in (LEAF, VARIABLE, WRONG))
        for at in range(begin, offsets[tree + 1] + 1):
            kind, label, binding, blamed = _END, NO_LABEL, BRACKET, at
            if at < offsets[tree + 1]:
                word = words[at]
                kind, label = meanings[word, _MEANS_KIND], meanings[word, _MEANS_LABEL]
                binding = meanings[word, _MEANS_BINDING]
            if kind >= WRONG:
                if kind == IGNORED:
                    continue
                fault = BAD_WORD
                break
            start, arity = count, 1
            if want_operand:
                negated = frames[top, _BINDING] == UNARY and frames[top, _LABEL] == NEG
                if kind <= VARIABLE:
                    post[count, _LABEL], post[count, _ARITY] = label, 0
                    post[count, _START], post[count, _WORD] = count, at
                    weights[count], bare = numbers[words[at]], count if kind == VARIABLE else -1
                    count, want_operand = count + 1, False
                    if negated and kind == NUMBER:
                        # This is the sign of a literal, unless a power follows.
                        frames[top, _LABEL] = NO_LABEL
                        if tight >= NUMBERS and binding == BRACKET:
                            frames[top, _BINDING] = ATOM
                    continue
                if kind == SIGN and label == PLUS:
                    continue
                if kind == SIGN and label == MINUS:
                    label, binding = NEG, UNARY
                elif kind != OPEN and kind != PREFIX:
                    fault = NO_OPERAND
                    break
                elif negated and tight == NUMBERS_AND_BRACKETS and label == NO_LABEL:
                    frames[top, _BINDING] = ATOM
            else:
                if kind <= VARIABLE or kind in (OPEN, PREFIX):
                    fault = NO_OPERATOR
                    break
                least = max(COMPARISON, binding + int(binding in (COMPARISON, POWER)))
                closing, chained = kind == CLOSE, False
                while frames[top, _BINDING] >= least or (closing and top > 0):
                    own, first = frames[top, _LABEL], frames[top, _START]
                    chained = weighted and kind == SIGN and own == label
                    if chained:
                        break
                    top -= 1
                    if frames[top + 1, _BINDING] == BRACKET:
                        least, closing = ATOM + 1, False
                        if own == NO_LABEL:
                            continue
                    weighs = own == TIMES and bare == first + 1 == count - 1
                    if own == NO_LABEL and count == first + 1:
                        weights[first] = -weights[first]
                    elif weighted and weighs and post[first, _LABEL] == CONSTANT:
                        post[first, _LABEL], count, bare = post[bare, _LABEL], count - 1, -1
                    else:
                        post[count, _LABEL], weights[count] = NEG if own == NO_LABEL else own, 1.0
                        for field in range(_ARITY, _BINDING):
                            post[count, field] = frames[top + 1, field]
                        count += 1
                if kind == COMMA and frames[top, _LABEL] == NO_LABEL:
                    if top == 0 or frames[top - 1, _LABEL] != PIECEWISE:
                        fault = STRAY
                        break
                    frames[top, _LABEL] = PIECE
                if closing or (binding == COMPARISON and frames[top, _BINDING] == COMPARISON):
                    fault = STRAY if closing else CHAINED
                    break
                want_operand = kind != CLOSE
                frames[top, _ARITY] += int(chained or kind == COMMA)
                if chained or kind != SIGN:
                    continue
                start, arity = post[count - 1, _START], 2
            top += 1
            frames[top, _LABEL], frames[top, _ARITY], frames[top, _START] = label, arity, start
            frames[top, _WORD], frames[top, _BINDING] = at, binding
        if fault == FINE and top:
            fault, blamed = UNCLOSED, frames[top, _WORD]
        if fault != FINE:
            faults[tree, _FAULT], faults[tree, _BLAMED] = fault, blamed
            continue

        # Prefix order is by subtree start, and among subtrees that start together, outermost first.
        for node in range(count):
            places[node] = 0
            places[post[node, _START]] += 1
        for node in range(count):
            places[node] = done = done + places[node]
        for node in range(count):
            label, arity = post[node, _LABEL], post[node, _ARITY]
            symbol = latest[label]
            while symbol >= 0 and symbols[symbol, _ARITY] != arity:
                symbol = symbols[symbol, _EARLIER]
            if symbol < 0:
                symbols[made, _LABEL], symbols[made, _ARITY] = label, arity
                symbols[made, _EARLIER] = latest[label]
                symbol = latest[label] = made
                made += 1
            places[post[node, _START]] -= 1
            place = places[post[node, _START]]
            nodes[place], values[place], origins[place] = symbol, weights[node], post[node, _WORD]
        lengths[tree] = count
    return symbols[:made, :_EARLIER], nodes[:done], values[:done], origins[:done], lengths, faults
