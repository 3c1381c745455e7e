"""Handing an open atlas to a worker process.

By the time a worker needs the atlas, its folder may hold another build or be gone. So the server
keeps the mapped files open, and a worker maps the same files from their descriptors. The pages are
shared, and nothing is read or checked a second time.
"""

import io
import mmap
import os
import pickle
import weakref
from pathlib import Path
from typing import Any

import numpy as np

from sratlas_core.errors import StoreError
from sratlas_indexer.storage.manifest import read_manifest
from sratlas_indexer.storage.store import Store
from sratlas_search.index import Index

_COPIED = 2**16
"""An array of fewer bytes is copied, which saves a descriptor."""


class SharedAtlas:
    """What `open_shared` needs to open the same build in another process."""

    def __init__(self, path: Path, store: Store) -> None:
        self.build_id = store.manifest.build_id
        self.descriptors: list[int] = []
        weakref.finalize(self, _close, self.descriptors)
        try:
            _Describer(stream := io.BytesIO(), self.descriptors).dump(store.index)
        except OSError as error:
            raise StoreError(f"cannot open the atlas at {path}: {error}") from None
        if read_manifest(path).build_id != self.build_id:
            raise StoreError(f"the atlas at {path} was replaced while it was being opened")
        self.description = stream.getvalue()


def open_shared(description: bytes, descriptors: list[int]) -> Index:
    """Open the index that the server described, and close the descriptors."""
    try:
        index: Index = _Mapper(io.BytesIO(description), descriptors).load()
        return index
    finally:
        _close(descriptors)


class _Describer(pickle.Pickler):
    """Writes a mapped array as a place in a file, and opens that file."""

    def __init__(self, stream: io.BytesIO, descriptors: list[int]) -> None:
        super().__init__(stream)
        self._descriptors = descriptors

    def persistent_id(self, value: Any) -> Any:
        if not isinstance(value, np.ndarray) or value.nbytes < _COPIED:
            return None
        whole = value
        while isinstance(whole.base, np.ndarray):
            whole = whole.base
        if not (isinstance(whole, np.memmap) and whole.filename):
            return None
        self._descriptors.append(os.open(whole.filename, os.O_RDONLY))
        offset = whole.offset + value.ctypes.data - whole.ctypes.data
        return len(self._descriptors) - 1, value.shape, value.dtype, offset, value.strides


class _Mapper(pickle.Unpickler):
    def __init__(self, stream: io.BytesIO, descriptors: list[int]) -> None:
        super().__init__(stream)
        self._descriptors = descriptors

    def persistent_load(self, place: Any) -> Any:
        file, shape, dtype, offset, strides = place
        # Copy-on-write, so that kernels see the same kind of array as in the server.
        mapped = mmap.mmap(self._descriptors[file], 0, access=mmap.ACCESS_COPY)
        return np.ndarray(shape, dtype, mapped, offset, strides)


def _close(descriptors: list[int]) -> None:
    for descriptor in descriptors:
        os.close(descriptor)
