"""The texts of a result's trees, which take longer to print than the trees did to compute."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import overload

from sratlas_core.errors import InputError
from sratlas_core.printer import to_text
from sratlas_core.trees import Trees


class Texts(Sequence[str]):
    """A sequence of texts that are printed when the first is read.

    A tree that cannot be written in the dialect, or that could not be read, has an empty text.
    """

    def __init__(self, trees: Trees, dialect: str, variables: Sequence[str] | None) -> None:
        self._trees, self._dialect, self._variables = trees, dialect, variables

    def __len__(self) -> int:
        return len(self._trees)

    @overload
    def __getitem__(self, which: int) -> str: ...
    @overload
    def __getitem__(self, which: slice) -> Sequence[str]: ...
    def __getitem__(self, which: int | slice) -> str | Sequence[str]:
        return self._texts[which]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Texts | tuple | list) and self._texts == tuple(other)

    def __repr__(self) -> str:
        return repr(self._texts)

    @cached_property
    def _texts(self) -> tuple[str, ...]:
        return tuple(self._printed(self._trees))

    def _printed(self, trees: Trees) -> list[str]:
        """Print a batch, halving it as often as it takes to set the unprintable trees apart."""
        with suppress(InputError):
            return to_text(trees, self._dialect, self._variables)
        if len(trees) <= 1:
            return [""] * len(trees)
        half = len(trees) // 2
        return self._printed(trees[:half]) + self._printed(trees[half:])
