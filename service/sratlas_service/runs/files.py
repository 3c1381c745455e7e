"""Where runs are kept: Parquet files that never change, so SQL clients read them with no lock.

    RUNS/BUILD_ID/DIGEST_OF_NAME/run.json
                                 clusters.parquet
                                 generation-0.parquet ...
                                 fitted.parquet        the model that the engine ended with
                                 table.json            only in a continued run of format 1

Each file is written in a private scratch folder, flushed to disk, and only then given its name.
`privacy` decides who may read it.
"""

import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from sratlas_core.errors import InputError, StoreError, unknown
from sratlas_core.files import flush, new_folder
from sratlas_service.runs import parquet, privacy
from sratlas_service.runs.about import (
    About,
    Fingerprint,
    about_from_json,
    about_to_json,
    table_from_json,
    table_to_json,
)
from sratlas_service.runs.generations import FITTED
from sratlas_service.runs.parquet import Column
from sratlas_service.runs.remembered import Memory

CLUSTERS, GENERATIONS, FITTED_FILE = "clusters.parquet", "generation-*.parquet", "fitted.parquet"
_ABOUT, _TABLE = "run.json", "table.json"
_ASIDE = "sratlas-"


class Size(NamedTuple):
    """How much a generation's file holds, for estimates of memory."""

    individuals: int
    nodes: int


def runs_folder(atlas: str | os.PathLike[str], given: str | os.PathLike[str] | None) -> Path:
    """Return the folder that the user gave, or else the default one beside the atlas.

    Runs in it that other users can read are made private, unless it is shared on purpose.
    """
    path = Path(os.path.abspath(atlas))
    folder = path.with_name(path.name + ".runs") if given is None else Path(given).absolute()
    if folder.resolve().is_relative_to(path.resolve()):
        raise InputError(f"{folder} is inside the atlas, which never changes; keep runs elsewhere")
    if given is not None and privacy.is_shared(folder):
        return folder
    # A folder that the user gave may hold other things too, so only our part of it is changed.
    for build in folder.glob("[0-9a-f]" * 16):
        if any(build.glob(f"*/{_ABOUT}")):
            privacy.make_private(build)
    if given is None:
        privacy.make_private(folder)
    return folder


class RunFiles:
    """The runs of one build. Many threads and processes may share them.

    `given` says that the user chose the folder, and so may have set it up for a group.
    """

    def __init__(self, folder: Path, build_id: str, given: bool = False) -> None:
        self._folder, self.build_id = folder, build_id
        self._shared = given and privacy.is_shared(folder)
        self.memory = Memory()

    def all(self) -> list[About]:
        self._check_readable()
        found = (self._about(file) for file in (self._folder / self.build_id).glob(f"*/{_ABOUT}"))
        return sorted(filter(None, found), key=lambda about: (about.started, about.run))

    def about(self, run: str) -> About | None:
        self._check_readable()
        return self._about(self.path(run) / _ABOUT)

    def require(self, run: str) -> About:
        if about := self.about(run):
            return about
        for other in self._folder.glob(f"*/{self.path(run).name}/{_ABOUT}"):
            raise InputError(f"run {run!r} belongs to build {other.parts[-3]}, not {self.build_id}")
        names = [about.run for about in self.all()]
        raise InputError(
            unknown("run", run, names) if names else f"there are no runs in {self._folder}"
        )

    def path(self, run: str) -> Path:
        """Return a run's folder. A name may hold anything, so it is never part of a path."""
        return self._folder / self.build_id / hashlib.sha256(run.encode()).hexdigest()[:32]

    def generations(self, run: str) -> list[int]:
        files = self.path(run).glob(GENERATIONS)
        return sorted(int(file.stem.partition("-")[2]) for file in files)

    def recorded(self, run: str) -> list[int]:
        """Return the generations' numbers, and lastly `FITTED` if the run has a fitted model."""
        return self.generations(run) + [FITTED] * self._file(run, FITTED).exists()

    def sizes(self, run: str) -> list[Size]:
        """Say how much each file of a run holds. A run that cannot be read counts as empty."""
        with suppress(OSError, StoreError):
            files = (self._file(run, generation) for generation in self.recorded(run))
            return [_size(str(file), file.stat().st_mtime_ns) for file in files]
        return []

    def create(self, about: About, clusters: Mapping[str, Column]) -> About:
        """Return `about`, or that of a rival who created the run first."""
        path = self.path(about.run)
        self._sweep()
        with self._changing() as scratch:
            privacy.make_folder(path.parent, self._shared)
            with new_folder(path, scratch) as new:
                (new / _ABOUT).write_text(json.dumps(about_to_json(about)), encoding="utf-8")
                parquet.write(new / CLUSTERS, clusters, {})
                privacy.protect(new, new / _ABOUT, new / CLUSTERS, shared=self._shared)
                flush(new / _ABOUT, new / CLUSTERS, new)
            flush(path.parent, self._folder, self._folder.parent)
        return self.require(about.run)

    def add_table(self, run: str, table: Fingerprint) -> About:
        """Describe the table of a run of format 1, unless a rival has done so first."""
        text = json.dumps(table_to_json(table))
        self._add(self.path(run) / _TABLE, lambda new: new.write_text(text, encoding="utf-8"))
        return self.require(run)

    def add(
        self, run: str, generation: int, columns: Mapping[str, Column], notes: Mapping[str, str]
    ) -> bool:
        """Store a generation and return True, unless the run has that generation already."""
        file = self._file(run, generation)
        return self._add(file, lambda new: parquet.write(new, columns, notes))

    def clusters(self, run: str) -> dict[str, Any]:
        """Return the columns of a run's clusters, in the order of their ids."""
        names = "cluster_id", "rank", "mean_r2", "defined", "reachable"
        columns, _ = parquet.read(self.path(run) / CLUSTERS, names)
        order = columns["cluster_id"].argsort()
        return {name: values[order] for name, values in columns.items()}

    def read(
        self, run: str, generation: int, names: Sequence[str]
    ) -> tuple[dict[str, Any], dict[str, str]]:
        """Return those of the columns that a generation's file has, and its notes."""
        return parquet.read(self._file(run, generation), names)

    def delete(self, run: str) -> bool:
        self._check_readable()
        if not self.path(run).exists():
            return False
        with self._aside() as aside:
            self.path(run).rename(aside / "deleted")
            flush(self.path(run).parent)
        return True

    def _add(self, file: Path, write: Callable[[Path], object]) -> bool:
        added = True
        with self._aside() as aside:
            write(aside / "new")
            privacy.protect(aside / "new", shared=self._shared)
            flush(aside / "new")
            try:
                os.link(aside / "new", file)  # unlike a rename, it never replaces
            except FileExistsError:
                added = False
            flush(file.parent)
        return added

    def _file(self, run: str, generation: int) -> Path:
        name = FITTED_FILE if generation == FITTED else GENERATIONS.replace("*", str(generation))
        return self.path(run) / name

    def _check_readable(self) -> None:
        """Refuse another user's private folder, which would otherwise look empty."""
        for folder in (self._folder, self._folder / self.build_id):
            if folder.is_dir() and not os.access(folder, os.X_OK):
                raise StoreError(
                    f"the runs in {folder} are private to another user; keep yours in another "
                    "folder, with --runs or sratlas.open(path, runs=...)"
                )

    def _about(self, file: Path) -> About | None:
        try:
            about = about_from_json(json.loads(file.read_bytes()))
            if not about.table and (added := file.with_name(_TABLE)).exists():
                return replace(about, table=table_from_json(json.loads(added.read_bytes())))
            return about
        except FileNotFoundError, NotADirectoryError:
            return None
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise StoreError(f"cannot read the run in {file.parent}: {error}") from None

    def _sweep(self) -> None:
        """Remove what writers left when they were killed, a day ago or more."""
        for aside in (self._folder / "scratch").glob(f"{_ASIDE}*"):
            with suppress(OSError):
                if aside.stat().st_mtime < time.time() - 86_400:
                    shutil.rmtree(aside)

    @contextmanager
    def _changing(self) -> Iterator[Path]:
        """Yield the folder in which files are made aside, and explain a failure to write."""
        try:
            privacy.make_folder(self._folder, self._shared)
            privacy.make_folder(scratch := self._folder / "scratch", self._shared)
            yield scratch
        except OSError as error:
            raise StoreError(f"cannot change the runs in {self._folder}: {error}") from None

    @contextmanager
    def _aside(self) -> Iterator[Path]:
        """Yield a private scratch folder."""
        with (
            self._changing() as scratch,
            tempfile.TemporaryDirectory("", _ASIDE, scratch, ignore_cleanup_errors=True) as aside,
        ):
            yield Path(aside)


@lru_cache(maxsize=2**15)
def _size(file: str, written: int) -> Size:
    """Measure a file once. The time when it was written tells it from a later one of its name."""
    columns, _ = parquet.read(Path(file), ["individual", "length"])
    lengths = columns.get("length", columns["individual"][:0])
    return Size(len(columns["individual"]), int(lengths[lengths > 0].sum()))
