"""Compiling ahead: by the command, and beside a first fit."""

import os
import subprocess
import sys
from pathlib import Path

import numba
import pytest

from rfprobit.learners.forest import ahead

HERE = Path(__file__).parent
# The cache may be warm, so this counts the signatures that a process has needed.
LATER_JOBS = """
import sys
from numba.core.dispatcher import Dispatcher
import random_frames
from rfprobit import precompile

def signatures():
    modules = [m for name, m in sys.modules.items() if name.startswith("rfprobit.engine")]
    kernels = [f for m in modules for f in vars(m).values() if isinstance(f, Dispatcher)]
    return {f"{f.__name__}{signature}" for f in kernels for signature in f.signatures}

for job in precompile.JOBS:
    precompile.run(job)
before = signatures()
assert before and not random_frames.main(100, 136)
assert signatures() == before, signatures() - before
"""


def test_after_the_command_other_data_and_options_need_nothing_more():
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [HERE, HERE.parent]))}
    subprocess.run([sys.executable, "-c", LATER_JOBS], env=env, check=True)


@pytest.fixture
def started(monkeypatch):
    """The processes that are started."""
    processes, start = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *a, **k: processes.append(start(*a, **k)) or processes[-1]
    )
    ahead._start_second_process.cache_clear()
    return processes


def compile_something():
    numba.njit(lambda: 1)()


def test_one_second_process_starts_once_something_is_compiled(started):
    with ahead.compiling_ahead(2):
        assert not started
        compile_something()
        compile_something()
    assert [process.wait() for process in started] == [0]


@pytest.mark.parametrize(("n_jobs", "program"), [(1, sys.executable), (2, "/opt/stata/stata-mp")])
def test_none_starts_on_one_thread_or_inside_another_program(started, monkeypatch, n_jobs, program):
    monkeypatch.setattr(sys, "executable", program)
    with ahead.compiling_ahead(n_jobs):
        compile_something()
    assert not started
