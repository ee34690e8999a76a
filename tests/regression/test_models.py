"""The boosted and the stacked regression, as users meet them."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from rfprobit import BoostedRegression, CRTrees, InputError, StackedRegression, compare

FORMULA = "y ~ a + b + d + noise"
each_model = pytest.mark.parametrize("model", [BoostedRegression, StackedRegression])


def sample(n, seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.uniform(-2, 2, (n, 3)), columns=["a", "b", "noise"])
    data["d"] = 1 * (data.b + 2 * rng.normal(size=n) > 0)
    mean = 100 + 2 * data.a + 3 * np.cos(2 * data.b) + 1.5 * data.d
    return data.assign(y=mean + rng.normal(size=n)), mean


@pytest.fixture(scope="module", params=[BoostedRegression, StackedRegression])
def res(request):
    return request.param.from_formula(FORMULA, sample(1000, 0)[0]).fit(seed=1)


def test_it_beats_a_forest_and_reports_an_honest_error(res):
    new, mean = sample(4000, 1)
    forest = CRTrees.from_formula(FORMULA, sample(1000, 0)[0]).fit_forest(n_trees=100, seed=1)
    assert np.std(res.predict(new) - mean) < 0.8 * np.std(forest.predict(new) - mean)
    assert res.oob_error == pytest.approx(res.evaluate(new).rmse, rel=0.06)
    assert res.rsquared == pytest.approx(1 - np.mean(res.resid_response**2) / res.model.endog.var())
    assert res.importance().importance.idxmin() == "noise"


def test_effects_are_those_of_the_true_linear_model(res):
    ols = smf.ols("y ~ a + np.cos(2 * b) + d + noise", sample(1000, 0)[0]).fit()
    effects, names = res.get_margeff(), ["a", "d", "noise"]
    assert (abs(effects.params[names] - ols.params[names]) < 2 * effects.bse[names]).all()
    assert effects.bse["d"] == pytest.approx(ols.bse["d"], rel=0.3)
    assert f"{effects.params['d']:.4f}" in str(res.summary())
    assert f"{effects.params['d']:.4f}" in str(compare([ols, res]))


def test_intervals_and_plots_show_the_predictions(res):
    new = sample(20, 2)[0]
    frame = res.get_prediction(new).summary_frame()
    assert frame.predicted.equals(res.predict(new))
    assert ((frame.ci_lower < frame.predicted) & (frame.predicted < frame.ci_upper)).all()
    plt.switch_backend("Agg")
    drawn = res.plot_partial_dependence("b").axes[0].lines[0].get_ydata()
    assert drawn == pytest.approx(res.partial_dependence("b").predicted.to_numpy())
    assert res.plot_importance().axes and res.plot_tuning().axes
    plt.close("all")


def test_its_settings_give_it_again_on_any_threads(res):
    new = sample(20, 2)[0]
    assert res.model.fit(**res.settings, n_jobs=3).predict(new).equals(res.predict(new))


@each_model
def test_weights_groups_and_gaps(model):
    rng, n = np.random.default_rng(4), 900
    data = pd.DataFrame({"a": rng.normal(size=n), "d": rng.integers(2, size=n)})
    data = data.assign(w=np.tile([1, 1, 8], n // 3), firm=np.arange(n) // 3)
    gap = rng.random(n) < 0.3
    data["y"] = np.where(gap, 3, data.a) + data.d * (data.w == 8) + rng.normal(0, 0.3, n)
    data["a"] = data.a.mask(gap)
    res = model.from_formula("y ~ .", data, weights="w", groups="firm", missing="keep").fit(seed=1)
    new = pd.DataFrame({"a": [np.nan, 0, 0], "d": [0, 0, 1]})
    assert res.predict(new).to_numpy() == pytest.approx([3, 0, 0.8], abs=0.2)
    assert res.get_margeff().params["d"] == pytest.approx(0.8, abs=0.08)  # 1/3 without weights
    assert all(
        (data.firm[rows].value_counts() == 3).all() for rows in res._fit.cross_fit.folds.rows
    )


@each_model
def test_a_constant_outcome_is_predicted_and_text_is_refused(model):
    data = sample(60, 3)[0]
    res = model.from_formula(FORMULA, data.assign(y=7.0)).fit(seed=1)
    assert res.predict(data).to_numpy() == pytest.approx(7)
    with pytest.raises(InputError, match="must be numeric"):
        model.from_formula(FORMULA, data.assign(y=np.where(data.d, "yes", "no")))


def test_a_regression_takes_no_shift():
    with pytest.raises(InputError, match='shift must be 0 or "auto"'):
        BoostedRegression.from_formula(FORMULA, sample(60, 3)[0]).fit(shift=1)
