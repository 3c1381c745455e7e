"""Recording the results that an engine saved, as a run."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from sratlas.arguments import names_of
from sratlas.atlas import Atlas
from sratlas.cli.text import decode
from sratlas.engines.guide import Guide
from sratlas_core.data import as_rows
from sratlas_core.dialects import JULIA
from sratlas_core.errors import InputError
from sratlas_core.evaluate import valueless
from sratlas_core.parse import parse
from sratlas_core.saved import read_saved
from sratlas_core.trees import Trees
from sratlas_proto.results import Hits


def read_results(file: str | PathLike[str], dialect: str | None, X: Any) -> Trees:
    """Read a file's expressions over the columns of X. Those that cannot be read are empty."""
    path = Path(file)
    try:
        text = decode(path.read_bytes(), str(path)).read()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    saved = read_saved(text, dialect, names_of(X), path)
    if saved.doubt:
        raise InputError(f"in {path}, {saved.doubt}; give dialect='pysr' or dialect='{JULIA}'")
    trees = parse(saved.texts, saved.dialect, saved.variables, strict=False)
    faults = unusable(trees, as_rows(X).shape[1])
    if len(faults) == len(trees):
        cause = f"; line {saved.lines[0]}: {faults[0]}" if faults else ""
        raise InputError(f"{path} has no expression that can be used, as {saved.dialect}{cause}")
    return trees


def unusable(trees: Trees, columns: int) -> dict[int, str]:
    """Say why each tree that has no values on a table has none."""
    return {**trees.errors, **{i: cause for i, (_, cause) in valueless(trees, columns).items()}}


def record_results(
    atlas: Atlas, run: str, trees: Trees, X: Any, y: Any, names: Sequence[str] | None,
    generation: int,
) -> Hits:  # fmt: skip
    """Record trees as an adapter would, so that imported runs lie on the same map as live ones."""
    if not isinstance(run, str) or not run:
        raise InputError(f"a run's name must be one line of text, not {run!r:.60}")
    return Guide(atlas, X, y, run=run, generation=generation, names=names).nearest(trees, None)
