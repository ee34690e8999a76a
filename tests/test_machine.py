"""Threads and memory follow the job's share of the machine."""

import joblib
import psutil
import pytest

from rfprobit import machine
from rfprobit.models.forest_arguments import thread_count


@pytest.fixture
def sixteen_cores(monkeypatch):
    for name in machine._THREAD_LIMITS:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 16)
    machine._allotted_cores.cache_clear()
    yield
    machine._allotted_cores.cache_clear()


@pytest.mark.usefixtures("sixteen_cores")
@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, 16),
        ({"OMP_NUM_THREADS": "3"}, 3),
        ({"OMP_NUM_THREADS": "4,2"}, 4),
        ({"OMP_NUM_THREADS": "64"}, 16),
        ({"OMP_NUM_THREADS": "", "NUMBA_NUM_THREADS": "0", "NSLOTS": "all"}, 16),
        ({"OPENBLAS_NUM_THREADS": "1"}, 16),
        ({"OMP_NUM_THREADS": "8", "SLURM_CPUS_PER_TASK": "2"}, 2),
    ],
)
def test_the_default_threads_are_the_least_that_anything_allows(monkeypatch, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert (thread_count(None), thread_count(20)) == (expected, 20)


@pytest.mark.parametrize(
    ("own", "files", "expected"),
    [
        ("0::/", {"memory.max": "4000"}, 4000),
        (
            "0::/slurm/job/task",
            {"slurm/job/memory.max": "900", "slurm/job/task/memory.max": "max"},
            900,
        ),
        ("4:memory:/docker/a\n1:cpu:/", {"memory/memory.limit_in_bytes": "7000"}, 7000),
        ("0::/mine", {"other/memory.max": "5", "mine/memory.max": "max"}, None),
    ],
)
def test_memory_is_the_least_limit_above_the_process(monkeypatch, tmp_path, own, files, expected):
    for name, text in (files | {"own": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(machine, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    assert machine.memory_size() == (expected or psutil.virtual_memory().total)
