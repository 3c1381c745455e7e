"""Drawing library terms and placing them on the caller's columns."""

from dataclasses import dataclass, field

import numpy as np

from sratlas_core.arrays import F32, F64, I64, Array, Bools, plain
from sratlas_core.evaluate import evaluate
from sratlas_core.intervals import INV, PLAIN
from sratlas_core.jit import summing_kernel
from sratlas_core.trees import Kind, Trees, variable
from sratlas_search.expressions.library import SLOTS, Library
from sratlas_search.seeding.forms import Term, apply, folded, times
from sratlas_search.seeding.rules import Rules
from sratlas_search.seeding.sample import Sample

_SHARES = (0.2, 0.35, 0.3, 0.15)
"""Of a dictionary, by number of references; longer terms share the last."""
_OCCAM = 5.0
"""Each function, sum or division makes a term this many times less likely."""
_NATURAL, _SCALED, _CENTRED, _SHIFTED = range(4)


@dataclass(frozen=True)
class Dictionary:
    """Library terms whose slots hold views. A view is `scale*column + shift`."""

    library: Library
    entries: I64
    views: I64
    """(entries, slots)"""
    lifts: F64
    """What is added to each one's divisor."""
    affine: F64
    """(views, 3): column, scale and shift."""
    units: F32
    """(entries, rows): the outputs, with zero mean and unit variance."""
    moments: F64
    """(entries, 4): the mean and the deviation taken out, and the least and largest unit value."""
    lengths: I64
    """About how many nodes each takes."""
    _terms: dict[int, Term] = field(default_factory=dict)

    def term(self, which: int) -> Term:
        """Return an entry with its views folded in."""
        if which not in self._terms:
            self._terms.setdefault(which, self._fold(which))
        return self._terms[which]

    def _fold(self, which: int) -> Term:
        entry, slots = int(self.entries[which]), []
        for column, scale, shift in self.affine[self.views[which]].tolist():
            slots.append(apply(PLAIN, shift, [Term(scale, (int(column),))]))
        above, below = self.library.halves(entry)
        divisor = apply(INV, float(self.lifts[which]), [folded(below, slots)])
        return times(Term(1.0, (), (entry,)), times(folded(above, slots), divisor))


class Supply:
    """Draws dictionaries from the terms that an engine can write, simple ones most often."""

    def __init__(self, library: Library, rules: Rules, sample: Sample) -> None:
        self._library, self._rows, self._box = library, sample.rows, sample.boxes[0]
        self._leaf = 0 if rules.weighted else 1
        columns, refs = len(sample.rows), np.minimum(library.terms.refs, len(_SHARES))
        weights = library.within(rules.writable) * _OCCAM**-library.extras
        # Terms over more slots have more ways to lie on the columns, and so need more draws.
        ways = np.cumprod([1.0, 1, min(columns - 1, 8) / 2, min(columns - 2, 8) / 3]).clip(0)
        weights *= ways[library.slots]
        totals = np.bincount(refs, weights)
        weights *= np.array([0, *_SHARES])[refs] / np.where(totals > 0, totals, 1)[refs]
        self._chances = np.cumsum(weights) / weights.sum()

    @np.errstate(all="ignore")
    def draw(self, size: int, relevance: F64, random: np.random.Generator) -> Dictionary:
        """Every column comes once by itself, and the others take columns by their relevance."""
        library, count = self._library, len(self._rows)
        entries = np.r_[np.zeros(count, np.int64), self._chances.searchsorted(random.random(size))]
        columns = _distinct(relevance, len(entries), random)
        columns[:count, 0] = np.arange(count)
        affine, each = self._views(random)
        kinds = random.choice(4, (len(entries), 1), p=[0.15, 0.2, 0.2, 0.45])
        shifted = random.integers(_SCALED, each, columns.shape)
        kinds[:count] = _SCALED
        views = columns * each + np.where(kinds == _SHIFTED, shifted, kinds)
        views = np.take_along_axis(views, library.ranks[entries], axis=1)
        divided = library.terms.denominator[entries] >= 0
        lifts = divided * (random.random(len(entries)) < 0.6) * random.uniform(0.5, 2, len(entries))
        keys = np.column_stack([entries, np.where(library.uses[entries], views, 0), lifts > 0])
        _, kept = np.unique(keys @ random.integers(2**62, size=keys.shape[1]), return_index=True)
        entries, views, lifts = entries[kept], views[kept], lifts[kept]

        X = (self._rows[affine[:, 0].astype(int)] * affine[:, 1:2] + affine[:, 2:]).T
        above, below = (evaluate(_onto(half, views), X) for half in library.parts(entries))
        units, moments = np.empty(above.shape, np.float32), np.empty((len(entries), 4))
        _standardise(above, below, lifts, entries == 0, units, moments)
        shifts = ((affine[views, 2] != 0) & library.uses[entries]).sum(axis=1)
        lengths = library.terms.lengths[entries] + 2 * (
            shifts + (lifts > 0) + self._leaf * library.extras[entries].astype(int)
        )
        good = np.flatnonzero(moments[:, 1] > 0)
        good = good[np.argsort(lengths[good], kind="stable")]
        parts = (
            entries[good],
            views[good],
            lifts[good],
            affine,
            units[good],
            moments[good],
            lengths[good],
        )
        return Dictionary(library, *parts)

    def _views(self, random: np.random.Generator) -> tuple[F64, int]:
        """Each column as it is, scaled, centred, and then about random places at random widths."""
        rows, (low, high) = self._rows, self._box.T
        count, each = len(rows), int(np.clip(600 // len(rows), 8, 64))
        unit = np.maximum(np.abs(low), np.abs(high))
        spread = np.maximum((rows / unit[:, None]).std(axis=1) * unit, (high - low) / 100)
        scales = (
            random.choice([-1, 1], (count, each))
            * np.exp(random.uniform(-1, 2.3, (count, each)))
            / spread[:, None]
        )
        centres = np.take_along_axis(rows, random.integers(rows.shape[1], size=(count, each)), 1)
        # A third lie wholly on one side of zero, for logarithms and divisors.
        outside = (high - low)[:, None] * np.exp(random.uniform(-4, 0, (count, each)))
        beyond = np.where(scales > 0, low[:, None] - outside, high[:, None] + outside)
        centres[:, _SHIFTED::3], scales[:, _SHIFTED::3] = (
            beyond[:, _SHIFTED::3],
            scales[:, _SHIFTED::3] / 3,
        )
        scales[:, _NATURAL], scales[:, _SCALED] = 1.0, np.exp(random.uniform(0, 2, count)) / unit
        scales[:, _CENTRED] = np.exp(random.uniform(-1, 0.7, count)) / spread
        centres[:, :_CENTRED], centres[:, _CENTRED] = 0, rows.mean(axis=1)
        numbers = np.repeat(np.arange(count), each)
        return np.column_stack([numbers, scales.ravel(), -(scales * centres).ravel()]), each


def _distinct(relevance: F64, count: int, random: np.random.Generator) -> I64:
    """Return (count, SLOTS) columns, distinct within a row as far as there are enough."""
    columns = random.choice(len(relevance), (count, SLOTS), p=relevance / relevance.sum())
    for slot in range(1, min(SLOTS, len(relevance))):
        while (again := (columns[:, :slot] == columns[:, slot, None]).any(axis=1)).any():
            columns[again, slot] = random.integers(len(relevance), size=again.sum())
    return columns


def _onto(trees: Trees, columns: Array) -> Trees:
    """Replace each tree's slots by its own row of `columns`."""
    slots = np.array([s.column if s.kind == Kind.VARIABLE else -1 for s in trees.symbols])
    at = np.flatnonzero(slots[trees.nodes] >= 0)
    owners = np.repeat(np.arange(len(trees)), trees.lengths)[at]
    nodes = trees.nodes.copy()
    nodes[at] = len(trees.symbols) + columns[owners, slots[trees.nodes[at]]]
    symbols = (*trees.symbols, *map(variable, range(columns.max() + 1)))
    return Trees(symbols, plain(nodes, np.int32), trees.values, trees.offsets)


@summing_kernel
def _standardise(above: F64, below: F64, lifts: F64, bare: Bools, units: F32, moments: F64) -> None:
    """Fill in the quotients. A pole, a constant or a spike of our making gets a deviation of 0."""
    n = above.shape[1]
    for entry in range(len(above)):
        values, negative, mean, squares = above[entry], 0, 0.0, 0.0
        for i in range(n):
            divisor = below[entry, i] + lifts[entry]
            negative += divisor < 0
            values[i] /= divisor
            mean += values[i]
        mean /= n
        for i in range(n):
            squares += (values[i] - mean) ** 2
        deviation, least, most = np.sqrt(squares / n), 0.0, 0.0
        for i in range(n):
            value = units[entry, i] = (values[i] - mean) * (1 / deviation)
            least, most = min(least, value), max(most, value)
        usable = 1e-9 * abs(mean) < deviation < 1e150 and negative % n == 0
        usable &= bare[entry] or max(-least, most) ** 2 < max(0.7 * n, 12)
        moments[entry, 0], moments[entry, 1] = mean, deviation if usable else 0.0
        moments[entry, 2], moments[entry, 3] = least, most
