"""The columns' units, as pint reads them.

The search knows dimensions, but no scales or offsets. So the columns are converted to one coherent
system, which is made of the user's own units as far as possible: the target's, and then those of
the columns in order. Most tables need no conversion at all.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from sratlas.formulas.conversion import Conversion, tidy
from sratlas.formulas.inputs import Inputs
from sratlas_core.arrays import F64
from sratlas_core.errors import InputError, unknown
from sratlas_search.inference.dimensions import constant_units, independent
from sratlas_search.inference.parametric import Parametric

_LONGEST = 100
_TOWER = re.compile(r"[\d)]\s*(\*\*|\^)[^A-Za-z]*(\*\*|\^)|\d\s*(\*\*|\^)")
"""A power of a number, such as 9**9**9, is no unit and could take for ever to compute."""


@dataclass(frozen=True)
class Units:
    """The units of the variables and then of the target."""

    dimensions: F64
    """The powers of the base units, as `Knowledge` takes them."""
    conversion: Conversion
    """From the user's units to the coherent ones."""
    basis: list[Any]
    """The units of the coherent system, and then the ratio of each other unit to its own there."""
    powers: F64
    """Each quantity's powers of the `basis`."""

    @staticmethod
    def of(given: Mapping[str, Any], inputs: Inputs, target: str) -> Units:
        numeric = [variable.column for variable in inputs.variables if variable.level is None]
        if lacking := [name for name in (*numeric, target) if name not in given]:
            listed = ", ".join(map(repr, lacking[:10]))
            raise InputError(f"no unit is given for {listed}; a pure number has the unit '1'")
        named = [(v.column, given[v.column] if v.level is None else "1") for v in inputs.variables]
        units, offsets = zip(
            *(_read(*pair) for pair in [*named, (target, given[target])]), strict=True
        )
        bases = sorted({base for unit in units for base in unit.dimensionality})
        dimensions = np.array(
            [[unit.dimensionality[base] for base in bases] for unit in units], float
        )
        order = np.roll(np.arange(len(units)), 1)
        chosen = order[independent(dimensions[order])]
        basis = [units[at] for at in chosen]
        powers = np.linalg.lstsq(dimensions[chosen].T, dimensions.T)[0].T.round(12)
        scales = np.log([(1.0 * unit).to_base_units().magnitude for unit in units])
        factors = np.array([*map(tidy, np.exp(scales - powers @ scales[chosen]))])
        odd = list(
            dict.fromkeys(u for u, factor in zip(units, factors, strict=True) if factor != 1)
        )
        basis += [unit / _product(basis, powers[units.index(unit)]) for unit in odd]
        extra = np.array([[unit == other for other in odd] for unit in units], float)
        conversion = Conversion(factors, np.array(offsets))
        return Units(dimensions, conversion, basis, np.hstack([powers, extra]))

    def allow(self, model: Parametric) -> bool:
        """Tell whether some units of its constants make a formula sound."""
        return constant_units(model, self.powers) is not None

    def of_constants(self, model: Parametric) -> dict[int, str]:
        """Name the unit of each constant of a sound formula, by its node. A pure number has ""."""
        found = constant_units(model, self.powers) or {}
        return {node: f"{_product(self.basis, powers):~C}" for node, powers in found.items()}


def check_names(given: Mapping[str, Any], columns: list[str]) -> None:
    for name in given:
        if name not in columns:
            raise InputError(f"in the units, {unknown('column', name, columns)}")


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def _read(name: str, unit: Any) -> tuple[Any, float]:
    """Return the unit of a quantity's differences, and what to add to count from its true zero."""
    text = f"{unit:D}" if hasattr(unit, "dimensionality") else str(unit).strip()
    try:
        if len(text) > _LONGEST or _TOWER.search(text):
            raise ValueError("it is not a product of powers of units")
        parsed = _registry().parse_units("" if text in ("1", "-") else text)
        zero, one, two = (_registry().Quantity(float(n), parsed) for n in range(3))
        low, middle, high = (point.to_base_units().magnitude for point in (zero, one, two))
        if not math.isclose(high - middle, middle - low):
            raise ValueError("it is logarithmic; give such a column the unit '1'")
        return (one - zero).units, round(low / (middle - low), 6)
    except Exception as error:  # pint's parser raises errors of many kinds
        raise InputError(f"cannot use {text[:60]!r} as the unit of {name!r}: {error}") from None


def _product(units: list[Any], powers: F64) -> Any:
    factors = (unit**power for unit, power in zip(units, powers.tolist(), strict=False) if power)
    return math.prod(factors, start=_registry().dimensionless)
