"""Every public feature, through each interface, beside its fastest peer (Linux).

python tests/benchmarks/speed.py [SECTION ...] [--only TEXT]
"""

import argparse
import tempfile
from functools import partial
from math import isqrt
from pathlib import Path

import choice_peers
import harness
import joblib
import lightgbm
import numpy as np
import pandas as pd
import peers
from harness import THREADS
from shapes import as_arrays, sample
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss, root_mean_squared_error

import rfprobit
from rfprobit import BoostedProbit, CRTrees, KernelProbit, RFProbit, StackedProbit, montecarlo
from rfprobit.sklearn import RFProbitClassifier

MINSIZE = 10
# Rows, columns, trees, and the kind of data.
FITS = [
    (200, 5, 500, "numbers"),
    (3000, 12, 300, "numbers"),
    (30_000, 15, 100, "numbers"),
    (200_000, 25, 20, "numbers"),
    (2_000_000, 8, 4, "numbers"),
    (2000, 1000, 100, "numbers"),
    (20_000, 40, 100, "dummies"),
    (20_000, 8, 100, "levels"),
    (50_000, 12, 100, "rare"),
    (20_000, 12, 100, "weights"),
    (20_000, 12, 100, "clusters"),
    (20_000, 12, 100, "number"),
    (20_000, 12, 100, "classes"),
]


def forest_options(n_columns, n_trees):
    return {"n_trees": n_trees, "mtry": isqrt(n_columns), "minsize": MINSIZE, "n_jobs": THREADS}


def fit_forest(data, n_trees, kind="numbers", **options):
    """From a formula, with the peers' settings."""
    rows = np.arange(len(data))
    given = {"weights": {"weights": 0.5 + rows % 97 / 50}, "clusters": {"groups": rows // 5}}
    options = forest_options(data.shape[1] - 1, n_trees) | {"seed": 1} | options
    if kind in ("number", "classes"):
        return CRTrees.from_formula("y ~ .", data, classification=kind == "classes").fit_forest(
            **options
        )
    model = RFProbit.from_formula("y ~ .", data, **given.get(kind, {}))
    return model.fit(penalty=1.0, **options)


def loss(fitted, new):
    """Log loss; or the root mean squared error of a number."""
    x, y = as_arrays(new)
    if hasattr(fitted, "evaluate"):
        return fitted.evaluate(new).iloc[0]
    if y.dtype.kind == "f":
        return root_mean_squared_error(y, fitted.predict(x))
    return log_loss(y, fitted.predict_proba(x))


def race(job, ours, others, target, budget=1.5):
    """One row: our time and memory, and the fastest peer's time over ours."""
    times = harness.side_by_side({"ours": ours, **others}, budget, most=25)
    fastest = times.drop("ours").idxmin()
    row = {"job": job, "ours (s)": times.ours, "MB": round(harness.peak_megabytes(ours)[0])}
    return row | {"against": fastest, "ratio": times[fastest] / times.ours, "target": target}


def fit(only):
    for n_rows, n_columns, n_trees, kind in FITS:
        if only not in (name := f"{n_rows:,} x {n_columns:,}, {n_trees} trees, {kind}"):
            continue
        data, new = sample(n_rows, n_columns, kind), sample(10_000, n_columns, kind, 1)
        jobs = {"exact": partial(fit_forest, data, n_trees, kind)}
        jobs["binned"] = partial(jobs["exact"], max_bins=256)
        weights = 0.5 + np.arange(n_rows) % 97 / 50 if kind == "weights" else None
        forests = peers.python_forests(n_trees, isqrt(n_columns), MINSIZE, kind == "number")
        jobs |= {k: partial(forest.fit, *as_arrays(data), weights) for k, forest in forests.items()}
        times, (size, exact) = (
            harness.side_by_side(jobs, most=7),
            harness.peak_megabytes(jobs["exact"]),
        )
        fitted = {"exact": exact, "binned": jobs["binned"](), **forests}
        yield {
            "data": name,
            "exact (s)": times.exact,
            "MB": round(size),
            "scikit-learn / exact": times["scikit-learn"] / times.exact,
            "oneDAL / exact": times.oneDAL / times.exact,
            "oneDAL / binned": times.oneDAL / times.binned,
            **{f"loss, {k}": float(loss(one, new)) for k, one in fitted.items()},
        }


def predict(_):
    import ydf

    data = sample(20_000, 12)
    (x, y), forests = as_arrays(data), peers.python_forests(200, 3, MINSIZE)
    options = forest_options(12, 200) | {"penalty": 1.0}
    ours = {
        "formula": fit_forest(data, 200).predict,
        "arrays": RFProbit(y, x).fit(seed=1, **options).predict,
        "adapter": RFProbitClassifier(random_state=1, **options).fit(x, y).predict_proba,
    }
    ydf.verbose(0)
    same = {"num_trees": 200, "num_candidate_attributes": 3, "min_examples": MINSIZE // 2}
    learner = ydf.RandomForestLearner(label="y", max_depth=-1, winner_take_all=False, **same)
    yggdrasil, forests = learner.train(data), {k: forest.fit(x, y) for k, forest in forests.items()}
    for n_rows, n_calls in ((1, 200), (100, 20), (10_000, 1), (1_000_000, 1)):
        frames = [sample(n_rows, 12, seed=1 + call) for call in range(n_calls)]
        arrays = [as_arrays(frame)[0] for frame in frames]
        columns = [
            {k: v.to_numpy() for k, v in frame.drop(columns="y").items()} for frame in frames
        ]
        others = {name: calls(forest.predict_proba, arrays) for name, forest in forests.items()}
        others["YDF"] = calls(partial(yggdrasil.predict, num_threads=THREADS), columns)
        for way in ours if n_rows in (1, 10_000) else ["formula"]:
            job = calls(ours[way], frames if way == "formula" else arrays)
            name = f"predict {n_rows:,} at a time, {n_calls} x, {way}"
            yield race(name, job, others, 2, budget=0.5)


def calls(function, inputs):
    return lambda: [function(one) for one in inputs]


def threads(_):
    for n_rows, n_trees in ((10_000, 500), (200_000, 40)):
        data = sample(n_rows, 12)
        one, two = (partial(fit_forest, data, n_trees, n_jobs=k) for k in (1, 2))
        yield race(f"fit {n_rows:,} rows, two threads", two, {"one thread": one}, 1.8)
        one, two = (partial(job().predict, data) for job in (one, two))
        yield race(f"predict {n_rows:,} rows, two threads", two, {"one thread": one}, 1.8)


def interfaces(_):
    data, options = sample(200, 5), forest_options(5, 200) | {"penalty": 1.0}
    (x, y), formula = as_arrays(data), "y ~ x0 + x1 + x2 + x3 + x4"
    times = harness.side_by_side(
        {
            "arrays": lambda: RFProbit(y, x).fit(**options).predict(x),
            "formula": lambda: RFProbit.from_formula(formula, data).fit(**options).predict(data),
            "formula with transforms": lambda: (
                RFProbit.from_formula(
                    "y ~ np.exp(x0) + I(x1**2) + C(x2 > 0) + center(x3) + x4", data
                )
                .fit(**options)
                .predict(data)
            ),
            "adapter": lambda: RFProbitClassifier(**options).fit(x, y).predict_proba(x),
        },
        most=100,
    )
    for way, seconds in times.items():
        yield {
            "200 rows": way,
            "fit and predict (ms)": 1e3 * seconds,
            "more than arrays": 1e3 * (seconds - times.arrays),
        }


def boosting(_):
    for n_rows, n_columns in ((1000, 12), (10_000, 12), (100_000, 12), (100_000, 50)):
        (x, y), (new, outcome) = (as_arrays(sample(n, n_columns, seed=n)) for n in (n_rows, 20_000))
        for depth in (3, 5):
            same = {"learning_rate": 0.1, "n_jobs": THREADS}
            ours = partial(
                lambda x, y, **options: BoostedProbit(y, x).fit(**options),
                x, y, n_trees=200, maxdepth=depth, noise=0, seed=1, **same,
            )  # fmt: skip
            peer = lightgbm.LGBMClassifier(
                n_estimators=200, max_depth=depth, num_leaves=2**depth, max_bin=256, reg_lambda=4,
                min_child_samples=2, min_child_weight=0.4, verbose=-1, **same,
            )  # fmt: skip
            name = f"fit {n_rows:,} x {n_columns}, 200 trees of {2**depth} leaves"
            row = race(name, ours, {"LightGBM": partial(peer.fit, x, y)}, 1 + (n_rows <= 10_000))
            yield row | {
                "our loss": log_loss(outcome, (res := ours()).predict(new)),
                "its loss": log_loss(outcome, peer.booster_.predict(new)),
            }
    others = {"LightGBM": partial(peer.booster_.predict, new, num_threads=THREADS)}
    yield race("predict 20,000 rows from the last", partial(res.predict, new), others, 2)


def stack(_):
    data, new = sample(10_000, 10), sample(20_000, 10, seed=1)
    x, fitted = data.drop(columns="y"), {}

    def both():
        fitted.update(
            {name: choice_peers.PEERS[name](x, data.y, 1) for name in ("CatBoost", "EBM")}
        )

    def ours():
        return StackedProbit.from_formula("y ~ .", data).fit(seed=1, n_jobs=THREADS)

    row = race("default stack, 10,000 x 10", ours, {"CatBoost and EBM": both}, 2)
    theirs = min(log_loss(new.y, peer(new.drop(columns="y"))) for peer in fitted.values())
    yield row | {"our loss": loss(ours(), new), "its loss": theirs}


def others(only):
    data, new = sample(5000, 12), sample(1000, 12, seed=1)
    data["x5"], new["x5"] = 1.0 * (data.x5 > 0), 1.0 * (new.x5 > 0)
    (x, y), model = as_arrays(data), RFProbit.from_formula("y ~ .", data)
    forests = {k: f.fit(x, y) for k, f in peers.python_forests(500, 3, MINSIZE).items()}
    fresh, how = partial(fit_forest, data, 500), {"seed": 1, "n_jobs": THREADS}
    res = fresh()

    def after_fit(work):
        """Results keep what they compute, so each turn needs new ones."""
        return lambda: harness.seconds(partial(work, fresh()))

    def grid_search():
        for mtry in (2, 3, 6):
            for minsize in (10, 40, 160):
                peers.python_forests(500, mtry, minsize)["oneDAL"].set_params(oob_score=True).fit(
                    x, y
                )

    def dependence(forest):
        for value in np.quantile(x[:, 0], np.linspace(0.025, 0.975, 20)):
            forest.predict_proba(np.c_[np.full(len(x), value), x[:, 1:]]).mean(axis=0)

    def kernel_search():
        for width in (0.67, 1, 1.5):
            features = Nystroem(gamma=1 / (24 * width**2), n_components=500).fit_transform(x)
            LogisticRegressionCV(Cs=[0.3, 1, 3, 10], cv=10, scoring="neg_log_loss").fit(features, y)

    def replications():
        for rep in range(10):
            rows, test = (as_arrays(sample(n, 10, seed=rep)) for n in (2000, 10_000))
            for mtry in (2, 3, 6):
                forest = peers.python_forests(200, mtry, MINSIZE)["oneDAL"]
                forest.set_params(oob_score=True).fit(*rows)
            forest.predict_proba(test[0])

    with peers.r_session(pd.concat([data, new])) as r, tempfile.TemporaryDirectory() as folder:
        r("library(ranger); library(rpart); 0")
        r("new <- d[-(1:5000), ]; d <- d[1:5000, ]; 0")
        in_r, on = partial(peers.timed_in_r, r), f"num.threads = {THREADS}"
        ranger = f"ranger(factor(y) ~ ., d, probability = TRUE, mtry = 3, {on}"
        ranger += f", min.node.size = {MINSIZE}"
        unpruned = "cp = 0, minsplit = 2, maxcompete = 0, maxsurrogate = 0"
        without, permuted = in_r(ranger + ")"), in_r(ranger + ", importance = 'permutation')")
        r(f"f <- {ranger}, keep.inbag = TRUE); 0")
        ours, theirs = Path(folder, "ours"), Path(folder, "theirs")
        save = {"joblib, scikit-learn": partial(joblib.dump, forests["scikit-learn"], theirs)}
        for job in (partial(res.save, ours), *save.values()):
            job()
        jobs = {
            "tuned fit": (partial(model.fit, **how), {"oneDAL, 9 settings by OOB": grid_search}, 2),
            "fit with OOB values": (
                lambda: fresh().fittedvalues,
                {
                    "oneDAL": partial(
                        peers.python_forests(500, 3, MINSIZE)["oneDAL"]
                        .set_params(oob_score=True)
                        .fit,
                        x,
                        y,
                    )
                },
                2,
            ),
            "one tree, ten folds": (
                lambda: CRTrees.from_formula("y ~ .", data).fit(vcv=10, **how),
                {"rpart": in_r(f"rpart(factor(y) ~ ., d, {unpruned})")},
                2,
            ),
            "kernel probit": (
                lambda: KernelProbit.from_formula("y ~ .", data).fit(**how),
                {"scikit-learn, Nystroem and 12 settings": kernel_search},
                2,
            ),
            "permutation importance": (
                after_fit(lambda res: res.importance()),
                {"what it adds to ranger": lambda: permuted() - without()},
                5,
            ),
            "errors of 1,000 predictions": (
                partial(res.get_prediction, new, se="ij", n_trees=500),
                {"ranger": in_r(f"predict(f, new, type = 'se', se.method = 'infjack', {on})")},
                2,
            ),
            "partial dependence, with its band": (
                after_fit(lambda res: res.partial_dependence("x0")),
                {f"{k}, no band": partial(dependence, f) for k, f in forests.items()},
                2,
            ),
            "save, after the summary": (partial(res.save, ours), save, 2),
            "load": (
                partial(rfprobit.load, ours),
                {"joblib, scikit-learn": partial(joblib.load, theirs)},
                2,
            ),
            "Monte Carlo, 10 tuned fits": (
                partial(montecarlo.run, "2a", 2000, "rfprobit", 10, **how),
                {"a loop of oneDAL, 3 settings": replications},
                2,
            ),
        }
        for name, job in jobs.items():
            if only in name:
                yield race(name, *job)


if __name__ == "__main__":
    sections = {f.__name__: f for f in (fit, predict, threads, interfaces, boosting, stack, others)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"some of {', '.join(sections)}")
    parser.add_argument("--only", default="", help="in fit and others, the jobs that contain this")
    args = parser.parse_args()
    for section in args.sections or sections:
        harness.show(section, sections[section](args.only))
