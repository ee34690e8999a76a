"""Time and memory at a usual size and at ten times that, along each dimension (Linux).

python tests/benchmarks/scale.py
"""

import time
from functools import partial

import harness
import numpy as np
import pandas as pd
from shapes import sample

from rfprobit import CRTrees, RFProbit

FOREST = {"n_trees": 10, "minsize": 10, "seed": 1, "n_jobs": harness.THREADS}


def probit(data, mtry=4, **options):
    res = RFProbit.from_formula("y ~ .", data, **options).fit(mtry=mtry, penalty=1, **FOREST)
    return res.summary(effects=False), res.predict(data)


def rows(size):
    return partial(probit, sample(size, 20))


def clusters(size):
    return partial(probit, sample(5 * size, 20), groups=np.arange(5 * size) // 5)


def variables(size):
    return partial(probit, sample(5000, size), mtry=round(size**0.5))


def levels(size):
    codes = np.random.default_rng(0).integers(size, size=100_000)
    return partial(probit, sample(100_000, 10).assign(x9=pd.Categorical(codes)))


def classes(size):
    data = sample(50_000, 10, "number")
    model = partial(
        CRTrees.from_formula, "y ~ .", data.assign(y=pd.qcut(data.y, size, labels=False))
    )
    return lambda: (
        (res := model(classification=True).fit_forest(mtry=3, **FOREST)).summary(effects=False),
        res.predict(data),
    )


def depth(size):
    """Outcomes that alternate along one variable are peeled off a row at a time."""
    x = np.arange(size + 1.0)

    def job():
        res = CRTrees(x % 2, x[:, None]).fit(bootstraps=2, rule=0, seed=1)
        assert res.nodes.depth.max() == size
        return res.predict(x[:, None])

    return job


def measured():
    usual = {rows: 200_000, clusters: 10_000, variables: 500, levels: 100, classes: 10, depth: 1000}
    for make, size in usual.items():
        make(size)()  # to compile
        row = {"dimension": make.__name__, "sizes": f"{size:,} and {10 * size:,}"}
        for name, job in (("usual", make(size)), ("ten times", make(10 * size))):
            start = time.perf_counter()
            megabytes = harness.peak_megabytes(job)[0]
            row |= {f"{name} (s)": time.perf_counter() - start, f"{name} (MB)": round(megabytes)}
        yield row


if __name__ == "__main__":
    harness.show("Formula, fit, out-of-bag summary with importance, and predict", measured())
