"""The build: its stages, in order."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from sratlas_core.arrays import Ragged
from sratlas_core.errors import InputError, LimitError
from sratlas_indexer import manifest, tables
from sratlas_indexer.canonical import canonical_forms
from sratlas_indexer.cells import build_cells
from sratlas_indexer.clusters import cluster
from sratlas_indexer.database import write_database
from sratlas_indexer.embedding import embed
from sratlas_indexer.grammar import count_expressions, enumerate_space, enumerate_terms
from sratlas_indexer.graph import links, neighbour_graph
from sratlas_indexer.hierarchy import link
from sratlas_indexer.index import Expressions, Index, write_index
from sratlas_indexer.inputs import sample_inputs
from sratlas_indexer.library import SLOTS, Library
from sratlas_indexer.phenotypes import phenotypes_of
from sratlas_indexer.publish import check_destination, publishing
from sratlas_indexer.settings import Settings


def build(
    path: Path, settings: Settings, overwrite: bool, progress: Callable[[str], object]
) -> manifest.Manifest:
    """Build an atlas at `path`, calling `progress` as each stage begins."""
    check_destination(path, overwrite)
    count = count_expressions(settings.variables, settings.max_refs)
    _check_memory(count, settings)

    progress(f"enumerating {count:,} expressions")
    space = enumerate_space(settings.variables, settings.max_refs)

    progress(f"hashing sums of {len(space.terms):,} terms")
    forms = canonical_forms(space)

    progress(f"evaluating on {settings.points:,} points")
    inputs = sample_inputs(settings)
    phenotypes = phenotypes_of(space.terms.evaluate(inputs), space.sums)
    units = phenotypes.units[phenotypes.distinct]
    if not len(units):
        raise InputError("every expression is constant on this range; choose a wider one")

    progress(f"finding the neighbours of {len(units):,} distinct phenotypes")
    graph = neighbour_graph(units, settings.seed)

    progress("drawing the map")
    coordinates = embed(units, graph, settings.seed)

    progress("clustering")
    clustering = cluster(coordinates)

    progress("indexing")
    expressions = Expressions(
        space.sums,
        Ragged.from_strings(forms.texts),
        space.lengths.astype(np.int32),
        phenotypes.spread(phenotypes.distinct, -1),
        phenotypes.spread(clustering.labels, -1),
        phenotypes.spread(coordinates, np.nan),
    )
    cells = build_cells(units, phenotypes.distinct)
    library = Library(enumerate_terms(SLOTS, settings.library_refs))
    members = expressions.members
    centres = members.reduce(np.add, phenotypes.units[:, : len(inputs)]) / members.lengths[:, None]
    index = Index(
        inputs, space.terms, expressions, cells, library, link(centres), links(graph, phenotypes)
    )

    progress(f"writing {len(expressions.members):,} clusters")
    with publishing(path, overwrite) as folder:
        write_index(index, folder)
        build_id = manifest.build_id(settings, manifest.checksums(folder))
        rows = {
            "expressions": tables.expression_rows(index, space, forms, phenotypes, clustering),
            "clusters": tables.cluster_rows(index, centres),
            "hierarchy": tables.hierarchy_rows(index),
            "terms": tables.term_rows(space.terms),
            "library": tables.term_rows(library.terms),
            "expression_terms": tables.expression_term_rows(space),
            "neighbours": tables.neighbour_rows(phenotypes, graph),
            "inputs": tables.input_rows(index),
            "build": tables.build_rows(build_id, settings),
        }
        write_database(folder, settings, rows)
        built = manifest.Manifest(build_id, settings, manifest.checksums(folder))
        built.write(folder)
    return built


def _check_memory(count: int, settings: Settings) -> None:
    needed = count * (2_000 + 40 * settings.points)
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if needed > installed:
        raise LimitError(
            f"{count:,} expressions need about {needed // 10**9:,} GB of memory, and this machine "
            f"has {installed // 10**9:,} GB; lower --max-refs, --variables or --points"
        )
