"""The manifest: an atlas's format version, identity, settings and checksums."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sratlas_core.errors import StoreError
from sratlas_proto.addresses import is_address

FORMAT_VERSION = 2
"""Version 2 adds the atlas of a table. An atlas of version 1 is also a valid one of version 2."""
MANIFEST = "manifest.json"
DATABASE = "atlas.duckdb"


_WHOLE, _BLOCKS, _BLOCK = 2**25, 64, 2**16


@dataclass(frozen=True)
class Digest:
    size: int
    sample: str
    """The SHA-256 of a small file, or of evenly spread blocks of a large one."""
    sha256: str


@dataclass(frozen=True)
class Manifest:
    build_id: str
    settings: dict[str, Any]
    """As they were stored. They describe the build, and need not be today's `Settings`."""
    files: dict[str, Digest]
    """By their paths inside the atlas."""
    format_version: int = FORMAT_VERSION

    @property
    def table(self) -> dict[str, Any]:
        """For the atlas of a table: its `key`, `names`, `rows` and `size`. Otherwise empty."""
        return dict(self.settings.get("table", {}))

    def write(self, atlas: Path) -> None:
        stored = {
            "build_id": self.build_id,
            "settings": self.settings,
            "files": {
                name: {"size": file.size, "sample": file.sample, "sha256": file.sha256}
                for name, file in self.files.items()
            },
            "format_version": self.format_version,
        }
        (atlas / MANIFEST).write_text(json.dumps(stored, indent=2) + "\n", encoding="utf-8")


def read_manifest(atlas: Path) -> Manifest:
    if not (atlas / MANIFEST).is_file():
        if atlas.name in (DATABASE, MANIFEST):
            raise StoreError(f"{atlas} is a file inside an atlas; give its folder, {atlas.parent}")
        if atlas.exists():
            raise StoreError(f"{atlas} is not an atlas: it has no {MANIFEST}")
        if is_address(str(atlas)):
            raise StoreError(f"this takes an atlas's folder, and {atlas} looks like a server")
        raise StoreError(f"no atlas at {atlas}; make one with: sratlas build {atlas}")
    try:
        stored = json.loads((atlas / MANIFEST).read_bytes())
        if (version := stored["format_version"]) not in range(1, FORMAT_VERSION + 1):
            raise StoreError(
                f"{atlas} has format version {version}, and this sratlas reads "
                f"versions 1 to {FORMAT_VERSION}; upgrade sratlas"
            )
        files = {
            name: Digest(file["size"], file["sample"], file["sha256"])
            for name, file in dict(stored["files"]).items()
        }
        if not all(re.fullmatch(r"(index/)?\w[\w.]*", name) for name in files):
            raise ValueError("it names a file outside the atlas")
        manifest = Manifest(str(stored["build_id"]), dict(stored["settings"]), files, version)
        index = {name: digest for name, digest in files.items() if name != DATABASE}
        if DATABASE not in files or manifest.build_id != build_id(manifest.settings, index):
            raise ValueError("its build id is not that of its settings and files")
        return manifest
    except (ValueError, KeyError, TypeError) as error:
        raise StoreError(f"{atlas / MANIFEST} is damaged: {error}") from None


def checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def sample_checksum(file: Path) -> str:
    if (size := file.stat().st_size) <= _WHOLE:
        return checksum(file)
    total = hashlib.sha256()
    with file.open("rb") as stream:
        for block in range(_BLOCKS):
            stream.seek((size - _BLOCK) * block // (_BLOCKS - 1))
            total.update(stream.read(_BLOCK))
    return total.hexdigest()


def digest(file: Path) -> Digest:
    size, whole = file.stat().st_size, checksum(file)
    return Digest(size, whole if size <= _WHOLE else sample_checksum(file), whole)


def file_faults(atlas: Path, manifest: Manifest, whole: bool) -> Iterator[tuple[str, str]]:
    """Yield each file that is not the manifest's, and why. Only `whole` reads every byte."""
    for name, known in manifest.files.items():
        if not (file := atlas / name).is_file():
            yield name, "is missing"
        elif (size := file.stat().st_size) != known.size:
            yield name, f"has {size:,} bytes, not {known.size:,}"
        elif checksum(file) != known.sha256 if whole else sample_checksum(file) != known.sample:
            yield name, "does not match its checksum"


def files_in(atlas: Path) -> list[str]:
    return sorted(file.relative_to(atlas).as_posix() for file in atlas.rglob("*") if file.is_file())


def build_id(settings: dict[str, Any], index: dict[str, Digest]) -> str:
    """Name a build by its content, so that equal atlases have equal ids."""
    content = [settings, {name: digest.sha256 for name, digest in index.items()}]
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
