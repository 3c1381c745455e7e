"""What the page's parser needs from the operator table.

`web/functions.js` computes the operators that infix prints. Every other operator reaches the page
as a form over those, so that it needs no code there.
"""

from functools import cache
from typing import Any

from sratlas_core.dialects import DIALECTS
from sratlas_core.operators import OPERATORS
from sratlas_core.printer import to_text
from sratlas_core.trees import Trees, operator, variable


@cache
def language() -> dict[str, Any]:
    """Return the operator that each word means, the operators' forms, and the named constants."""
    infix, forms = DIALECTS["infix"], {}
    for name, row in OPERATORS.items():
        if name not in infix.printed:
            call = [(operator(name), 1.0), *((variable(i), 1.0) for i in range(row.arity))]
            [forms[name]] = to_text(Trees.from_prefixes([call]))
    words = {word for row in OPERATORS.values() for word in (row.name, *row.aliases.split())}
    meanings = {word: infix.meaning(word) for word in sorted(words | set(infix.functions))}
    return {
        "meanings": {word.lower(): name for word, name in meanings.items() if name},
        "arities": {name: row.arity for name, row in OPERATORS.items()},
        "forms": forms,
        "constants": dict(infix.constants),
    }
