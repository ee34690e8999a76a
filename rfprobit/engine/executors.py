"""What can be learnt of a user's executor. The standard interface does not tell its size."""

from concurrent.futures import Executor
from typing import Any

from .threads import usable_cores


def _dask_client(executor: Executor) -> Any:
    return getattr(executor, "_client", None)


def worker_count(executor: Executor) -> int:
    """How many tasks it runs at once."""
    if (client := _dask_client(executor)) is not None:
        return max(1, sum(client.nthreads().values()))
    return getattr(executor, "_max_workers", None) or usable_cores()


def shared(executor: Executor, value: Any) -> Any:
    """What to pass to tasks for `value`, so that a worker with several threads gets one copy."""
    client = _dask_client(executor)
    return value if client is None else client.scatter([value], broadcast=True, hash=False)[0]
