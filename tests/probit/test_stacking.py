import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from designs import FORMULA, simulate
from oracles import LAWS
from scipy import stats

from rfprobit import StackedProbit, montecarlo
from rfprobit.engine.prediction.interpolate import Lookup
from rfprobit.families import Binary
from rfprobit.learners.additive.smooth import fit_smooth
from rfprobit.learners.data import Data
from rfprobit.learners.stack.weighing import choose_weights


@pytest.fixture(scope="module")
def stacked():
    return StackedProbit.from_formula(FORMULA, simulate("1", 2000, 0)[0]).fit(seed=1, n_jobs=2)


def test_it_halves_the_published_error_and_reports_an_honest_loss(stacked):
    # Zhang (2024), Table 1: the better of the forest's 0.6406 and the kernel's 0.5241.
    new, index = simulate("1", 4000, 1)
    assert np.mean(abs(stacked.predict(new, which="linear") - index)) < 0.5241 / 2
    assert stacked.oob_loss == pytest.approx(stacked.evaluate(new).log_loss, abs=0.025)
    assert stacked.weights.min() >= 0
    assert stacked.weights.filter(like="splines").sum() > 0.7


def test_the_summary_shows_each_learner_and_effects(stacked):
    text = str(stacked.summary())
    for learner, weight, loss, _ in stacked.tuning.itertuples(index=False):
        line = next(line for line in text.splitlines() if line.startswith(learner + "  "))
        assert line.split()[-2:] == [f"{weight:.3f}", f"{loss:.4f}"]
    assert f"{stacked.get_margeff().bse['x1']:.4f}" in text
    assert stacked.importance().importance.idxmin() in ("x3", "x8")


def test_the_folds_give_errors_for_predictions_and_for_effects_at_a_point(stacked):
    new = simulate("1", 300, 2)[0]
    frame = stacked.get_prediction(new, which="linear").summary_frame()
    assert frame.predicted.equals(stacked.predict(new, which="linear"))
    by_fold = [fit.index(new.to_numpy().T[:10].copy()) for fit in stacked._fit.cross_fit.folds.fits]
    assert frame.se.to_numpy() == pytest.approx(2 * np.std(by_fold, axis=0))
    margin = (frame.ci_upper - frame.predicted) / frame.se
    assert margin.to_numpy() == pytest.approx(stats.t(4).ppf(0.975))

    point = {"at": "zero", "atexog": {"x7": 0.5}}
    at = stacked.get_margeff(**point, variables="x2", contrasts={"x2": (-0.5, 0.5)})
    ends = np.zeros((10, 2))
    ends[1], ends[6] = [-0.5, 0.5], 0.5
    truth = np.diff(stats.norm.cdf(0.91 * np.sin(np.pi * ends[1] * ends[6]))).item()  # 0.48
    assert at.params.item() == pytest.approx(truth, rel=0.2)
    changes = [
        np.diff(stats.norm.cdf(fit.index(ends))) for fit in stacked._fit.cross_fit.folds.fits
    ]
    margin = np.ptp(at.conf_int().to_numpy()) / 2
    assert margin == pytest.approx(stats.t(4).ppf(0.975) * 2 * np.std(changes), rel=0.01)


@pytest.mark.parametrize("link", LAWS)
def test_a_linear_truth_gets_nearly_the_linear_fit(link):
    rng = np.random.default_rng(3)
    x = pd.DataFrame(rng.normal(size=(1500, 3)), columns=list("abc"))
    y = 1 * (x @ [0.8, -0.5, 0.3] > LAWS[link].rvs(size=1500, random_state=rng))
    links = sm.families.links
    kind = {"probit": links.Probit, "logit": links.Logit, "cloglog": links.CLogLog}[link]
    theirs = sm.GLM(y, sm.add_constant(x), sm.families.Binomial(kind())).fit().fittedvalues
    assert np.mean(abs(StackedProbit(y, x, link=link).fit(seed=1).predict(x) - theirs)) < 0.012


def test_weights_groups_levels_and_gaps_on_any_threads():
    rng, n = np.random.default_rng(4), 600
    data = pd.DataFrame({"a": rng.normal(size=n), "g": rng.choice(list("pqrs"), n)})
    data = data.assign(w=rng.uniform(0.5, 2, n), cluster=np.arange(n) // 3)
    gap = rng.random(n) < 0.3
    data["y"] = 1 * (np.where(gap, 1.5, data.a) - (data.g == "q") > rng.normal(size=n))
    data["a"] = data.a.mask(gap)
    model = StackedProbit.from_formula("y ~ .", data, weights="w", groups="cluster", missing="keep")
    res, new = model.fit(seed=1, n_jobs=1), pd.DataFrame({"a": [np.nan, 0, 0], "g": list("ppq")})
    assert res.predict(new, which="linear").to_numpy() == pytest.approx([1.5, 0, -1], abs=0.45)
    again = model.fit(seed=1, n_jobs=3)
    assert again.predict(new).equals(res.predict(new))
    assert again.predict().equals(res.predict())
    assert all(
        (data.cluster[rows].value_counts() == 3).all() for rows in res._fit.cross_fit.folds.rows
    )


def test_weights_match_a_probit_where_no_bound_binds_and_drop_what_does_not_pay():
    rng = np.random.default_rng(5)
    z = rng.normal(size=(20_000, 4))
    y = 1.0 * (z @ [0.6, 0.4, -0.3, 0] + 0.2 > rng.normal(size=len(z)))
    found = choose_weights(z, y, np.ones(len(y)), Binary())
    expected = sm.Probit(y, np.c_[z[:, :2], np.ones(len(y))]).fit(disp=0).params
    assert found[[0, 1, 4]] == pytest.approx(expected, abs=0.002)
    assert found[2] == found[3] == 0


def test_lookups_equal_numpys_interpolation():
    rng = np.random.default_rng(6)
    knots, table = np.sort(rng.normal(size=13)), rng.normal(size=(14, 2))
    values = np.r_[2 * rng.normal(size=200), knots, np.nan]
    found = Lookup(0, knots, table).at(values[None])
    assert found[:-1, 1] == pytest.approx(np.interp(values[:-1], knots, table[:-1, 1]))
    assert np.array_equal(found[-1], table[-1])


def test_outliers_in_twin_columns_do_not_throw_the_smooth_fits():
    rng = np.random.default_rng(7)
    x = rng.gamma(8, size=1500) + rng.normal(size=(3, 1500)) * [[0.3], [0.3], [9]]
    y = 1.0 * (x[0] / 4 - 3.2 > rng.normal(size=1500))
    x[:2, :3], y[:3] = [[300, 90, 0], [300, 0, 90]], [1, 0, 1]
    for fit in fit_smooth(Data.of(x, y, np.zeros(3, int)), Binary(), 1):
        losses = -Binary().log_likelihoods(fit.index(x), y)
        assert losses.mean() < stats.bernoulli(y.mean()).entropy()
        assert losses.max() < 12


def test_both_are_monte_carlo_methods():
    run = montecarlo.run(["2b"], [500], ["probit", "boosted", "stacked"], reps=1, seed=1)
    errors = run.table.query("metric == 'index_mae'").set_index("method").value
    assert max(errors.boosted, errors.stacked) < errors.probit
