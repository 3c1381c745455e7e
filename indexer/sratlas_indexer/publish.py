"""Building aside and publishing by a rename, so that a failed build changes nothing."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sratlas_core.errors import StoreError
from sratlas_indexer.manifest import MANIFEST, files_in, read_manifest


def check_destination(path: Path, overwrite: bool) -> None:
    """Refuse a place that cannot be written, or that holds anything not ours to replace."""
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        parent = next(folder for folder in path.absolute().parents if folder.exists())
        if not (parent.is_dir() and os.access(parent, os.W_OK)):
            raise StoreError(f"cannot write an atlas in {parent}")
        return
    if not (path / MANIFEST).is_file():
        raise StoreError(f"{path} exists and is not an atlas; choose another path")
    if not overwrite:
        raise StoreError(f"{path} already holds an atlas; pass --force to replace it")
    foreign = set(files_in(path)) - {MANIFEST, *read_manifest(path).checksums}
    if foreign:
        raise StoreError(f"{path} holds {min(foreign)}, which is not the atlas's; move it first")


@contextmanager
def publishing(path: Path, overwrite: bool) -> Iterator[Path]:
    """Yield an empty folder, which becomes `path` if the block succeeds."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    aside = Path(tempfile.mkdtemp(prefix=f".{path.name}.", dir=path.parent))
    new, old = aside / "new", aside / "old"
    try:
        new.mkdir()
        yield new
        for name in files_in(new):
            with (new / name).open("rb+") as file:
                os.fsync(file.fileno())
        check_destination(path, overwrite)
        if path.exists():
            path.rename(old)
        new.rename(path)
    finally:
        if old.exists() and not path.exists():
            old.rename(path)
        shutil.rmtree(aside)
