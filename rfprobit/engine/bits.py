"""Bit operations that are single instructions on most processors, but that numba lacks."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LANES = 32


@intrinsic
def count_ones(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.uint64(types.uint64), emit


@intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(1))

    return types.uint64(types.uint64), emit


@intrinsic
def lanes_below(_: Any, keys: Any, key: Any) -> Any:
    """A word with bit i set where `keys[i] < key`, over the first LANES of the uint32 `keys`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lane = ir.IntType(32)
        vector = ir.VectorType(lane, LANES)
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        loaded = builder.load(builder.bitcast(data, vector.as_pointer()), align=4)
        first = builder.insert_element(vector(None), args[1], lane(0))
        repeated = builder.shuffle_vector(first, first, vector(None))
        below = builder.bitcast(builder.icmp_signed("<", loaded, repeated), ir.IntType(LANES))
        return builder.zext(below, ir.IntType(64))

    return types.uint64(keys, types.uint32), emit
