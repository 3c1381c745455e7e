"""What a node counts as when the models of different engines are compared."""

import hashlib
from functools import lru_cache

from sratlas_core.trees import Symbol, operator


def unprotected(symbol: Symbol) -> Symbol:
    """Return the plain operator that a protected one stands in for, or else the symbol itself."""
    row = symbol.operator
    return operator(row.protects) if row and row.protects else symbol


@lru_cache(maxsize=4096)
def label_hash(symbol: Symbol) -> int:
    """Hash a symbol to 64 bits. Recorded runs hold hashes made from these."""
    text = f"{int(symbol.kind)} {symbol.arity} {symbol.column} {symbol.name}"
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, "little")
