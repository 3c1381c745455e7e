"""Opening an atlas."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from sratlas_core.errors import StoreError
from sratlas_indexer.index import FOLDER, Index, read_index
from sratlas_indexer.manifest import Manifest, checksum, read_manifest


@dataclass(frozen=True)
class Store:
    """An open atlas. It never touches the DuckDB file, so SQL clients meet no lock."""

    manifest: Manifest
    index: Index


def open_store(path: str | PathLike[str]) -> Store:
    atlas = Path(path)
    manifest = read_manifest(atlas)
    try:
        for file in (atlas / FOLDER).iterdir():
            name = f"{FOLDER}/{file.name}"
            if file.suffix == ".npy" and checksum(file) != manifest.checksums.get(name):
                raise ValueError(f"{name} does not match its checksum")
        return Store(manifest, read_index(atlas))
    except (OSError, ValueError) as error:
        raise StoreError(f"the atlas at {atlas} is damaged: {error}") from None
