"""RFProbit beside other forests, with the same trees, mtry, minsize and threads.

python tests/benchmarks/speed.py [--credit credit_default.csv.gz]
"""

import argparse
from functools import partial
from math import isqrt

import harness
import pandas as pd
import peers
from designs import simulate

from rfprobit import RFProbit

MINSIZE = 10
PENALTY = ("penalty", "penalty_center", "shift")
SIZES = [(500, 10, 200), (2000, 10, 200), (10_000, 10, 200), (200_000, 20, 20)]


def fit(data, n_trees, **options):
    fixed = {"mtry": isqrt(data.shape[1] - 1), "minsize": MINSIZE, "penalty": 1.0, "seed": 1}
    model = RFProbit.from_formula("y ~ .", data)
    return model.fit(n_trees=n_trees, n_jobs=harness.THREADS, **fixed | options)


def fit_times(data, n_trees, **options):
    x, mtry = data.drop(columns="y").to_numpy(), isqrt(data.shape[1] - 1)
    exact = partial(fit, data, n_trees, **options)
    jobs = {"exact": exact, "binned": partial(exact, max_bins=256)}
    jobs["exact with OOB"] = lambda: exact().fittedvalues
    for name, forest in peers.python_forests(len(data), n_trees, mtry, MINSIZE).items():
        jobs[name] = partial(forest.fit, x, data.y.to_numpy())
    with peers.r_session(data) as r:
        r("library(ranger); x <- as.matrix(d[names(d) != 'y']); y <- factor(d$y); 0")
        jobs["ranger"] = peers.timed_in_r(
            r,
            f"ranger(x = x, y = y, num.trees = {n_trees}, mtry = {mtry}, probability = TRUE, "
            f"min.node.size = {MINSIZE}, num.threads = {harness.THREADS}, oob.error = FALSE, "
            "verbose = FALSE)",
        )
        return harness.side_by_side(jobs, budget=3)


def fit_rows(credit):
    cases = {f"{n:,} x {p}, {b}": (simulate("2a", n, 1, p)[0], b, {}) for n, p, b in SIZES}
    if credit:
        data = pd.read_csv(credit).rename(columns={"default": "y"})
        tuned = RFProbit.from_formula("y ~ .", data).fit(mtry=4, minsize=MINSIZE, seed=1).settings
        cases["credit, 100, penalty 1"] = (data, 100, {})
        cases["credit, 100, tuned penalty"] = (data, 100, {k: tuned[k] for k in PENALTY})
    for name, (data, n_trees, options) in cases.items():
        times = fit_times(data, n_trees, **options)
        yield {
            "rows x columns, trees": name,
            **{f"{ours} (s)": times[ours] for ours in ("exact", "exact with OOB", "binned")},
            **(times[["scikit-learn", "ranger", "oneDAL exact", "oneDAL binned"]] / times.exact),
            "oneDAL binned / binned": times["oneDAL binned"] / times.binned,
        }


def predict_rows():
    data = simulate("2a", 10_000, 1)[0]
    ours, forests = fit(data, 200), peers.python_forests(len(data), 200, 3, MINSIZE)
    del forests["oneDAL exact"]
    for forest in forests.values():
        forest.fit(data.drop(columns="y").to_numpy(), data.y)
    for n in (1, 10_000, 1_000_000):
        new = simulate("2a", n, 2)[0].drop(columns="y")
        jobs = {
            name: partial(forest.predict_proba, new.to_numpy()) for name, forest in forests.items()
        }
        times = harness.side_by_side({"ours": partial(ours.predict, new), **jobs})
        yield {"rows": f"{n:,}", "ours (s)": times.ours, **(times.drop("ours") / times.ours)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--credit", help="the credit default data of Yeh and Lien (2009), as CSV")
    harness.show("Fit: our time, and each peer's over ours", fit_rows(parser.parse_args().credit))
    harness.show("Predict: our time, and each peer's over ours", predict_rows())
