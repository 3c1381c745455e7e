"""What is stored about a run as a whole, in `run.json`.

The keys are spelt out here because they are the stored format, which must not follow the classes.
"""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from sratlas_core.arrays import F64, Array

FORMAT_VERSION = 2
"""Format 1 had no models and no `table`."""
_NOISY_BITS = 24
"""The last bits of a number that `Fingerprint.data` ignores, which leaves about eight digits.
Programs that read the same CSV file differ in the last bit or two."""


@dataclass(frozen=True)
class Fingerprint:
    """What tells a run's table from other tables. The table itself is not kept."""

    rows: int
    width: int
    names: tuple[str, ...] | None
    rows_digest: str
    target_digest: str
    """These two cover every bit of X and of y."""
    data: str
    """A short name for X and y together. The models of runs that share it can be compared."""
    nonce: str
    """A random word, which tells the run from a deleted one that had its name."""


@dataclass(frozen=True)
class About:
    run: str
    build_id: str
    started: str
    """In UTC, as ISO 8601."""
    columns: list[int]
    table: Fingerprint | None
    """A run of format 1 has none until it is continued."""
    compared_digests: tuple[str, str] | None = None
    """Only in format 1: the digests of X and y on the rows and columns that were compared."""

    @property
    def format_version(self) -> int:
        return 1 if self.compared_digests else FORMAT_VERSION


def digest(values: Array) -> str:
    return hashlib.sha256(np.ascontiguousarray(values)).hexdigest()


def data_name(X: F64, y: F64) -> str:
    """Return the `Fingerprint.data` of a table."""
    found = hashlib.sha256(repr(X.shape).encode())
    for values in (X, y):
        bits = (values + 0.0).view(np.uint64)  # the sum turns -0.0 into 0.0
        found.update((bits + (1 << _NOISY_BITS - 1)) >> _NOISY_BITS)
    return found.hexdigest()[:16]


def about_to_json(about: About) -> dict[str, Any]:
    assert about.table
    return {
        "format_version": FORMAT_VERSION,
        "run": about.run,
        "build_id": about.build_id,
        "started": about.started,
        "columns": about.columns,
        "table": table_to_json(about.table),
    }


def about_from_json(stored: Any) -> About:
    if (version := stored["format_version"]) > FORMAT_VERSION:
        raise ValueError(f"it has format version {version}; upgrade sratlas")
    return About(
        run=stored["run"],
        build_id=stored["build_id"],
        started=stored["started"],
        columns=stored["columns"],
        table=None if version == 1 else table_from_json(stored["table"]),
        compared_digests=(stored["rows_digest"], stored["target_digest"]) if version == 1 else None,
    )


def table_to_json(table: Fingerprint) -> dict[str, Any]:
    return {
        "rows": table.rows,
        "width": table.width,
        "names": table.names,
        "rows_digest": table.rows_digest,
        "target_digest": table.target_digest,
        "data": table.data,
        "nonce": table.nonce,
    }


def table_from_json(stored: Any) -> Fingerprint:
    return Fingerprint(
        rows=stored["rows"],
        width=stored["width"],
        names=None if stored["names"] is None else tuple(stored["names"]),
        rows_digest=stored["rows_digest"],
        target_digest=stored["target_digest"],
        data=stored["data"],
        nonce=stored["nonce"],
    )
