"""What the hot loops need from LLVM that numba lacks. All of it is portable."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LANES = 32

# Indexing with an unsigned integer spares the check for a negative one. But numba makes a float
# of any sum of the two kinds, so each crossing is spelt out.
signed: Any = np.int64
unsigned: Any = np.uint64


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
def choose(_: Any, condition: Any, yes: Any, no: Any) -> Any:
    """`yes if condition else no`, which the compiler may not turn into a branch."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        condition, yes, no = args
        if isinstance(yes.type, ir.IntType):  # hidden, or it would be rewritten as a min or max
            yes = builder.asm(ir.FunctionType(yes.type, [yes.type]), "", "=r,0", [yes], False)
        chosen = builder.select(condition, yes, no)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    kind = types.unliteral(yes)
    return kind(types.boolean, kind, kind), emit


@intrinsic
def no_unrolling(_: Any) -> Any:
    """Keep the enclosing loop as it is written.

    Most nodes are small, and an unrolled loop's remainder costs them a mispredicted branch.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], True)

    return types.void(), emit


@intrinsic
def lanes_below(_: Any, keys: Any, start: Any, key: Any) -> Any:
    """A word with bit i set where `keys[start + i] < key`, for i below LANES. Signs count."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, index = ir.VectorType(args[2].type, LANES), ir.IntType(32)
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        place = builder.bitcast(builder.gep(data, [args[1]]), vector.as_pointer())
        first = builder.insert_element(vector(None), args[2], index(0))
        repeated = builder.shuffle_vector(first, first, ir.VectorType(index, LANES)(None))
        below = builder.icmp_signed("<", builder.load(place, align=1), repeated)
        return builder.zext(builder.bitcast(below, ir.IntType(LANES)), ir.IntType(64))

    return types.uint64(keys, types.int64, keys.dtype), emit


@intrinsic
def bits_of(_: Any, value: Any) -> Any:
    """An integer in the same order as floats that are not negative. Its maximum runs on vectors."""
    return types.int64(types.float64), lambda c, builder, s, args: builder.bitcast(
        args[0], ir.IntType(64)
    )


@intrinsic
def float_of(_: Any, bits: Any) -> Any:
    return types.float64(types.int64), lambda c, builder, s, args: builder.bitcast(
        args[0], ir.DoubleType()
    )
