"""The names under which an index's arrays are stored.

A file is named by the path of parts that leads to it, as in `space.terms.products.items.npy`. These
names are the format, and must stay as they are whatever becomes of the classes. So each class has a
table from its stored parts to the fields that hold them today. A field that is not listed is not
stored, and needs a default.
"""

from sratlas_core.arrays import Ragged
from sratlas_search.expressions.library import Library
from sratlas_search.expressions.space import Space
from sratlas_search.expressions.terms import Terms
from sratlas_search.index import Expressions, Hierarchy, Index
from sratlas_search.nearest.cells import Cells

FOLDER = "index"


def _parts(unchanged: str, **renamed: str) -> dict[str, str]:
    return {name: name for name in unchanged.split()} | renamed


STORED_PARTS: dict[type, dict[str, str]] = {
    Index: _parts("inputs space expressions cells links hierarchy library"),
    Space: _parts("terms term_texts term_hashes classes shapes starts"),
    Terms: _parts("factors products divisors own numerator denominator refs"),
    Expressions: _parts("places clusters coordinates members"),
    Cells: _parts("bases offsets farthest group_boxes block_boxes sketches units ids"),
    Hierarchy: _parts("parents correlations"),
    Library: _parts("terms own"),
    Ragged: _parts("items offsets"),
}
