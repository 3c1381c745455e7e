"""Drawing library terms and placing them on the caller's columns."""

from copy import copy
from dataclasses import dataclass, field

import numpy as np

from sratlas_core.arrays import F32, F64, I64, Array, Bools, plain
from sratlas_core.evaluate import evaluate
from sratlas_core.jit import summing_kernel
from sratlas_core.trees import Kind, Trees, variable
from sratlas_search.expressions.library import SLOTS, Library
from sratlas_search.records import for_kernel
from sratlas_search.seeding import tuning
from sratlas_search.seeding.forms import Term, apply, folded, times
from sratlas_search.seeding.functions import INV, PLAIN
from sratlas_search.seeding.rules import Rules
from sratlas_search.seeding.sample import Sample

_NATURAL, _SCALED, _CENTRED, _SHIFTED = range(4)
"""The kinds of scaling. A column has one of each of the first three, and many shifted ones."""


@dataclass(frozen=True)
class Dictionary:
    """Library terms placed on the caller's columns, with their outputs, shortest first.

    Each variable slot of a term holds a scaling, which is `scale*column + shift`.
    """

    library: Library
    entries: I64
    """Each entry's term in the library."""
    scalings: I64
    """(entries, slots): the row of `affine` that each slot holds."""
    lifts: F64
    """The constant that is added to each entry's divisor."""
    affine: F64
    """(scalings, 3): each scaling's column, scale and shift."""
    units: F32
    """(entries, rows): the outputs, with zero mean and unit variance."""
    moments: F64
    """(entries, 4): the outputs' mean and standard deviation, and the least and largest `units`."""
    lengths: I64
    """About how many nodes each entry takes."""
    _terms: dict[int, Term] = field(default_factory=dict)
    _columns: dict[int, Term] = field(default_factory=dict)

    def term(self, which: int) -> Term:
        """Return an entry as a term over the columns themselves."""
        if which not in self._terms:
            self._terms.setdefault(which, self._fold(which))
        return self._terms[which]

    def _fold(self, which: int) -> Term:
        entry = int(self.entries[which])
        slots = [self._scaled(row) for row in self.scalings[which].tolist()]
        above, below = self.library.halves(entry)
        term = folded(above, slots)
        if self.library.terms.denominator[entry] >= 0:
            term = times(term, apply(INV, float(self.lifts[which]), [folded(below, slots)]))
        return Term(term.coefficient, term.factors, (entry,))

    def _scaled(self, row: int) -> Term:
        if row not in self._columns:
            column, scale, shift = self.affine[row].tolist()
            self._columns.setdefault(row, apply(PLAIN, shift, [Term(scale, (int(column),))]))
        return self._columns[row]


class Supply:
    """Draws dictionaries from the terms that an engine can write, simple ones most often."""

    def __init__(self, library: Library, rules: Rules, sample: Sample) -> None:
        self._library, self._rows, self._box = library, sample.rows, sample.boxes[0]
        tuned = tuning.Drawing
        self._leaf = 0 if rules.weighted else 1
        columns, refs = len(sample.rows), np.minimum(library.terms.refs, len(tuned.shares))
        weights = library.within(rules.writable) * tuned.complexity_odds**-library.extras
        # Terms over more slots have more ways to lie on the columns, and so need more draws.
        second, third = (min(columns - taken, tuned.spare_columns) for taken in (1, 2))
        ways = np.cumprod([1.0, 1, second / 2, third / 3]).clip(0)
        weights *= ways[library.slots]
        totals = np.bincount(refs, weights)
        weights *= np.array([0, *tuned.shares])[refs] / np.where(totals > 0, totals, 1)[refs]
        self._chances = np.cumsum(weights) / weights.sum()

    def on(self, sample: Sample) -> Supply:
        """Return the same supply for other rows of the same table."""
        moved = copy(self)
        moved._rows = sample.rows
        return moved

    @np.errstate(all="ignore")
    def draw(self, size: int, relevance: F64, random: np.random.Generator) -> Dictionary:
        """Draw a dictionary of at most `size` terms, and each column by itself.

        The terms take columns in proportion to their `relevance`. Repeats are dropped, and so are
        terms that are undefined, constant or a single spike on the rows.
        """
        tuned = tuning.Drawing
        library, count = self._library, len(self._rows)
        entries = np.r_[np.zeros(count, np.int64), self._chances.searchsorted(random.random(size))]
        columns = _distinct(relevance, len(entries), random)
        columns[:count, 0] = np.arange(count)
        affine, each = self._scalings(random)
        kinds = random.choice(_SHIFTED + 1, (len(entries), 1), p=tuned.scaling_chances)
        shifted = random.integers(_SCALED, each, columns.shape)
        kinds[:count] = _SCALED
        scalings = columns * each + np.where(kinds == _SHIFTED, shifted, kinds)
        scalings = np.take_along_axis(scalings, library.ranks[entries], axis=1)
        divided = library.terms.denominator[entries] >= 0
        lifted = divided & (random.random(len(entries)) < tuned.lift_chance)
        lifts = lifted * random.uniform(*tuned.lift_range, len(entries))
        keys = np.column_stack([entries, np.where(library.uses[entries], scalings, 0), lifts > 0])
        _, kept = np.unique(keys @ random.integers(2**62, size=keys.shape[1]), return_index=True)
        entries, scalings, lifts = entries[kept], scalings[kept], lifts[kept]

        X = (self._rows[affine[:, 0].astype(int)] * affine[:, 1:2] + affine[:, 2:]).T
        above, below = (evaluate(_onto(half, scalings), X) for half in library.parts(entries))
        units, moments = np.empty(above.shape, np.float32), np.empty((len(entries), 4))
        _standardise(above, below, lifts, entries == 0, for_kernel(tuned), units, moments)
        shifts = ((affine[scalings, 2] != 0) & library.uses[entries]).sum(axis=1)
        # Each constant takes two nodes: itself, and the operator that joins it.
        lengths = library.terms.lengths[entries] + 2 * (
            shifts + (lifts > 0) + self._leaf * library.extras[entries].astype(int)
        )
        good = np.flatnonzero(moments[:, 1] > 0)
        good = good[np.argsort(lengths[good], kind="stable")]
        parts = (
            entries[good],
            scalings[good],
            lifts[good],
            affine,
            units[good],
            moments[good],
            lengths[good],
        )
        return Dictionary(library, *parts)

    def _scalings(self, random: np.random.Generator) -> tuple[F64, int]:
        """Return the scalings for `Dictionary.affine`, and how many each column has.

        A column comes as it is, scaled, centred, and then shifted to random places at random
        widths.
        """
        tuned = tuning.Drawing
        rows, (low, high) = self._rows, self._box.T
        count, each = (
            len(rows),
            int(np.clip(tuned.scalings // len(rows), *tuned.scalings_per_column)),
        )
        unit = np.maximum(np.abs(low), np.abs(high))
        deviation = (rows / unit[:, None]).std(axis=1) * unit
        spread = np.maximum(deviation, (high - low) / tuned.least_spread)
        scales = (
            random.choice([-1, 1], (count, each))
            * np.exp(random.uniform(*tuned.shifted_log_scales, (count, each)))
            / spread[:, None]
        )
        centres = np.take_along_axis(rows, random.integers(rows.shape[1], size=(count, each)), 1)
        # Some lie wholly on one side of zero, for logarithms and divisors.
        gaps = np.exp(random.uniform(*tuned.one_sided_log_gaps, (count, each)))
        outside = (high - low)[:, None] * gaps
        beyond = np.where(scales > 0, low[:, None] - outside, high[:, None] + outside)
        one_sided = np.s_[:, _SHIFTED :: tuned.one_sided_every]
        centres[one_sided] = beyond[one_sided]
        scales[one_sided] /= tuned.one_sided_shrink
        scales[:, _NATURAL] = 1.0
        scales[:, _SCALED] = np.exp(random.uniform(*tuned.scaled_log_peaks, count)) / unit
        scales[:, _CENTRED] = np.exp(random.uniform(*tuned.centred_log_scales, count)) / spread
        centres[:, :_CENTRED], centres[:, _CENTRED] = 0, rows.mean(axis=1)
        numbers = np.repeat(np.arange(count), each)
        return np.column_stack([numbers, scales.ravel(), -(scales * centres).ravel()]), each


def _distinct(relevance: F64, count: int, random: np.random.Generator) -> I64:
    """Return (count, SLOTS) columns, distinct within a row as far as there are enough."""
    columns = random.choice(len(relevance), (count, SLOTS), p=relevance / relevance.sum())
    for slot in range(1, min(SLOTS, len(relevance))):
        # A repeat is drawn again from the other columns, by stepping over those that are taken.
        again = (columns[:, :slot] == columns[:, slot, None]).any(axis=1)
        fresh = random.integers(len(relevance) - slot, size=again.sum())
        for taken in np.sort(columns[again, :slot]).T:
            fresh += fresh >= taken
        columns[again, slot] = fresh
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
def _standardise(
    above: F64, below: F64, lifts: F64, bare: Bools, tuned: tuning.Drawing, units: F32, moments: F64
) -> None:
    """Fill in a dictionary's `units` and `moments` from its numerators and divisors.

    An entry that has a pole, is constant or is a single spike gets a standard deviation of 0. The
    `bare` entries are the caller's own columns, which are kept even if they are spikes.
    """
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
        usable = tuned.least_variation * abs(mean) < deviation < tuned.largest_deviation
        usable &= negative % n == 0
        usable &= bare[entry] or max(-least, most) ** 2 < max(
            tuned.spike_share * n, tuned.least_spike
        )
        moments[entry, 0], moments[entry, 1] = mean, deviation if usable else 0.0
        moments[entry, 2], moments[entry, 3] = least, most
