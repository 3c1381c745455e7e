"""The manifest: an atlas's format version, identity, settings and checksums."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from sratlas_core.errors import StoreError
from sratlas_indexer.settings import Settings

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
DATABASE = "atlas.duckdb"


@dataclass(frozen=True)
class Manifest:
    build_id: str
    settings: Settings
    checksums: dict[str, str]
    """The SHA-256 of each file, by its path inside the atlas."""
    format_version: int = FORMAT_VERSION

    def write(self, atlas: Path) -> None:
        (atlas / MANIFEST).write_text(json.dumps(asdict(self), indent=2) + "\n", encoding="utf-8")


def read_manifest(atlas: Path) -> Manifest:
    if not (atlas / MANIFEST).is_file():
        if atlas.name in (DATABASE, MANIFEST):
            raise StoreError(f"{atlas} is a file inside an atlas; give its folder, {atlas.parent}")
        if atlas.exists():
            raise StoreError(f"{atlas} is not an atlas: it has no {MANIFEST}")
        raise StoreError(f"no atlas at {atlas}; make one with: sratlas build {atlas}")
    try:
        stored = json.loads((atlas / MANIFEST).read_bytes())
        if stored["format_version"] != FORMAT_VERSION:
            raise StoreError(
                f"{atlas} has format version {stored['format_version']}, and this sratlas reads "
                f"version {FORMAT_VERSION}; upgrade sratlas"
            )
        settings = Settings(**stored["settings"] | {"range": tuple(stored["settings"]["range"])})
        return Manifest(str(stored["build_id"]), settings, dict(stored["checksums"]))
    except (ValueError, KeyError, TypeError) as error:
        raise StoreError(f"{atlas / MANIFEST} is damaged: {error!r}") from None


def checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def files_in(atlas: Path) -> list[str]:
    return sorted(file.relative_to(atlas).as_posix() for file in atlas.rglob("*") if file.is_file())


def checksums(atlas: Path) -> dict[str, str]:
    return {name: checksum(atlas / name) for name in files_in(atlas)}


def build_id(settings: Settings, index_checksums: dict[str, str]) -> str:
    """Name a build by its content, so that equal atlases have equal ids."""
    content = json.dumps([asdict(settings), index_checksums], sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()[:16]
