"""What the hot loops need from LLVM that numba lacks. All of it is portable."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

# Indexing with an unsigned integer spares the check for a negative one. But numba makes a float
# of any sum of the two kinds, so each crossing is spelt out.
signed: Any = np.int64
unsigned: Any = np.uint64


@intrinsic
def count_ones(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.uint64), emit


@intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(1))

    return types.int64(types.uint64), emit


@intrinsic
def bit_length(_: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(args[0].type(64), builder.ctlz(args[0], ir.IntType(1)(0)))

    return types.int64(types.int64), emit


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
def prefetch(_: Any, array: Any, position: Any) -> Any:
    """Start to bring an entry into the second cache, without waiting for it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        given = builder.bitcast(place, cgutils.voidptr_t), *map(ir.IntType(32), (0, 2, 1))
        kind = ir.FunctionType(ir.VoidType(), [one.type for one in given])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), given
        )

    return types.void(array, types.int64), emit
