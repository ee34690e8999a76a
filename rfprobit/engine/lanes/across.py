"""Functions that combine the lanes of one value.

They add in a fixed order, so that a sum has the same bits on any processor.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..compiling.intrinsics import count_ones
from ..compiling.jit import inlined
from .kind import ADD, GREATER, INT32, INT64, LESSER, WIDTH, Operation, by_parts, shuffle


def _reduction(combine: Operation) -> Any:
    def reduce(_: Any, lanes: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            def by_halves(vector: Any) -> Any:
                while half := vector.type.count // 2:
                    halves = (shuffle(builder, range(k, k + half), vector) for k in (0, half))
                    vector = combine(builder, *halves)
                return builder.extract_element(vector, INT32(0))

            return by_parts(builder, by_halves, args[0])

        return lanes.dtype(lanes), emit

    return intrinsic(reduce)


total, least, most = _reduction(ADD), _reduction(LESSER), _reduction(GREATER)


@intrinsic
def running_sum(_: Any, lanes: Any, before: Any) -> Any:
    """Each lane plus those before it, plus the last lane of `before`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def run(vector: Any, before: Any) -> Any:
            for power in range(WIDTH.bit_length() - 1):
                order = range(WIDTH - 2**power, 2 * WIDTH - 2**power)
                vector = ADD(builder, vector, shuffle(builder, order, vector.type(None), vector))
            return ADD(builder, vector, shuffle(builder, [WIDTH - 1] * WIDTH, before))

        return by_parts(builder, run, *args)

    return lanes(lanes, lanes), emit


@intrinsic
def first(_: Any, lanes: Any) -> Any:
    """The first lane, in all."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return shuffle(builder, [0] * WIDTH, args[0])

    return lanes(lanes), emit


@intrinsic
def as_word(_: Any, marks: Any) -> Any:
    """A word with bit i set where lane i is marked."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(WIDTH)), INT64)

    return types.uint64(marks), emit


@inlined
def count(marks: Any) -> int:
    return count_ones(as_word(marks))
