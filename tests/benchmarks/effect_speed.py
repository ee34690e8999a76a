"""The time and the error of average effects, beside grf's and DoubleML's.

python tests/benchmarks/effect_speed.py {grf,doubleml} [--credit FILE] [--reps 20]
"""

import argparse
import time
from functools import partial

import harness
import numpy as np
import pandas as pd
import peers
from effect_designs import draw, truth
from effect_report import DESIGNS

COMPARED = ["linear probit", "Friedman's surface", "Kang and Schafer", "pensions"]
GRF = (
    "average_treatment_effect(causal_forest(as.matrix(d[!names(d) %in% c('y', 'd')]), "
    f"d$y, d$d, num.threads = {harness.THREADS}))"
)


def ours(data, variables=None):
    res = harness.default_fit("forest", "y ~ .", data, 1, harness.THREADS)
    return res.get_margeff(variables=variables)


def grf_rows(args):
    samples = {name: draw(DESIGNS[name], 2000, 0)[0] for name in COMPARED}
    if args.credit:
        credit = pd.read_csv(args.credit).rename(columns={"default": "y", "sex": "d"})
        samples = {"credit": credit.assign(d=1 * (credit.d == credit.d[0]))}
    for name, data in samples.items():
        with peers.r_session(data) as r:
            r("options(warn = -1); library(grf); 0")
            jobs = {"all variables": partial(ours, data), "grf": peers.timed_in_r(r, GRF)}
            times = harness.side_by_side(jobs, most=3)
        row = {"data": name, "rows": len(data), "variables": data.shape[1] - 1}
        yield row | dict(times) | {"ours / grf": times.iloc[0] / times.grf}


def double_ml(data):
    import doubleml
    import lightgbm

    options = {"n_jobs": harness.THREADS, "verbose": -1}
    outcome = lightgbm.LGBMClassifier if data.y.nunique() == 2 else lightgbm.LGBMRegressor
    learners = outcome(**options), lightgbm.LGBMClassifier(**options)
    return doubleml.DoubleMLIRM(doubleml.DoubleMLData(data, "y", "d"), *learners).fit().coef[0]


def doubleml_rows(args):
    jobs = {"ours": lambda data: ours(data, "d").params.d, "DoubleML": double_ml}
    for name in COMPARED:
        true, found = truth(DESIGNS[name]).d, {who: [] for who in jobs}
        for seed in range(args.reps):
            data = draw(DESIGNS[name], 2000, seed)[0]
            for who, job in jobs.items():
                start = time.perf_counter()
                found[who].append((job(data) - true, time.perf_counter() - start))
        row = {"design": name}
        for who, (errors, times) in ((who, np.transpose(own)) for who, own in found.items()):
            row |= {f"{who} (s)": np.median(times), f"{who}, RMSE": np.sqrt(np.mean(errors**2))}
        yield row | {"ours / DoubleML": row["ours (s)"] / row["DoubleML (s)"]}


if __name__ == "__main__":
    parts = {"grf": grf_rows, "doubleml": doubleml_rows}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--credit", help="the credit card default data, in place of the designs")
    parser.add_argument("--reps", type=int, default=20)
    args = parser.parse_args()
    harness.show(args.part, parts[args.part](args))
