import json
import re
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from sratlas_core.operators import OPERATORS
from tests import processes

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("query", blocks(ROOT / "docs" / "atlas.md", "sql"))
def test_sql_gives_rows_while_the_atlas_is_served(path, server, query):
    with duckdb.connect(path / "atlas.duckdb", read_only=True) as database:
        assert database.sql(query).fetchall()


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_runs(path, tmp_path, page):
    (tmp_path / "default.atlas").symlink_to(path)
    script = "\n".join(blocks(page, "python"))
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0
    for query in blocks(page, "sql"):
        result = processes.run("sql", "default.atlas", query, "--format", "json", cwd=tmp_path)
        assert json.loads(result.stdout)


def test_every_operator_is_listed():
    listed = re.findall(r"`(\w+)`", (ROOT / "docs" / "expressions.md").read_text(encoding="utf-8"))
    assert OPERATORS.keys() <= set(listed)


def test_the_demo_runs_and_seeds_lead(path):
    output = subprocess.check_output(
        [sys.executable, ROOT / "examples" / "demo.py", path], text=True
    )
    generations = re.findall(
        r"^ +\d+ +([\d.]+) +[\d.]+ +\d+ +([\d.]+) +[\d.]+ +\d+$", output, re.MULTILINE
    )
    assert "best member" in output
    assert len(generations) == 21
    assert float(generations[0][0]) > float(generations[0][1])
