"""Tables of terms. Millions of expressions are sums of far fewer terms, and those are built from a
few hundred factors, so evaluating the factors is all the transcendental work on any data."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sratlas_core.arrays import F64, I32, I64, Array, Ragged
from sratlas_core.evaluate import evaluate
from sratlas_core.jit import kernel
from sratlas_core.parse import parse
from sratlas_core.printer import to_text
from sratlas_core.threads import parallel
from sratlas_core.trees import Trees


@dataclass(frozen=True)
class Terms:
    """Term i is `products[numerator[i]] / divisors[denominator[i]]`, where -1 stands for 1."""

    factor_texts: Ragged
    products: Ragged
    """Each product's factors."""
    divisors: Ragged
    """The products that each divisor adds up."""
    numerator: I32
    denominator: I32
    refs: Array

    def __len__(self) -> int:
        return len(self.refs)

    @cached_property
    def factors(self) -> Trees:
        return parse(self.factor_texts.strings(np.arange(len(self.factor_texts))))

    @cached_property
    def pieces(self) -> Trees:
        """The constant 1, the products, and the divisors."""
        products = self.factors.join("mul", self.products)
        return Trees.concatenate([parse("1"), products, products.join("add", self.divisors)])

    @cached_property
    def halves(self) -> tuple[I32, I32]:
        """Each term's numerator and divisor, among the pieces."""
        below = np.where(self.denominator < 0, 0, self.denominator + 1 + len(self.products))
        return self.numerator + 1, below

    @cached_property
    def trees(self) -> Trees:
        above, below = self.halves
        pairs = np.column_stack([above, np.where(below, below, -1)])
        return self.pieces.join("div", Ragged.from_padded(pairs))

    @cached_property
    def texts(self) -> list[str]:
        """The infix of `trees`, put together from that of the far fewer pieces."""
        pieces = self.pieces
        texts, bare = (
            ["1", *to_text(pieces)[1:]],
            pieces.arities[pieces.nodes[pieces.offsets[:-1]]] < 2,
        )
        divisors = [
            "",
            *(f"/{t}" if b else f"/({t})" for t, b in zip(texts[1:], bare[1:], strict=True)),
        ]
        above, below = (half.tolist() for half in self.halves)
        return [texts[a] + divisors[b] for a, b in zip(above, below, strict=True)]

    def evaluate(self, X: F64) -> F64:
        """Return the (terms, rows) outputs, bit for bit those of `trees`."""
        factors = evaluate(self.factors, X)
        products = np.empty((len(self.products), len(X)))
        _multiply(factors, self.products.items, self.products.offsets, products)
        outputs = np.empty((len(self), len(X)))

        def work(start: int, stop: int) -> None:
            parts = self.numerator[start:stop], self.denominator[start:stop]
            divisors = self.divisors.items, self.divisors.offsets
            _divide(products, *divisors, *parts, outputs[start:stop])

        parallel(work, len(self), 500_000 // len(X))
        return outputs


@kernel
def add_rows(values: F64, items: I32, offsets: I64, row: int, total: F64) -> None:
    """Set `total` to the sum of the `values` that one row of a ragged array lists, in order."""
    first = items[offsets[row]]
    for i in range(len(total)):
        total[i] = values[first, i]
    for at in range(offsets[row] + 1, offsets[row + 1]):
        item = items[at]
        for i in range(len(total)):
            total[i] += values[item, i]


@kernel
def _multiply(factors: F64, items: I32, offsets: I64, products: F64) -> None:
    for row in range(len(products)):
        products[row] = 1.0
        for factor in items[offsets[row] : offsets[row + 1]]:
            for i in range(products.shape[1]):
                products[row, i] *= factors[factor, i]


@kernel
def _divide(
    products: F64, items: I32, offsets: I64, numerator: I32, denominator: I32, outputs: F64
) -> None:
    ones, divisor = np.ones(outputs.shape[1]), np.empty(outputs.shape[1])
    for term in range(len(outputs)):
        above = ones if numerator[term] < 0 else products[numerator[term]]
        below = ones if denominator[term] < 0 else divisor
        if denominator[term] >= 0:
            add_rows(products, items, offsets, np.int64(denominator[term]), divisor)  # type: ignore[arg-type]
        for i in range(len(ones)):
            outputs[term, i] = above[i] / below[i]
