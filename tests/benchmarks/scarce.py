"""One design at several shares of events: a default forest, and one with a given penalty.

python tests/benchmarks/scarce.py
"""

from functools import partial

import harness
import numpy as np
import pandas as pd
from harness import THREADS
from sklearn.ensemble import RandomForestClassifier

from rfprobit import RFProbit

N_ROWS, N_TREES = 30_000, 100


def measure(share):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.standard_normal((N_ROWS, 4))).add_prefix("x")
    latent = x @ [0.6, -0.5, 0.4, 0] + rng.standard_normal(N_ROWS)
    data = x.assign(y=1 * (latent > latent.quantile(1 - share)))

    def fit(**options):
        model = RFProbit.from_formula("y ~ .", data)
        return model.fit(n_trees=N_TREES, seed=1, n_jobs=THREADS, **options)

    given = partial(fit, mtry=3, minsize=10, penalty=1)
    peer = RandomForestClassifier(N_TREES, max_features=3, min_samples_split=10, n_jobs=THREADS)
    times = harness.side_by_side({"tuned": fit, "ours": given, "peer": lambda: peer.fit(x, data.y)})
    return {
        "events": share,
        "tuned (s)": times.tuned,
        "given (s)": times.ours,
        "scikit-learn / given": times.peer / times.ours,
        "mean OOB probability": given().predict().mean(),
    }


if __name__ == "__main__":
    harness.show("By the share of events", list(map(measure, (0.5, 0.05, 0.006))))
