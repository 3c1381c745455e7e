"""Where compiled kernels are kept, and the names under which they are filed."""

import hashlib
import os
import re
import stat
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import caching


@cache
def source_digest(module: str) -> str:
    """Digest a module's source, and that of all of ours that it imports from.

    Numba's cache watches only a kernel's own file, and after an upgrade it would keep old code from
    the others. It files a kernel by its name, so this digest is added to the name.
    """
    source = Path(sys.modules[module].__file__ or "").read_bytes()
    imported = re.findall(r"^from (sratlas\S+) import", source.decode(), re.MULTILINE)
    return hashlib.sha256(source + "".join(map(source_digest, imported)).encode()).hexdigest()[:8]


@cache
def private_folder() -> Path:
    """Return a temporary folder that only this user can write to.

    Numba runs what it finds there. So if someone else has taken the usual name, this process gets a
    folder of its own.
    """
    folder = Path(tempfile.gettempdir(), f"sratlas-kernels-{os.geteuid()}")
    try:
        folder.mkdir(0o700)
    except FileExistsError:
        found = folder.lstat()
        if found.st_uid != os.geteuid() or found.st_mode & 0o077 or not stat.S_ISDIR(found.st_mode):
            return Path(tempfile.mkdtemp(prefix=folder.name))
    return folder


class _TemporaryLocator(caching.InTreeCacheLocator):  # type: ignore[misc]
    """Numba's last choice, for when it can write neither beside a package nor in the home."""

    def __init__(self, function: Any, file: str) -> None:
        super().__init__(function, file)
        self._subfolder = self.get_suitable_cache_subpath(file)

    def get_cache_path(self) -> str:
        return str(private_folder() / self._subfolder)


# It serves UMAP's kernels too, and changes nothing wherever numba finds a place by itself.
caching.CacheImpl._locator_classes.append(_TemporaryLocator)
