"""The atlases of users' tables, of which a bounded number is kept beside the recorded runs.

RUNS/tables/KEY/             an atlas, whose time of change says when it was last asked for
RUNS/tables/builds/BUILD_ID  holds the key, and stays when the atlas goes, as its runs do
"""

import fcntl
import os
import re
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from cachetools import LRUCache, cached

from sratlas_core.arrays import F64
from sratlas_core.errors import InputError, StoreError
from sratlas_core.files import flush
from sratlas_core.threads import check_wanted
from sratlas_indexer.storage.manifest import read_manifest
from sratlas_indexer.storage.store import open_store
from sratlas_proto.results import TableKey
from sratlas_proto.tables import KEPT, NoTableError, table_key
from sratlas_search.expressions.library import Library
from sratlas_service.runs import privacy
from sratlas_service.runs.files import runs_folder

FOLDER = "tables"
_KEY = re.compile("[0-9a-f]{32}")


@dataclass(frozen=True)
class TableAtlases:
    """The atlases in one folder of runs. Many threads and processes may share them."""

    runs: Path
    shared: bool
    """Whether that folder is set up for a group."""
    most: int = KEPT

    def path(self, key: str) -> Path:
        if not _KEY.fullmatch(key):
            raise InputError("a table's key must be the one that ForTable returned")
        return self.runs / FOLDER / key

    def find(self, key: str) -> Path:
        """Return the folder of an atlas, and note that it is in use."""
        try:
            os.utime(path := self.path(key))
        except FileNotFoundError, NotADirectoryError, PermissionError:
            raise NoTableError(
                f"the atlas of this table is not among the {self.most} that are kept; "
                "ask for it again with for_table"
            ) from None
        return path

    def builds(self) -> dict[str, str]:
        """Return the key of every build that was ever made here, by its id."""
        notes = (self.runs / FOLDER / "builds").glob("[0-9a-f]" * 16)
        return {note.name: note.read_text() for note in sorted(notes)}

    def kept(self, build_id: str) -> Path | None:
        """Return the folder that holds a build, unless that has gone."""
        with suppress(KeyError, StoreError, InputError):
            if read_manifest(path := self.path(self.builds()[build_id])).build_id == build_id:
                return path
        return None

    @contextmanager
    def adding(self, key: str) -> Iterator[Path]:
        """Yield an atlas's place while no rival builds there, and then make room for it."""
        path = self.path(key)
        try:
            for folder in (self.runs, path.parent, notes := path.parent / "builds"):
                privacy.make_folder(folder, self.shared)
            with _locked(path.with_suffix(".lock")):
                yield path
                if self.shared:
                    path.chmod(0o750)
                (note := notes / read_manifest(path).build_id).write_text(key)
                flush(note, notes)
                os.utime(path)
            self._evict()
        except OSError as error:
            if type(error).__module__ != "builtins":  # it is one of ours, and says enough
                raise
            raise StoreError(
                f"cannot keep the atlas of a table in {path.parent}: {error}; choose another "
                "folder with --runs or sratlas.open(path, runs=...)"
            ) from None

    def discard(self, path: Path) -> None:
        """Remove a folder at one stroke. Processes that have its files mapped go on using them."""
        with suppress(OSError), tempfile.TemporaryDirectory(dir=path.parent) as aside:
            path.rename(Path(aside, "old"))

    def _evict(self) -> None:
        """Keep the most recently used, and clear away what builds left when they were stopped."""
        used = {}
        for path in (self.runs / FOLDER).iterdir():
            with suppress(OSError):
                if _KEY.fullmatch(path.name):
                    used[path] = path.stat().st_mtime_ns
                elif path.suffix == ".partial":
                    with _locked(path.with_suffix(".lock"), wait=False):
                        self.discard(path)
        for path in sorted(used, key=used.__getitem__)[: -self.most]:
            self.discard(path)


class OpenTables[T]:
    """Opens the atlases of tables by their keys, and keeps as many open as are kept on disk."""

    def __init__(self, tables: TableAtlases, opener: Callable[[Path], T]) -> None:
        self._tables = tables
        self._open = cached(LRUCache(tables.most), condition=threading.Condition())(opener)

    def __call__(self, key: str) -> T:
        path = self._tables.find(key)
        try:
            return self._open(path)
        except StoreError as error:  # so that whoever has the table builds it again
            raise NoTableError(str(error)) from None


def tables_of(
    atlas: str | os.PathLike[str], runs: str | os.PathLike[str] | None, most: int = KEPT
) -> TableAtlases:
    """Return the atlases in the folder of runs that the user gave, or else in the atlas's own.

    The atlas of a table that is opened by its own path has its runs in the folder that keeps it.
    """
    path = Path(os.path.realpath(atlas))
    if runs is None and path.parent.name == FOLDER and _KEY.fullmatch(path.name):
        runs = path.parent.parent
    folder = runs_folder(atlas, runs)
    return TableAtlases(folder, runs is not None and privacy.is_shared(folder), most)


def for_table(
    library: Library, tables: TableAtlases, X: F64, y: F64, names: Sequence[str] | None, size: int
) -> TableKey:
    """Build the atlas of a table, unless a whole one is kept already."""
    from sratlas_indexer.build import build
    from sratlas_indexer.pipeline.table_plan import plan_for_table

    with tables.adding(key := table_key(X, y, names, size)) as path:
        try:
            open_store(path)
        except StoreError:
            tables.discard(path)
            build(path, plan_for_table(library, X, y, names, size))
    return TableKey(key)


@contextmanager
def _locked(file: Path, wait: bool = True) -> Iterator[None]:
    with open(os.open(file, os.O_RDONLY | os.O_CREAT, 0o660)) as lock:
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if not wait:
                    raise
            check_wanted()
            time.sleep(0.05)
        yield
