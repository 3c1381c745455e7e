"""What a search for formulas is told, and what it returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from sratlas_core.arrays import F64, I64, Bools
from sratlas_core.trees import Trees


@dataclass(frozen=True)
class Knowledge:
    """What the user knows about the formula, which every answer respects."""

    operators: frozenset[str] | None = None
    """The operators that a formula may have, by their names in the operator table."""
    max_length: int = 50
    nesting: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """For an outer operator, how deeply each other operator may be nested inside it."""
    guesses: Trees | None = None
    """Expressions to start from."""
    dimensions: F64 | None = None
    """(columns + 1, base units): the powers of the base units in each column, then the target."""


@dataclass(frozen=True)
class Found:
    """One formula, in normal form."""

    tree: Trees
    """Its one tree, over the caller's columns and in the target's units."""
    fitted: Bools
    """For each node, whether it is a fitted constant. The other constants are exact."""
    description_length: float
    """What it takes to describe the formula and its residuals, in nats. Lower is better."""


@dataclass(frozen=True)
class Findings:
    """The formulas that a search found."""

    front: tuple[Found, ...]
    """The best formulas by rising length, each of which fits better than all shorter ones."""
    chosen: int
    """The place in the front of the formula that should do best on new rows."""
    wild: I64
    """The rows that no formula was fitted on, because they lie far from all the others."""
    weights: F64
    """Each row's weight in the sum of squared errors that was minimised. It is the caller's weight
    over `relative_scale` squared, and 0 for a wild row."""
    relative_scale: Callable[[F64], F64]
    """Given predictions, return how large their errors are in relation to each other. It returns
    ones if the errors are absolute."""


type Progress = Callable[[float, Callable[[], Findings]], bool]
"""A function that is called about ten times a second while the search runs.

It is given the share of the effort that is spent, and a function that returns the findings so far.
If it returns False, the search ends and returns those.
"""
