"""Standard errors and effects: their size against the sampling SD, and tests of true zeros.

python tests/benchmarks/errors.py {size,wide,memory}
"""

import argparse
import resource
import warnings

import harness
import numpy as np
from designs import FORMULA, simulate

from rfprobit import CRTrees, RFProbit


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


def wide_rows(args):
    """Only the first two variables matter. The next eight are tested."""
    for n, n_columns, cut in (
        (150, 12, 0),
        (300, 30, 0),
        (300, 120, 0),
        (1000, 30, 0),
        (2000, 30, 2.3),
    ):
        rejected = []
        for seed in range(args.reps):
            rng = np.random.default_rng([n, seed])
            x = rng.normal(size=(n, n_columns))
            model = RFProbit(y := 0.8 * x[:, 0] - 0.5 * x[:, 1] - cut > rng.normal(size=n), x)
            effects = model.fit(n_trees=100, seed=seed).get_margeff(
                variables=model.exog_names[2:10]
            )
            rejected += list(effects.pvalues < 0.05)
        row = {"rows": n, "variables": n_columns, "events": "5%" if y.mean() < 0.2 else "50%"}
        yield row | {"rejected at 5% (%)": round(100 * float(np.mean(rejected)), 1)}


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
    parts = {"size": size_rows, "wide": wide_rows, "memory": memory_rows}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--reps", type=int, default=40)
    args = parser.parse_args()
    harness.show(args.part, parts[args.part](args))
