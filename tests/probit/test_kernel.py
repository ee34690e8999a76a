import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from designs import FORMULA, simulate
from oracles import LAWS
from scipy import optimize
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from rfprobit import InputError, KernelProbit


def waves(n, seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {"a": rng.normal(size=n), "b": 100 * rng.normal(size=n), "g": rng.choice(list("pqr"), n)}
    )
    index = np.sin(1.5 * data.a) + 0.5 * (data.g == "q")
    return data.assign(y=(index > rng.normal(size=n)) * 1, w=rng.uniform(0.5, 2, n))


@pytest.mark.parametrize("link", LAWS)
def test_at_full_rank_it_is_the_penalised_maximum_of_the_representer_theorem(link):
    data, new, law = waves(80, 0), waves(20, 1), LAWS[link]
    res = KernelProbit.from_formula("y ~ a + b + g", data, link=link, weights="w").fit(
        bandwidth=1.3, penalty=0.4, seed=1
    )

    numbers = data[["a", "b"]]
    spread = numbers.clip(
        *(numbers.quantile(q, interpolation="nearest") for q in (0.01, 0.99)), axis=1
    ).std(ddof=0)

    def kernel(rows):
        points = [
            np.column_stack([f[["a", "b"]] / spread, pd.get_dummies(f.g)]) for f in (rows, data)
        ]
        return np.exp(-cdist(*(p.astype(float) for p in points), "sqeuclidean") / (2 * 1.3**2))

    root = np.linalg.cholesky(kernel(data))

    def objective(params):
        index = params[0] + root @ params[1:]
        likelihood = np.where(data.y, law.logcdf(index), law.logsf(index))
        return 0.4 * params[1:] @ params[1:] - likelihood @ data.w / data.w.mean()

    best = optimize.minimize(objective, np.zeros(81), tol=1e-9).x
    expected = best[0] + kernel(new) @ np.linalg.solve(root.T, best[1:])
    assert res.predict(new, which="linear").to_numpy() == pytest.approx(expected, abs=2e-3)


def test_out_of_fold_values_are_close_to_real_refits_and_keep_clusters_whole():
    data = waves(400, 2).assign(cluster=np.arange(400) // 4)
    options = {"bandwidth": 1.5, "penalty": 0.5, "seed": 1}
    res = KernelProbit.from_formula("y ~ a + b", data, groups="cluster").fit(**options)
    for rows in res._fit.learner.folds[:3]:
        assert (data.cluster[rows].value_counts() == 4).all()
        refit = KernelProbit.from_formula("y ~ a + b", data.drop(rows)).fit(**options)
        error = abs(res.predict()[rows] - refit.predict(data.loc[rows])).mean()
        assert error < abs(res.predict(data.loc[rows]) - refit.predict(data.loc[rows])).mean() / 3
    assert res.tuning.oob_loss.item() == pytest.approx(res.oob_loss) == -res.llf / 400


def test_defaults_beat_the_published_index_error_on_any_threads():
    # Zhang (2024), Table 1: 0.6435 at n = 1,000.
    (data, _), (new, index) = simulate("1", 1000, 0), simulate("1", 3000, 1)
    model = KernelProbit.from_formula(FORMULA, data)
    res = model.fit(rank=200, seed=1, n_jobs=3)
    assert np.mean(abs(res.predict(new, which="linear") - index)) < 0.6435
    assert res.tuning.oob_loss[res.tuning.chosen].item() == pytest.approx(res.oob_loss)
    assert model.fit(**res.settings).predict(new).to_numpy() == pytest.approx(
        res.predict(new).to_numpy(), abs=1e-3
    )
    assert model.fit(rank=200, seed=1, n_jobs=1).predict(new).equals(res.predict(new))


def test_summary_effects_and_importance():
    data = waves(3000, 3)
    res = KernelProbit.from_formula("y ~ a + b + g", data).fit(rank=100, seed=1)
    a = np.random.default_rng(0).normal(size=200_000)
    true = np.mean(ndtr(np.sin(1.5 * a) + 0.5) - ndtr(np.sin(1.5 * a)))
    for effects in (res.get_margeff(), res.get_margeff(debias=False)):
        assert (
            abs(effects.params[1:] - [0, true, 0]) < 3 * effects.bse[1:]
        ).all() and effects.bse.max() < 0.025
    assert res.importance().relative.a == 1 and abs(res.importance().relative.b) < 0.03
    text = str(res.summary())
    assert "Kernel Probit Results" in text and "g[T.q]" in text and "out of fold" in text
    assert str(pickle.loads(pickle.dumps(res)).summary()) == text


def test_a_saturated_fit_has_the_errors_of_a_probit():
    data = waves(3000, 4)
    res = KernelProbit.from_formula("y ~ g", data).fit(bandwidth=1, penalty=1e-4, seed=1)
    theirs = smf.probit("y ~ g", data).fit(disp=0)
    found = res.get_prediction(data[:9]).summary_frame()
    assert found.to_numpy() == pytest.approx(
        theirs.get_prediction(data[:9]).summary_frame().to_numpy(), rel=0.02
    )
    assert res.get_margeff(debias=False).bse.tolist() == pytest.approx(
        theirs.get_margeff(dummy=True).margeff_se, rel=0.05
    )


def test_separation_constants_and_bad_arguments():
    data = waves(60, 5).assign(y=lambda x: (x.a > 0) * 1, c=3.0)
    model = KernelProbit.from_formula("y ~ a + c", data)
    assert np.array_equal(model.fit(seed=1).predict(data, which="class"), data.y)
    with pytest.raises(InputError, match="bandwidth must be a number from"):
        model.fit(bandwidth=0)


@pytest.mark.parametrize(
    ("n", "events", "seed"), [(300, 3, 0), (300, 3, 1), (300, 3, 2), (500, 5, 3), (1000, 10, 4)]
)
def test_rare_noise_is_not_mistaken_for_a_fit(n, events, seed):
    x, new = np.random.default_rng(seed).normal(size=(2, n, 3))
    y = (np.arange(n) < events) * 1
    res = KernelProbit(y, x).fit(rank=150, seed=1)
    assert res.prsquared < 0.1 and res.evaluate((y, new)).log_loss < -1.5 * res.llnull / n


def test_one_outlier_does_not_flatten_a_variable():
    data, new = waves(600, 6), waves(2000, 7)
    losses = [
        KernelProbit.from_formula("y ~ a + b", frame).fit(rank=60, seed=1).evaluate(new).log_loss
        for frame in (data, data.assign(a=data.a.mask(data.index == 0, 9999)))
    ]
    assert losses[1] == pytest.approx(losses[0], rel=0.01)
