"""Compiled code on disk, in a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rfprobit

SCRIPT = """
import numpy as np
from rfprobit import progress
from rfprobit.engine import likelihood
with progress.as_one_call(True):
    node = likelihood.penalised_likelihood("probit", 1.0, "l2", 0.0)
    print(round(likelihood.solve(node, np.ones((1, 2)), likelihood.INDEX)[0], 9) == 0)
"""


@pytest.fixture
def engine(tmp_path):
    source = Path(rfprobit.__file__).parent
    return (
        shutil.copytree(source, tmp_path / "rfprobit", ignore=lambda *_: ["__pycache__"]) / "engine"
    )


def compilations(engine, folder):
    env = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(folder))
    command = [sys.executable, "-B", "-c", SCRIPT]
    run = subprocess.run(command, cwd=engine.parents[1], env=env, capture_output=True, text=True)
    assert run.stdout.split() == ["True"], run.stderr
    return run.stderr.count("rfprobit is compiling")


def test_it_works_with_no_writable_cache_and_says_why_it_waits(engine):
    # A file stands where each cache folder would be made, which stops even a superuser.
    (blocked := engine / "__pycache__").touch()
    assert compilations(engine, blocked) == 1
    assert not list(engine.parents[1].rglob("*.nbi"))


def test_the_cache_is_used_until_an_upgrade_which_may_drop_a_class(engine, tmp_path):
    assert [compilations(engine, tmp_path / "cache") for _ in range(2)] == [1, 0]
    for path in engine.parent.rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        path.write_text(source.replace("Likelihood", "Renamed"), encoding="utf-8")
    assert compilations(engine, tmp_path / "cache") == 1
