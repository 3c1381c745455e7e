"""Headless Chromium, and the pages that several files of tests open."""

import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import sratlas
from sratlas.maps import Map, write_page
from tests.clients.maps.page.reader import NAME, Reader

FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


@pytest.fixture(scope="module")
def tab(browser):
    """One tab serves every test, since each new one costs a process. It notes what goes wrong."""
    page = browser.new_page(
        offline=True, has_touch=True, permissions=["clipboard-read", "clipboard-write"]
    )
    problems = []
    page.on("pageerror", problems.append)
    page.on("console", lambda line: line.type == "error" and problems.append(line.text))
    page.on("request", lambda r: r.url.startswith("http") and problems.append(r.url))
    return page, problems


@pytest.fixture
def visit(tab, tmp_path):
    """Loads a file or a link afresh. An error in the page, or a request from it, fails the test."""
    page, problems = tab
    (blank := tmp_path / "blank.html").touch()

    def opened(file):
        page.goto(blank.as_uri())
        page.mouse.move(0, 0)
        page.set_viewport_size({"width": 1000, "height": 640})
        page.goto(file if isinstance(file, str) else file.as_uri())
        page.wait_for_selector("body[data-ready]")
        return Reader(page).settled()

    problems.clear()
    yield opened
    assert not problems


@pytest.fixture(scope="module")
def space(path):
    X = np.random.default_rng(0).uniform(0.5, 6, 80)
    return Map(path, X, X * np.sin(X), name=NAME, variables=[NAME])


@pytest.fixture(scope="module")
def with_rows(space, tmp_path_factory):
    write_page(space, file := tmp_path_factory.mktemp("page") / "map.html", include_rows=True)
    return file


@pytest.fixture(scope="module")
def with_runs(path, space, tmp_path_factory):
    """One run has 300 individuals and loses nearly all. The other is smaller, and ends sooner."""
    folder = tmp_path_factory.mktemp("page")
    atlas, X, y = sratlas.open(path, folder / "runs"), space.target.X, space.target.y
    runs = {
        NAME: [["exp(x0)"] * 300, ["exp(x0)"] + ["1"] * 299, ["2*x0*sin(x0)", "own'(x0)"]],
        "short": [["x0"] * 75, ["sin(x0)", "gplearn_div(x0, exp(x0))"]],
    }
    for run, populations in runs.items():
        for generation, texts in enumerate(populations):
            atlas.nearest(texts, X, run=run, generation=generation, y=y)
    write_page(space, folder / "map.html", list(map(atlas.run_summary, runs)), atlas=atlas)
    return folder / "map.html"


@pytest.fixture(scope="module")
def local(path, tmp_path_factory):
    """The atlas of a table, with that table and its target."""
    X = pd.DataFrame(np.random.default_rng(1).uniform(1, 2, (30, 2)), columns=["flow rate", "e"])
    y = (X["flow rate"] + 2 * X["e"]).rename("yield")
    return sratlas.open(path, tmp_path_factory.mktemp("runs")).for_table(X, y, size=1000), X, y
