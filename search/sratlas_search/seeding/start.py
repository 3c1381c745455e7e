"""Going on from a caller's population: what the search starts from, and what it has to beat."""

from dataclasses import dataclass

import numpy as np

from sratlas_core.arrays import offsets_of, spans
from sratlas_core.dialects import dialect_named
from sratlas_core.evaluate import evaluate, valueless
from sratlas_core.measures import subtree_lengths
from sratlas_core.printer import to_text
from sratlas_core.rewrite import rewrite
from sratlas_core.scaling import Scaling, linear_scaling
from sratlas_core.trees import CONSTANT, Node, Symbol, Trees, fold, operator
from sratlas_search.scores import sample_rows, score_trees
from sratlas_search.seeding import tuning
from sratlas_search.seeding.adopting import as_models, best_distinct, column_terms, unprotected
from sratlas_search.seeding.forms import Form
from sratlas_search.seeding.rules import Rules
from sratlas_search.seeding.sample import Dataset


@dataclass(frozen=True)
class Champion:
    """The best of the caller's individuals, as a seed."""

    tree: Trees
    """Its one tree, in the engine's operators if they can express it."""
    text: str
    r2: float


class Start:
    """A caller's individuals, scored on all rows. Those that have no values are set aside."""

    def __init__(self, individuals: Trees, dataset: Dataset, rules: Rules) -> None:
        self._X, self.dataset, self._rules = dataset.table.X, dataset, rules
        unusable = valueless(individuals, self._X.shape[1])
        causes = {tree: cause for tree, (_, cause) in unusable.items()}
        self._trees = individuals.without(causes)
        self.errors = dict(sorted(self._trees.errors.items()))
        """Why each individual that cannot be evaluated was set aside, by its position."""
        self._r2, self._scaled_r2, self._slopes, self._intercepts = self._scores(self._trees)

    def models(self, longest: int) -> list[Form]:
        """Return the best individuals and their best subtrees, as models for the search."""
        best = self._trees[best_distinct(self._scaled_r2)]
        if not len(best):
            return []
        parts = _subtrees(best[: tuning.Adopting.dismantled], longest)
        X, y = self.dataset.table.usual
        rows = sample_rows(X, y)
        parts = parts[best_distinct(score_trees(parts, X[rows], y[rows]))]
        trees = Trees.concatenate([best[best.lengths <= tuning.Adopting.longest], parts])
        return as_models(trees, column_terms(self._X, self.dataset), self._rules)

    def champion(self) -> Champion | None:
        """Return the individual with the best R², or None if none has a positive one.

        Each is scaled linearly to fit the target, unless the nodes for that would take it past the
        caller's limits. One that is past them already is scaled too.
        """
        best, bar = None, 0.0
        for which in np.argsort(-self._scaled_r2, stable=True).tolist():
            if not self._scaled_r2[which] > bar:
                break
            for plain, native in self._versions(which):
                if (r2 := float(self._scores(native)[0][0])) > bar:
                    best, bar = (plain, native), r2
        return Champion(best[1], _text(best[0]), bar) if best else None

    def _versions(self, which: int) -> list[tuple[Trees, Trees]]:
        """Return an individual as `_written` gives it, and then scaled if that helps and fits."""
        prefix = self._trees.prefix(which)
        versions = [self._written(prefix)]
        if self._scaled_r2[which] > self._r2[which] + tuning.Choosing.same_r2:
            slope, intercept = (
                (CONSTANT, float(numbers[which])) for numbers in (self._slopes, self._intercepts)
            )
            add, mul = (operator("add"), 1.0), (operator("mul"), 1.0)
            scaled = self._written([add, mul, slope, *prefix, intercept])
            if self._rules.fit(scaled[1])[0] or not self._rules.fit(versions[0][1])[0]:
                versions.append(scaled)
        return versions

    def _written(self, prefix: list[Node]) -> tuple[Trees, Trees]:
        """Write a tree for its text and for the engine, without changing its outputs on the rows.

        Like any seed, it gets plain operators in its text and the engine's own in its tree, if that
        is possible. Otherwise it keeps its protections, and if need be its foreign operators.
        """
        rules, tree = self._rules, Trees.from_prefixes([prefix])
        outputs = evaluate(tree, self._X)

        def faithful(written: Trees) -> bool:
            if not 0 < written.lengths[0] <= max(len(prefix), tuning.Adopting.longest_expansion):
                return False
            tolerance = tuning.Writing.rounding_error * self.dataset.spread
            with np.errstate(all="ignore"):
                return bool((np.abs(evaluate(written, self._X) - outputs) <= tolerance).all())

        plain = rules.plain(tree.relabel(unprotected))
        if faithful(plain) and faithful(rules.native(plain)):
            return plain, rules.native(plain)
        protected = rewrite(tree, rules.operators, rules.weighted)
        return tree, protected if faithful(protected) else tree

    def _scores(self, trees: Trees) -> Scaling:
        """Score trees on all rows. One that is undefined on any row scores minus infinity."""
        found = linear_scaling(trees, self.dataset.table.X, self.dataset.table.target)
        r2 = np.fmax(found.r2, -np.inf)
        return found._replace(r2=r2, scaled_r2=np.fmax(found.scaled_r2, r2))


def _subtrees(trees: Trees, longest: int) -> Trees:
    """Return the subtrees of at most `longest` nodes, starting with those of the first tree."""
    lengths = subtree_lengths(trees)
    roots = np.flatnonzero(lengths <= longest)[: tuning.Adopting.subtrees]
    nodes = spans(roots, lengths[roots])
    return Trees(trees.symbols, trees.nodes[nodes], trees.values[nodes], offsets_of(lengths[roots]))


def _text(tree: Trees) -> str:
    """Print one tree as infix, or as calls of its operators' names if infix would be enormous."""
    expanded = rewrite(tree, frozenset(dialect_named("infix").printed))
    if 0 < expanded.lengths[0] <= max(2 * tree.lengths[0], tuning.Adopting.longest_expansion):
        return to_text(expanded)[0]

    def call(symbol: Symbol, value: float, children: list[str]) -> str:
        if children:
            return f"{symbol.name}({', '.join(children)})"
        [leaf] = to_text(Trees.from_prefixes([[(symbol, value)]]))
        return leaf

    return fold(tree.prefix(0), call)
