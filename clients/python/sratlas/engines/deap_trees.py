"""Converting between DEAP's individuals and our trees."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, repeat
from numbers import Integral, Real
from operator import attrgetter
from typing import Any

import numpy as np

from sratlas.engines.primitives import Primitive, Primitives, opaque
from sratlas_core.arrays import F64
from sratlas_core.errors import InputError
from sratlas_core.trees import CONSTANT, Kind, Symbol, Trees, variable

_NAME = attrgetter("name")
_NUMBER_TYPES = (bool, int, float)
"""Each of these types can hold the values of those before it."""


class Converter:
    """Reads and writes the individuals of one primitive set, whose training rows are X."""

    def __init__(self, pset: Any, X: F64 | None) -> None:
        self._pset = pset
        # A typed set may hold one function several times, with other types or another arity.
        self._overloads: dict[tuple[str, int], list[Any]] = defaultdict(list)
        for node in chain.from_iterable(pset.primitives.values()):
            self._overloads[node.name, node.arity].append(node)
        primitives = [
            Primitive(
                name,
                pset.context.get(name),
                tuple(_widest([node.args[i] for node in nodes]) for i in range(arity)),
                _widest([node.ret for node in nodes]),
            )
            for (name, arity), nodes in self._overloads.items()
        ]
        self.primitives = Primitives(primitives, True, X)
        self._arguments = [pset.mapping[name] for name in pset.arguments]
        names = [primitive.name for primitive in primitives]
        self._symbols = {p.name: p.symbol for p in primitives if names.count(p.name) == 1}
        self._symbols |= {node.name: variable(i) for i, node in enumerate(self._arguments)}

    def read(self, individuals: Sequence[Any]) -> Trees:
        """Return opaque trees, with constants at full precision."""
        check_individuals(individuals)
        table = {symbol: code for code, symbol in enumerate([CONSTANT, *self._symbols.values()])}
        codes = {name: table[symbol] for name, symbol in self._symbols.items()}
        flat = list(chain.from_iterable(individuals))
        nodes = np.fromiter(map(codes.get, map(_NAME, flat), repeat(0)), np.int32, len(flat))
        values, others = np.ones(len(flat)), np.flatnonzero(nodes == 0).tolist()
        found = [getattr(flat[at], "value", None) for at in others]
        if not set(map(type, found)) <= set(_NUMBER_TYPES):  # named constants, and anything else
            for i, (at, value) in enumerate(zip(others, found, strict=True)):
                found[i] = self._pset.context.get(value) if isinstance(value, str) else value
                if not isinstance(found[i], Real | np.bool_):
                    node = flat[at]
                    terminal = Symbol(Kind.OPAQUE, str(value))
                    symbol = terminal if hasattr(node, "value") else opaque(node.name, node.arity)
                    nodes[at], found[i] = table.setdefault(symbol, len(table)), 1.0
        values[others] = found
        lengths = np.fromiter(map(len, individuals), np.int64, len(individuals))
        return Trees.from_arrays(list(table), nodes, values, lengths)

    def seed_functions(self) -> dict[Symbol, Symbol]:
        """Map each operator that seeds may use to the function that stands for it."""
        functions = self.primitives.for_seeds(self._arithmetic())
        if not functions or set(self._pset.ins) != {self._pset.ret}:
            raise InputError("fitting needs arithmetic, with the inputs and result of one type")
        if _widest([self._pset.ret]) is not float:
            raise InputError(
                "seeds and refined trees have fitted real constants, but the primitive set returns "
                f"{self._pset.ret.__name__}"
            )
        return functions

    def write(self, seeds: Trees, functions: dict[Symbol, Symbol]) -> Iterator[list[Any]]:
        """Yield the DEAP nodes of each seed, with `functions` in place of the operators."""
        arithmetic = self._arithmetic()

        def node(symbol: Symbol, value: float) -> Any:
            if symbol.kind == Kind.VARIABLE:
                return self._arguments[symbol.column]
            return arithmetic[functions[symbol]] if symbol.arity else self._constant(value)

        for tree in range(len(seeds)):
            yield [node(*pair) for pair in seeds.prefix(tree)]

    def _arithmetic(self) -> dict[Symbol, Any]:
        """Return the primitives whose arguments and result all have the type of the set's."""
        return {
            opaque(node.name, node.arity): node
            for node in chain.from_iterable(self._overloads.values())
            if {node.ret, *node.args} == {self._pset.ret}
        }

    def _constant(self, value: float) -> Any:
        """Make one of the set's ephemeral constants if it has any, so that mutation finds it."""
        from deap import gp

        for kind in self._pset.terminals[self._pset.ret]:
            if isinstance(kind, type):
                constant: Any = object.__new__(kind)
                constant.value = value
                return constant
        return gp.Terminal(value, False, self._pset.ret)


def check_individuals(individuals: Any) -> None:
    """Refuse anything but a collection of DEAP's trees."""
    from deap import gp

    kinds = set(map(type, individuals)) if isinstance(individuals, Collection) else {type(None)}
    if not all(issubclass(kind, gp.PrimitiveTree) for kind in kinds):
        raise InputError(
            "expected a list of individuals that are each one gp.PrimitiveTree; "
            "for individuals with ADFs, pass their main trees"
        )


def _widest(declared: Sequence[type]) -> type:
    """Return the first of bool, int and float that holds the values of all the declared types."""
    if all(issubclass(kind, bool | np.bool_) for kind in declared):
        return bool
    return int if all(issubclass(kind, Integral | np.bool_) for kind in declared) else float
