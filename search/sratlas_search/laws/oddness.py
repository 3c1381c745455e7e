"""What a formula is charged for behaving as laws seldom do on the rows."""

import math

import numpy as np

from sratlas_search.laws import tuning
from sratlas_search.laws.formula import WAVES, Sum, values_of
from sratlas_search.laws.rows import Rows

_COSTS = tuning.Costs


def oddness(formula: Sum, rows: Rows) -> float:
    """Return the charge in nats for poles, idle functions, unseen waves and steep powers."""
    charge, columns = 0.0, rows.columns[:, : tuning.Stages.few_rows]
    for term in formula.terms:
        for base, power, fitted in term.factors:
            if fitted and abs(power) > _COSTS.usual_power:
                charge += _COSTS.steep * math.log(abs(power) / _COSTS.usual_power)
            charge += _COSTS.faint_power * (fitted and abs(power) < tuning.Screening.faint)
            if power < 0:
                values = columns[base] if isinstance(base, int) else values_of(base, columns)
                charge += _COSTS.pole * bool(values.min() < 0 < values.max())
            if isinstance(base, int):
                continue
            charge += oddness(base, rows)
            if base.function not in ("", "exp", "log"):
                argument = np.sort(values_of(Sum(base.terms), columns))
                charge += _COSTS.idle_function * bool(
                    argument[-1] - argument[0] < _COSTS.least_bend
                )
                if base.function in WAVES:
                    charge += _COSTS.short_wave * bool(argument[-1] - argument[0] < math.pi)
                    steps = np.diff(argument)
                    steps = steps[steps > 0]
                    unseen = (
                        len(steps) < tuning.Screening.least_distinct - 1 or np.median(steps) > 1
                    )
                    charge += _COSTS.fast_wave * bool(
                        unseen and argument[-1] - argument[0] > math.pi
                    )
    return charge
