"""Large builds: their estimates, time, memory and disk, and the quality of their maps."""

from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path
from typing import Any

import click

from benchmarks.experiment import print_table
from benchmarks.timing import run_command
from sratlas_indexer.pipeline.plan import make_plan
from sratlas_indexer.settings import Settings
from sratlas_indexer.storage.store import open_store
from sratlas_service.analysis.quality import map_quality

SPACES = (1, 5), (1, 6), (1, 7), (2, 5), (3, 4)
"""(variables, references)"""


def rows(folder: Path) -> Iterator[list[Any]]:
    for variables, refs in SPACES:
        path = folder / f"{variables}-{refs}.atlas"
        cost = make_plan(path, Settings(variables, refs)).cost
        options = f"--variables={variables}", f"--max-refs={refs}", "--force"
        seconds, memory = run_command("build", path, *options)
        store = open_store(path)
        disk = sum(file.size for file in store.manifest.files.values()) / 1e9
        kept, _, coherence, _ = astuple(map_quality(store.index))
        yield [
            *(variables, refs, f"{cost.count:,}", f"{len(store.index.expressions.members):,}"),
            f"{seconds:.0f} ({cost.seconds:.0f})",
            f"{memory:.1f} ({cost.memory / 1e9:.1f})",
            f"{disk:.2f} ({cost.disk / 1e9:.2f})",
            *(kept, coherence),
        ]


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
def main(folder: Path) -> None:
    """Build the atlases in FOLDER, and leave them there. Estimates are in brackets."""
    header = ["variables", "references", "expressions", "clusters", "s", "GB of memory", "of disk"]
    print_table([*header, "kept", "coherence"], rows(folder))


if __name__ == "__main__":
    main()
