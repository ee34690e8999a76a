"""The accuracy of the boosted and the stacked regression, beside that of other estimators.

python tests/benchmarks/numeric.py designs|real [--cache FOLDER]
"""

import argparse
from functools import partial
from pathlib import Path

import harness
import numpy as np
import pandas as pd
from choice_peers import dummies
from numeric_designs import DESIGNS, REAL, draw, real_data

import rfprobit


def ols(x, y, seed):
    from sklearn.linear_model import LinearRegression

    expand = dummies(x)
    fit = LinearRegression().fit(expand(x), y)
    return lambda rows: fit.predict(expand(rows))


def forest(x, y, seed):
    from sklearn.ensemble import RandomForestRegressor

    expand = dummies(x)
    fit = RandomForestRegressor(random_state=seed).fit(expand(x), y)
    return lambda rows: fit.predict(expand(rows))


def catboost(x, y, seed):
    from catboost import CatBoostRegressor

    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    levels = list(x.select_dtypes(exclude=["number", "bool"]))
    return CatBoostRegressor(random_seed=seed, cat_features=levels, **quiet).fit(x, y).predict


def ebm(x, y, seed):
    from interpret.glassbox import ExplainableBoostingRegressor

    return ExplainableBoostingRegressor(random_state=seed, n_jobs=1).fit(x, y).predict


def _ours(model, x, y, seed):
    return getattr(rfprobit, model)(y, x).fit(seed=seed, n_jobs=1).predict


PEERS = {"OLS": ols, "scikit-learn": forest, "CatBoost": catboost, "EBM": ebm}
OURS = {
    "boosted": partial(_ours, "BoostedRegression"),
    "stacked": partial(_ours, "StackedRegression"),
}


def predicted(cache, key, name, predict):
    """What `predict` gets from an estimator. The slow peers' predictions are kept."""
    if name in OURS or cache is None:
        return np.asarray(predict((OURS | PEERS)[name]))
    if not (path := Path(cache, f"{key}-{name}.npy")).exists():
        np.save(path, predict(PEERS[name]))
    return np.load(path)


def rmse(found, truth):
    return float(np.sqrt(np.mean((found - truth) ** 2)))


def errors(design, n, seed, cache):
    (x, y, _), (new, _, mean) = draw(design, n, seed), draw(design, 10_000, 0)
    key, names = f"{design}-{n}-{seed}", ["OLS", "CatBoost", "EBM", *OURS]
    found = {k: predicted(cache, key, k, lambda fit: fit(x, y, seed)(new)) for k in names}
    return {name: rmse(values, mean) for name, values in found.items()}


def designs(args):
    runs = {d: [errors(d, args.n, seed, args.cache) for seed in args.seeds] for d in DESIGNS}
    table = pd.DataFrame({design: pd.DataFrame(found).mean() for design, found in runs.items()}).T
    table["best peer / stacked"] = table[["CatBoost", "EBM"]].min(axis=1) / table.stacked
    table.loc["geometric mean"] = np.exp(np.log(table).mean())
    harness.show(f"Error of the mean at n = {args.n:,}", table.round(3).reset_index(names="design"))


def held_out(name, n, cache):
    """Fit on n random rows, or on half if that is fewer, and measure on all the others."""
    x, y = real_data(name)
    used = np.random.default_rng(0).permutation(len(y)) < min(n, len(y) // 2)
    found = {
        k: predicted(cache, f"{name}-{n}", k, lambda fit: fit(x[used], y[used], 1)(x[~used]))
        for k in PEERS | OURS
    }
    errors = {k: rmse(values, y[~used]) / y.std() for k, values in found.items()}
    return {"fitted": used.sum(), "held out": (~used).sum()} | errors


def real(args):
    table = pd.DataFrame({name: held_out(name, args.n, args.cache) for name in REAL}).T
    table["stacked / best peer"] = table.stacked / table[list(PEERS)].min(axis=1)
    table = table.round(4).astype({"fitted": int, "held out": int})
    harness.show("Held-out RMSE, over the outcome's SD", table.reset_index(names="data"))


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (designs, real)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("--cache", help="a folder in which to keep the peers' predictions")
    parser.add_argument("--n", type=int, default=1000)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    args = parser.parse_args()
    tasks[args.task](args)
