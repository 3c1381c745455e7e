"""Finding a run by its name, on an atlas or on any of the atlases of its tables.

An adapter records on the atlas of its table without being asked. Its user knows only the atlas that
they gave it, so that one answers for all these runs.
"""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from sratlas_core.errors import InputError
from sratlas_proto.results import RunList
from sratlas_service.runs.about import About
from sratlas_service.runs.files import RunFiles
from sratlas_service.runs.summary import list_runs
from sratlas_service.table_atlases import TableAtlases


class RunFamily:
    """The runs of one atlas, and of every atlas of a table in the same folder."""

    def __init__(self, tables: TableAtlases, build_id: str, of_table: bool) -> None:
        self._tables, self._of_table = tables, of_table
        self.own = RunFiles(tables.runs, build_id, tables.shared)

    def members(self) -> list[RunFiles]:
        """Return the runs of each build, starting with the atlas's own."""
        others = (build for build in self._tables.builds() if build != self.own.build_id)
        return [self.own, *(RunFiles(self._tables.runs, b, self._tables.shared) for b in others)]

    def listed(self) -> list[RunFiles]:
        """Return those that a call without names is about. A table's atlas has only its own."""
        return [self.own] if self._of_table else self.members()

    def holder(self, run: str) -> RunFiles:
        """Return the runs of the build that has a run, or the atlas's own if none does."""
        if self.own.about(run):
            return self.own
        return next((files for files in self.members() if files.about(run)), self.own)

    def find(self, runs: Sequence[str] | None) -> list[tuple[RunFiles, About]]:
        """Return the runs that are named, or else all that are listed, with their builds."""
        if runs is None:
            found = [(files, about) for files in self.listed() for about in files.all()]
            return sorted(found, key=lambda pair: pair[1].started)
        holders = {run: self.holder(run) for run in runs}
        return [(files, files.require(run)) for run, files in holders.items()]

    def check_new(self, run: str) -> None:
        """Refuse to record under a name that a run on another table has."""
        if self.holder(run) is not self.own:
            raise InputError(
                f"a run named {run!r} was recorded on other rows, or for another target; "
                "give this run another name, or delete that one"
            )


def list_family(family: RunFamily) -> RunList:
    """List the runs of an atlas and of its tables, oldest first."""
    lists = [list_runs(runs) for runs in family.listed()]
    order = np.argsort([started for one in lists for started in one.started], stable=True)

    def merged(name: str) -> Any:
        parts = [getattr(one, name) for one in lists]
        if isinstance(parts[0], np.ndarray):
            return np.concatenate(parts)[order]
        return tuple(map(sum(parts, ()).__getitem__, order))

    return RunList(**{part.name: merged(part.name) for part in fields(RunList) if not part.kw_only})
