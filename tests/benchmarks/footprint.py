"""Start-up time and peak memory, each in a fresh process (Linux).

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
PEAK = """
import re
from designs import simulate
def megabytes(field):
    return int(re.search(field + r":\\s+(\\d+)", open("/proc/self/status").read())[1]) / 1024
{imports}
def fit(data):
    x = data.iloc[:, :-1]
    return {fit}
fit(simulate("2a", 200, 1, 20)[0])
data = simulate("2a", 200_000, 1, 20)[0]
open("/proc/self/clear_refs", "w").write("5")  # forget the peak so far
before = megabytes("VmRSS")
fit(data)
print(megabytes("VmHWM"), megabytes("VmHWM") - before)
"""
FITS = {
    "ours": (
        "from rfprobit import RFProbit",
        "RFProbit.from_formula('y ~ .', data).fit(n_trees={}, mtry=4, minsize=10, penalty=1)",
    ),
    "scikit-learn": (
        "from sklearn.ensemble import RandomForestClassifier as Forest",
        "Forest({}, max_features=4, min_samples_split=10, n_jobs=-1).fit(x, data.y)",
    ),
}


def python(code, **variables):
    """The seconds that `code` takes in a new process, and what it prints."""
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), **variables}
    start = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", code], env=env, text=True)
    return time.perf_counter() - start, printed


def memory_rows():
    for n_trees in (20, 200):
        for name, (imports, fit) in FITS.items():
            peak, added = python(PEAK.format(imports=imports, fit=fit.format(n_trees)))[1].split()
            yield {"trees": n_trees, "forest": name, "process": float(peak), "fit": float(added)}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        first, *later = (python(SMALL_FIT, NUMBA_CACHE_DIR=cache)[0] for _ in range(4))
    harness.show("Import and a small fit (s)", [{"first": first, "later": max(later)}])
    harness.show("Peak memory at 200,000 x 20 (MB)", memory_rows())
