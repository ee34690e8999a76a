"""Compiled kernels on disk.

numba's own cache numbers a function's files and lists them in an index. Two processes that write
at once can leave the index naming each other's code, and every later call then crashes. Here a file
is named after all that its code depends on, appears whole or not at all, and carries a checksum.
A file that cannot be read or written costs only the time to compile.
"""

import hashlib
import os
import pickle
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from platformdirs import user_cache_path

from ... import limits

_ENGINE = Path(__file__).parents[1]
# A kernel holds its helpers and their constants, so a change to any of these files outdates it.
_SOURCES = (*sorted(_ENGINE.rglob("*.py")), Path(limits.__file__))
_SOURCE_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()
_VERSIONS = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__


def folders() -> list[Path]:
    """Code is read from any of these, and written to the first that takes it."""
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR) / "rfprobit"]
    return [_ENGINE / "__pycache__", user_cache_path("rfprobit")]


class KernelCache(NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"

    def file_name(self, signature: Any, codegen: Any) -> str:
        options = numba.config.BOUNDSCHECK, numba.config.OPT
        key = _SOURCE_DIGEST, _VERSIONS, options, codegen.magic_tuple(), signature
        return f"{self._name}.{hashlib.sha256(str(key).encode()).hexdigest()[:32]}.kernel"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        name = self.file_name(signature, context.codegen())
        for folder in folders():
            with suppress(OSError):
                content = (folder / name).read_bytes()
                checksum, code = content[:32], content[32:]
                if checksum == _checksum(name, code):
                    return CompileResult._rebuild(context, *pickle.loads(code))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        name, code = self.file_name(signature, result.codegen), dumps(result._reduce())
        for folder in folders():
            with suppress(OSError):
                return _write_whole(folder / name, _checksum(name, code) + code)
        return None


def _checksum(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest()


def _write_whole(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{uuid.uuid4().hex}.draft")
    try:
        draft.write_bytes(content)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
