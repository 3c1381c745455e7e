"""Finding the atlas on which runs were recorded: the one named, or that of one of its tables."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from sratlas_core.errors import InputError
from sratlas_indexer.storage.manifest import read_manifest
from sratlas_service.runs.family import RunFamily
from sratlas_service.table_atlases import tables_of

_ABOUT_RUNS = re.compile(r"\b(runs|run_clusters|visits|\w*models\w*|model_\w+|\w+_blocks)\b", re.I)
"""The names of the views and macros on runs."""


@dataclass(frozen=True)
class Recorded:
    """One build's runs."""

    atlas: Path | None
    """None if it was the atlas of a table, and is no longer kept."""
    folder: Path
    build_id: str


def recorded(path: Path, runs: Path | None, names: Sequence[str], query: str = "") -> Recorded:
    """Return the build of the named runs, or else the one that a SQL query seems to be about.

    Ids and clusters hold only within one build, so a query sees the runs of one.
    """
    manifest, tables = read_manifest(path), tables_of(path, runs)
    family = RunFamily(tables, manifest.build_id, bool(manifest.table))
    builds = {files.build_id for run in names if (files := family.holder(run)).require(run)}
    if len(builds) > 1:
        raise InputError("these runs were recorded on different tables, whose maps differ")
    if not names and _ABOUT_RUNS.search(query) and os.access(tables.runs, os.R_OK | os.X_OK):
        builds = _meant_by(query, family)
    if builds <= {manifest.build_id}:
        return Recorded(path, tables.runs, manifest.build_id)
    [build] = builds
    return Recorded(tables.kept(build), tables.runs, build)


def _meant_by(query: str, family: RunFamily) -> set[str]:
    """Return the one build whose runs the query names, or else the one that has any runs."""
    homes = {about.run: files.build_id for files in family.listed() for about in files.all()}
    named = {build for run, build in homes.items() if f"'{run.replace("'", "''")}'" in query}
    builds = named or set(homes.values())
    if len(builds) <= 1:
        return builds
    if len(named) > 1 or family.own.build_id not in builds:
        raise InputError(
            "the runs were recorded on the atlases of several tables, and a query sees one; "
            f"choose it by any of its runs, as in --run {next(iter(homes))!r}"
        )
    click.echo("runs on the atlases of tables are left out; --run NAME chooses one", err=True)
    return set()
