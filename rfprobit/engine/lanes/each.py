"""Operators and functions that treat each lane by itself."""

import operator
from functools import partial
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, type_callable

from ..compiling.jit import inlined
from .kind import (
    ADD,
    GREATER,
    LESSER,
    WIDTH,
    Lanes,
    Operation,
    arithmetic,
    as_lanes,
    by_parts,
    call,
    comparison,
    numbers,
    parts,
)

_OPERATORS = {
    "add": ADD,
    "sub": arithmetic("sub", "fsub"),
    "mul": arithmetic("mul", "fmul"),
    "truediv": arithmetic("sdiv", "fdiv"),
    "lshift": arithmetic("shl"),
    "rshift": arithmetic("ashr"),
    "and": arithmetic("and_"),
    "or": arithmetic("or_"),
    "xor": arithmetic("xor"),
}
_COMPARISONS = {"lt": "<", "le": "<=", "eq": "==", "ge": ">=", "gt": ">"}


def _common(*kinds: Any) -> Lanes | None:
    found = {kind for kind in kinds if isinstance(kind, Lanes)}
    return found.pop() if len(found) == 1 else None


def _all_as_lanes(context: Any, builder: Any, values: Any, kinds: Any) -> list[Any]:
    dtype = next(kind.dtype for kind in kinds if isinstance(kind, Lanes))
    return [as_lanes(context, builder, *one, dtype) for one in zip(values, kinds, strict=True)]


def _define(function: Any, operation: Operation, gives_marks: bool = False) -> None:
    def result(first: Any, second: Any) -> Any:
        kind = _common(first, second)
        return Lanes(types.boolean) if kind and gives_marks else kind

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = _all_as_lanes(context, builder, args, signature.args)
        return by_parts(builder, partial(operation, builder), *values)

    type_callable(function)(lambda _: result)
    for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(function, *kinds)(emit)


for _name, _operation in _OPERATORS.items():
    _define(getattr(operator, f"__{_name}__"), _operation)
    _define(getattr(operator, f"__i{_name}__"), _operation)
for _name, _sign in _COMPARISONS.items():
    _define(getattr(operator, _name), comparison(_sign), gives_marks=True)
_define(min, LESSER)
_define(max, GREATER)


@intrinsic
def of(_: Any, number: Any) -> Any:
    """The number in every lane."""
    number = types.unliteral(number)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return as_lanes(context, builder, args[0], number, number)

    return Lanes(number)(number), emit


@intrinsic
def places(_: Any, start: Any) -> Any:
    """start, start + 1, and so on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        starts = as_lanes(context, builder, args[0], types.uint32, types.uint32)
        return builder.add(starts, numbers(range(WIDTH)))

    return Lanes(types.uint32)(types.uint32), emit


@inlined
def inside(start: int, length: int) -> Any:
    """Marks for the lanes from `start` that are not in the padding."""
    return places(start) < length


@intrinsic
def where(_: Any, marks: Any, yes: Any, no: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = _all_as_lanes(context, builder, args[1:], signature.args[1:])
        return by_parts(builder, partial(builder.select, args[0]), *values)

    kind = _common(yes, no)
    return kind and (kind(marks, yes, no), emit)


@intrinsic
def times_plus(_: Any, lanes: Any, factor: Any, term: Any) -> Any:
    """`lanes * factor + term`, which is rounded only once where the processor can."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = _all_as_lanes(context, builder, args, signature.args)
        return call(builder, "llvm.fmuladd.{}", args[0].type, *values)

    return lanes(lanes, factor, term), emit


@intrinsic
def convert(_: Any, lanes: Any, to: Any) -> Any:
    """The same numbers in another of numpy's types. Integers widen as if unsigned."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        shrinks = to.dtype.bitwidth < lanes.dtype.bitwidth
        if isinstance(lanes.dtype, types.Float):
            return (builder.fptrunc if shrinks else builder.fpext)(args[0], vector)
        if isinstance(to.dtype, types.Float):
            return builder.sitofp(args[0], vector)
        return (builder.trunc if shrinks else builder.zext)(args[0], vector)

    return Lanes(to.dtype)(lanes, to), emit


@intrinsic
def reinterpret(_: Any, lanes: Any, to: Any) -> Any:
    """The same bits as another type of that size."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(signature.return_type))

    return Lanes(to.dtype)(lanes, to), emit


@intrinsic
def pair(_: Any, real: Any, imaginary: Any) -> Any:
    """Complex lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.make_anonymous_struct(builder, args)

    return Lanes(types.complex128)(Lanes(types.float64), Lanes(types.float64)), emit


@intrinsic
def unpair(_: Any, lanes: Any) -> Any:
    """The real lanes and the imaginary."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.make_tuple(builder, signature.return_type, parts(builder, args[0]))

    return types.UniTuple(Lanes(types.float64), 2)(lanes), emit
