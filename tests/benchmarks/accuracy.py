"""RFProbit's default accuracy, and what its tuning costs.

python tests/benchmarks/accuracy.py [--credit credit_default.csv.gz]
"""

import argparse

import harness
import numpy as np
import pandas as pd
import statsmodels.api as sm
from designs import FORMULA, simulate
from sklearn.metrics import log_loss

from rfprobit import RFProbit

# The RFP column of Zhang (2024), Tables 1 to 4: the mean absolute error of the index.
PUBLISHED = {
    2000: {"1": 0.6406, "2a": 0.3965, "2b": 0.4861, "3": 0.6699, "4": 0.2464},
    10000: {"1": 0.6062, "2a": 0.3120, "2b": 0.3581, "3": 0.4045, "4": 0.2152},
}


def tuning_cost(formula, data, **options):
    def fit(**settings):
        return RFProbit.from_formula(formula, data).fit(n_jobs=harness.THREADS, **settings)

    chosen = fit(**options).settings
    jobs = {"tuned": lambda: fit(**options), "fixed": lambda: fit(**chosen)}
    times = harness.side_by_side(jobs, most=3)
    return times["tuned"] / times["fixed"]


def paper_rows(reps):
    for n, column in PUBLISHED.items():
        for spec, published in column.items():
            new, index = simulate(spec, 10_000, 0)
            errors, costs = [], []
            for rep in range(1, reps + 1):
                data = simulate(spec, n, rep)[0]
                res = RFProbit.from_formula(FORMULA, data).fit(n_trees=200, seed=rep)
                errors.append(np.mean(abs(res.predict(new, which="linear") - index)))
                if rep <= 3:
                    costs.append(tuning_cost(FORMULA, data, n_trees=200, seed=rep))
            error = float(np.mean(errors))
            row = {"n": n, "spec": spec, "paper": published, "ours": error}
            yield row | {"ratio": error / published, "tuned / fixed time, worst": max(costs)}


def credit_rows(path, reps):
    data = pd.read_csv(path)
    for seed in range(reps):
        shuffled = data.sample(frac=1, random_state=seed)
        train, test = shuffled[:15_000], shuffled[15_000:]
        ours = RFProbit.from_formula("default ~ .", train).fit(seed=seed).evaluate(test)
        train_x, test_x = (sm.add_constant(part.drop(columns="default")) for part in (train, test))
        probit = sm.Probit(train.default, train_x).fit(disp=0).predict(test_x)
        yield {
            "error": ours.error_rate,
            "log loss": ours.log_loss,
            "Probit's log loss": log_loss(test.default, probit),
            "tuned / fixed time": tuning_cost("default ~ .", train, seed=seed)
            if seed < 3
            else None,
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--credit", help="the credit default data of Yeh and Lien (2009), as CSV")
    parser.add_argument("--reps", type=int, default=10)
    args = parser.parse_args()
    harness.show("Index error on the paper's designs", paper_rows(args.reps))
    if args.credit:
        means = pd.DataFrame(credit_rows(args.credit, args.reps)).mean()
        harness.show("Credit default, shuffled and halved: means over seeds", [means])
