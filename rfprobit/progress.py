"""Progress bars on a user's long calls, and stopping their threads when such a call is given up."""

import functools
import multiprocessing
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, ParamSpec, TypeVar

from . import arguments

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

DELAY = 2.0  # seconds


@dataclass
class _Call:
    wanted: bool | None
    started: float = field(default_factory=time.monotonic)
    thread: int = field(default_factory=threading.get_ident)
    counting: bool = False  # only the outermost loop gets a bar
    given_up: bool = False


_call: ContextVar[_Call | None] = ContextVar("call", default=None)


def setting() -> bool | None:
    """The `progress` of the call under way."""
    return call.wanted if (call := _call.get()) else None


@contextmanager
def as_one_call(wanted: bool | None) -> Iterator[None]:
    token = _call.set(call := _Call(wanted))
    try:
        yield
    except BaseException:
        call.given_up = True
        raise
    finally:
        _call.reset(token)


def long_call(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """For a public function that takes `progress`, or a method of results, which remember it."""

    @functools.wraps(function)
    def watched(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        wanted = kwargs.get("progress", getattr(args[0], "_progress", None) if args else None)
        wanted = None if wanted is None else arguments.flag("progress", wanted)
        if _call.get() is not None:
            return function(*args, **kwargs)
        with as_one_call(wanted):
            return function(*args, **kwargs)

    return watched


def stop_if_given_up() -> None:
    """Threads that outlive Ctrl-C end at their next task."""
    if (call := _call.get()) and call.given_up:
        raise CancelledError


def _is_watched(call: _Call) -> bool:
    if call.wanted is not None:
        return call.wanted
    is_worker = multiprocessing.parent_process() or call.thread != threading.main_thread().ident
    return not is_worker and (
        "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    )


def say(message: str) -> bool:
    """Explain a wait, where a bar would be shown. Returns whether it was."""
    if shown := _is_watched(_call.get() or _Call(None)):
        print(message, file=sys.stderr, flush=True)
    return shown


def counted(steps: Iterable[Value], label: str, total: int | None = None) -> Iterator[Value]:
    """`steps`, with a bar once the call has taken a while."""
    call, bar = _call.get(), None
    if call is None or call.counting or call.thread != threading.get_ident():
        yield from steps
        return
    call.counting = True
    try:
        for n_done, step in enumerate(steps):
            is_long = call.wanted or time.monotonic() - call.started > DELAY
            if bar is None and is_long and _is_watched(call):
                bar = _bar(label, total, n_done)
            if bar is not None:
                bar.update()
            yield step
    finally:
        call.counting = False
        if bar is not None:
            bar.close()


def _bar(label: str, total: int | None, n_done: int) -> Any:
    from tqdm import tqdm  # its text bar works in notebooks too, and needs no widgets

    shape = "{desc}: {percentage:3.0f}%|{bar}| {remaining} left" if total else "{desc}: step {n}"
    return tqdm(desc=label, total=total, initial=n_done, leave=False, bar_format=shape)
