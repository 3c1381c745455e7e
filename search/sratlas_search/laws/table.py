"""A caller's table as the search for laws takes it: some rows in random order, and some columns."""

from dataclasses import dataclass, replace

import numpy as np

from sratlas_core.arrays import F64, I64
from sratlas_core.trees import Kind, Symbol, Trees
from sratlas_search.laws import tuning
from sratlas_search.laws.formula import Sum
from sratlas_search.laws.language import Language
from sratlas_search.laws.reading import read

_STAGE = tuning.Sampling


@dataclass(frozen=True)
class Sample:
    """The searched part of a table."""

    X: F64
    y: F64
    weights: F64 | None
    rows: I64
    columns: list[int]
    """The places of its rows and columns in the caller's table."""

    @staticmethod
    def of(X: F64, y: F64, weights: F64 | None, guesses: Trees, random_state: int) -> Sample:
        """Draw rows that have weight, and keep the columns that guesses name or that may matter."""
        places = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
        random = np.random.default_rng(random_state)
        rows = random.choice(places, min(len(places), _STAGE.rows), replace=False)
        named = {symbol.column for symbol in guesses.symbols if symbol.kind == Kind.VARIABLE}
        useful = _useful_columns(X[rows[: _STAGE.ranked_rows]], y[rows[: _STAGE.ranked_rows]])
        columns = sorted(named.union(useful) & set(range(X.shape[1]))) or [0]
        uneven = weights is not None and np.ptp(weights[rows]) > 0
        kept = weights[rows] / weights[rows].max() if weights is not None and uneven else None
        return Sample(X[np.ix_(rows, columns)], y[rows], kept, rows, columns)

    def narrowed(self, language: Language) -> Language:
        """Return a language with the units of only the searched columns."""
        if language.dimensions is None:
            return language
        return replace(language, dimensions=language.dimensions[[*self.columns, -1]])

    def formulas(self, trees: Trees) -> list[Sum | None]:
        """Read trees over the caller's columns as formulas over the searched ones."""
        places = {column: place for place, column in enumerate(self.columns)}
        others = trees.find(lambda s: s.kind == Kind.VARIABLE and s.column not in places)
        trees = trees.without(dict.fromkeys(others, "it has a column that is not searched"))
        return read(trees.relabel(lambda s: _moved(s, places.get(s.column, 0))))

    def widened(self, trees: Trees) -> Trees:
        """Return trees over the searched columns as trees over the caller's."""
        return trees.relabel(lambda s: _moved(s, self.columns[s.column]))


def _moved(symbol: Symbol, column: int) -> Symbol:
    return symbol._replace(column=column) if symbol.kind == Kind.VARIABLE else symbol


def _useful_columns(X: F64, y: F64) -> list[int]:
    """Return the distinct columns that vary. Of too many, forward selection on ranks picks."""
    varied = np.flatnonzero(X.min(axis=0) < X.max(axis=0))
    varied = np.array(list({X[:, j].tobytes(): j for j in varied[::-1]}.values()), np.int64)
    varied.sort()
    if len(varied) <= _STAGE.columns:
        return list(varied.tolist())
    ranks = np.column_stack([_ranks(column) for column in (*X.T[varied], y)])
    alone, chosen = np.abs(ranks[:, -1] @ ranks[:, :-1]), list[int]()
    for _ in range(min(_STAGE.columns * 2 // 3, len(y) - 2)):
        sizes = np.linalg.norm(ranks[:, :-1], axis=0) + _STAGE.collinear
        chosen.append(int(np.argmax(np.abs(ranks[:, -1] @ ranks[:, :-1]) / sizes)))
        unit = ranks[:, chosen[-1]] / sizes[chosen[-1]]
        ranks -= np.outer(unit, unit @ ranks)
    ordered = dict.fromkeys([*chosen, *np.argsort(-alone, stable=True).tolist()])
    return list(varied[list(ordered)[: _STAGE.columns]].tolist())


def _ranks(values: F64) -> F64:
    """Return the ranks of values, centred and of unit length."""
    ordered = np.sort(values)
    ranks = (
        np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right") - len(values)
    )
    return np.asarray(ranks / (np.linalg.norm(ranks) or 1))
