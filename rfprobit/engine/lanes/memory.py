"""Moving lanes to and from contiguous arrays."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from .kind import ADD, INT32, INT64, WIDTH, Lanes, call, numbers, parts, shuffle


def packs_quickly() -> bool:
    """Whether the processor has an instruction for `store_marked`."""
    return "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]


def _address(context: Any, builder: Any, kind: Any, array: Any, start: Any) -> Any:
    """A bounds check, where numba is asked for them, covers only the first lane."""
    array = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, start, builder.add(array.nitems, INT64(1)))
    return builder.gep(array.data, [start])


def _load(builder: Any, place: Any, vector_type: Any) -> Any:
    return builder.load(builder.bitcast(place, vector_type.as_pointer()), align=1)


def _store(builder: Any, place: Any, vector: Any) -> None:
    builder.store(vector, builder.bitcast(place, vector.type.as_pointer()), align=1)


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = _address(context, builder, array, *args)
        if array.dtype != types.complex128:
            return _load(builder, place, context.get_value_type(signature.return_type))
        mixed = _load(builder, place, ir.VectorType(ir.DoubleType(), 2 * WIDTH))
        apart = [shuffle(builder, range(part, 2 * WIDTH, 2), mixed) for part in range(2)]
        return cgutils.make_anonymous_struct(builder, apart)

    return Lanes(array.dtype)(array, types.int64), emit


@intrinsic
def store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = args[2]
        if array.dtype == types.complex128:
            order = [k // 2 + k % 2 * WIDTH for k in range(2 * WIDTH)]
            vector = shuffle(builder, order, *parts(builder, vector))
        _store(builder, _address(context, builder, array, *args[:2]), vector)

    return types.void(array, types.int64, Lanes(array.dtype)), emit


@intrinsic
def gather(_: Any, array: Any, positions: Any, start: Any) -> Any:
    """`array[positions[start:]]`. One load at a time is quicker than processors' own gathers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = _address(context, builder, positions, *args[1:])
        vector = context.get_value_type(signature.return_type)(None)
        for k in map(INT32, range(WIDTH)):
            position = builder.zext(builder.load(builder.gep(first, [k])), INT64)
            entry = builder.load(_address(context, builder, array, args[0], position))
            vector = builder.insert_element(vector, entry, k)
        return vector

    return Lanes(array.dtype)(array, positions, types.int64), emit


@intrinsic
def add_entry(_: Any, array: Any, place: Any, source: Any, position: Any) -> Any:
    """`array[place] += source[position]`, in one addition even if they are complex."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        to = _address(context, builder, array, *args[:2])
        term = _address(context, builder, source, *args[2:])
        vector = ir.VectorType(context.get_data_type(array.dtype), 1)
        if array.dtype == types.complex128:
            vector = ir.VectorType(ir.DoubleType(), 2)
        _store(builder, to, ADD(builder, _load(builder, to, vector), _load(builder, term, vector)))

    return types.void(array, types.int64, source, types.int64), emit


@intrinsic
def store_marked(_: Any, array: Any, start: Any, lanes: Any, marks: Any) -> Any:
    """Store only the marked lanes, side by side from `start`. They are 32-bit integers.

    LLVM's own way is very slow on Zen 4, and branches on each lane where there is no AVX-512.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place, (vector, marks) = _address(context, builder, array, *args[:2]), args[2:]
        word = builder.zext(builder.bitcast(marks, ir.IntType(WIDTH)), INT32)
        if not packs_quickly():
            return _pack_by_table(builder, place, vector, word)
        zeros = vector.type(None)
        packed = call(builder, "llvm.x86.avx512.mask.compress.{}", zeros.type, vector, zeros, marks)
        wanted = builder.sub(builder.shl(INT32(1), builder.ctpop(word)), INT32(1))
        wanted = builder.bitcast(builder.trunc(wanted, ir.IntType(WIDTH)), marks.type)
        place = builder.bitcast(place, vector.type.as_pointer())
        call(builder, "llvm.masked.store.{}.p0", ir.VoidType(), packed, place, INT32(1), wanted)

    return types.void(array, types.int64, Lanes(array.dtype), marks), emit


def _pack_by_table(builder: Any, place: Any, vector: Any, word: Any) -> None:
    """Eight lanes at a time. What they overwrite past the last marked one is put back."""
    orders = [numbers(sorted(range(8), key=lambda k: ~byte >> k & 1)) for byte in range(256)]
    table = ir.ArrayType(orders[0].type, len(orders))(orders)
    table = cgutils.global_constant(builder, builder.module.get_unique_name("orders"), table)
    end = builder.gep(place, [builder.ctpop(word)])
    beyond = _load(builder, end, orders[0].type)
    for start in range(0, WIDTH, 8):
        byte = builder.and_(builder.lshr(word, INT32(start)), INT32(255))
        order = builder.load(builder.gep(table, [INT32(0), byte]))
        packed = eight = shuffle(builder, range(start, start + 8), vector)
        for k in map(INT32, range(8)):
            lane = builder.extract_element(eight, builder.extract_element(order, k))
            packed = builder.insert_element(packed, lane, k)
        _store(builder, place, packed)
        place = builder.gep(place, [builder.ctpop(byte)])
    _store(builder, end, beyond)
