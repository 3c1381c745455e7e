"""The command that compiles the kernels ahead of their first use."""

import logging
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

import click


@click.command("compile")
def compile_kernels() -> None:
    """Compile the kernels for this machine now, on two cores.

    Every other command compiles what it needs by itself, so this is never required. It saves that
    wait later, and is worth running when a container's image is made.
    """
    click.echo("Compiling kernels for this machine. The first time takes about a minute.", err=True)
    started, context = time.monotonic(), multiprocessing.get_context("spawn")
    jobs = _compile_map, _compile_queries, _compile_formulas
    with ProcessPoolExecutor(2, context, logging.disable) as pool:
        for job in as_completed(map(pool.submit, jobs)):
            click.echo(f"[{time.monotonic() - started:6.1f} s] {job.result()} are ready", err=True)


def _compile_map() -> str:
    import numpy as np

    from sratlas_indexer.geometry.embedding import embed
    from sratlas_indexer.geometry.graph import NEIGHBOURS, Graph

    # A ring of points needs no search, whose kernels the other process is compiling.
    count = 5000  # UMAP has other kernels for a map of under 4,096
    ring = (np.arange(count)[:, None] + np.arange(NEIGHBOURS)) % count
    distances = np.tile(np.arange(NEIGHBOURS, dtype=np.float32), (count, 1))
    points = np.random.default_rng(0).standard_normal((count, 8), np.float32)
    embed(points, Graph(ring.astype(np.int32), distances), 0)
    return "UMAP's kernels"


def _compile_queries() -> str:
    from sratlas_indexer.build import build
    from sratlas_indexer.pipeline.plan import make_plan
    from sratlas_indexer.settings import Settings
    from sratlas_proto.calls import CALLS
    from sratlas_proto.population import Population
    from sratlas_service.answers import warm_worker
    from sratlas_service.queries import Queries

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tiny.atlas")  # too small to need UMAP
        build(path, make_plan(path, Settings(max_refs=1, library_refs=2)))
        (queries := Queries(path)).warm()
        warm_worker(queries.store.index, None)
        rows, population = [1.0, 2.0, 4.0], Population(texts=["sin(2*x0)"])
        queries.answer(CALLS["Refine"].request(population=population, x=rows, y=rows))
    return "the kernels of the build and the queries"


def _compile_formulas() -> str:
    import numpy as np

    from sratlas.formulas.data import as_data
    from sratlas.formulas.fitting import fit_formulas
    from sratlas.formulas.jobs import Given
    from sratlas.formulas.options import Options
    from sratlas_core.operator_loops import address_of, slopes_address_of
    from sratlas_search.laws.language import OPERATORS

    for name in OPERATORS:
        address_of(name), slopes_address_of(name)
    noise = np.random.default_rng(0).uniform(1, 2, (40, 3))  # No law ends its search early.
    given = Given(as_data(noise[:, :2]), as_data(noise[:, 2], "y"))
    fit_formulas(given, None, Options(effort=0.05, estimate=False, verbose=False))
    return "the kernels that find formulas"


COMMANDS = (compile_kernels,)
