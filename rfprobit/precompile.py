"""Compile the whole engine ahead, for an image or a cluster."""

import argparse
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np
import pandas as pd

from .engine.compiling.cache import folders
from .machine import core_count
from .models.boosted import BoostedProbit
from .models.crtrees import CRTrees
from .models.kernel import KernelProbit
from .models.rfprobit import RFProbit
from .models.stacked import StackedProbit, StackedRegression

_FORESTS, _TREES = ("fit_forest", {"n_trees": 20}), ("fit", {"vcv": 2})
_FEW_TREES = ("fit", {"n_trees": 20})
# One job for each criterion: a model, its outcome and options, and the ways to fit it.
JOBS: dict[str, list[tuple[Any, str, dict[str, Any], list[Any]]]] = {
    "booster": [(BoostedProbit, "event", {}, [_FEW_TREES])],  # first, as effects need it
    "forest": [
        (RFProbit, "event", {}, [_FEW_TREES]),
        (KernelProbit, "event", {}, [("fit", {"rank": 10})]),
    ],
    "weights": [(RFProbit, "event", {"weights": "weight"}, [_FEW_TREES])],
    "trees": [(CRTrees, outcome, {}, [_TREES, _FORESTS]) for outcome in ("number", "event")],
    "regressors": [(CRTrees, "number", {"regressors": "x"}, [_TREES, _FORESTS])],
    "gini": [(CRTrees, "kind", {}, [_TREES, _FORESTS])],
    "entropy": [(CRTrees, "kind", {"impurity": "entropy"}, [_TREES, _FORESTS])],
    "stack": [(StackedProbit, "event", {}, [("fit", {})])],
    "numeric stack": [(StackedRegression, "number", {}, [("fit", {})])],
}


def _sample() -> pd.DataFrame:
    x, z, noise = np.random.default_rng(0).standard_normal((3, 200))
    outcomes = {"number": x + noise, "event": x > noise, "kind": pd.qcut(x + noise, 3, list("abc"))}
    return pd.DataFrame({"x": x, "z": z, "weight": 1 + abs(z), **outcomes})


def run(job: str) -> None:
    """Call everything that has a kernel of its own."""
    data = _sample()
    for kind, outcome, options, fits in JOBS[job]:
        for method, settings in fits:
            model = kind.from_formula(f"{outcome} ~ x + z", data, **options)
            results = getattr(model, method)(seed=1, n_jobs=1, progress=False, **settings)
            results.summary()
            results.predict(data)
            if hasattr(results, "importance"):
                results.importance(loss="error")
                with warnings.catch_warnings(action="ignore"):  # of too few trees
                    results.get_prediction(data.head(1))
                    results.get_margeff(debias=False)
            if "n_trees" in results.settings:
                results.error_curve(data)


def main() -> None:
    parser = argparse.ArgumentParser("python -m rfprobit.precompile", description=__doc__)
    parser.add_argument("part", nargs="?", choices=JOBS, help="compile only this")
    part, start = parser.parse_args().part, time.perf_counter()
    if part:
        run(part)
    else:
        with ProcessPoolExecutor(min(core_count(), len(JOBS)), get_context("spawn")) as pool:
            list(pool.map(run, JOBS))
    filled = [str(folder) for folder in folders() if any(folder.glob("*.kernel"))]
    if not filled:
        raise SystemExit("No compiled code could be saved. Set NUMBA_CACHE_DIR to a folder.")
    print(f"Compiled ({time.perf_counter() - start:.0f} s), in {', '.join(filled)}")


if __name__ == "__main__":
    main()
