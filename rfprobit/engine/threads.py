"""Work spread over threads, with results in an order that does not depend on them."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from ..machine import core_count
from ..progress import as_one_call, counted, stop_if_given_up

Task = TypeVar("Task")
Result = TypeVar("Result")

_LEAST_NANOSECONDS = 700_000
_is_worker = ContextVar("is_worker", default=False)
_blas_lock = threading.Lock()
_blas_limits: list[Any] = []


def usable_cores() -> int:
    return 1 if _is_worker.get() else core_count()


@cache
def _native_pools() -> ThreadpoolController:
    import_module("scipy.linalg")  # it has a BLAS of its own, which must be loaded to be found
    return ThreadpoolController()


@contextmanager
def serial_blas() -> Iterator[None]:
    """For work that is spread over our own threads: those of BLAS would compete, and change sums.

    The limit is the whole process's, so it is lifted only when the last user is done.
    """
    with _blas_lock:
        _blas_limits.append(_native_pools().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _blas_lock:
            _blas_limits.pop().restore_original_limits()


@contextmanager
def as_a_worker() -> Iterator[None]:
    """Within this, the default is one thread, as other workers are using the other cores."""
    token = _is_worker.set(True)
    try:
        with serial_blas(), as_one_call(False):
            yield
    finally:
        _is_worker.reset(token)


def spans(total: int, n_spans: int) -> list[slice]:
    """`range(total)` in `n_spans` nearly equal parts, or in fewer if some would be empty."""
    n_spans = min(max(n_spans, 1), total)
    return [slice(k * total // n_spans, (k + 1) * total // n_spans) for k in range(n_spans)]


def threads_worth(n_jobs: int, nanoseconds: float) -> int:
    """How many threads a job of about that length can use: each takes time to start."""
    return max(1, min(n_jobs, int(nanoseconds // _LEAST_NANOSECONDS)))


def awaited(future: Future[Result]) -> Result:
    """In short waits: on Windows, or once polars is imported, Ctrl-C does not end a wait."""
    while not future.done():
        wait([future], 0.1)
    return future.result()


def interruptibly(work: Callable[..., Result], *arguments: Any) -> Result:
    """Call a long kernel from another thread, as this one could not answer Ctrl-C during it."""
    if threading.current_thread() is not threading.main_thread():
        return work(*arguments)
    pool = ThreadPoolExecutor(1)
    try:
        return awaited(pool.submit(copy_context().run, work, *arguments))
    finally:
        pool.shutdown(wait=False)


def in_order(
    work: Callable[[Task], Result], tasks: Sequence[Task], n_jobs: int, label: str = ""
) -> Iterator[Result]:
    """`map(work, tasks)` on threads, with a progress bar if it has a label and takes long."""

    def run(task: Task) -> Result:
        stop_if_given_up()
        return work(task)

    results = map(run, tasks) if n_jobs == 1 or len(tasks) <= 1 else _on_threads(run, tasks, n_jobs)
    return counted(results, label, len(tasks)) if label else results


def _on_threads(
    work: Callable[[Task], Result], tasks: Sequence[Task], n_jobs: int
) -> Iterator[Result]:
    """Runs only a few tasks ahead of the consumer.

    Each call has its own pool, because a pool kept between calls would hang in a forked child.
    """
    # A thread takes a while to start, so for a short list the caller is one of the workers.
    helps = len(tasks) <= 3 * n_jobs
    pool = ThreadPoolExecutor(n_jobs - helps)
    running: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            running.append(pool.submit(copy_context().run, work, task))
            if len(running) > 3 * n_jobs:
                yield awaited(running[0])
                running.popleft()
        for k in reversed(range(len(tasks) * helps)):
            if running[k].cancel():
                running[k] = Future()
                running[k].set_result(work(tasks[k]))
        while running:
            yield awaited(running[0])
            running.popleft()
    finally:
        # After Ctrl-C, return at once and let the tasks under way end by themselves.
        pool.shutdown(wait=not running, cancel_futures=True)
