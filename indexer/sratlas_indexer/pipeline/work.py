"""The folder in which a build keeps what it has finished, so that it can resume."""

import fcntl
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sratlas_core.errors import SratlasError, StoreError
from sratlas_core.files import new_folder
from sratlas_indexer.storage import npy

_MARK = "sratlas-build"
"""The file that holds the build's identity, and the lock."""


def work_folder(atlas: Path) -> Path:
    atlas = Path(os.path.realpath(atlas))
    return atlas.with_name(f"{atlas.name}.partial")


@dataclass(frozen=True)
class Work:
    """Each result is a folder that appears whole, so any process may make it, even twice."""

    folder: Path
    identity: str

    def has(self, name: str) -> bool:
        return (self.folder / name).exists()

    def get[T](self, name: str, kind: type[T]) -> T:
        return npy.load(self.folder / name, kind)

    def keep(self, name: str, make: Callable[[], object]) -> None:
        """Store what `make` returns, unless that has been done."""
        self.fill(name, lambda folder: npy.save(folder, [make()]))

    def fill(self, name: str, write: Callable[[Path], object]) -> None:
        if not _marked(self.folder, self.identity):
            raise StoreError(f"a worker cannot see {self.folder}; build in a folder that all share")
        if not self.has(name):
            with new_folder(self.folder / name, self.folder / "scratch") as new:
                write(new)


def resumable(atlas: Path, identity: str) -> bool:
    return _marked(work_folder(atlas), identity)


def _marked(folder: Path, identity: str) -> bool:
    return (folder / _MARK).is_file() and (folder / _MARK).read_text() == identity


@contextmanager
def working(atlas: Path, identity: str, private: bool = False) -> Iterator[Work]:
    """Lock the folder, and empty it if it is another build's. It goes if the block succeeds."""
    folder = work_folder(atlas)
    if (
        folder.exists()
        and not (folder / _MARK).is_file()
        and (folder.is_file() or os.listdir(folder))
    ):
        raise StoreError(f"{folder} is in the way: a build works there; move it first")
    folder.mkdir(parents=True, exist_ok=True)
    if private:
        folder.chmod(0o700)
    with (folder / _MARK).open("a+") as mark:
        try:
            fcntl.flock(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StoreError(f"another build of {atlas} is running") from None
        if not resumable(atlas, identity):
            _empty(folder)
            mark.write(identity)
            mark.flush()
        shutil.rmtree(folder / "scratch", ignore_errors=True)
        (folder / "scratch").mkdir(exist_ok=True)
        try:
            yield Work(folder, identity)
        except OSError as error:
            if isinstance(error, SratlasError):
                raise
            raise StoreError(f"cannot write in {folder}: {error.strerror or error}") from None
        _empty(folder)
        shutil.rmtree(folder, ignore_errors=True)


def _empty(folder: Path) -> None:
    """The identity goes first and the mark stays, so what a kill leaves is known to be rubbish."""
    os.truncate(folder / _MARK, 0)
    for part in folder.iterdir():
        if part.is_dir():
            shutil.rmtree(part)
