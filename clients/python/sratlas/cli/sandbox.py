"""Keeping a user's SQL from writing to any file.

A read-only connection protects only its own database: `COPY TO` would still overwrite anything.
"""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import duckdb

from sratlas_core.errors import InputError

_WRITING = frozenset({"copy", "export", "import", "attach", "detach"})
_DYNAMIC = frozenset({"query", "json_execute_serialized_sql"})
"""Functions that run a text as SQL, in which those words would go unseen."""
_HARMLESS_SETTINGS = ["threads", "memory_limit", "max_temp_directory_size", "TimeZone"]


def confine(database: duckdb.DuckDBPyConnection, query: str, folders: Sequence[Path]) -> None:
    """Let the connection reach only the files that the query names, and those in `folders`.

    DuckDB cannot grant reading without writing, so statements that could write there are refused.
    """
    tokens, files = list(_tokens(query)), list[str]()
    for (kind, word), (_, following) in zip(tokens, [*tokens[1:], (None, "")], strict=False):
        name = word.strip('"').lower()
        if kind == duckdb.token_type.keyword and name in _WRITING:
            raise InputError(
                f"queries here only read, so {name.upper()} is refused (as a name, it needs double "
                "quotes); to save the rows, use sratlas export or --format csv"
            )
        if name in _DYNAMIC and following.startswith("("):
            raise InputError(f"queries here only read, so {name}() is refused; write its SQL out")
        if word[0] in "'\"":
            named = os.path.expanduser(word[1:-1].replace(word[0] * 2, word[0]))
            if "." in named and (found := glob.glob(named, recursive=True)):
                files += [named, *found]
    database.execute("SET allowed_paths = ?", [files])
    database.execute("SET allowed_directories = ?", [list(map(str, folders))])
    database.execute("SET allowed_configs = ?", [_HARMLESS_SETTINGS])
    database.execute("SET enable_external_access = false; SET lock_configuration = true")


def _tokens(query: str) -> Iterator[tuple[object, str]]:
    """Yield each token's kind and text. DuckDB says only at which byte each one starts."""
    data = query.encode(errors="replace")
    for start, kind in duckdb.tokenize(query):
        if token := _TOKEN.match(data, start):
            yield kind, token[0].decode(errors="replace")


_TOKEN = re.compile(rb"""'(?:[^']|'')*'|"(?:[^"]|"")*"|\w+|.""", re.DOTALL)
