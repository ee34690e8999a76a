"""Compiling side by side: while a first fit compiles its kernels, its summary's are compiled too.

numba compiles one function at a time in a process, so that takes a second process. The two meet
only in the cache, and neither waits for the other or depends on it.
"""

import atexit
import os
import subprocess
import sys
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event


class _OnCompile(event.Listener):
    def on_start(self, started: Any) -> None:
        _start_second_process()

    def on_end(self, ended: Any) -> None:
        pass


def compiling_ahead(n_jobs: int) -> AbstractContextManager[Any]:
    """If anything must be compiled within this, and there is a core to spare, put it to use."""
    # In a frozen program, or where Python is embedded, the executable is some other program.
    is_python = Path(sys.executable or "").name.lower().startswith("python")
    if n_jobs == 1 or not is_python or getattr(sys, "frozen", False):
        return nullcontext()
    return event.install_listener("numba:compile", _OnCompile())


@cache
def _start_second_process() -> None:
    command = [sys.executable, "-P", "-m", "rfprobit.precompile", "booster"]
    same_files = {
        "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
        "NUMBA_CACHE_DIR": numba.config.CACHE_DIR,
    }
    silent: dict[str, Any] = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
    with suppress(OSError):
        process = subprocess.Popen(command, env=os.environ | same_files, **silent)
        atexit.register(process.wait)
        atexit.register(process.kill)  # which is called first
