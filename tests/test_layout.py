"""Which package may import which."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = {
    "core": "sratlas_core",
    "proto": "sratlas_proto",
    "search": "sratlas_search",
    "indexer": "sratlas_indexer",
    "service": "sratlas_service",
    "clients/python": "sratlas",
}


def imports(folder):
    """Yield each file of a folder, with each module of the project that it imports."""
    for file in (ROOT / folder).rglob("*.py"):
        pattern = r"^ *(?:from|import) (sratlas[\w.]*)"
        for module in re.findall(pattern, file.read_text("utf-8"), re.MULTILINE):
            yield file, module


def test_imports_point_one_way():
    for level, folder in enumerate(PACKAGES, 1):
        for file, module in imports(folder):
            assert module.partition(".")[0] in list(PACKAGES.values())[:level], file


def test_the_algorithms_know_results_but_no_requests():
    known = {module for _, module in imports("search") if module.startswith("sratlas_proto")}
    assert known == {"sratlas_proto.results"}
