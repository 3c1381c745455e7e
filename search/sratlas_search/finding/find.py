"""Finding formulas from start to end.

The search for laws runs first. If it explains the target with a short formula, that is the answer.
Otherwise the evolutionary search of `seeding` goes on from its formulas, and the one that should do
best on new rows is chosen. A target that scatters by large factors is also searched as a logarithm.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from sratlas_core.arrays import F64, I64
from sratlas_core.evaluate import evaluate
from sratlas_core.rewrite import expressible
from sratlas_core.trees import Trees
from sratlas_search.finding.findings import Findings, Found, Knowledge, Progress
from sratlas_search.finding.fronts import as_found, front_around, normalised
from sratlas_search.finding.logarithm import reconsidered
from sratlas_search.laws import scatter, tuning
from sratlas_search.laws.language import OPERATORS, Language
from sratlas_search.laws.pool import Pool
from sratlas_search.laws.reducing import guesses_from_units
from sratlas_search.laws.stages import Stages
from sratlas_search.laws.table import Sample
from sratlas_search.outliers import wild_residuals

if TYPE_CHECKING:
    from sratlas_search.seeding.finalists import Finalists

_STAGE = tuning.Finding


@np.errstate(all="ignore")
def find_formulas(
    X: F64,
    y: F64,
    weights: F64 | None,
    knowledge: Knowledge,
    *,
    effort: float,
    random_state: int,
    progress: Progress | None = None,
) -> Findings:
    """Find formulas for y. All numbers must be finite, and the weights must not be negative."""
    finder = _Finder(X, y, weights, knowledge, effort, random_state, progress)
    findings = finder.run()

    def search(target: F64, counted: F64) -> Findings:
        """Search without the caller's knowledge, which is about y and is applied to the results."""
        waiting = progress and (lambda *_: progress(finder.share, lambda: findings))
        known = Knowledge(max_length=knowledge.max_length)
        return _Finder(X, target, counted, known, effort, random_state, waiting).run()

    return reconsidered(findings, X, y, finder.stages, finder.sample, search)


class _Finder:
    def __init__(
        self, X: F64, y: F64, weights: F64 | None, knowledge: Knowledge, effort: float,
        random_state: int, progress: Progress | None,
    ) -> None:  # fmt: skip
        self.X, self.y, self.weights, self.knowledge = X, y, weights, knowledge
        self.effort, self.random_state, self.progress = effort, random_state, progress
        self.guesses = knowledge.guesses or Trees.from_prefixes([])
        self.sample = sample = Sample.of(X, y, weights, self.guesses, random_state)
        language = Language(
            knowledge.operators or OPERATORS,
            knowledge.max_length,
            knowledge.nesting,
            knowledge.dimensions,
            knowledge.operators or frozenset(),
        )
        self.share = 0.0
        self.stages = Stages(
            Pool(sample.X, sample.y, sample.weights),
            sample.narrowed(language),
            effort,
            self._carry_on,
        )

    def run(self) -> Findings:
        stages = self.stages
        stages.run([*filter(None, self.sample.formulas(self.guesses)), *guesses_from_units(stages)])
        can_evolve = {"add", "mul"} <= expressible(stages.language.operators)
        if stages.stopped or stages.is_convincing or not can_evolve:
            return self._from_laws()
        # The evolutionary search has many kernels to load, which a short law does not wait for.
        from sratlas_search.seeding.finalists import find_finalists

        laws, chosen = self._laws()
        relative = scatter.span(stages.pool.y) > _STAGE.relative_span
        softness = stages.search.softness if relative else math.inf
        outcome = partial(self._from_finalists, laws, chosen, softness)
        begun = self.share

        def report(share: float, so_far: Callable[[], Finalists]) -> bool:
            self.share = begun + (1 - begun) * share
            stages.stopped = bool(
                self.progress and not self.progress(self.share, lambda: outcome(so_far()))
            )
            return not stages.stopped

        trees = Trees.concatenate([found.tree for found in laws])
        promising = stages.search.archive.best.error < tuning.Stages.promising
        finalists = find_finalists(
            self.X, self.y, self._weights(laws[chosen], softness),
            max_length=self.knowledge.max_length, operators=self.knowledge.operators,
            effort=self.effort * (_STAGE.evolving_after_promise if promising else _STAGE.evolving),
            random_state=self.random_state,
            start=Trees.concatenate([trees, self.guesses]), rivals=trees, progress=report,
        )  # fmt: skip
        before, errors = stages.search.archive.best, finalists.errors[: finalists.own]
        close = np.flatnonzero(errors < min(_STAGE.close, _STAGE.wrong * before.error))
        if len(close) and not stages.stopped:
            tried = sorted({*close[: _STAGE.adopted], close[finalists.losses[close].argmin()]})
            stages.adopt(filter(None, self.sample.formulas(finalists.trees[np.array(tried)])))
        if stages.stopped:
            return outcome(finalists)
        best, many = stages.search.archive.best, len(self.y) >= _STAGE.many_rows
        tested = many and best.cost < _STAGE.short and best.error < _STAGE.close
        is_law = stages.is_close or tested or self._holds_its_own(finalists)
        return self._from_laws() if is_law else outcome(finalists)

    def _holds_its_own(self, finalists: Finalists) -> bool:
        """Say whether the best law fits nearly as well as the chosen model, and is no longer.

        There must be so many rows for its constants that they cannot have overfitted.
        """
        law, rows = self.stages.law(), self.sample.rows[~self.stages.pool.wild]
        tree = self.sample.widened(Trees.from_prefixes([law.prefix]))
        trees = Trees.concatenate([tree, finalists.trees[finalists.chosen]])
        y, weights = self.y[rows], None if self.weights is None else self.weights[rows]
        errors = np.average((evaluate(trees, self.X[rows]) - y) ** 2, axis=1, weights=weights)
        loss, saved = len(y) / 2 * np.log(errors[0] / errors[1]), np.diff(trees.lengths)[0]
        slight = errors[0] - errors[1] < _STAGE.slight * y.var() or loss < _STAGE.per_node * saved
        optimism = errors[0] / y.var() * 2 * (law.fitted + 1) / len(y)  # as Akaike estimates it
        return bool(saved >= 0 and slight and loss < _STAGE.chance and optimism < _STAGE.optimism)

    def _carry_on(self, share: float) -> bool:
        self.share = share
        return self.progress is None or self.progress(share, self._from_laws)

    def _laws(self) -> tuple[list[Found], int]:
        """Return the front of the search for laws, and the place of the best one in it."""
        archive, stages = self.stages.search.archive, self.stages
        best = archive.best
        most = best.length + _STAGE.plausible
        others = (law for law in archive.laws.values() if law is not best)
        laws = [best, *(law for law in others if law.error > best.error or law.length < most)]
        chosen = 0
        for show in (lambda law: law, stages.law):  # showing a formula may change its length
            laws = [show(law) for law in laws]
            lengths, errors = [len(law.prefix) for law in laws], [law.error for law in laws]
            places, chosen = front_around(lengths, errors, chosen)
            laws = [laws[k] for k in places[: chosen + 1 + _STAGE.longer]]
        return [as_found(law, best, stages.language, self.sample) for law in laws], chosen

    def _from_laws(self) -> Findings:
        laws, chosen = self._laws()
        stages, wild = self.stages, self.sample.rows[self.stages.pool.wild]
        weights = self._weights(laws[chosen], stages.search.softness)
        if len(self.sample.rows) == tuning.Sampling.rows:  # there are rows that it has not seen
            used = np.flatnonzero(weights)
            rows = used if len(used) < len(weights) else slice(None)
            predicted = evaluate(laws[chosen].tree, self.X)[0][rows]
            wild = used[wild_residuals(self.X[rows], self.y[rows], predicted, weights[rows])]
        return self._findings(laws, chosen, np.sort(wild), stages.search.softness)

    def _from_finalists(
        self, laws: list[Found], law: int, softness: float, finalists: Finalists
    ) -> Findings:
        """Choose by the expected error on new rows, with a small head start for the best law."""
        lengths = 0.5 * len(self.sample.y) * finalists.losses
        own = [
            normalised(finalists.trees[k], self.stages, self.sample, lengths[k])
            for k in range(finalists.own)
        ]
        losses = finalists.losses.copy()
        losses[finalists.own + law] -= _STAGE.head_start / len(self.sample.y)
        options = [
            (found, loss) for found, loss in zip([*own, *laws], losses, strict=True) if found
        ]
        founds = [found for found, _ in options]
        best = min(range(len(options)), key=lambda k: options[k][1])
        weights = self._weights(laws[law], softness)
        weights[finalists.wild] = 0
        rows = self.sample.rows
        outputs = evaluate(Trees.concatenate([found.tree for found in founds]), self.X[rows])
        errors = np.nan_to_num((outputs - self.y[rows]) ** 2, nan=np.inf)[:, weights[rows] > 0]
        errors = errors @ weights[rows][weights[rows] > 0]
        places, chosen = front_around(
            [int(f.tree.lengths[0]) for f in founds], errors.tolist(), best
        )
        return self._findings([founds[k] for k in places], chosen, finalists.wild, softness)

    def _weights(self, found: Found, softness: float) -> F64:
        """Return the weights of all the rows, given a formula that says how large the law is."""
        weights = np.ones(len(self.y)) if self.weights is None else self.weights.copy()
        if softness < math.inf:
            sizes = evaluate(found.tree, self.X)[0]
            weights /= (
                scatter.relative_scale(np.where(np.isfinite(sizes), sizes, self.y), softness) ** 2
            )
        return weights

    def _findings(self, front: list[Found], chosen: int, wild: I64, softness: float) -> Findings:
        weights = self._weights(front[chosen], softness)
        weights[wild] = 0
        scale = partial(scatter.relative_scale, softness=softness)
        return Findings(tuple(front), chosen, wild, weights, scale)
