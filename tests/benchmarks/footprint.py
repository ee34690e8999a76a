"""The README's command with and without compiling, and warm fits, beside another commit's.

python tests/benchmarks/footprint.py [--against CHECKOUT] [--only first|warm]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import harness
import pandas as pd

HERE = Path(__file__).resolve().parent
# Each line that it reads names a fit, and it answers with the seconds.
TIMER = """
import sys, time
from rfprobit import BoostedProbit, CRTrees, RFProbit
from shapes import sample
for line in sys.stdin:
    model, method, shape, options, settings = eval(line)
    data = sample(*shape)
    options = {name: 1 + data.x0.rank() // 5 % 997 for name in options}
    start = time.perf_counter()
    getattr(model.from_formula("y ~ .", data, **options), method)(seed=1, **settings)
    print(time.perf_counter() - start, flush=True)
"""
FIXED = {"n_trees": 100, "mtry": 3, "minsize": 10, "penalty": 1}
FITS = {
    "forest, 500 x 5, tuned": "RFProbit, 'fit', (500, 5), (), {}",
    "forest, 5,000 x 12, tuned": "RFProbit, 'fit', (5000, 12), (), {}",
    "forest, 30,000 x 15": f"RFProbit, 'fit', (30000, 15), (), {FIXED}",
    "forest, dummies": f"RFProbit, 'fit', (20000, 40, 'dummies'), (), {FIXED}",
    "forest, levels": f"RFProbit, 'fit', (20000, 8, 'levels'), (), {FIXED}",
    "forest, weights": f"RFProbit, 'fit', (20000, 12), ['weights'], {FIXED}",
    "forest, clusters": f"RFProbit, 'fit', (20000, 12), ['groups'], {FIXED}",
    "CART forest, a number": "CRTrees, 'fit_forest', (5000, 12, 'number'), (), {}",
    "CART forest, classes": "CRTrees, 'fit_forest', (5000, 12, 'classes'), (), {}",
    "one tree": "CRTrees, 'fit', (50000, 12, 'number'), (), {}",
    "booster": "BoostedProbit, 'fit', (20000, 12), (), {'n_trees': 200, 'maxdepth': 4}",
}


def python(checkout, cache, *arguments):
    env = os.environ | {"PYTHONPATH": f"{checkout}{os.pathsep}{HERE}"}
    env["NUMBA_CACHE_DIR"] = str(cache)
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    return subprocess.Popen([sys.executable, *arguments], cwd=checkout, env=env, text=True, **pipes)


def readme_seconds(checkout, cache):
    start = time.perf_counter()
    assert "Probit Results" in python(checkout, cache, "-m", "rfprobit").communicate()[0]
    return time.perf_counter() - start


def first_runs(checkouts, _):
    times = {}
    for name, checkout in checkouts.items():
        with tempfile.TemporaryDirectory() as cache:
            times[name] = {run: readme_seconds(checkout, cache) for run in ("first", "second")}
    return pd.DataFrame(times)


def warm_fits(checkouts, cache):
    timers = {name: python(path, cache, "-c", TIMER) for name, path in checkouts.items()}

    def job(timer, fit):
        return lambda: print(fit, file=timer.stdin, flush=True) or float(timer.stdout.readline())

    times = {}
    for title, fit in FITS.items():
        jobs = {name: job(timer, fit) for name, timer in timers.items()}
        for compile_it in jobs.values():
            compile_it()
        times[title] = harness.side_by_side(jobs, budget=2, most=40)
    for timer in timers.values():
        timer.communicate()
    return pd.DataFrame(times).T


if __name__ == "__main__":
    sections = {"first": ("The README's command", first_runs), "warm": ("Warm fits", warm_fits)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, help="a checkout of another commit")
    parser.add_argument("--only", choices=sections)
    given = parser.parse_args()
    checkouts = {"this": HERE.parents[1]} | ({"other": given.against} if given.against else {})
    for title, measure in [sections[given.only]] if given.only else sections.values():
        times = measure(checkouts, os.environ.get("NUMBA_CACHE_DIR", ""))
        if given.against:
            times["this / other"] = times.this / times.other
        harness.show(f"{title} (s)", times.rename_axis("run").reset_index())
