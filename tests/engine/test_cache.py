"""Compiled code on disk, in a copy of the package."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rfprobit

# One kernel, with a signature for each type of counts.
SCRIPT = """
import sys
import numpy as np
from rfprobit import progress
from rfprobit.engine.criteria import likelihood
{before}
with progress.as_one_call(True):
    node = likelihood.penalised_likelihood("probit", 1e-9, "l2", 0.0)
    for kind in sys.argv[1:]:
        print(*likelihood.solve(node, np.array([[1, 3], [39, 1]], kind), likelihood.INDEX).round(4))
"""
QUANTILES = ["0.6745", "-1.96"]  # of the normal, at 3/4 and 1/40
KINDS = ["f8", "u4"]
# Each process waits, with its code compiled, until all are ready to write.
TOGETHER = """
from rfprobit.engine.compiling import cache
write = cache._write_whole
def together(*given):
    print("ready", flush=True)
    sys.stdin.read()
    write(*given)
cache._write_whole = together
"""


@pytest.fixture
def package(tmp_path):
    source = Path(rfprobit.__file__).parent
    return shutil.copytree(source, tmp_path / "rfprobit", ignore=lambda *_: ["__pycache__"])


def start(package, kinds, before="", **variables):
    home = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(package.parent / "home"))
    env = os.environ | home | {"NUMBA_CACHE_DIR": "", "PYTHONPATH": ""} | variables
    command = [sys.executable, "-B", "-c", SCRIPT.format(before=before), *kinds]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen(command, cwd=package.parent, env=env, text=True, **pipes)


def compiles(package, kinds=("f8",), before="", **variables):
    """Whether a new process had to compile. Either way its answers must be right."""
    printed, errors = start(package, kinds, before, **variables).communicate()
    assert printed.split() == QUANTILES * len(kinds), errors
    return "rfprobit is compiling" in errors


def kernels(package):
    return list(package.parent.rglob("*.kernel"))


def test_the_cache_is_used_until_an_upgrade_which_may_drop_a_class(package):
    assert compiles(package) and not compiles(package)
    for path in package.rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        path.write_text(source.replace("Likelihood", "Renamed"), encoding="utf-8")
    assert compiles(package)


def test_writers_at_once_on_unlike_processors_each_keep_their_own_code(package):
    other = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    writers = [start(package, [kind], TOGETHER) for kind in [*KINDS, "f8"]]
    writers.append(start(package, ["f8"], TOGETHER, **other))
    assert all(writer.stdout.readline() == "ready\n" for writer in writers)
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0] * len(writers)
    assert len(kernels(package)) == len(KINDS) + 1
    assert not compiles(package, KINDS) and not compiles(package, **other)


def test_a_file_that_is_cut_short_or_holds_other_code_is_compiled_again(package):
    compiles(package, KINDS)
    first, second = kernels(package)
    code = first.read_bytes()
    first.write_bytes(code[: len(code) // 2])
    second.write_bytes(code)
    assert compiles(package, KINDS) and not compiles(package, KINDS)


@pytest.mark.skipif(sys.platform == "win32", reason="it has no limit on the size of files")
def test_a_full_disk_stops_no_fit_and_leaves_nothing(package):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    assert compiles(package, before=full)
    assert not kernels(package) and not list(package.parent.rglob("*.draft"))


def test_folders_that_cannot_be_written_are_passed_over(package):
    # A file stands where each cache folder would be made, which stops even a superuser.
    (package / "engine" / "__pycache__").touch()
    (home := package.parent / "home").touch()
    assert compiles(package) and not kernels(package)
    home.unlink()
    assert compiles(package) and not compiles(package)


TWINS = """
from typing import NamedTuple
from rfprobit.engine.compiling.jit import dispatched, kernel

class Doubled(NamedTuple):
    x: float
    def value(self):
        return 2 * self.x

class Halved(NamedTuple):
    x: float
    def value(self):
        return self.x / 2

@dispatched
def value(rule): ...

@kernel
def apply(rule):
    return value(rule)
"""


def test_kernels_from_several_processes_do_not_take_each_others_helpers(package):
    """Each process numbers its functions from one, so the two helpers' names are nearly alike."""
    (package.parent / "twins.py").write_text(TWINS)

    def values(*names):
        calls = ", ".join(f"apply({name}(8.0))" for name in names)
        before = f"from twins import *; print({calls}, len(apply.stats.cache_hits))"
        return start(package, [], before).communicate()[0].split()

    assert values("Doubled") == ["16.0", "0"] and values("Halved") == ["4.0", "0"]
    assert values("Halved", "Doubled") == ["4.0", "16.0", "2"]


def test_no_two_tuples_with_compiled_methods_share_a_name():
    """A signature names a tuple's class without its module, and so does the cache."""
    classes = [
        node
        for path in Path(rfprobit.__file__).parent.glob("engine/**/*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ClassDef) and "NamedTuple" in map(ast.unparse, node.bases)
    ]
    names = [c.name for c in classes if any(isinstance(n, ast.FunctionDef) for n in c.body)]
    assert "Gini" in names and len(names) == len(set(names))
