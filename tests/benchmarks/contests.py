"""Average effects on public contests, whose designs others wrote.

python tests/benchmarks/contests.py FOLDER {acic2019,acic2016,ihdp} [--model] [--reps]

docs/benchmarks.md says where the data are published, and how FOLDER is laid out.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import harness
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits


@threadpool_limits.wrap(1)
def effect(model, outcome, treatment, on_treated, data):
    res = harness.default_fit(model, f"{outcome} ~ .", data, 1, 1)
    found = res.get_margeff(variables=treatment, by=treatment if on_treated else None)
    return [found.params.iloc[-1], *np.asarray(found.conf_int())[-1]]


def scored(job, samples, truths, unit=1.0):
    with ProcessPoolExecutor() as pool:
        estimate, low, high = np.transpose(list(pool.map(job, samples)))
    errors = (estimate - truths) / unit
    return {
        "samples": len(errors),
        "refused": int(np.isnan(errors).sum()),
        "RMSE": np.sqrt(np.nanmean(errors**2)),
        "mean absolute error": np.nanmean(abs(errors)),
        "covered (%)": 100 * np.mean((low <= truths) & (truths <= high)),
    }


def acic2019(folder, model, reps):
    for row in pd.read_csv(folder / "acic2019/truth.csv").itertuples():
        data = pd.read_csv(folder / f"acic2019/design{row.design}.csv.xz", index_col="rep")
        samples = [sample for _, sample in data.groupby("rep")][:reps]
        found = scored(partial(effect, model, "Y", "A", False), samples, row.ate)
        yield {"design": row.design, **found, "over BARTcv's": found["RMSE"] / row.rmse_bartcv}


def acic2016(folder, model, reps):
    x, outcomes = (pd.read_csv(folder / f"acic2016/{name}.csv.xz") for name in ("x", "outcomes"))
    truths = pd.read_csv(folder / "acic2016/truth.csv")[:reps]
    settings = (outcomes[outcomes.setting == setting] for setting in truths.setting)
    samples = [x.assign(z=one.z.to_numpy(), y=one.y.to_numpy()) for one in settings]
    given = samples, truths.satt.to_numpy(), truths.sd_y.to_numpy()
    yield scored(partial(effect, model, "y", "z", True), *given)


def ihdp(folder, model, reps):
    by_rep = pd.read_csv(folder / "ihdp.csv.xz", index_col="rep").groupby("rep")
    samples = [sample.drop(columns="cate") for _, sample in by_rep][:reps]
    truths = by_rep.cate.mean().to_numpy()[:reps]
    yield scored(partial(effect, model, "y", "t", False), samples, truths)


if __name__ == "__main__":
    contests = {contest.__name__: contest for contest in (acic2019, acic2016, ihdp)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("contest", choices=contests)
    parser.add_argument("--model", choices=harness.MODELS, default="forest")
    parser.add_argument("--reps", type=int, help="the first so many samples; by default all")
    args = parser.parse_args()
    harness.show(args.contest, contests[args.contest](args.folder, args.model, args.reps))
