"""A short search for laws, whose formulas start the evolutionary search and may lead the seeds."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sratlas_core.evaluate import evaluate
from sratlas_core.scaling import compare
from sratlas_core.threads import side_by_side
from sratlas_core.trees import Node, Trees
from sratlas_search.laws.language import Language
from sratlas_search.laws.pool import Pool
from sratlas_search.laws.stages import Stages
from sratlas_search.laws.table import Sample
from sratlas_search.proving import ranges
from sratlas_search.seeding import tuning
from sratlas_search.seeding.finishing import Finished
from sratlas_search.seeding.fitting import Fit
from sratlas_search.seeding.rules import Rules
from sratlas_search.seeding.running import Run
from sratlas_search.seeding.start import Start
from sratlas_search.seeding.table import Table


@dataclass(frozen=True)
class Leader:
    """A law as a seed. It has the fields of `Finished`."""

    prefix: list[Node]
    r2: float
    fit: Fit | None
    """The evolved model of which it is another spelling, if there is one."""


class Laws:
    """The formulas that a share of seeding's effort finds, within an engine's rules."""

    @np.errstate(all="ignore")
    def __init__(self, table: Table, rules: Rules, effort: float, random_state: int) -> None:
        tuned, self._rules = tuning.Laws, rules
        self._sample = sample = Sample.of(table.X, table.y, table.given, _NONE, random_state)
        language = Language(rules.unprotected, rules.max_length)
        if rules.weighted or rules.max_depth < math.inf:
            longest = rules.max_length * (1 + 2 * rules.weighted)
            language = replace(language, max_length=longest, fits=self._fits)
        self._stages = stages = Stages(
            Pool(sample.X, sample.y, sample.weights),
            language,
            effort * tuned.effort,
            most_seconds=_allowed(effort) * tuned.seconds,
        )
        stages.run([])
        spent = max(stages.work / tuned.seconds, tuned.least_spent)
        left = max(effort - spent, tuned.least_left * effort)
        short = [law for law in stages.search.archive.front[1:] if law.cost < tuned.dearest]
        self._exact = stages.search.is_exact and stages.search.archive.best in short
        self.effort_left = left * (tuned.after_exact if self._exact else 1)
        """The effort for the evolutionary search."""
        self.trees = sample.widened(Trees.from_prefixes(law.prefix for law in short))
        """The best short formula of each cost."""

    def _fits(self, tree: Trees) -> bool:
        return bool(self._rules.fit(self._rules.plain(tree))[0])

    @np.errstate(all="ignore")
    def leader(self, rival: Finished | None, table: Table) -> Leader | None:
        """Return the law, if it should be the first seed in place of the search's best model.

        That model is first given to the search for laws, which may find a simpler form of it.
        """
        tuned, stages, sample = tuning.Laws, self._stages, self._sample
        if rival and 1 - rival.r2 < tuned.close and not self._exact:
            tree = Trees.from_prefixes([rival.prefix])
            stages.adopt(filter(None, sample.formulas(tree)))
        if not stages.is_close:
            return None
        plain = self._rules.plain(sample.widened(Trees.from_prefixes([stages.law().prefix])))
        values, box = evaluate(plain, table.X), np.column_stack([table.X.min(0), table.X.max(0)])
        r2 = float(compare(values, table.target).r2[0])
        sound = (
            r2 > 0
            and self._rules.fit(plain)[0]
            and np.isfinite(ranges(plain, box, tuned.boxes)).all()
        )
        if not sound or (evaluate(self._rules.native(plain), table.X) != values).any():
            return None
        if rival and len(table.y) > tuned.few_rows:
            # On many rows, a model that fits clearly better than its extra nodes explain is better.
            errors = np.maximum([1 - r2, 1 - rival.r2], tuning.Choosing.same_r2)
            loss = min(len(table.y), tuned.most_rows) / 2 * np.log(errors[0] / errors[1])
            if loss > tuned.node_cost * (len(rival.prefix) - plain.lengths[0]) + tuned.head_start:
                return None
        same = rival and abs(rival.r2 - r2) < tuning.Choosing.same_r2
        return Leader(plain.prefix(0), r2, rival.fit if rival and same else None)


_NONE = Trees.from_prefixes([])


def _allowed(effort: float) -> float:
    """Return the part of an effort that the search for laws may take."""
    return tuning.Laws.share * max(effort - tuning.Laws.low_effort, 0)


def search_with_laws(
    run: Run, rules: Rules, effort: float, random_state: int, *given: Start
) -> Laws:
    """Search for laws beside the first rounds of a run, and then let the run go on from them.

    Each of the two searches leaves a core idle at times, which the other can use.
    """
    table, first = run.dataset.table, _allowed(effort)
    laws, _ = side_by_side(
        lambda: Laws(table, rules, effort, random_state),
        lambda: run.spend(effort, given, pause=first),
    )
    run.spend(laws.effort_left, [Start(laws.trees, run.dataset, rules)])
    return laws
