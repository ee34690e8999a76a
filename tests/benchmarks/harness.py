"""Timing and printing for the benchmarks, which are run by hand and never by pytest."""

import sys
import time
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1]))  # for the simulation designs

THREADS = 2


def side_by_side(jobs, budget=1.5, most=15):
    """The median seconds of each job, warm, taking turns so that all meet the same conditions."""
    times = {name: [] for name in jobs}
    for turn in range(most + 1):
        for name, job in jobs.items():
            if turn < 2 or sum(times[name]) < budget:
                start = time.perf_counter()
                own = job()
                # A job that runs in another process reports its own time.
                times[name].append(own if type(own) is float else time.perf_counter() - start)
    return pd.Series({name: pd.Series(spent[1:]).median() for name, spent in times.items()})


def show(title, rows):
    frame = pd.DataFrame(rows)
    cells = frame.map(lambda value: f"{value:.4g}" if isinstance(value, float) else str(value))
    print(f"\n{title}\n")
    for row in [frame.columns, ["---"] * frame.shape[1], *cells.to_numpy()]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
