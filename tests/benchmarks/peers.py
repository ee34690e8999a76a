"""The other forests, each behind the same call."""

import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from harness import THREADS
from sklearn import ensemble


def python_forests(n_trees, mtry, minsize, regression=False):
    from sklearnex import ensemble as onedal  # the benchmarks that use only R do not need it

    kind = "RandomForestRegressor" if regression else "RandomForestClassifier"
    same = {"max_features": mtry, "min_samples_split": minsize, "n_jobs": THREADS}
    return {
        "scikit-learn": getattr(ensemble, kind)(n_trees, **same),
        "oneDAL": getattr(onedal, kind)(n_trees, **same),
    }


@contextmanager
def r_session(data):
    """A function that runs R code and returns its value as a number. The frame is `d`."""
    if shutil.which("R") is None:
        raise SystemExit("Put R on the PATH, with the packages ranger, rpart and grf.")
    command = ["R", "--no-echo", "--no-save"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(command, **pipes) as r:

        def run(code):
            print(f"cat({{{code}}}, '\\n')", file=r.stdin, flush=True)
            return float(r.stdout.readline())

        data.to_csv(Path(folder, "data.csv"), index=False)
        run(f"d <- read.csv('{Path(folder, 'data.csv').as_posix()}'); 0")
        yield run


def timed_in_r(run, code):
    """A job for `side_by_side`."""
    return lambda: run(f"t0 <- Sys.time(); {code}; difftime(Sys.time(), t0, units = 'secs')")
