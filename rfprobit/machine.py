"""The share of the machine that this process may use."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

# Users, schedulers and joblib's workers set these to keep jobs off each other's cores. Limits on
# BLAS alone do not count, as they are often set to leave the cores to threads such as ours.
_THREAD_LIMITS = ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "SLURM_CPUS_PER_TASK", "NSLOTS")
_OWN_CGROUPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_MEMORY_LIMITS = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # in versions 2 and 1


def core_count() -> int:
    given = (os.environ.get(name, "").split(",")[0].strip() for name in _THREAD_LIMITS)
    return min([_allotted_cores(os.getpid()), *(int(n) for n in given if n.isdecimal() and int(n))])


@cache
def _allotted_cores(process: int) -> int:
    """Within the process's affinity and its container's quota. A forked child asks again."""
    from joblib import cpu_count  # slow to import

    return cpu_count()


def memory_size() -> int:
    """The physical memory, or the least limit of a control group that holds the process."""
    import psutil  # slow to import, and seldom needed

    sizes = [psutil.virtual_memory().total]
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controller, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        for folder in (group, *group.parents) if controller in _MEMORY_LIMITS else ():
            with suppress(OSError, ValueError):  # a group without a limit says "max"
                limit = _CGROUPS / controller / folder / _MEMORY_LIMITS[controller]
                sizes.append(int(limit.read_text()))
    return min(sizes)
