"""The accuracy of the boosted and the stacked probit, beside that of other estimators.

python tests/benchmarks/choice.py designs|real|honesty [--cache FOLDER]
"""

import argparse
from functools import partial
from pathlib import Path

import harness
import numpy as np
import pandas as pd
from choice_designs import DESIGNS, PAPER, REAL, draw, real_data
from choice_peers import PEERS
from scipy.special import ndtri
from sklearn.metrics import log_loss

import rfprobit
from rfprobit import BoostedProbit, KernelProbit, RFProbit, StackedProbit


def _ours(model, x, y, seed):
    return model(y, x).fit(seed=seed, n_jobs=harness.THREADS).predict


OURS = {
    "forest": partial(_ours, RFProbit),
    "kernel": partial(_ours, KernelProbit),
    "boosted": partial(_ours, BoostedProbit),
    "stacked": partial(_ours, StackedProbit),
}


def predicted(cache, key, name, predict):
    """The probabilities that `predict` gets from an estimator. The slow peers' are kept."""
    if name in OURS or cache is None:
        return np.asarray(predict((OURS | PEERS)[name]))
    if not (path := Path(cache, f"{key}-{name}.npy")).exists():
        np.save(path, predict(PEERS[name]))
    return np.load(path)


def geometric_mean(values):
    return float(np.exp(np.log(values).mean()))


def index_errors(design, n, seed, names, cache):
    (x, y, _), (new, _, index) = draw(design, n, seed), draw(design, 10_000, 0)
    key = f"{design}-{n}-{seed}"
    found = {k: predicted(cache, key, k, lambda fit: fit(x, y, seed)(new)) for k in names}
    return {k: np.mean(abs(ndtri(p.clip(1e-12, 1 - 1e-12)) - index)) for k, p in found.items()}


def designs(args):
    published = pd.read_csv(
        Path(rfprobit.__file__).parent / "montecarlo/published.csv", comment="#"
    )
    names = ["Probit", "CatBoost", "EBM", *args.ours]
    for n in args.sizes:
        runs = {d: [index_errors(d, n, s, names, args.cache) for s in args.seeds] for d in DESIGNS}
        table = pd.DataFrame(
            {design: pd.DataFrame(found).mean() for design, found in runs.items()}
        ).T
        table["best peer / stacked"] = table[["CatBoost", "EBM"]].min(axis=1) / table.stacked
        own = published[(published.n == n) & (published.metric == "index_mae")]
        table["paper's best / stacked"] = (
            own.groupby("spec").published.min()[list(PAPER)] / table.stacked
        )
        table.loc["geometric mean"] = [geometric_mean(table[k].dropna()) for k in table]
        harness.show(f"Index error at n = {n:,}", table.round(3).reset_index(names="design"))


def cross_validated(name, names, cache):
    x, y = real_data(name)
    fold = np.random.default_rng(0).permutation(len(y)) % 5

    def out_of_fold(fit):
        found = np.empty(len(y))
        for k in range(5):
            found[fold == k] = fit(x[fold != k], y[fold != k], k)(x[fold == k])
        return found

    found = {k: predicted(cache, name, k, out_of_fold) for k in names}
    return {"rows": len(y)} | {k: log_loss(y, p.clip(1e-4, 1 - 1e-4)) for k, p in found.items()}


def real(args):
    table = pd.DataFrame({d: cross_validated(d, [*PEERS, *args.ours], args.cache) for d in REAL}).T
    table["stacked / best peer"] = table.stacked / table[list(PEERS)].min(axis=1)
    table.loc["mean"] = table.mean()
    harness.show("Five-fold log loss", table.round(4).reset_index(names="data"))


def honesty(args):
    rows = []
    for model in (BoostedProbit, StackedProbit):
        for slope in (0, 0.15, 0.6):
            gaps = []
            for seed in range(args.reps):
                rng = np.random.default_rng(seed)
                x = rng.normal(size=(20_500, 5))
                y = 1 * (slope * x[:, 0] > rng.normal(size=len(x)))
                res = model(y[:500], x[:500]).fit(seed=seed)
                gaps.append(500 * (res.evaluate((y[500:], x[500:])).log_loss - res.oob_loss))
            se = float(np.std(gaps) / np.sqrt(len(gaps)))
            rows.append(
                {"model": model.__name__, "slope": slope, "gap": float(np.mean(gaps)), "se": se}
            )
    harness.show("Reported log-likelihood less that on as many new rows, n = 500", rows)


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (designs, real, honesty)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("--cache", help="a folder in which to keep the peers' predictions")
    parser.add_argument("--sizes", type=int, nargs="+", default=[2000, 10_000])
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--ours", nargs="+", choices=OURS, default=list(OURS))
    parser.add_argument("--reps", type=int, default=100)
    args = parser.parse_args()
    tasks[args.task](args)
