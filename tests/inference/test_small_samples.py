import numpy as np
import pandas as pd

from rfprobit import CRTrees, RFProbit


def effects_of_noise(seed, n_rows, n_levels):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.normal(size=(n_rows, 10))).add_prefix("x")
    y = x.sum(axis=1) + rng.normal(size=n_rows)
    x["arm"] = pd.Categorical(rng.integers(n_levels, size=n_rows))
    res = CRTrees(y, x).fit_forest(n_trees=30, mtry=3, minsize=10, seed=1)
    return res.get_margeff(variables="arm")


def test_levels_assigned_at_random_have_overlap():
    assert (effects_of_noise(0, 400, 9).details.problem == "").all()


def test_errors_hold_with_ten_covariates_and_a_hundred_rows():
    z = [effects_of_noise(seed, 100, 2).tvalues.iloc[0] for seed in range(40)]
    assert 0.7 < np.std(z) < 1.4


def test_errors_hold_with_thirty_covariates_and_three_hundred_rows():
    z = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(300, 30))
        model = RFProbit(0.8 * x[:, 0] - 0.5 * x[:, 1] > rng.normal(size=300), x)
        res = model.fit(n_trees=60, mtry=10, minsize=20, penalty=0.5, seed=1)
        z += list(res.get_margeff(variables=model.exog_names[2:14]).tvalues)
    assert 0.8 < np.std(z) < 1.25
