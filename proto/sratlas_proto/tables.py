"""How a call names the atlas of a table, instead of the atlas that was opened or is served."""

import hashlib
import json
from collections.abc import Sequence

from sratlas_core.arrays import F64
from sratlas_core.errors import StoreError

TABLE = "sratlas-table"
"""The metadata that holds the key."""
KEPT = 10
"""How many are kept by default: enough for one cross-validation. Each takes up to 200 MB."""


class NoTableError(StoreError):
    """The atlas of a table has not been built, or is no longer kept."""


def table_key(X: F64, y: F64, names: Sequence[str] | None, size: int) -> str:
    """Name the atlas of a table by a digest, which only someone who has the table can compute."""
    digest = hashlib.sha256(json.dumps([X.shape, list(names or ()), size]).encode())
    for array in (X, y):
        digest.update(array.data)
    return digest.hexdigest()[:32]


def one_line(name: str) -> str:
    """Return a column's name as an atlas stores it. A heading may have had line breaks."""
    return " ".join(name.splitlines())
