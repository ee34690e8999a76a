"""The ways in which this package compiles a function.

Compiled code never allocates, so it runs without numba's reference counts, whose atomic updates
would make threads contend for the arrays that they share. Callers pass the scratch space.
"""

from collections.abc import Callable
from typing import Any

import numba
from numba.core import event
from numba.extending import overload, register_jitable

from ...progress import say
from .cache import KernelCache
from .linking import HelperCompiler, KernelCompiler

Compiled = Callable[..., Any]

_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_HELPER = {"forceinline": True, "pipeline_class": HelperCompiler, **_OPTIONS}


class _CompileNotice(event.Listener):
    """numba announces a compilation only when its cache has nothing to offer."""

    given = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not self.given and module.startswith("rfprobit."):
            self.given = say(
                "rfprobit is compiling its engine. That takes some seconds for each kind of model, "
                "and is kept for later runs."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def kernel(function: Callable[..., Any]) -> Compiled:
    """An entry point for Python: it releases the GIL and is cached on disk."""
    compiled = numba.njit(nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)(function)
    compiled._cache = KernelCache(function)
    return compiled


def inlined(function: Callable[..., Any]) -> Compiled:
    """A helper for kernels, compiled into its caller."""
    return register_jitable(**_HELPER)(function)


def dispatched(declaration: Callable[..., Any]) -> Compiled:
    """A helper whose body is the method of that name on its first argument, a NamedTuple.

    The method is chosen at compile time, which is how one grower serves every criterion. Where
    there is none, the declaration's own body is used.
    """

    @overload(declaration, jit_options=_HELPER, strict=False)
    def choose(owner: Any, *_: Any) -> Any:
        return getattr(owner.instance_class, declaration.__name__, declaration)

    return declaration
