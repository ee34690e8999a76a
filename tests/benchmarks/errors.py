"""Standard errors and effects: their size against the sampling SD, and their speed beside R.

python tests/benchmarks/errors.py {size,grf,speed,memory} [--credit credit_default.csv.gz]
"""

import argparse
import resource
import warnings

import harness
import numpy as np
import pandas as pd
import peers
from designs import FORMULA, simulate
from effect_designs import DESIGNS, draw, truth
from effect_designs import FORMULA as EFFECT_FORMULA

from rfprobit import CRTrees, RFProbit

GRF = (
    "average_treatment_effect(causal_forest(as.matrix(d[!names(d) %in% c('y', '{0}')]), "
    "d$y, d${0}, "
    f"num.threads = {harness.THREADS}))[['estimate']]"
)


def size_rows(_):
    """The median over 200 points of the mean standard error over the SD of the prediction."""
    new = simulate("2a", 200, 0)[0]

    def fit(kind, n, seed):
        data, index = simulate("2a", n, seed)
        fixed = {"mtry": 3, "minsize": 20, "seed": seed, "rsampling": 0.5 if "half" in kind else 1}
        if kind.startswith("probit"):
            return RFProbit.from_formula(FORMULA, data).fit(penalty=0.5, **fixed)
        noisy = data.assign(y=index + np.random.default_rng(seed).normal(size=n))
        return CRTrees.from_formula(FORMULA, noisy).fit_forest(**fixed)

    for kind, n in [
        ("probit", 500),
        ("probit", 2000),
        ("probit, half samples", 2000),
        ("regression", 2000),
    ]:
        sd = np.std(
            [fit(kind, n, seed).predict(new, which="linear") for seed in range(1, 101)],
            axis=0,
            ddof=1,
        )
        row = {"forest": kind, "n": n}
        for method in ("ij", "jab"):
            found = [
                fit(kind, n, seed).get_prediction(new, "linear", method) for seed in range(1, 5)
            ]
            assert all((prediction.se > 0).all() for prediction in found)
            row[method] = float(np.median([prediction.se / sd for prediction in found]))
            row[f"{method} trees"] = int(np.mean([prediction.n_trees for prediction in found]))
        yield row


def grf_rows(args):
    for name in ("linear, normal", "nonlinear confounding", "skewed"):
        true, errors = truth(DESIGNS[name]).d, []
        for seed in range(args.reps):
            data = draw(DESIGNS[name], 2000, seed)[0]
            res = RFProbit.from_formula(EFFECT_FORMULA, data).fit(seed=seed)
            with peers.r_session(data) as r:
                theirs = r(
                    f"options(warn = -1); library(grf); set.seed({seed}); " + GRF.format("d")
                )
            errors.append(np.array([res.get_margeff(variables="d").params.d, theirs]) - true)
        ours, theirs = np.sqrt(np.mean(np.square(errors), axis=0))
        yield {"design": name, "our RMSE": ours, "grf's": theirs}


def speed_rows(args):
    def row(job, jobs):
        ours, other = harness.side_by_side(jobs, budget=4, most=3)
        return {
            "job": job,
            "ours (s)": ours,
            "against": list(jobs)[1],
            "its time / ours": other / ours,
        }

    data, new = simulate("2a", 2000, 1)[0], simulate("2a", 1000, 2)[0]
    data["x1"] = (data.x1 > 0) * 1

    def fit(**options):
        return RFProbit.from_formula(FORMULA, data).fit(seed=1, n_jobs=harness.THREADS, **options)

    with peers.r_session(pd.concat([data, new])) as r:
        r("library(grf); library(ranger); new <- d[-(1:2000), ]; d <- d[1:2000, ]; 0")
        jobs = {
            "ours": lambda: fit().get_margeff(),
            "grf, one effect": peers.timed_in_r(r, GRF.format("x1")),
        }
        yield row("fit and 10 effects, n = 2,000", jobs)
        for n_trees in (1000, 5000):
            res = fit(n_trees=n_trees, mtry=3, minsize=10, penalty=1)
            r(
                f"f <- ranger(factor(y) ~ ., d, num.trees = {n_trees}, mtry = 3, "
                "min.node.size = 10, probability = TRUE, keep.inbag = TRUE); 0"
            )
            infjack = "predict(f, new, type = 'se', se.method = 'infjack', num.threads = "
            infjack += f"{harness.THREADS})"
            jobs = {
                "ours": lambda res=res, n_trees=n_trees: res.get_prediction(
                    new, se="ij", n_trees=n_trees
                ),
                "ranger's infjack": peers.timed_in_r(r, infjack),
            }
            yield row(f"errors for 1,000 rows, {n_trees:,} trees", jobs)
    if args.credit:
        credit, fitted = pd.read_csv(args.credit), []
        jobs = {
            "fit": lambda: fitted.append(RFProbit.from_formula("default ~ .", credit).fit(seed=1)),
            "summary": lambda: fitted.pop().summary(),
        }
        times = harness.side_by_side(jobs, budget=100, most=3)
        yield {
            "job": "summary() on the credit data",
            "ours (s)": times.summary,
            "against": "our fit",
            "its time / ours": times.fit / times.summary,
        }


def memory_rows(_):
    res = RFProbit.from_formula(FORMULA, simulate("2a", 100_000, 1)[0]).fit(seed=1)
    with warnings.catch_warnings(action="ignore"):
        found = res.get_prediction(simulate("2a", 10_000, 2)[0])
    yield {
        "trees": found.n_trees,
        "conservative": found.conservative,
        "peak (GB)": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
    }


if __name__ == "__main__":
    parts = {"size": size_rows, "grf": grf_rows, "speed": speed_rows, "memory": memory_rows}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--credit", help="the credit default data of Yeh and Lien (2009), as CSV")
    parser.add_argument("--reps", type=int, default=40)
    args = parser.parse_args()
    harness.show(args.part, parts[args.part](args))
