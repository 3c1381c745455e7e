"""Limits on one call, set above what GP users bring."""

from dataclasses import dataclass

from sratlas_core.errors import LimitError


@dataclass(frozen=True)
class Limit:
    what: str
    most: int

    def check(self, count: int) -> None:
        if count > self.most:
            raise LimitError(f"too many {self.what}: {count:,}, and the limit is {self.most:,}")


TREES = Limit("trees in one call", 2_000_000)
TREE_NODES = Limit("nodes in one tree", 200_000)
"""It bounds the depth too, and nothing else does."""
NODES = Limit("nodes in one call", 200_000_000)
CHARACTERS = Limit("characters of expressions in one call", 500_000_000)
PRINTED_NODES = Limit("nodes in the subtrees asked for", 5_000_000)
SYMBOLS = Limit("distinct symbols in one call", 200_000)
MATRIX_TREES = Limit("trees for a distance matrix", 30_000)
ROWS = Limit("rows", 10_000_000)
COLUMNS = Limit("columns", 100_000)
VALUES = Limit("numbers in one table or array of outputs", 250_000_000)
NEIGHBOURS = Limit("matches per query (k)", 1_000)
MATCHES = Limit("matches in one call (queries times k)", 20_000_000)
SEEDS = Limit("seeds", 200_000)
CLIMBS = Limit("climbs times (their patience + 10)", 1_000_000)
RUN_NAME = Limit("characters in a run's name", 200)
PATTERN_NODES = Limit("nodes in a pattern", 100)
PATTERN_CHARACTERS = Limit("characters in a pattern", 20_000)
BLOCKS = Limit("distinct building blocks (lower max_block_length, or set among_best)", 6_000_000)
REQUEST_BYTES = Limit("bytes in one request", 2**31)
EXPRESSIONS = Limit("expressions in an atlas", 2_000_000_000)
OWN_EXPRESSIONS = Limit("expressions of your own in an atlas", 250_000)

CALLS = 64
"""How many a server takes at once, by default."""
COMPARED_ROWS = 512
"""To find the nearest expressions, longer tables are thinned to this many rows."""
