"""All numba set-up: the three ways in which this package compiles a function.

Compiled code never allocates, so it runs without numba's reference counts, whose atomic updates
would make threads contend for the arrays that they share. Callers pass the scratch space.
"""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.extending import overload, register_jitable

from ..progress import say

Compiled = Callable[..., Any]

_OPTIONS = {"error_model": "numpy", "_nrt": False}
_SOURCE_DIGEST = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()


class _EngineCache(FunctionCache):
    """numba's cache sees only a kernel's own file, and would outlive a change to a callee."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return (*super()._index_key(sig, codegen), _SOURCE_DIGEST, numba.config.BOUNDSCHECK)


class _CompileNotice(event.Listener):
    """numba announces a compilation only when its cache has nothing to offer."""

    given = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not self.given and module.startswith(__package__):
            self.given = say(
                "rfprobit is compiling its engine. That takes some seconds for each kind of model, "
                "and is kept for later sessions."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def kernel(function: Callable[..., Any]) -> Compiled:
    """An entry point for Python: it releases the GIL and is cached on disk."""
    compiled = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # no writable directory: compile in each process
        compiled._cache = _EngineCache(function)
    return compiled


def inlined(function: Callable[..., Any]) -> Compiled:
    """A helper for kernels, compiled into its caller."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def dispatched(declaration: Callable[..., Any]) -> Compiled:
    """A helper whose body is the method of that name on its first argument, a NamedTuple.

    The method is chosen at compile time, which is how one grower serves every criterion. Where
    there is none, the declaration's own body is used.
    """

    @overload(declaration, jit_options={"forceinline": True, **_OPTIONS}, strict=False)
    def choose(owner: Any, *_: Any) -> Any:
        return getattr(owner.instance_class, declaration.__name__, declaration)

    return declaration
