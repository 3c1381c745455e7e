"""Reading the expressions in a file: a plain list of them, or the results that an engine saved."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sratlas_core.dialects import JULIA
from sratlas_core.errors import InputError

_Lines = list[tuple[int, str]]
"""Texts, each with the number of the line on which it begins."""

_COLUMNS = ("equation", "expression", "numpy", "model", "formula", "program", "individual", "text")
"""The headings under which tables hold expressions, the most trusted first."""
_SCREEN = re.compile(r"Complexity\s+(?:Loss|MSE)\s+(Score\s+)?Equation")
_COMMENT = re.compile(r"#(?![0-9])")
"""PySR's templates call their arguments #1, #2, ..., so such a line is no comment."""
_STRING = r"""'(?:[^'\n]|'')*+'|"(?:[^"\n]|"")*+\""""
_IN_A_LIST = re.compile(rf"(?<![\w'])(?:{_STRING})|[][(),\n]")
_NUMBERED = re.compile(r"\bx([0-9]+|[₀-₉]+)\b")
_MARKS = {
    "deap": r"\bARG[0-9]",
    "heuristiclab": r"\b(?:SQR|CUBE|CUBEROOT|AQ)\(|\([-0-9.E]+\*'",
    "operon": r"\(\(?-?[0-9]+\.[0-9]+\)? \* X[1-9][0-9]*\)",
    "gplearn": r"^(?:add|sub|mul|div)\(.*\bX[0-9]",
    "eggp": r"\b(?:Recip|Square|Sqrt|Cbrt|Log|Exp|Sin|Cos|Tanh)\(|\bt\[[0-9]",
    "pysr": r"\bx[₀-₉]|(?<!\w)#[0-9]",
}
"""What only one engine prints. The first that any line holds decides."""
_SAMPLE = 1000
"""The texts, and the characters of each, that are searched for marks. More would seldom help."""


@dataclass(frozen=True)
class Saved:
    """The expressions of one file, ready for `parse(texts, dialect, variables)`."""

    texts: list[str]
    lines: list[int]
    """The line on which each text begins, counted from 1."""
    dialect: str
    variables: Sequence[str] | None
    """The columns' names that were given, or else those that the file reveals."""
    notes: list[str]
    """What was decided on the caller's behalf."""
    doubt: str = ""
    """Why the columns may be one off. Distances are right even so, but values would not be."""


def read_saved(
    text: str,
    dialect: str | None = None,
    variables: Sequence[str] | None = None,
    path: Path | None = None,
) -> Saved:
    """Find the expressions in a file's text, and the dialect that they are in.

    Parameters
    ----------
    text : str
        One expression a line, a list in square brackets, a table with a column of expressions, or
        the hall of fame that PySR shows on the screen.
    dialect : str, optional
        By default it is told from the text, and is "infix" if nothing points to an engine.
    variables : sequence of str, optional
        The columns' names, in order.
    path : Path, optional
        Where the text is from. A checkpoint beside a hall of fame shows that PySR wrote it.

    Returns
    -------
    Saved
        The texts, which have not been parsed, with their lines and their dialect.

    Examples
    --------
    >>> from sratlas_core.saved import read_saved
    >>> saved = read_saved('Complexity,Loss,Equation\\n1,0.9,"x0"\\n3,0.4,"x0 * 1.5"')
    >>> saved.texts, saved.lines, saved.dialect
    (['x0', 'x0 * 1.5'], [2, 3], 'pysr')
    """
    stripped = enumerate(map(str.strip, text.split("\n")), 1)
    lines = [(number, line) for number, line in stripped if line and not _COMMENT.match(line)]
    notes, engine, names = list[str](), None, variables
    if shown := _on_screen(lines):
        lines, engine = shown, "pysr"
    elif table := _table(lines):
        headings, rows = table
        lines = [(number, _in_a_row(row)) for number, row in rows]
        engine = "pysr" if {"complexity", "equation"} <= headings else None
        engine = engine or _marked([text for _, text in lines])
        if headings & {"numpy", "theta"}:
            engine, names = "eggp", variables or _eggp_names([row for _, row in rows])
    else:
        listed = lines and lines[0][1][0] == "[" and lines[-1][1][-1] == "]"
        lines = list(_items(lines)) if listed else lines
        engine = dialect or _marked([_unquoted(line, None, None) for _, line in lines[:_SAMPLE]])
        lines = [(number, _unquoted(line, engine, variables)) for number, line in lines]
        if _has_heading(lines, variables):
            notes.append(f"line {lines[0][0]}: {lines[0][1]!r} is taken as a heading")
            del lines[0]
    texts, numbers = [text for _, text in lines], [number for number, _ in lines]
    saved = Saved(texts, numbers, dialect or "infix", names, notes)
    return saved if dialect else _with_dialect(saved, engine, path)


def _marked(texts: list[str]) -> str | None:
    """Return the engine whose mark is in the first texts, if any."""
    sample = "\n".join(text[:_SAMPLE] for text in texts[:_SAMPLE])
    marked = (name for name, mark in _MARKS.items() if re.search(mark, sample, re.MULTILINE))
    return next(marked, None)


def _with_dialect(saved: Saved, engine: str | None, path: Path | None) -> Saved:
    if engine is None:
        return saved
    if engine == "pysr":
        engine = _pysr_or_julia(saved, path)
    if engine is None:
        doubt = (
            "no expression has x0, so they may be PySR's, which counts from x0, or "
            "SymbolicRegression.jl's, which counts from x1"
        )
        return replace(saved, dialect="pysr", doubt=doubt)
    return replace(saved, dialect=engine, notes=[*saved.notes, f"read in the {engine} dialect"])


def _pysr_or_julia(saved: Saved, path: Path | None) -> str | None:
    """The two print alike, but only PySR has an x0, and only Julia an x3 among three columns."""
    digits = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")
    found = set(_NUMBERED.findall("\n".join(saved.texts)))
    numbered = {f"x{number.translate(digits)}" for number in found} - set(saved.variables or ())
    if not numbered or "x0" in numbered:
        return "pysr"
    if saved.variables and f"x{len(saved.variables)}" in numbered:
        return JULIA
    checkpoints = (path.parent / "checkpoint.pkl", path.with_suffix(".pkl")) if path else ()
    return "pysr" if any(map(Path.exists, checkpoints)) else None


def _on_screen(lines: _Lines) -> _Lines:
    """Read the last hall of fame in what PySR printed. It wraps a long equation with dots."""
    starts = [at for at, (_, line) in enumerate(lines) if _SCREEN.fullmatch(line)]
    if not starts:
        return []
    columns = len(lines[starts[-1]][1].split())
    rows: list[tuple[int, list[str]]] = []
    for number, line in lines[starts[-1] + 1 :]:
        cells = line.split(maxsplit=columns - 1)
        if rows and rows[-1][1][-1].endswith("..."):
            rows[-1][1][-1:] = rows[-1][1][-1].removesuffix("..."), line
        elif len(cells) == columns and cells[0].isdecimal():
            rows.append((number, [cells[-1]]))
        elif rows and line[0] in "├╰":  # a template's other parts, which the parser refuses
            rows[-1][1].append(f"; {line}")
        else:
            break
    return [(number, "".join(parts).removeprefix("╭ ")) for number, parts in rows]


def _table(lines: _Lines) -> tuple[set[str], list[tuple[int, dict[str, str]]]] | None:
    """Return the headings and the rows, if the first line heads a column of expressions."""
    for separator in ",|;\t" if lines else ():
        headings = [cell.strip(' "').lower() for cell in lines[0][1].split(separator)]
        balanced = all(heading.count("(") == heading.count(")") for heading in headings)
        if headings[1:] and balanced and set(headings) & set(_COLUMNS):
            break
    else:
        return None
    reader = csv.reader((line for _, line in lines[1:]), delimiter=separator, skipinitialspace=True)
    rows, last, read = [], len(headings) - 1, 0
    try:
        for cells in reader:
            cells[last:] = [separator.join(cells[last:])]  # as in an unquoted max(a, b)
            rows.append((lines[read + 1][0], dict(zip(headings, cells, strict=False))))
            read = reader.line_num
    except csv.Error as error:
        raise InputError(f"line {lines[read + 1][0]} is not a row of the table: {error}") from None
    return set(headings), rows


def _in_a_row(row: dict[str, str]) -> str:
    """Return a row's expression, with eggp's parameters put in from its column `theta`."""
    text = next((row[heading] for heading in _COLUMNS if heading in row), "").strip()
    if not row.get("theta") or {"expression", "numpy"} <= row.keys():
        return text
    values = {str(at): f"({value})" for at, value in enumerate(row["theta"].split(";"))}
    return re.sub(r"\bt(?:([0-9]+)\b|\[([0-9]+)\])", lambda t: values.get(t[1] or t[2], t[0]), text)


def _eggp_names(rows: list[dict[str, str]]) -> list[str] | None:
    """Pair the names in eggp's column Expression with the numbers in its column Numpy."""
    names: dict[int, str] = {}
    for row in rows:
        leaves = re.split(r"\w*\(|\)| [-+*/^] ", row.get("expression", ""))
        own = [leaf for leaf in leaves if not re.fullmatch(r"-?[0-9.e-]*|NaN|-?Infinity", leaf)]
        columns = re.findall(r"\bx\[:, ([0-9]{1,5})\]", row.get("numpy", ""))
        if len(own) == len(columns):
            names.update(zip(map(int, columns), own, strict=True))
    if all(name == f"x{column}" for column, name in names.items()):
        return None
    return [names.get(column, f"column {column}") for column in range(max(names) + 1)]


def _items(lines: _Lines) -> Iterator[tuple[int, str]]:
    """Split lists in square brackets at their commas, as gplearn and Python print them."""
    text = "\n".join(line for _, line in lines)
    depth = start = row = 0
    for mark in _IN_A_LIST.finditer(text):
        row += mark[0] == "\n"
        depth -= mark[0] in ("]", ")")
        if (depth, mark[0]) in ((1, ","), (0, "]")) and (
            item := text[start : mark.start()].lstrip()
        ):
            yield lines[row - item.count("\n")][0], item.rstrip()
        if (depth, mark[0]) in ((1, ","), (0, "[")):
            start = mark.end()
        depth += mark[0] in ("[", "(")
    if depth:
        raise InputError(f"the brackets of the list on line {lines[0][0]} do not match")


def _unquoted(line: str, dialect: str | None, variables: Sequence[str] | None) -> str:
    """Take off the quotes that Python or a spreadsheet puts around a whole expression."""
    if line[0] not in "'\"" or not re.fullmatch(_STRING, quoted := line.removesuffix(",")):
        return line
    inside = quoted[1:-1].replace(2 * line[0], line[0])
    # HeuristicLab quotes every name, so there an expression is a number or has quotes of its own.
    name = dialect == "heuristiclab" and line[0] == "'" and not re.fullmatch(r"[-0-9.E()]+", inside)
    return quoted if name or inside in (variables or ()) else inside


def _has_heading(lines: _Lines, variables: Sequence[str] | None) -> bool:
    """A lone word would pass for a tree. It is a heading if it is long and used nowhere else."""
    word = lines[0][1] if lines[1:] else ""
    if not re.fullmatch(r"[^\W\d]{4,}", word) or word in (variables or ()):
        return False
    return not any(word in text for _, text in lines[1:])
