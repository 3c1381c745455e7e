"""Candidates for seeds, and their making into finished seeds."""

from dataclasses import dataclass

import numpy as np

from sratlas_core.arrays import F64, Array, Ragged
from sratlas_core.evaluate import evaluate
from sratlas_core.trees import CONSTANT, Trees
from sratlas_service.seeding.rules import Rules


@dataclass(frozen=True)
class Candidates:
    trees: Trees
    r2: F64
    sources: Array
    """For each, the tuple of stored expressions that it was made from."""

    def __len__(self) -> int:
        return len(self.trees)

    def __getitem__(self, which: Array) -> "Candidates":
        return Candidates(self.trees[which], self.r2[which], self.sources[which])

    @staticmethod
    def concatenate(parts: list["Candidates"]) -> "Candidates":
        return Candidates(
            Trees.concatenate([part.trees for part in parts]),
            np.concatenate([np.zeros(0), *(part.r2 for part in parts)]),
            np.concatenate([np.zeros(0, object), *(part.sources for part in parts)]),
        )


def finish(candidates: Candidates, X: F64, y: F64, rules: Rules) -> Candidates:
    """Scale candidates to the target on all rows, and keep those that obey the rules.

    The R² is that of the finished tree. A seed is dropped if the engine's protected operators
    would change its values, so that its text and the engine agree.
    """
    unit = np.abs(y).max()
    target = (y - y.mean()) / unit
    spread = target @ target
    finished, step = [], max(1, 2**23 // len(X))
    for start in range(0, len(candidates), step):
        part = candidates[np.arange(start, min(start + step, len(candidates)))]
        with np.errstate(all="ignore"):
            outputs = evaluate(part.trees, X)
            peaks = np.abs(outputs).max(axis=1)
            outputs /= peaks[:, None]
            means = outputs.mean(axis=1)
            outputs -= means[:, None]
            slopes = unit * np.einsum("ij,j->i", outputs, target) / (outputs**2).sum(axis=1)
            plain = rules.plain(_scaled(part.trees, slopes / peaks, y.mean() - slopes * means))
            values, native = evaluate(plain, X), rules.native(plain)
            r2 = 1 - (((values - y) / unit) ** 2).sum(axis=1) / spread
        good = rules.fit(plain) & np.isfinite(r2) & (r2 > 0)
        if native.symbols != plain.symbols:
            good &= (evaluate(native, X) == values).all(axis=1)
        finished.append(Candidates(plain, r2, part.sources)[np.flatnonzero(good)])
    return Candidates.concatenate(finished)


def _scaled(trees: Trees, slopes: F64, intercepts: F64) -> Trees:
    """Return `slope*tree + intercept` for each."""
    count = len(trees)
    pairs = Ragged.from_padded(np.arange(2 * count).reshape(2, count).T)

    def constants(values: F64) -> Trees:
        return Trees((CONSTANT,), np.zeros(count, np.int32), values, np.arange(count + 1))

    products = Trees.concatenate([constants(slopes), trees]).join("mul", pairs)
    return Trees.concatenate([products, constants(intercepts)]).join("add", pairs)
