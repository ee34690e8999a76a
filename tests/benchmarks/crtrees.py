"""CRTrees on the examples of its two Stata sources, and beside its peers.

python tests/benchmarks/crtrees.py FOLDER

FOLDER holds auto.csv (Stata's cars), credit_default.csv.gz (Yeh and Lien 2009) and
scf_2019.csv.gz (the summary extract of the Survey of Consumer Finances).
"""

import argparse
from functools import partial
from pathlib import Path

import harness
import numpy as np
import pandas as pd
import stata_interpreter
import statsmodels.api as sm
from designs import simulate
from sklearn.ensemble import RandomForestRegressor

from rfprobit import CRTrees
from rfprobit.engine.prediction.prune import link_strengths


def help_file_rows(auto):
    price = partial(
        CRTrees.from_formula, "price ~ trunk + weight + length + foreign + gear_ratio", auto
    )
    origin = CRTrees.from_formula("foreign ~ price + mpg", auto)
    trees = {
        "partition": price().fit(seed=12345),
        "reg(weight)": price(regressors="weight").fit(minsize=5, lssize=0.6, seed=12345),
        "vcv(20)": origin.fit(minsize=5, vcv=20, seed=12345),
        "vcv(15)": origin.fit(minsize=5, vcv=15, seed=12345),
        "vcv(15) rule(1)": origin.fit(minsize=5, vcv=15, rule=1, seed=12345),
    }
    for name, res in trees.items():
        assert str(res.summary(detail=True)) and res.tree_text()
        assert stata_interpreter.run(res.to_stata("y_hat"), auto) == res.predict(auto).tolist()
        yield {"example": name, "result": f"{res.n_leaves} leaves, test risk {res.test_risk:.4g}"}
    forests = {
        "rforests": price().fit_forest(n_trees=2500, rsplitting=0.33, seed=1),
        "rsampling": price().fit_forest(n_trees=2500, rsampling=0.8, rsplitting=0.6, seed=1),
        "class oob": CRTrees.from_formula(
            "foreign ~ price + mpg + weight + length", auto
        ).fit_forest(minsize=5, rsplitting=0.6, n_trees=500, seed=12345),
    }
    for name, res in forests.items():
        assert str(res.summary()) and res.predict(auto).notna().all()
        yield {"example": name, "result": f"OOB error {res.oob_error:.4g}"}


def with_constant(frame):
    return sm.add_constant(frame, has_constant="add")


def credit_rows(credit):
    for seed in range(5):
        shuffled = credit.sample(frac=1, random_state=seed)
        train, test = shuffled[:15_000], shuffled[15_000:]
        res = CRTrees.from_formula("default ~ .", train).fit_forest(
            n_trees=1000, mtry=14, seed=seed
        )
        logit = sm.Logit(train.default, with_constant(train.iloc[:, :-1])).fit(disp=0)
        wrong = (logit.predict(with_constant(test.iloc[:, :-1])) > 0.5) != test.default
        yield {"forest": res.evaluate(test).error_rate, "logit": wrong.mean()}


def income_rows(scf):
    scf = scf[scf.income > 0]
    y, x = np.log(scf.income), scf.drop(columns=["yy1", "y1", "wgt", "income"])
    for seed in range(3):
        households = pd.Series(scf.yy1.unique()).sample(frac=0.5, random_state=seed)
        train = scf.yy1.isin(households)
        ours = partial(CRTrees, y[train], x[train])
        fits = {
            "ours": ours(groups=scf.yy1[train]).fit_forest(seed=seed),
            "ours without groups": ours().fit_forest(seed=seed),
            "scikit-learn": RandomForestRegressor(500, n_jobs=-1, random_state=seed).fit(
                x[train], y[train]
            ),
        }
        predictions = {name: fit.predict(x[~train]) for name, fit in fits.items()}
        ols = sm.OLS(y[train], with_constant(x[train])).fit()
        predictions["OLS"] = ols.predict(with_constant(x[~train]))
        row = {name: np.sqrt(np.mean((y[~train] - p) ** 2)) for name, p in predictions.items()}
        yield row | {f"OOB, {name}": fits[name].oob_error for name in list(fits)[:2]}


def scaling_rows():
    for n in (1000, 10_000, 100_000, 1_000_000):
        data, index = simulate("2a", n, 1)
        data["y"] = index + np.random.default_rng(0).normal(size=n)
        lines = CRTrees.from_formula("y ~ .", data, regressors="x1 + x2 + x3")
        stump = partial(lines.fit_forest, n_trees=1, mtry=10, minsize=2, maxdepth=1, max_bins=n)
        tree = (
            CRTrees.from_formula("y ~ .", data).fit(lssize=1 - 2 / n, seed=1)._fit.assessment.tree
        )
        prune = partial(link_strengths, tree.trees.nodes["left"].astype(np.int64), tree.risks)
        whole = partial(CRTrees.from_formula("y ~ .", data).fit, seed=1)
        times = harness.side_by_side({"split": stump, "prune": prune, "whole": whole}, most=3)
        yield {
            "rows": n,
            "one split with 3 regressors, sorting included (ns a row)": times["split"] / n * 1e9,
            "nodes": len(tree.risks),
            "pruning (ns a node)": times.prune / len(tree.risks) * 1e9,
            "default fit() (s)": times.whole,
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=["accuracy", "speed"])
    args = parser.parse_args()
    credit = pd.read_csv(args.folder / "credit_default.csv.gz")
    if args.only != "speed":
        harness.show(
            "The help file's examples", help_file_rows(pd.read_csv(args.folder / "auto.csv"))
        )
        harness.show("Credit default: test error", [pd.DataFrame(credit_rows(credit)).mean()])
        scf = pd.read_csv(args.folder / "scf_2019.csv.gz")
        harness.show("Log income: test RMSE", [pd.DataFrame(income_rows(scf)).mean()])
    if args.only != "accuracy":
        harness.show("Scaling", scaling_rows())
