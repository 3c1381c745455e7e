"""Where runs are kept: Parquet files that never change, so SQL clients read them with no lock.

    RUNS/BUILD_ID/DIGEST_OF_NAME/run.json
                                 clusters.parquet
                                 generation-0.parquet ...

Each file is written in a private scratch folder, flushed to disk, and only then given its name.
`privacy` decides who may read it.
"""

import glob
import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sratlas_core.arrays import Array
from sratlas_core.errors import InputError, StoreError, unknown
from sratlas_service.runs import privacy

FORMAT_VERSION = 1
_ASIDE = "sratlas-"
_ABOUT, _CLUSTERS = "run.json", "clusters.parquet"
_PLAIN_PATH = "hive_partitioning = false"
"""Without it, DuckDB takes a folder named like `generation=50` for the value of that column."""
_ABOUT_SQL = "{run: 'VARCHAR', build_id: 'VARCHAR', started: 'VARCHAR', columns: 'INTEGER[]'}"


@dataclass(frozen=True)
class About:
    run: str
    build_id: str
    started: str
    """In UTC, as ISO 8601."""
    columns: list[int]
    rows_digest: str
    target_digest: str
    """These tell the run's data from other data, which itself is not kept."""
    format_version: int = FORMAT_VERSION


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


def create_views(database: Any, folder: Path, build_id: str) -> None:
    """Give a DuckDB connection temporary views of a build's runs, if it has any."""
    files = {"runs": _ABOUT, "run_clusters": _CLUSTERS, "visits": "generation-*.parquet"}
    for view, name in files.items():
        if glob.glob(pattern := f"{glob.escape(str(folder / build_id))}/*/{name}"):
            quoted = pattern.replace("'", "''")  # a view takes no parameters
            source = f"read_parquet('{quoted}', {_PLAIN_PATH})"
            if view == "runs":
                source = f"read_json('{quoted}', columns = {_ABOUT_SQL}, {_PLAIN_PATH})"
            database.execute(f"CREATE TEMP VIEW {view} AS FROM {source}")


class RunFiles:
    """The runs of one build. Many threads and processes may share them.

    `given` says that the user chose the folder, and so may have set it up for a group.
    """

    def __init__(self, folder: Path, build_id: str, given: bool = False) -> None:
        self._folder, self.build_id = folder, build_id
        self._shared = given and privacy.is_shared(folder)

    def all(self) -> list[About]:
        self._check_readable()
        found = (self._about(file) for file in (self._folder / self.build_id).glob(f"*/{_ABOUT}"))
        return sorted(filter(None, found), key=lambda about: (about.started, about.run))

    def about(self, run: str) -> About | None:
        self._check_readable()
        return self._about(self._path(run) / _ABOUT)

    def require(self, run: str) -> About:
        if about := self.about(run):
            return about
        for other in self._folder.glob(f"*/{self._path(run).name}/{_ABOUT}"):
            raise InputError(f"run {run!r} belongs to build {other.parts[-3]}, not {self.build_id}")
        names = [about.run for about in self.all()]
        raise InputError(
            unknown("run", run, names) if names else f"there are no runs in {self._folder}"
        )

    def generations(self, run: str) -> list[int]:
        files = self._path(run).glob("generation-*.parquet")
        return sorted(int(file.stem.partition("-")[2]) for file in files)

    def create(self, about: About, clusters: Mapping[str, Array]) -> About:
        """Return `about`, or that of a rival who created the run first."""
        path = self._path(about.run)
        self._sweep()
        with self._aside() as aside:
            privacy.make_folder(new := aside / "run", self._shared)
            (new / _ABOUT).write_text(json.dumps(asdict(about)), encoding="utf-8")
            _write(new / _CLUSTERS, about.run, clusters)
            privacy.protect(new / _ABOUT, new / _CLUSTERS, shared=self._shared)
            privacy.make_folder(path.parent, self._shared)
            _flush(new / _ABOUT, new / _CLUSTERS, new)
            try:
                new.rename(path)
            except OSError:
                if not path.exists():
                    raise
            _flush(path.parent, self._folder, self._folder.parent)
        return self.require(about.run)

    def add(self, run: str, generation: int, visits: Mapping[str, Array]) -> bool:
        """Store a generation and return True, unless the run has that generation already."""
        file, added = self._path(run) / f"generation-{generation}.parquet", True
        with self._aside() as aside:
            _write(aside / "new", run, visits)
            privacy.protect(aside / "new", shared=self._shared)
            _flush(aside / "new")
            try:
                os.link(aside / "new", file)  # unlike a rename, it never replaces
            except FileExistsError:
                added = False
            _flush(file.parent)
        return added

    def clusters(self, run: str) -> dict[str, Array]:
        return _read(
            self._path(run),
            _CLUSTERS,
            "FROM files ORDER BY cluster_id",
        )

    def visits(self, run: str, query: str, generation: int | None = None) -> dict[str, Array]:
        """Run a query on `files`, which are those of one generation or of all."""
        return _read(
            self._path(run),
            f"generation-{'*' if generation is None else generation}.parquet",
            query,
        )

    def delete(self, run: str) -> bool:
        self._check_readable()
        if not self._path(run).exists():
            return False
        with self._aside() as aside:
            self._path(run).rename(aside / "deleted")
            _flush(self._path(run).parent)
        return True

    def _check_readable(self) -> None:
        """Refuse another user's private folder, which would otherwise look empty."""
        for folder in (self._folder, self._folder / self.build_id):
            if folder.is_dir() and not os.access(folder, os.X_OK):
                raise StoreError(
                    f"the runs in {folder} are private to another user; keep yours in another "
                    "folder, with --runs or sratlas.open(path, runs=...)"
                )

    def _path(self, run: str) -> Path:
        """A name may hold anything, so it is never part of a path."""
        return self._folder / self.build_id / hashlib.sha256(run.encode()).hexdigest()[:32]

    def _about(self, file: Path) -> About | None:
        try:
            stored = json.loads(file.read_bytes())
            if stored["format_version"] > FORMAT_VERSION:
                raise ValueError(
                    f"it has format version {stored['format_version']}; upgrade sratlas"
                )
            return About(**stored)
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
    def _aside(self) -> Iterator[Path]:
        """Yield a scratch folder, at a depth where no pattern for runs' files matches."""
        import duckdb

        aside = None
        try:
            privacy.make_folder(self._folder, self._shared)
            privacy.make_folder(scratch := self._folder / "scratch", self._shared)
            (aside := Path(tempfile.mkdtemp(prefix=_ASIDE, dir=scratch))).joinpath("work").mkdir()
            yield aside / "work"
        except (OSError, duckdb.Error) as error:
            raise StoreError(f"cannot change the runs in {self._folder}: {error}") from None
        finally:
            if aside:
                shutil.rmtree(aside, ignore_errors=True)


def _connect() -> Any:
    import duckdb

    return duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})


def _write(file: Path, run: str, columns: Mapping[str, Array]) -> None:
    """An id of -1 becomes NULL."""
    names = (f"nullif({name}, -1) AS {name}" if name.endswith("_id") else name for name in columns)
    with _connect() as database:
        database.register("source", dict(columns))
        database.execute(
            f"COPY (SELECT $run AS run, {', '.join(names)} FROM source) TO $file (FORMAT parquet)",
            {"run": run, "file": str(file)},
        )


def _read(folder: Path, pattern: str, query: str) -> dict[str, Array]:
    import duckdb

    files = f"{glob.escape(str(folder))}/{pattern}"
    try:
        with _connect() as database:
            found = database.execute(
                f"WITH files AS (FROM read_parquet(?, {_PLAIN_PATH})) {query}", [files]
            ).fetchnumpy()
    except duckdb.Error as error:
        raise StoreError(f"cannot read the run in {folder}: {error}") from None
    return {name: np.asarray(column) for name, column in found.items()}


def _flush(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
