"""Timing and printing for the benchmarks, which are run by hand and never by pytest."""

import ctypes
import gc
import re
import sys
import time
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1]))  # for the simulation designs

THREADS = 2
MODELS = {  # for a binary outcome, and for a number
    "forest": ("RFProbit", "CRTrees"),
    "boosted": ("BoostedProbit", "BoostedRegression"),
    "stacked": ("StackedProbit", "StackedRegression"),
}


def default_fit(kind, formula, data, seed, n_jobs, **options):
    import rfprobit

    name = MODELS[kind][data[formula.split()[0]].nunique() > 2]
    model = getattr(rfprobit, name).from_formula(formula, data, **options)
    return (model.fit_forest if name == "CRTrees" else model.fit)(seed=seed, n_jobs=n_jobs)


def seconds(job):
    """A job that runs in another process, or that needs setting up, reports its own time."""
    start = time.perf_counter()
    own = job()
    return own if type(own) is float else time.perf_counter() - start


def side_by_side(jobs, budget=1.5, most=15):
    """The median seconds of each job, warm, taking turns so that all meet the same conditions.

    A peer that takes over five seconds is run once, as warming up is nothing beside that.
    """
    times = {name: [] for name in jobs}
    for turn in range(most + 1):
        for name, job in jobs.items():
            spent, is_ours = sum(times[name]), name in ("ours", "exact", "binned")
            if spent < budget or (turn < 3 and (is_ours or spent < 5)):
                if turn and times[name][-1] > 0.01:
                    time.sleep(0.02)  # until the last peer's threads stop spinning
                times[name].append(seconds(job))
    return pd.Series({name: pd.Series(t[1:] or t).median() for name, t in times.items()})


def show(title, rows):
    frame = pd.DataFrame(rows)
    cells = frame.map(
        lambda value: f"{value:.4g}".replace("nan", "") if isinstance(value, float) else str(value)
    )
    print(f"\n{title}\n")
    for row in [frame.columns, ["---"] * frame.shape[1], *cells.to_numpy()]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def _status(field):
    return int(re.search(field + r":\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def peak_megabytes(job):
    """What a job adds to the resident memory at its peak (Linux), and its result."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before, result = _status("VmRSS"), job()
    return _status("VmHWM") - before, result
