"""All numba set-up: the ways in which this package compiles a function.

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
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.extending import overload, register_jitable

from ..progress import say

Compiled = Callable[..., Any]

_OPTIONS = {"error_model": "numpy", "_nrt": False}
_SOURCE_DIGEST = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
).hexdigest()


class _EngineCache(FunctionCache):
    """Each version of the engine has files of its own.

    numba sees only a kernel's own source file, so its cache would outlive a change to a callee,
    and it fails to read an index that names a class which is gone.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        checked = ".checked" * bool(numba.config.BOUNDSCHECK)
        name = f"{self._impl.filename_base}.{_SOURCE_DIGEST[:12]}{checked}"
        self._cache_file = IndexDataCacheFile(self._cache_path, name, _SOURCE_DIGEST)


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
