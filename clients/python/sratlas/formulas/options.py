"""The settings of a fit, checked. `FormulaRegressor` explains each."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from sratlas_core.errors import InputError, unknown

MOST_NODES = 200
"""The largest size limit. A longer formula is of no use to a reader."""


@dataclass(frozen=True, kw_only=True)
class Options:
    effort: float = 1.0
    max_time: float | None = None
    max_length: int = 50
    operators: Sequence[str] | None = None
    nesting: Mapping[str, Mapping[str, int]] | None = None
    guesses: Sequence[str] | None = None
    form: str | None = None
    start: Mapping[str, float] | None = None
    units: Mapping[str, Any] | None = None
    categories: Sequence[str] | None = None
    uncertainty: str | Sequence[str] | None = None
    missing: str = "error"
    test_last: float | None = None
    estimate: bool = True
    verbose: bool | None = None
    random_state: int = 0

    def __post_init__(self) -> None:
        check_number("effort", self.effort, 0, 1e6)
        check_number("max_length", self.max_length, 1, MOST_NODES, whole=True)
        check_number("random_state", self.random_state, 0, 2**32 - 1, whole=True)
        if self.max_time is not None:
            check_number("max_time", self.max_time, 0, math.inf)
        if self.test_last is not None:
            check_number("test_last", self.test_last, 0, math.inf)
        if self.missing not in ("error", "drop"):
            raise InputError(unknown("value of missing", self.missing, ["error", "drop"]))
        for name in ("nesting", "start", "units"):
            if not isinstance(getattr(self, name), Mapping | None):
                raise InputError(f"{name} must be a dict, not {getattr(self, name)!r:.60}")
        if self.operators is not None and not texts("operators", self.operators):
            raise InputError("operators is empty; leave it out to allow the usual ones")
        if not isinstance(self.form, str | None) or self.form == "":
            raise InputError(f"form must be the text of one formula, not {self.form!r:.60}")
        for name in ("operators", "nesting", "guesses"):
            if self.form is not None and getattr(self, name) is not None:
                raise InputError(f"a form is fitted as it stands, so it takes no {name}")
        if self.start and self.form is None and self.guesses is None:
            raise InputError("start gives values to the constants of a form or of guesses")


def check_number(name: str, value: Any, least: float, most: float, whole: bool = False) -> None:
    """A whole number may equal its bounds, and any other must lie between them."""
    if whole and not (isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(f"{name} must be a whole number from {least} to {most}, not {value!r:.60}")
    if not whole and not (isinstance(value, Real) and least < float(value) < most):
        span = [f"above {least:g}"] * (least > -math.inf) + [f"below {most:g}"] * (most < math.inf)
        raise InputError(f"{name} must be a number {' and '.join(span)}, not {value!r:.60}")


def texts(name: str, value: Any) -> list[str]:
    """Accept no text, one, or several."""
    listed = [] if value is None else [value] if isinstance(value, str) else value
    if not hasattr(listed, "__iter__") or not all(isinstance(item, str) for item in listed):
        raise InputError(f"{name} must be a text or a list of texts, not {value!r:.60}")
    return list(listed)
