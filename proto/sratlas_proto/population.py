"""The individuals that a call is about."""

from collections.abc import Sequence
from dataclasses import dataclass

from sratlas_core import limits
from sratlas_core.dialects import dialect_named
from sratlas_core.errors import InputError
from sratlas_core.parse import parse
from sratlas_core.trees import Trees


@dataclass
class Population:
    """Individuals as trees, or as texts that are parsed where the call is answered."""

    trees: Trees | None = None
    texts: Sequence[str] = ()
    dialect: str = "infix"
    variables: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if self.trees is not None and self.texts:
            raise InputError("give the population as trees or as texts, not both")
        dialect_named(self.dialect)
        limits.TREES.check(len(self.texts))
        limits.CHARACTERS.check(sum(map(len, self.texts)))
        limits.COLUMNS.check(len(self.variables or ()))

    @property
    def size(self) -> int:
        """The number of individuals."""
        return len(self.texts if self.trees is None else self.trees)

    def read(self) -> Trees:
        """Return the individuals as trees. A text that cannot be parsed gives an empty tree."""
        if self.trees is not None:
            return self.trees
        return parse(self.texts, self.dialect, self.variables, strict=False)
