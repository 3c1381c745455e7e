"""The commands on a file of expressions, which need no atlas: distance, subtrees, duplicates."""

from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, TextIO

import click

from sratlas.cli import options
from sratlas.cli.lines import Lines
from sratlas.cli.output import Expression, emit
from sratlas.cli.text import FILE
from sratlas_core.files import NpyWriter
from sratlas_proto.calls import CALLS
from sratlas_proto.population import Population

_MODE = "With hybrid, trees that differ in their constants and weights are different."


def _ask(lines: Lines, call: str, **fields: Any) -> Any:
    from sratlas_service.answers import answer

    population = Population(None, lines.texts, lines.saved.dialect, lines.saved.variables)
    result = answer(CALLS[call].request(population=population, **fields))
    lines.report(result.errors)
    return result


def _on_lines(call: str) -> Callable[[Callable[..., None]], click.Command]:
    def decorate(function: Callable[..., None]) -> click.Command:
        file = click.argument("file", type=FILE)
        for option in (
            options.format,
            options.variables,
            options.dialect,
            options.field(call, "mode", _MODE),
            file,
        ):
            function = option(function)
        return click.command()(function)

    return decorate


@_on_lines("DistanceMatrix")
@click.option("--mean", is_flag=True, help="Print each tree's mean distance, not the matrix.")
@click.option(
    "-o", "--output", type=click.File("wb", atomic=True), help="Write a .npy file instead."
)
def distance(mode: str, mean: bool, output: BinaryIO | None, format: str, **source: Any) -> None:
    """Print the tree distances between the lines of FILE."""
    lines = Lines(**source)
    if output:
        found = _ask(lines, "MeanDistance" if mean else "DistanceMatrix", mode=mode).distances
        _write_npy(found, output)
        return
    if mean:
        means = _ask(lines, "MeanDistance", mode=mode).distances.tolist()
        rows = zip(lines.numbers, means, lines.texts, strict=True)
        emit(["line", "mean_distance", "expression"], rows, format)
        return
    matrix = _ask(lines, "DistanceMatrix", mode=mode).distances

    def matrix_rows() -> Iterator[list[Any]]:
        for tree, number in enumerate(lines.numbers):
            yield [number, *matrix[tree : tree + 1][0].astype(float).round(7).tolist()]

    emit(["line", *map(str, lines.numbers)], matrix_rows(), format)


def _write_npy(array: Any, file: BinaryIO) -> None:
    """Write a few rows at a time, as a matrix computes them."""
    writer = NpyWriter(file, array, array.shape[0])
    for start in range(0, array.shape[0], 256):
        writer.append(array[start : start + 256])
    writer.finish()


@_on_lines("FrequentSubtrees")
@options.field("FrequentSubtrees", "top", "Subtrees to show.")
@options.field("FrequentSubtrees", "min_length", "Fewest nodes in a subtree.")
def subtrees(
    file: TextIO, dialect: str | None, variables: list[str] | None, format: str, **fields: Any
) -> None:
    """Print the subtrees that most lines of FILE share."""
    found = _ask(Lines(file, dialect, variables), "FrequentSubtrees", **fields)
    columns = found.support.tolist(), found.occurrences.tolist(), found.trees.lengths.tolist()
    rows = zip(*columns, map(Expression, found.texts), strict=True)
    emit(["support", "occurrences", "length", "subtree"], rows, format)


@_on_lines("Duplicates")
def duplicates(mode: str, format: str, **source: Any) -> None:
    """Group the lines of FILE that have the same canonical form."""
    lines = Lines(**source)
    found = _ask(lines, "Duplicates", mode=mode)
    rows = [
        (int(found.hashes[group[0]]), lines.numbers[tree], lines.texts[tree])
        for group in found.groups
        for tree in group
    ]
    emit(["hash", "line", "expression"], rows, format)


COMMANDS = distance, subtrees, duplicates
