"""Engines' saved results, wherever a command takes a file of expressions."""

import json

import pytest
from click.testing import CliRunner

from sratlas import InputError
from sratlas.cli import sratlas as command

HALL_OF_FAME = (
    'Complexity,Loss,Equation\n1,0.9,"{0}"\n4,0.4,"sin({0}) * {0}"\n4,0.3,"{0} * sin({0})"\n'
)


@pytest.fixture
def saved(tmp_path):
    def write(variable):
        (tmp_path / "hall_of_fame.csv").write_text(HALL_OF_FAME.format(variable))
        return tmp_path / "hall_of_fame.csv"

    return write


def run(*arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


def column(name, *arguments):
    return [row[name] for row in json.loads(run(*arguments, "--format", "json").stdout)]


def test_every_command_reads_a_hall_of_fame(path, saved, tmp_path):
    file = saved("x0")
    assert column("line", "duplicates", file) == [3, 4]
    assert column("line", "distance", file) == [2, 3, 4]
    assert column("subtree", "subtrees", file)[0] == "(sin(x0) * x0)"
    assert column("expression", "nearest", path, "--file", file) == ["x0", *["x0*sin(x0)"] * 2]
    planned = run("build", tmp_path / "a", "--max-refs", 1, "--expressions", file, "--dry-run")
    assert (planned.exit_code, planned.stderr) == (0, "read in the pysr dialect\n")


def test_values_need_to_know_where_the_variables_start(path, saved, tmp_path):
    file, data = saved("x1"), tmp_path / "data.csv"
    assert column("line", "duplicates", file) == [3, 4]
    with pytest.raises(InputError, match=r"--dialect symbolicregression\.jl"):
        run("nearest", path, "--file", file)
    julia = "--dialect", "symbolicregression.jl"
    assert column("expression", "nearest", path, "--file", file, *julia)[1] == "x0*sin(x0)"
    data.write_text("t\n" + "\n".join(str(row / 7) for row in range(1, 40)))
    assert column("expression", "nearest", path, "--file", file, "--data", data)[1] == "t*sin(t)"
