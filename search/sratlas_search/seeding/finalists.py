"""The search for callers who want a few models, not a population. It needs no atlas."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress

import numpy as np

from sratlas_core.arrays import F64, I64, Bools
from sratlas_core.dialects import dialect_named
from sratlas_core.trees import Trees
from sratlas_search.expressions.library import Library
from sratlas_search.seeding import selection, tuning
from sratlas_search.seeding.finishing import Finished, Finisher
from sratlas_search.seeding.judging import Verdict, judge
from sratlas_search.seeding.rules import Rules
from sratlas_search.seeding.running import Run
from sratlas_search.seeding.start import Start
from sratlas_search.seeding.table import Table

_NONE = Trees.from_prefixes([])


@dataclass(frozen=True)
class Finalists:
    """The best models of a search, and the caller's rivals, all judged by one rule."""

    trees: Trees
    """The search's own front by rising length, and then every rival in the caller's order. They
    are over the caller's columns and in the target's units."""
    own: int
    """How many of the trees are the search's own. It may be 0."""
    errors: F64
    """Each tree's expected squared error on new rows, as a share of the target's variance. Both
    are weighted, and leave out wild rows. So one minus this is the R² to expect."""
    losses: F64
    """The logarithm of that error plus a charge for size. The lowest should do best on new rows."""
    shrunken: Bools
    """Which trees have constants that were shrunk on purpose. Refitting would make them worse."""
    wild: I64
    """The rows that were not fitted, because their targets lie far from what the others suggest."""

    @property
    def chosen(self) -> int:
        """The place of the tree that should do best on new rows. There must be at least one."""
        return int(self.losses.argmin())


def find_finalists(
    X: F64,
    y: F64,
    weights: F64 | None,
    *,
    max_length: int,
    operators: frozenset[str] | None,
    effort: float,
    random_state: int,
    start: Trees = _NONE,
    rivals: Trees = _NONE,
    progress: Callable[[float, Callable[[], Finalists]], bool] | None = None,
) -> Finalists:
    """Search for models of y, and judge the best of them beside the `rivals`.

    Parameters
    ----------
    X, y, weights
        The table, all finite. A row with a weight of 0 is ignored.
    max_length : int
        The most nodes in a model.
    operators : frozenset of str or None
        The operators that a model may have, by their names in the operator table. They must be
        able to express sums and products.
    effort, random_state
        As for `seed_population`.
    start : Trees
        Expressions to go on from. Their constants are fitted anew.
    rivals : Trees
        Fitted formulas, which are judged as they stand.
    progress : callable, optional
        It is called after each round, with the share of the effort that is spent and a function
        that returns the finalists so far. If it returns False, the search ends.
    """
    allowed = frozenset(dialect_named("infix").printed) if operators is None else operators
    rules, random = Rules(allowed, False, max_length, np.inf), np.random.default_rng(random_state)
    run = Run(_library(), Table.of(X, y, weights), rules, random)

    def so_far() -> Finalists:
        return _finalists(run, rules, rivals)

    def goes_on(share: float) -> bool:
        wanted = progress is None or progress(share, so_far)
        return wanted and not run.search.fits_only_noise(effort)

    run.spend(effort, [Start(start, run.dataset, rules)], goes_on)
    return so_far()


def _finalists(run: Run, rules: Rules, rivals: Trees) -> Finalists:
    dataset, limit = run.dataset, rules.max_length
    candidates = selection.by_turns([c for c in run.search.ranked if c.length <= limit])
    judged = judge(candidates[: tuning.Choosing.finalists], Finisher(dataset, rules), rivals)
    front = _front(judged.own)
    verdicts = [verdict for verdict, _ in front] + judged.rivals
    own = Trees.from_prefixes(finished.prefix for _, finished in front)
    return Finalists(
        Trees.concatenate([own, replace(rivals, names=None)]),
        len(own),
        np.array([verdict.error for verdict in verdicts]),
        np.array([verdict.penalised_loss for verdict in verdicts]),
        np.array([verdict.shrunken for verdict in verdicts], bool),
        dataset.table.places[dataset.table.wild],
    )


def _front(own: list[tuple[Verdict, Finished]]) -> list[tuple[Verdict, Finished]]:
    """Keep the first model, and the others that fit better than any that is as short.

    One that would push the first off the front was judged to overfit, and is left out.
    """
    if not own:
        return []
    length, r2 = len(own[0][1].prefix), own[0][1].r2
    own = own[:1] + [(v, f) for v, f in own[1:] if len(f.prefix) > length or f.r2 < r2]
    leading = selection.front([len(f.prefix) for _, f in own], [f.r2 for _, f in own])
    return sorted(compress(own, leading), key=lambda pair: len(pair[1].prefix))


@cache
def _library() -> Library:
    return Library.of(tuning.Drawing.references, _NONE)
