"""How often the default 95% intervals cover the true average effects, and tests reject true nulls.

python tests/benchmarks/intervals.py [--tuning] [--model forest] [--reps 200] [--sizes 500 2000]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import effect_report
import effect_tuning
import harness
import pandas as pd
import statsmodels.formula.api as smf
from effect_designs import draw, formula, truth
from threadpoolctl import threadpool_limits

DESIGNS = {False: effect_report.DESIGNS, True: effect_tuning.DESIGNS}
RESEEDED = 5  # replications that are also fitted with another seed


@threadpool_limits.wrap(1)  # the replications already fill the cores
def replicate(args, name, names, n, seed):
    design = DESIGNS[args.tuning][name]
    data, options = draw(design, n, [n, seed])

    def effects(seed):
        res = harness.default_fit(args.model, formula(data), data, seed, 1, **options)
        return res.get_margeff(variables=names)

    found = effects(seed)
    frame = found.summary_frame().iloc[:, [0, 1, 4, 5]]
    frame = frame.set_axis(["estimate", "se", "low", "high"], axis=1)
    if "idle" in names and found.params.notna().all():
        frame["joint"] = found.wald_test(["none", "idle"]).pvalue < 0.05
    if seed < RESEEDED:
        frame["moved"] = abs(effects(seed + 1).params - found.params) / found.bse
    if design.linear:
        probit = smf.probit(formula(data), data).fit(disp=0).get_margeff(dummy=True)
        frame["probit_se"] = probit.summary_frame()["Std. Err."]
    return frame


def summarise(found, true):
    found = found.reindex(columns=[*found.columns.union(["joint", "probit_se"])]).astype(float)
    target = true[found.index]
    found["covers"] = (found.low <= target) & (target <= found.high)  # NaN is a miss
    by_effect = found.groupby(level=0, sort=False)
    bias = (by_effect.estimate.mean() - true) / by_effect.estimate.std()
    return {
        **(100 * by_effect.covers.mean()).round(1),
        "joint null rejected": round(100 * found.joint.mean(), 1),
        "largest bias / SD": round(abs(bias).max(), 2),
        "largest move by seed / se": round(found.moved.max(), 2),
        "width / Probit's": round((by_effect.se.mean() / by_effect.probit_se.mean()).max(), 2),
    }


def rows(args):
    designs = {name: one for name, one in DESIGNS[args.tuning].items() if args.only in name}
    truths = {name: truth(design) for name, design in designs.items()}
    with ProcessPoolExecutor(args.workers) as pool:
        for n in args.sizes:
            for name, true in truths.items():
                job = partial(replicate, args, name, list(true.index), n)
                row = {"design": name, "n": n}
                row |= summarise(pd.concat(pool.map(job, range(args.reps))), true)
                print(*row.values(), sep=" | ", flush=True)
                yield row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="the designs for tuning the method")
    parser.add_argument("--model", choices=harness.MODELS, default="forest")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--reps", type=int, default=200)
    parser.add_argument("--sizes", type=int, nargs="+", default=[500, 2000, 10_000])
    parser.add_argument("--only", default="", help="the designs whose names contain this")
    harness.show("Coverage of 95% intervals (%)", rows(parser.parse_args()))
