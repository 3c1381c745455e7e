"""Vectors of float32 lanes inside kernels, where numba would not vectorise unaided.

These are LLVM's portable vectors, so they compile on any processor. Loads and stores index an
array's memory as if it were flat, and check nothing. `lanes` must be a constant.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, register_model

WIDE = 16 if "+avx512f" in get_host_cpu_features() else 8
"""The lanes of one register."""

_INT, _LONG = ir.IntType(32), ir.IntType(64)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, lanes: int) -> None:
        super().__init__(f"float32x{lanes}")
        self.lanes = lanes


def _floats(vector: _Vector) -> Any:
    return ir.VectorType(ir.FloatType(), vector.lanes)


register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _floats(kind)))


def _call(builder: Any, name: str, result: Any, arguments: Any, **flags: Any) -> Any:
    shape = ir.FunctionType(result, [argument.type for argument in arguments])
    name = f"llvm.{name}.v{arguments[-1].type.count}f32"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, shape, name), arguments, **flags
    )


def _lanewise(name: str) -> Callable[..., Any]:
    return lambda _, builder, __, values: _call(builder, name, values[0].type, values)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(data, [arguments[1]])


def _spread(builder: Any, value: Any, kind: Any) -> Any:
    first = builder.insert_element(kind(ir.Undefined), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, kind.count)(None))


def _load(typing: Any, array: Any, at: Any, lanes: Any) -> Any:
    vector = _Vector(lanes.literal_value)

    def emit(context: Any, builder: Any, *call: Any) -> Any:
        address = builder.bitcast(_address(context, builder, *call), _floats(vector).as_pointer())
        return builder.load(address, align=4)

    return vector(array, types.intp, lanes), emit


def _load_one(typing: Any, array: Any, at: Any, lanes: Any) -> Any:
    vector = _Vector(lanes.literal_value)

    def emit(context: Any, builder: Any, *call: Any) -> Any:
        return _spread(builder, builder.load(_address(context, builder, *call)), _floats(vector))

    return vector(array, types.intp, lanes), emit


def _store(typing: Any, array: Any, at: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(address, _floats(vector).as_pointer()), align=4)

    return types.void(array, types.intp, vector), emit


def _splat(typing: Any, value: Any, lanes: Any) -> Any:
    vector = _Vector(lanes.literal_value)
    return vector(types.float32, lanes), lambda _, b, __, values: _spread(
        b, values[0], _floats(vector)
    )


def _fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    return a(a, b, c), _lanewise("fmuladd")


def _add(typing: Any, a: Any, b: Any) -> Any:
    return a(a, b), lambda _, builder, __, values: builder.fadd(*values)


def _absolute(typing: Any, a: Any) -> Any:
    return a(a), _lanewise("fabs")


def _total(typing: Any, a: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = [ir.FloatType()(-0.0), values[0]]
        return _call(builder, "vector.reduce.fadd", ir.FloatType(), arguments, fastmath=["reassoc"])

    return types.float32(a), emit


def _at_least(typing: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">=", *values), ir.IntType(a.lanes))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(a, b), emit


def _where_greater(typing: Any, a: Any, b: Any, chosen: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values[:2]), *values[2:])

    return a(a, b, chosen, otherwise), emit


def _with_bit(typing: Any, masks: Any, at: Any, bit: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.VectorType(_INT, 16)
        address = builder.bitcast(_address(context, builder, signature, values), kind.as_pointer())
        wanted = _spread(builder, builder.shl(_INT(1), builder.trunc(values[2], _INT)), kind)
        found = builder.and_(builder.load(address, align=4), wanted)
        lanes = builder.bitcast(builder.icmp_unsigned("!=", found, kind(None)), ir.IntType(16))
        return builder.zext(lanes, _LONG)

    return types.int64(masks, types.intp, types.int64), emit


_SET_BITS = bytes(
    place
    for byte in range(256)
    for place in sorted(range(8), key=lambda place: not byte >> place & 1)
)
"""For each byte, the places of its set bits, followed by the other places."""


def _append_bits(typing: Any, items: Any, count: Any, bits: Any, first: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        count, bits, first = values[1:]
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        narrow, wide = ir.VectorType(ir.IntType(8), 8), ir.VectorType(_LONG, 8)
        table = context.insert_const_bytes(builder.module, _SET_BITS, "set_bits")
        table = builder.bitcast(table, narrow.as_pointer())
        for shift in (0, 8):
            byte = builder.and_(builder.lshr(bits, _LONG(shift)), _LONG(255))
            places = builder.zext(builder.load(builder.gep(table, [byte]), align=1), wide)
            start = _spread(builder, builder.add(first, _LONG(shift)), wide)
            end = builder.bitcast(builder.gep(data, [count]), wide.as_pointer())
            builder.store(builder.add(start, places), end, align=8)
            count = builder.add(count, builder.ctpop(byte))
        return count

    return types.int64(items, types.int64, types.int64, types.int64), emit


load = intrinsic(prefer_literal=True)(_load)
"""`load(array, at, lanes)`: consecutive floats."""
load_one = intrinsic(prefer_literal=True)(_load_one)
"""`load_one(array, at, lanes)`: one float, in every lane."""
store = intrinsic(_store)
splat = intrinsic(prefer_literal=True)(_splat)
fma = intrinsic(_fma)
"""`fma(a, b, c)`: a*b + c."""
add = intrinsic(_add)
absolute = intrinsic(_absolute)
total = intrinsic(_total)
at_least = intrinsic(_at_least)
"""`at_least(a, b)`: an integer with one bit set for each lane in which a >= b."""
where_greater = intrinsic(_where_greater)
"""`where_greater(a, b, c, d)`: c in the lanes in which a > b, and d in the others."""
with_bit = intrinsic(_with_bit)
"""`with_bit(masks, at, bit)`: an integer with a bit for each of 16 int32 that has that bit set."""
append_bits = intrinsic(_append_bits)
"""`append_bits(items, count, bits, first)`: append `first + i` for each set bit i of the low 16 to
`items[:count]`, and return the new count. It takes no branch, and needs room for 16 more int64."""
