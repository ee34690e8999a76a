"""Start-up time in a fresh process, with and without compiling.

python tests/benchmarks/footprint.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import harness

SMALL_FIT = """
import numpy as np
from rfprobit import RFProbit
x = np.random.default_rng(0).normal(size=(500, 5))
RFProbit(x[:, 0] > x[:, 1], x).fit(seed=1)
"""


def python(code, **variables):
    """The seconds that `code` takes in a new process, and what it prints."""
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), **variables}
    start = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", code], env=env, text=True)
    return time.perf_counter() - start, printed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        first, *later = (python(SMALL_FIT, NUMBA_CACHE_DIR=cache)[0] for _ in range(4))
    harness.show("Import and a small fit (s)", [{"first": first, "later": max(later)}])
