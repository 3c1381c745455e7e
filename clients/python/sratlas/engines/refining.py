"""Fitting the constants of an engine's individuals, within its own function set."""

import warnings
from typing import Any

import numpy as np

from sratlas.engines.guide import Guide
from sratlas.engines.primitives import Primitives
from sratlas_core.arrays import I64
from sratlas_core.errors import DeadlineError, UnavailableError
from sratlas_core.trees import Symbol, Trees
from sratlas_proto.calls import CALLS

STEPS = 10
"""The most steps in an individual's fit. Its offspring inherit the constants and go on."""


class Refiner:
    """Refines the individuals of one run, on the training rows of its guide."""

    def __init__(self, guide: Guide, primitives: Primitives) -> None:
        self._guide, self._primitives, self._server_gone = guide, primitives, False

    def improved(
        self, individuals: Trees, functions: dict[Symbol, Symbol], steps: int,
        max_length: int | None, max_depth: int | None,
    ) -> tuple[I64, Trees]:  # fmt: skip
        """Return the positions of the opaque `individuals` that improve, and their new trees.

        `functions` maps each operator that may be written to the engine's function for it. An
        individual is left out if it has any other function, or if it would grow past a limit.
        """
        from sratlas_core.measures import measure

        operators = self._primitives.operators
        writable = set(functions.values())
        foreign = individuals.find(lambda s: s.arity > 0 and s not in writable)
        places = np.setdiff1d(np.arange(len(individuals)), list(foreign))
        old = individuals[places].relabel(lambda symbol: operators.get(symbol, symbol))
        new = self._refined(old, [symbol.name for symbol in functions], steps)
        kept = new.lengths != old.lengths
        same = np.flatnonzero(~kept & (old.lengths > 0))
        changed = ~np.isclose(new[same].values, old[same].values, rtol=0, atol=0, equal_nan=True)
        kept[np.repeat(same, old.lengths[same])[changed]] = True
        for name, most in (("length", max_length), ("depth", max_depth)):
            if most is not None:
                kept &= measure(new, name) <= np.maximum(most, measure(old, name))
        return places[kept], new[kept]

    def _refined(self, trees: Trees, operators: list[str], steps: int) -> Trees:
        """Refining needs no atlas, so it is done in this process once the server has gone."""
        X, y = self._guide.X, self._guide.y
        options: dict[str, Any] = {"operators": operators, "sample_weight": self._guide.weights}
        if not self._server_gone:
            try:
                return self._guide.atlas.refine(trees, X, y, steps=steps, **options).trees
            except (UnavailableError, DeadlineError) as error:
                message = f"{error}. Constants are fitted in this process from now on."
                warnings.warn(message, RuntimeWarning, stacklevel=4)
                self._server_gone = True
        from sratlas_search.refining.population import refine

        steps = CALLS["Refine"].request(x=X, y=y, steps=steps).steps  # checks it
        return refine(
            trees, X, y, steps=steps, texts=False, dialect="infix", variables=None, **options
        ).trees
