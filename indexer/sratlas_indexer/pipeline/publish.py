"""Publishing by a rename, so that a failed build changes nothing."""

import os
import shutil
from pathlib import Path

from sratlas_core.errors import StoreError
from sratlas_core.files import flush
from sratlas_indexer.storage.manifest import MANIFEST, Manifest, files_in, read_manifest


def nearest_folder(path: Path) -> Path:
    """Return the closest thing above `path` that exists."""
    return next(folder for folder in Path(os.path.realpath(path)).parents if folder.exists())


def check_destination(path: Path, overwrite: bool) -> None:
    """Refuse a place that cannot be written, or that holds anything not ours to replace."""
    if not ((parent := nearest_folder(path)).is_dir() and os.access(parent, os.W_OK)):
        raise StoreError(f"cannot write an atlas in {parent}")
    if "?" in os.path.realpath(path):
        raise StoreError(f"DuckDB cannot write at {path}, since its full path has a question mark")
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if not (path / MANIFEST).is_file():
        raise StoreError(f"{path} exists and is not an atlas; choose another path")
    if not overwrite:
        raise StoreError(f"{path} already holds an atlas; pass --force to replace it")
    try:
        foreign = set(files_in(path)) - {MANIFEST, *read_manifest(path).files}
    except StoreError as error:
        raise StoreError(
            f"{error}; its files cannot be told from others, so delete it yourself"
        ) from None
    if foreign:
        raise StoreError(f"{path} holds {min(foreign)}, which is not the atlas's; move it first")


def publish(new: Path, index: Path, path: Path, overwrite: bool) -> Manifest:
    """Move the index into `new`, and that to `path`. The old one is left beside `new`."""
    flush(*(new / name for name in files_in(new)))
    check_destination(path, overwrite)
    shutil.rmtree(new / index.name, ignore_errors=True)  # if an earlier attempt got this far
    index.rename(new / index.name)
    path, old = path.resolve(), new.with_name("replaced")
    try:
        if path.exists():
            shutil.rmtree(old, ignore_errors=True)
            path.rename(old)
        new.rename(path)
    finally:
        if old.exists() and not path.exists():
            old.rename(path)
    return read_manifest(path)
