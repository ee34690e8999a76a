"""Passing a NamedTuple to helpers by its address.

numba spreads a tuple over as many arguments as it holds numbers, which is some two hundred for the
grower's workspace, and most of a helper's code then only packs and unpacks them. A reference is one
argument with the same attributes. Once the helpers are inlined, the machine code is the same.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model


class Reference(types.Type):
    def __init__(self, target: Any) -> None:
        self.target, self.instance_class = target, target.instance_class
        super().__init__(f"Reference({target})")


register_model(Reference)(models.OpaqueModel)


@intrinsic
def refer(_: Any, target: Any) -> Any:
    """A reference to a copy of the tuple. It lasts until the calling function returns."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(cgutils.alloca_once_value(builder, args[0]), cgutils.voidptr_t)

    return Reference(target)(target), emit


@infer_getattr
class _Fields(AttributeTemplate):
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        return dict(zip(reference.target.fields, reference.target, strict=True)).get(name)


@lower_getattr_generic(Reference)
def _load_field(context: Any, builder: Any, reference: Reference, address: Any, name: str) -> Any:
    whole = builder.bitcast(address, context.get_value_type(reference.target).as_pointer())
    return builder.load(
        cgutils.gep_inbounds(builder, whole, 0, reference.target.fields.index(name))
    )
