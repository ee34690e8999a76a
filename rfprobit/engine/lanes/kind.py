"""The type of lanes, and the pieces of LLVM from which their functions are made."""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

WIDTH = 16
INT32, INT64 = ir.IntType(32), ir.IntType(64)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    """A vector; or for complex numbers one for each part."""

    def __init__(self, manager: Any, kind: Lanes) -> None:
        one = manager.lookup(kind.dtype).get_value_type()
        if isinstance(one, ir.LiteralStructType):
            lanes = ir.LiteralStructType([ir.VectorType(part, WIDTH) for part in one.elements])
        else:
            lanes = ir.VectorType(one, WIDTH)
        super().__init__(manager, kind, lanes)


def parts(builder: Any, value: Any) -> list[Any]:
    is_pair = isinstance(value.type, ir.LiteralStructType)
    return [builder.extract_value(value, k) for k in range(2)] if is_pair else [value]


def by_parts(builder: Any, emit: Callable[..., Any], *values: Any) -> Any:
    """`emit` on real values, or on each part of complex ones."""
    done = [emit(*some) for some in zip(*(parts(builder, v) for v in values), strict=True)]
    return done[0] if len(done) == 1 else cgutils.make_anonymous_struct(builder, done)


def numbers(values: Sequence[int]) -> Any:
    return ir.VectorType(INT32, len(values))(list(values))


def shuffle(builder: Any, order: Sequence[int], vector: Any, following: Any = None) -> Any:
    return builder.shuffle_vector(vector, following or vector, numbers(order))


def as_lanes(context: Any, builder: Any, value: Any, kind: Any, dtype: Any) -> Any:
    def spread(number: Any) -> Any:
        first = builder.insert_element(ir.VectorType(number.type, WIDTH)(None), number, INT32(0))
        return shuffle(builder, [0] * WIDTH, first)

    if isinstance(kind, Lanes):
        return value
    return by_parts(builder, spread, context.cast(builder, value, kind, dtype))


def call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """One of LLVM's own functions, for the type of its first argument."""
    vector, signature = args[0].type, ir.FunctionType(result, [arg.type for arg in args])
    name = name.format(f"v{vector.count}{vector.element.intrinsic_name}")
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


Operation = Callable[[Any, Any, Any], Any]  # of a builder and two vectors


def _are_integers(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.IntType)


def arithmetic(on_integers: str, on_floats: str = "") -> Operation:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        return getattr(builder, on_integers if _are_integers(a) else on_floats)(a, b)

    return emit


def comparison(sign: str) -> Operation:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        return (builder.icmp_signed if _are_integers(a) else builder.fcmp_ordered)(sign, a, b)

    return emit


def _extreme(sign: str) -> Operation:
    return lambda builder, a, b: builder.select(comparison(sign)(builder, a, b), a, b)


ADD, LESSER, GREATER = arithmetic("add", "fadd"), _extreme("<"), _extreme(">")
