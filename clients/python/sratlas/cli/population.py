"""The commands on a file of expressions, which need no atlas: distance, subtrees, duplicates."""

from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import click
from numpy.lib.format import write_array_header_1_0

from sratlas.cli import options
from sratlas.cli.lines import Lines
from sratlas.cli.output import Expression, emit
from sratlas.cli.text import FILE
from sratlas_proto import calls
from sratlas_proto.calls import Call
from sratlas_proto.requests import Population


def _ask[Result](lines: Lines, call: Call[Any, Result], *settings: Any) -> Result:
    from sratlas_search.distances.table import TREE_QUERIES

    population = Population(None, lines.texts, lines.saved.dialect, lines.saved.variables)
    result = TREE_QUERIES[call](call.request(population, *settings))
    lines.report(result.errors)
    return result  # type: ignore[no-any-return]


def _on_lines(mode: str) -> Callable[[Callable[..., None]], click.Command]:
    def decorate(function: Callable[..., None]) -> click.Command:
        file = click.argument("file", type=FILE)
        for option in (
            options.format,
            options.variables,
            options.dialect,
            options.mode(mode),
            file,
        ):
            function = option(function)
        return click.command()(function)

    return decorate


@_on_lines("structural")
@click.option("--mean", is_flag=True, help="Print each tree's mean distance, not the matrix.")
@click.option(
    "-o", "--output", type=click.File("wb", atomic=True), help="Write a .npy file instead."
)
def distance(mode: str, mean: bool, output: BinaryIO | None, format: str, **source: Any) -> None:
    """Print the tree distances between the lines of FILE."""
    lines = Lines(**source)
    if output:
        found = _ask(lines, calls.MEAN_DISTANCE if mean else calls.DISTANCE_MATRIX, mode).distances
        _write_npy(found, output)
        return
    if mean:
        means = _ask(lines, calls.MEAN_DISTANCE, mode).distances.tolist()
        rows = zip(lines.numbers, means, lines.texts, strict=True)
        emit(["line", "mean_distance", "expression"], rows, format)
        return
    matrix = _ask(lines, calls.DISTANCE_MATRIX, mode).distances

    def matrix_rows() -> Iterator[list[Any]]:
        for tree, number in enumerate(lines.numbers):
            yield [number, *matrix[tree : tree + 1][0].astype(float).round(7).tolist()]

    emit(["line", *map(str, lines.numbers)], matrix_rows(), format)


def _write_npy(array: Any, file: BinaryIO) -> None:
    """Write a few rows at a time, as a matrix computes them."""
    header = {"descr": array.dtype.str, "fortran_order": False, "shape": array.shape}
    write_array_header_1_0(file, header)
    for start in range(0, array.shape[0], 256):
        file.write(array[start : start + 256].data)


@_on_lines("structural")
@click.option("--top", default=20, help="Subtrees to show.")
@click.option("--min-length", default=2, help="Fewest nodes in a subtree.")
def subtrees(mode: str, top: int, min_length: int, format: str, **source: Any) -> None:
    """Print the subtrees that most lines of FILE share."""
    found = _ask(Lines(**source), calls.FREQUENT_SUBTREES, mode, top, min_length)
    columns = found.support.tolist(), found.occurrences.tolist(), found.trees.lengths.tolist()
    rows = zip(*columns, map(Expression, found.texts), strict=True)
    emit(["support", "occurrences", "length", "subtree"], rows, format)


@_on_lines("hybrid")
def duplicates(mode: str, format: str, **source: Any) -> None:
    """Group the lines of FILE that have the same canonical form."""
    lines = Lines(**source)
    found = _ask(lines, calls.DUPLICATES, mode)
    rows = [
        (int(found.hashes[group[0]]), lines.numbers[tree], lines.texts[tree])
        for group in found.groups
        for tree in group
    ]
    emit(["hash", "line", "expression"], rows, format)


COMMANDS = distance, subtrees, duplicates
