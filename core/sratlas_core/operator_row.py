"""What one row of the operator table says about its operator."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple


class Provided(IntEnum):
    """A further condition under which an interval rule holds."""

    ALWAYS = 0
    CONSTANT = 1
    """The operator changes only by jumps, so it is continuous where it has a single value."""
    APART = 2
    """The intervals of the first two arguments do not overlap."""
    POSITIVE = 3
    """The first argument is positive."""
    FIXED_EXPONENT = 4
    """The second argument is a single number, unless the first is positive."""


class Intervals(NamedTuple):
    """An operator's interval rule, which says where it is monotone in each argument.

    Its image of a box is then spanned by its values at the corners and at the turns. Its domain
    need not be stated, because one of those values is not finite if the box leaves the domain.
    """

    turns: tuple[float, ...] = ()
    """Where it changes between rising and falling."""
    breaks: tuple[float, ...] = ()
    """Where it has a pole or a jump."""
    period: float = 0.0
    """The distance at which the turns and the breaks repeat, or 0 if they do not."""
    argument: int = 0
    """The argument that the turns and the breaks belong to, counted from 0."""
    provided: Provided = Provided.ALWAYS


class Complexity(IntEnum):
    """How a node combines its children's recursive complexities (Kommenda et al. 2015)."""

    SUM = 0
    PRODUCT = 1
    SQUARE = 2
    CUBE = 3
    EXPONENTIAL = 4


class Latex(NamedTuple):
    """The LaTeX of an operator that is not written as a name before its arguments."""

    template: str
    binding: int
    """How tightly the result binds."""
    needs: tuple[int, ...]
    """How tightly each argument must bind to need no brackets."""


class Search(NamedTuple):
    """What the search for seeds must be told about a function. It works out the rest."""

    charge: float
    """How many further nodes it counts as, because of the freedom that it gives a model."""
    straight_at: float
    """An argument near which it is close to a sloping line. The search first applies it there."""
    straight_within: float
    """How far from that argument it still roughly follows the line."""
    largest: float = float("inf")
    """The largest argument that a seed may give it."""


@dataclass(frozen=True)
class Operator:
    """One row of the table. Its functions take floats, and numba compiles them when first used."""

    name: str
    function: Callable[..., Any]
    """Its value."""
    forms: str = ""
    """Other ways to write it, as infix over a, b and c, separated by semicolons. A form has the
    operator's values wherever those are finite."""
    slopes: Callable[..., Any] | None = None
    """Its derivative by each argument, given its value y and then the arguments. It is None for an
    operator that changes only by jumps."""
    fast: Callable[..., Any] | None = None
    """Its value in a form that vectorises, if `function` does not. It serves only for fitting."""
    intervals: Intervals | None = None
    """Its interval rule. An operator without one is bounded through one of its `forms`."""
    spellings: str = ""
    """The dialects that print it, separated by spaces. `eggp:Log` gives a spelling that is not its
    name. If a dialect is listed more than once, it reads all its spellings and prints the first."""
    aliases: str = ""
    """Spellings that are read but never printed: `ln` in every dialect, or `pysr:plus` in one."""
    latex: str | Latex = ""
    """The LaTeX that stands before its arguments, or a template. Without either, a form is used."""
    complexity: Complexity = Complexity.EXPONENTIAL
    commutative: bool = False
    variadic: bool = False
    """Whether it takes more than two arguments, folding from the left."""
    protects: str = ""
    """The plain operator that it equals away from that one's singularities, and stands in for."""
    grammar: bool = False
    """Whether an atlas's grammar can have it. It must take one argument."""
    search: Search | None = None
    """Given if the search for seeds may apply it. It must have one argument and `intervals`."""

    @property
    def arity(self) -> int:
        return self.function.__code__.co_argcount

    def accepts(self, arity: int) -> bool:
        return arity == self.arity or (self.variadic and arity > 2)
