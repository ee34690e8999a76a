"""How often the default 95% intervals cover the true average effects.

python tests/benchmarks/coverage.py [--model forest] [--reps 500] [--sizes 500 2000 10000]
"""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the replications already fill the cores

import harness
import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from effect_designs import DESIGNS, FORMULA, draw, truth

from rfprobit import BoostedProbit, RFProbit, StackedProbit

EFFECTS = ["a", "d", "none"]
MODELS = {"forest": RFProbit, "boosted": BoostedProbit, "stacked": StackedProbit}


def replicate(model, name, n, n_trees, seed):
    design = DESIGNS[name]
    data, options = draw(design, n, [n, seed])
    size = {"n_trees": n_trees} if model == "forest" else {}
    res = MODELS[model].from_formula(FORMULA, data, **options).fit(**size, seed=seed, n_jobs=1)
    contrast = res.get_margeff(variables="a", contrasts={"a": design.contrast}).summary_frame()
    frame = pd.concat(
        [res.get_margeff(variables=EFFECTS).summary_frame(), contrast.set_axis(["contrast"])]
    )
    frame = frame.iloc[:, [0, 1, 4, 5]].set_axis(["estimate", "se", "low", "high"], axis=1)
    if design.linear:
        probit = smf.probit(FORMULA, data).fit(disp=0).get_margeff(dummy=True)
        frame["probit_se"] = probit.summary_frame()["Std. Err."]
    return frame


def rows(args):
    with ProcessPoolExecutor(args.workers) as pool:
        for name in (name for name in DESIGNS if args.only in name):
            true = truth(DESIGNS[name])
            for n in args.sizes:
                job = partial(replicate, args.model, name, n, args.trees)
                seeds = range(args.first, args.first + args.reps)
                found = pd.concat(pool.map(job, seeds, chunksize=5))
                target = true[found.index]
                found["covers"] = (found.low <= target) & (target <= found.high)  # NaN is a miss
                by_effect = found.groupby(level=0, sort=False)
                row = {"design": name, "n": n, **(100 * by_effect.covers.mean()).round(1)}
                bias = (by_effect.estimate.mean() - true) / by_effect.estimate.std()
                row["largest bias / SD"] = round(abs(bias).max(), 2)
                widths = (
                    by_effect.se.mean() / by_effect.probit_se.mean()
                    if "probit_se" in found
                    else None
                )
                row["width / Probit's"] = "" if widths is None else round(widths.max(), 2)
                if args.verbose:
                    ratio = by_effect.se.mean() / by_effect.estimate.std()
                    print(
                        row,
                        np.round(bias[true.index].to_numpy(), 2),
                        np.round(ratio.to_numpy(), 2),
                        flush=True,
                    )
                yield row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=MODELS, default="forest")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--reps", type=int, default=500)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--sizes", type=int, nargs="+", default=[500, 2000, 10_000])
    parser.add_argument("--trees", type=int, default=200)
    parser.add_argument("--only", default="", help="the designs whose names contain this")
    parser.add_argument("--verbose", action="store_true", help="print each row as it ends")
    harness.show("Coverage of 95% intervals (%)", rows(parser.parse_args()))
