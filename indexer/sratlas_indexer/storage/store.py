"""Opening an atlas."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from sratlas_core.errors import StoreError
from sratlas_indexer.storage import npy
from sratlas_indexer.storage.changes import check_files
from sratlas_indexer.storage.layout import FOLDER
from sratlas_indexer.storage.manifest import Manifest, read_manifest
from sratlas_search.index import Index


@dataclass(frozen=True)
class Store:
    """An open atlas. Queries never connect to the DuckDB file, so SQL clients meet no lock."""

    manifest: Manifest
    index: Index


def open_store(path: str | PathLike[str]) -> Store:
    atlas = Path(path)
    manifest = read_manifest(atlas)
    check_files(atlas, manifest)
    try:
        index = npy.load(atlas / FOLDER, Index)
    except (OSError, ValueError, KeyError) as error:
        raise StoreError(f"the atlas at {atlas} is damaged: {error}") from None
    if read_manifest(atlas) != manifest:
        raise StoreError(f"the atlas at {atlas} was replaced while it was being opened; try again")
    return Store(manifest, replace(index, of_table=bool(manifest.table)))
