"""A front as text for a screen, as a LaTeX table, and as plain data."""

import math
import re
import shutil
import textwrap
from dataclasses import asdict
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from sratlas.formulas.exports import latex_name

if TYPE_CHECKING:
    from sratlas.formulas.formula import Formula
    from sratlas.formulas.front import Front

_SHOWN = 12
"""With so many rows of the front, a whole answer fits a screen of 24 lines."""
_HEADINGS = {
    "rmse": "RMSE", "r2": "R²", "relative_error": "rel. error", "new_rmse": "new RMSE",
    "new_r2": "new R²",
}  # fmt: skip
_GLUE = "\0"
"""It stands for the spaces at which a line must not break."""


def summary(front: Front, whole: bool, top: Formula) -> str:
    width = max(shutil.get_terminal_size((100, 24)).columns, 80)
    shown = range(len(front)) if whole else _telling_rows(front)
    lines = [f"{front.target} = {top.text}", *_constants(top, width), ""]
    scores = _scores(front)
    cells = [["row", "size", *(_HEADINGS[score] for score in scores)]]
    for row in shown:
        number = f"{'* ' * (row == front.chosen)}{row}"
        cells.append([number, str(front[row].size), *(_score(front[row], s) for s in scores)])
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for own, text in zip(cells, ["formula", *(front[row].text for row in shown)], strict=True):
        line = "  ".join(
            [*map(str.rjust, own, widths, strict=True), text * (len(front) > 1)]
        ).rstrip()
        lines.append(line if whole or len(line) <= width else line[: width - 1] + "…")
    lines.append("")
    thinned = [f"The front has {len(front)} rows; --all or summary(whole=True) shows them all."]
    for paragraph in (*thinned * (len(shown) < len(front)), front.estimate, *front.notes):
        lines += textwrap.wrap(paragraph, width)
    return "\n".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line) for line in lines)


def records(front: Front) -> list[dict[str, Any]]:
    return [
        {"target": front.target, "row": row, "chosen": row == front.chosen, "size": formula.size}
        | {score: getattr(formula, score) for score in _HEADINGS}
        | {"text": formula.text, "constants": list(map(asdict, formula.constants))}
        for row, formula in enumerate(front)
    ]


def latex_table(front: Front) -> str:
    scores = _scores(front)
    headings = (_HEADINGS[score].replace("R²", "$R^2$").replace(". ", r".\ ") for score in scores)
    rows = [["", "size", *headings, f"${latex_name(front.target)}$"]]
    for row, formula in enumerate(front):
        numbers = (_latex_number(_score(formula, score)) for score in scores)
        cells = [r"\star" * (row == front.chosen), str(formula.size), *numbers, formula.to_latex()]
        rows.append([cell and f"${cell}$" for cell in cells])
    head, *body = (" & ".join(cells) + r" \\" for cells in rows)
    begin = rf"\begin{{tabular}}{{lr{'r' * len(scores)}l}}"
    return "\n".join([begin, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}"])


def _latex_number(text: str) -> str:
    text = re.sub(r"e\+?(-?)0*(\d+)", r" \\cdot 10^{\1\2}", text)
    return text.replace("%", r"\%").replace("inf", r"\infty")


def _constants(formula: Formula, width: int) -> list[str]:
    """A constant that only has a number for a name is known by its value."""
    listed = [
        str(c) if re.fullmatch(r"(c\d+)?", c.name) else f"{c.name} = {c}" for c in formula.constants
    ]
    lead = "  with " if listed == [*map(str, formula.constants)] else "  where "
    text = ", ".join(item.replace(" ", _GLUE) for item in listed)
    return textwrap.wrap(
        text, width, initial_indent=lead, subsequent_indent=" " * len(lead), break_on_hyphens=False
    )


def _scores(front: Front) -> list[str]:
    """List the scores that the front has."""
    return [s for s in _HEADINGS if not all(math.isnan(getattr(formula, s)) for formula in front)]


def _score(formula: Formula, score: str) -> str:
    value = getattr(formula, score)
    if math.isnan(value):
        return ""
    if score == "relative_error":
        return f"{100 * value:.3g}%"
    if score.endswith("rmse") or value < -10:
        return f"{float(f'{value:.3g}'):g}"
    # An R² gets decimals until two of them show how far it is from 1.
    decimals = min(6, 1 - math.floor(math.log10(max(1 - value, 1e-9))))
    return f"{value:z.{max(3, decimals)}f}"


def _telling_rows(front: Front) -> list[int]:
    """Choose the chosen row, and those that gain most over the row before them."""
    score = "rmse" if math.isnan(front[None].relative_error) else "relative_error"
    errors = [getattr(formula, score) + 1e-300 for formula in front]
    gains = [math.inf, *(before / after for before, after in pairwise(errors))]
    gains[front.chosen] = math.inf
    return sorted(sorted(range(len(front)), key=lambda row: -gains[row])[:_SHOWN])
