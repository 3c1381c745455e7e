"""Splitting texts into words: names, numbers, signs and brackets. A call's name has its bracket."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sratlas_core.arrays import I32, I64, U8, Array, Ragged, offsets_of
from sratlas_core.lazy import compiled

_OTHER, _SPACE, _DIGIT, _LETTER = range(4)
_POINT, _PLUS, _MINUS, _STAR, _SLASH, _ONE, _OPEN = map(ord, ".+-*/1(")
_CLOSE, _PRIME, _HASH, _EQUALS, _OPEN_INDEX, _CLOSE_INDEX = map(ord, ")'#=[]")
_COMPARISONS = tuple(map(ord, "<>=!"))
_EXPONENTS, _QUOTES = tuple(map(ord, "eEf")), tuple(map(ord, "'\"`"))


@dataclass(frozen=True)
class Words:
    spellings: list[str]
    """The distinct words."""
    numeric: Array
    """Which of them are numbers."""
    items: I32
    """Each word's place in `spellings`."""
    offsets: I64
    """Where each text's words begin."""
    positions: I32
    """Where each word begins in its text."""

    def of(self, text: int) -> list[str]:
        """Return the words of one text."""
        items = self.items[self.offsets[text] : self.offsets[text + 1]]
        return [self.spellings[item] for item in items.tolist()]


def as_characters(texts: Sequence[str]) -> Ragged:
    """Return the code points of each text."""
    return _characters("".join(texts), texts)


def _characters(joined: str, texts: Sequence[str]) -> Ragged:
    data = bytearray(joined, "utf-32-le", "surrogatepass")
    return Ragged(np.frombuffer(data, np.int32), offsets_of(list(map(len, texts))))


def split(texts: Sequence[str], names: Ragged, inverse: bool, quick: bool) -> Words:
    """Split texts into words, with the compiled kernel if `quick`.

    The first of `names` that fits is one word, whatever it holds. With `inverse`, so is `1/`.
    """
    joined = "".join(texts)
    text = _characters(joined, texts)
    kinds = _ASCII
    if not joined.isascii():
        kinds = np.zeros(text.items.max() + 1, np.uint8)
        for character in set(joined):
            kinds[ord(character)] = _kind(character)
    run = compiled(_split, *_HELPERS) if quick else _split
    spans, *words = run(text.items, text.offsets, kinds, names.items, names.offsets, inverse)
    bounds = zip(spans[:, 0].tolist(), spans[:, 1].tolist(), strict=True)
    return Words([joined[start:stop] for start, stop in bounds], spans[:, 2] > 0, *words)


def _kind(character: str) -> int:
    if character.isalnum() or character == "_":
        return _DIGIT if "0" <= character <= "9" else _LETTER
    return _SPACE if character.isspace() else _OTHER


_ASCII = np.array([_kind(chr(code)) for code in range(128)], np.uint8)


def _split(
    text: I32, bounds: I64, kinds: U8, names: I32, name_bounds: I64, inverse: bool
) -> tuple[I32, I32, I64, I32]:
    """Return each distinct word's (start, stop, is a number), and the arrays of `Words`."""
    size = 16
    while size <= len(text):
        size *= 2
    table, spans, made = np.zeros(size, np.int32), np.empty((len(text), 3), np.int32), 0
    items, positions = np.empty(len(text), np.int32), np.empty(len(text), np.int32)
    offsets, count = np.zeros(len(bounds), np.int64), 0
    for which in range(len(bounds) - 1):
        stop = int(bounds[which + 1])
        at = _skip(text, kinds, int(bounds[which]), stop, _SPACE, _SPACE)
        while at < stop:
            end, numeric = _end_of_name(text, kinds, at, stop, names, name_bounds), False
            if inverse and end == at and at + 2 < stop and text[at] == _ONE:
                end += 2 * int(text[at + 1] == _SLASH and kinds[text[at + 2]] != _SPACE)
            if end == at:
                end = _end_of_number(text, kinds, at, stop)
                numeric = end > at
            if end == at:
                end = _end_of_word(text, kinds, at, stop)
            slot = 0
            for i in range(at, end):
                slot = (slot * 1_000_003 + int(text[i])) & (size - 1)
            while table[slot]:  # open addressing, with words counted from 1
                known = table[slot] - 1
                alike = spans[known, 1] - spans[known, 0] == end - at and spans[known, 2] == numeric
                if alike and _same(text, spans[known, 0], text, at, end - at):
                    break
                slot = (slot + 1) & (size - 1)
            if not table[slot]:
                spans[made, 0], spans[made, 1], spans[made, 2] = at, end, numeric
                made += 1
                table[slot] = made
            items[count], positions[count] = table[slot] - 1, at - bounds[which]
            count += 1
            at = _skip(text, kinds, end, stop, _SPACE, _SPACE)
        offsets[which + 1] = count
    return spans[:made], items[:count], offsets, positions[:count]


def _skip(text: I32, kinds: U8, at: int, stop: int, least: int, most: int) -> int:
    while at < stop and least <= kinds[text[at]] <= most:
        at += 1
    return at


def _same(a: I32, i: int, b: I32, j: int, length: int) -> bool:
    while length and a[i + length - 1] == b[j + length - 1]:
        length -= 1
    return length == 0


def _end_of_name(text: I32, kinds: U8, at: int, stop: int, names: I32, bounds: I64) -> int:
    for name in range(len(bounds) - 1):
        end = at + int(bounds[name + 1] - bounds[name])
        if end <= stop and _same(text, at, names, bounds[name], end - at):
            goes_on = end < stop and (kinds[text[end]] >= _DIGIT or text[end] == _POINT)
            if not (goes_on and kinds[text[end - 1]] >= _DIGIT):
                return end if end >= _end_of_number(text, kinds, at, stop) else at
    return at


def _end_of_number(text: I32, kinds: U8, at: int, stop: int) -> int:
    end = _skip(text, kinds, at, stop, _DIGIT, _DIGIT)
    if end < stop and text[end] == _POINT:
        end = _skip(text, kinds, end + 1, stop, _DIGIT, _DIGIT)
    if end == at or (end == at + 1 and text[at] == _POINT):
        return at
    if end + 1 < stop and text[end] in _EXPONENTS:
        digits = end + 1 + int(text[end + 1] == _PLUS or text[end + 1] == _MINUS)
        after = _skip(text, kinds, digits, stop, _DIGIT, _DIGIT)
        return after if after > digits else end
    return end


def _end_of_word(text: I32, kinds: U8, at: int, stop: int) -> int:
    first, end = text[at], at + 1
    if kinds[first] == _LETTER:
        end = _skip(text, kinds, at, stop, _DIGIT, _LETTER)
        if end + 1 < stop and text[end] == _POINT and kinds[text[end + 1]] == _LETTER:
            end = _skip(text, kinds, end + 1, stop, _DIGIT, _LETTER)
        while end < stop and text[end] == _PRIME:
            end += 1
        if end < stop and text[end] == _OPEN_INDEX:
            return _end_of_index(text, end, stop)
        return _end_of_call(text, end, _skip(text, kinds, end, stop, _SPACE, _SPACE), stop)
    if first >= _OPEN and first <= _SLASH:  # the commonest signs, which are neighbours in ASCII
        return end + int(first == _STAR and end < stop and text[end] == _STAR)
    if first in _QUOTES:
        while end < stop and (text[end] != first or (end + 1 < stop and text[end + 1] == first)):
            end += 1 + int(text[end] == first)  # a doubled quote stands for itself
        end = min(end + 1, stop)
        # SymPy calls a function with an odd name as Function('name')(x).
        return _end_of_call(text, end, end + int(end < stop and text[end] == _CLOSE), stop)
    if first == _HASH:
        return _skip(text, kinds, end, stop, _DIGIT, _DIGIT)
    if first == _OPEN_INDEX:
        return max(end, _end_of_index(text, at, stop))
    return end + int(first in _COMPARISONS and end < stop and text[end] == _EQUALS)


def _end_of_call(text: I32, end: int, bracket: int, stop: int) -> int:
    """Extend a name over the bracket that opens its arguments, or over both if it has none."""
    if bracket >= stop or text[bracket] != _OPEN:
        return end
    return bracket + 1 + int(bracket + 1 < stop and text[bracket + 1] == _CLOSE)


def _end_of_index(text: I32, at: int, stop: int) -> int:
    """Pass over an index or a unit in square brackets, if they are closed."""
    end = at + 1
    while end < stop and text[end] != _OPEN_INDEX and text[end] != _CLOSE_INDEX:
        end += 1
    return end + 1 if end < stop and text[end] == _CLOSE_INDEX else at


_HELPERS = _skip, _same, _end_of_name, _end_of_number, _end_of_word, _end_of_call, _end_of_index
