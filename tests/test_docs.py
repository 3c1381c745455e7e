import json
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import duckdb
import pytest

from sratlas_core.operators import OPERATORS
from tests import processes

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def examples(markdown):
    """Pair each Python block with its output: the next block, if it is text in the same section."""
    parts = re.findall(r"^(?:```(\w*)\n(.*?)^```|#+ )", markdown, re.DOTALL | re.MULTILINE)
    return [
        (code, output if following == "text" else None)
        for (language, code), (following, output) in pairwise([*parts, ("", "")])
        if language == "python"
    ]


def check_examples(markdown, folder):
    """Run the Python blocks as one script, with a form feed between their outputs."""
    codes, expected = zip(*examples(markdown), strict=True)
    script = 'print(end="\\f")\n'.join(codes)
    printed = subprocess.check_output(
        [sys.executable, "-X", "utf8", "-c", script], cwd=folder, encoding="utf-8"
    )
    for code, shown, output in zip(codes, expected, printed.split("\f"), strict=True):
        if shown is not None:
            assert output == shown, code


def test_each_example_is_held_to_its_own_output(tmp_path):
    page = (
        "```python\n# no output is shown\na = 2\nprint(0)\n```\n"
        "```python\nprint(a)\n```\nIt prints:\n```text\n2\n```\n"
        "```python\nprint(1)\n```\n## Another section\n```text\nnot an output\n```\n"
    )
    check_examples(page, tmp_path)
    with pytest.raises(AssertionError, match=r"print\(a\)"):
        check_examples(page.replace("a = 2", "a = 3"), tmp_path)


@pytest.mark.parametrize("query", blocks(ROOT / "docs" / "sql.md", "sql"))
def test_sql_gives_rows_while_the_atlas_is_served(path, server, query):
    with duckdb.connect(path / "atlas.duckdb", read_only=True) as database:
        assert database.sql(query).fetchall()


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_runs_and_prints_what_is_shown(path, tmp_path, page):
    (tmp_path / "default.atlas").symlink_to(path)
    check_examples(page.read_text(encoding="utf-8"), tmp_path)
    for query in blocks(page, "sql"):
        result = processes.run("sql", "default.atlas", query, "--format", "json", cwd=tmp_path)
        assert json.loads(result.stdout)


def test_the_settings_file_plans_a_build(tmp_path):
    [text] = blocks(ROOT / "docs" / "building.md", "toml")
    (tmp_path / "atlas.toml").write_text(text)
    result = processes.run("build", "a", "--config", "atlas.toml", "--dry-run", cwd=tmp_path)
    assert " expressions: about " in result.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (file or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_every_operator_is_listed():
    listed = re.findall(r"`(\w+)`", (ROOT / "docs" / "expressions.md").read_text(encoding="utf-8"))
    assert OPERATORS.keys() <= set(listed)


def test_the_demo_runs_and_seeds_lead(path):
    output = subprocess.check_output(
        [sys.executable, ROOT / "examples" / "demo.py", path], text=True, stderr=subprocess.STDOUT
    )
    generations = re.findall(
        r"^ +\d+ +([\d.]+) +[\d.]+ +\d+ +([\d.]+) +[\d.]+ +\d+$", output, re.MULTILINE
    )
    assert "best member" in output
    assert len(generations) == 5
    assert output.splitlines()[-1].startswith("Result: R² ")
    assert len(output.splitlines()) < 30
    assert float(generations[0][0]) > float(generations[0][1])
