"""What is made from the effects: influence, tests, ratios, curves, balance and sensitivity."""

import pickle
from functools import cache
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, logit, ndtr
from statsmodels.stats.weightstats import DescrStatsW

from rfprobit import (
    BoostedProbit,
    BoostedRegression,
    CRTrees,
    InputError,
    KernelProbit,
    RFProbit,
    StackedProbit,
    compare,
    load,
)

FOREST = {"n_trees": 100, "mtry": 2, "minsize": 20, "seed": 1}


def survey(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    x, z, noise, shock = rng.standard_normal((4, n_rows))
    data = pd.DataFrame({"x": x, "z": z, "arm": rng.choice(["a", "b", "<c>"], n_rows)})
    data = data.assign(d=1 * (rng.random(n_rows) < expit(0.8 * x)), firm=np.arange(n_rows) // 10)
    data = data.assign(w=rng.uniform(0.5, 2, n_rows), gap=data.z.mask(rng.random(n_rows) < 0.1))
    data["y"] = 1 * (index(data) > noise)
    data["wage"] = 5 + 0.5 * data.d + x + 0.5 * z + shock
    return data.set_axis([f"row {i}" for i in range(n_rows)])


def index(data):
    return -0.5 + 0.6 * data.d + 0.5 * data.x + 0.4 * (data.arm == "b")


DATA = survey(4000)


@cache
def probit(**options):
    return RFProbit.from_formula("y ~ d + x + z + arm", DATA, **options).fit(**FOREST)


@pytest.fixture(autouse=True)
def no_windows():
    plt.switch_backend("Agg")
    yield
    plt.close("all")


def is_near(effects, truth):
    return (abs(effects.params - truth) < 3 * effects.bse).all()


@pytest.mark.parametrize("options", [{}, {"weights": "w", "groups": "firm"}])
def test_the_errors_are_those_of_the_mean_influence(options):
    effects = probit(**options).get_margeff()
    assert effects.influence.index.equals(DATA.index)
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": DATA.firm}} if options else {}
    for name, values in effects.influence.items():
        mean = smf.ols("v ~ 1", values.to_frame("v")).fit(**robust)
        assert mean.bse.iloc[0] == pytest.approx(effects.bse[name], rel=0.05)
    with pytest.raises(InputError, match="plug-in has no influence"):
        _ = probit().get_margeff(variables="d", debias=False).influence


def test_the_influence_in_an_experiment_is_that_of_least_squares():
    res = CRTrees.from_formula("wage ~ d + x + z + arm", DATA).fit_forest(**FOREST)
    ols = smf.ols("wage ~ d + x + z + arm", DATA).fit()
    expected = (np.linalg.pinv(ols.model.exog)[-1] * ols.resid) * len(DATA)
    found = res.get_margeff(variables="z").influence.z
    assert np.polyfit(expected, found, 1)[0] == pytest.approx(1, abs=0.1)


def test_a_combination_is_the_contrast_that_it_spells():
    res = probit(weights="w", groups="firm")
    effects = res.get_margeff(variables="arm")
    test = effects.t_test("arm[T.b] - arm[T.a] = 0.1")
    direct = res.get_margeff(variables="arm", contrasts={"arm": ("a", "b")})
    assert_allclose(test.effect, direct.params, atol=0.05 * direct.bse.iloc[0])
    assert_allclose(test.sd, np.sqrt([-1, 1] @ effects.cov_params() @ [-1, 1]))
    t = stats.t(effects.details.df.min(), test.effect[0], test.sd[0])
    assert_allclose(test.conf_int(0.1).iloc[0], t.interval(0.9))
    assert test.pvalue == pytest.approx(2 * min(t.cdf(0.1), t.sf(0.1)))
    assert test.pvalue == pytest.approx(effects.wald_test(([[-1, 1]], [0.1])).pvalue)
    assert_allclose(test.influence.iloc[:, 0], effects.influence @ [-1, 1])
    assert test.labels == ["arm[T.b] - arm[T.a] = 0.1"]
    with pytest.raises(InputError, match="cannot be read"):
        effects.t_test("arm[T.q]")


def test_subgroups_can_be_compared_and_know_their_rows():
    effects = probit().get_margeff(variables="d", by="arm")
    test = effects.t_test("d | b - d | a")
    assert test.effect == pytest.approx(effects.params["d", "b"] - effects.params["d", "a"])
    assert effects.rows["d"].equals(pd.get_dummies(DATA.arm).rename_axis(columns="arm"))
    assert test.rows.iloc[:, 0].equals(DATA.arm != "<c>")


def test_trimming_keeps_the_rows_with_a_middling_propensity():
    effects, chance = probit().get_margeff(variables="d", trim=0.25), probit().propensity("d")
    kept = effects.rows.d
    assert kept.sum() == effects.details.nobs.d < 0.9 * len(DATA)
    assert (kept == chance.between(0.25, 0.75)).mean() > 0.99


@pytest.mark.parametrize(("method", "scale"), [("ratio", np.log), ("oddsratio", logit)])
def test_ratios_are_of_the_two_average_probabilities(method, scale):
    res = probit(weights="w")
    ratio, means = res.get_margeff(variables="d", method=method), res.partial_dependence("d")
    assert ratio.params.d == pytest.approx(np.exp(np.diff(scale(means.predicted))[0]), rel=0.01)
    true = [np.average(ndtr(index(DATA.assign(d=d))), weights=DATA.w) for d in (0, 1)]
    assert is_near(ratio, np.exp(np.diff(scale(true))[0]))
    low, high = ratio.conf_int().loc["d"]
    assert np.sqrt(low * high) == pytest.approx(ratio.params.d)
    assert ratio.tvalues.d == pytest.approx(np.log(ratio.params.d) * ratio.params.d / ratio.bse.d)
    assert ratio.wald_test().pvalue == pytest.approx(ratio.pvalues.d)


def test_ratios_without_covariates_are_those_of_the_table():
    data = DATA.assign(d=1 * (DATA.arm == "b"))
    res, linear = RFProbit.from_formula("y ~ d", data).fit(seed=1), smf.logit("y ~ d", data).fit()
    table = compare([res, linear], method="oddsratio")
    odds = np.exp(linear.params.d)
    assert_allclose(table.params.loc["d"], [odds, odds], rtol=0.02)
    assert table.bse.iloc[0, 1] == pytest.approx(odds * linear.bse.d)
    assert table.bse.iloc[0, 0] == pytest.approx(odds * linear.bse.d, rel=0.05)


def test_a_slope_has_no_ratio():
    assert probit().get_margeff(method="ratio").labels == ["d", "arm[T.a]", "arm[T.b]"]
    assert probit().get_margeff(method="ratio", contrasts={"x": (0, 1)}).params.x > 1.2
    with pytest.raises(InputError, match="'x' has a slope"):
        probit().get_margeff(variables=["d", "x"], method="ratio")


@pytest.mark.parametrize("options", [{}, {"at": "mean"}, {"method": "ratio", "by": "arm"}])
def test_a_list_in_atexog_gives_a_row_for_each_value(options):
    def at(x):
        return probit().get_margeff(variables=["d", "arm"], atexog={"x": x, "z": 0}, **options)

    both = at([-1, 1])
    for x in (-1, 1):
        assert_allclose(both.summary_frame().xs(x, level="x"), at(x).summary_frame(), rtol=1e-6)


def test_effects_along_a_variable_are_drawn_along_it_and_compared():
    effects = probit().get_margeff(variables="d", atexog={"x": np.array([-1, 0, 1])})
    assert is_near(
        effects,
        [
            ndtr(index(DATA.assign(x=x, d=1))).mean() - ndtr(index(DATA.assign(x=x, d=0))).mean()
            for x in (-1, 0, 1)
        ],
    )
    assert_allclose(effects.plot().axes[0].lines[0].get_xydata().T, [[-1, 0, 1], effects.params])
    linear = smf.probit("y ~ d + x + z + arm", DATA).fit()
    table = compare([effects, linear], atexog={"x": [-1, 0, 1]}, variables="d")
    changes = [linear.predict(DATA.assign(x=1, d=d)).mean() for d in (0, 1)]
    assert table.params.loc["d | 1"].tolist() == pytest.approx(
        [effects.params["d", 1], *np.diff(changes)]
    )


def test_each_subgroup_has_its_curve():
    curves = probit().partial_dependence("x", [-1, 0, 1], by="arm")
    true = [ndtr(index(DATA[DATA.arm == arm].assign(x=x))).mean() for x, arm in curves.index]
    assert (abs(curves.predicted - true) < 3 * curves.se + 0.01).all()
    drawn = [line.get_ydata() for line in curves.plot().axes[0].lines]
    assert_allclose(drawn, curves.predicted.unstack().T)
    assert len(probit().plot_partial_dependence("x", 3, by="d").axes[0].lines) == 2


def test_propensities_are_near_the_true_ones():
    assert abs(probit().propensity("d") - expit(0.8 * DATA.x)).mean() < 0.05
    arms = probit().propensity("arm")
    assert list(arms) == ["<c>", "a", "b"] and abs(arms - 1 / 3).mean(axis=None) < 0.05
    with pytest.raises(InputError, match="no propensity"):
        probit().propensity("x")


@pytest.mark.parametrize("on", ["all", "treated"])
def test_balance_is_the_weighted_difference_in_pooled_deviations(on):
    res = probit(weights="w")
    chance, table = res.propensity("d"), res.balance("d", on)
    weights = DATA.w / chance.where(DATA.d == 1, 1 - chance) * (chance if on == "treated" else 1)
    for name, values in {"x": DATA.x, "arm[b]": 1.0 * (DATA.arm == "b")}.items():
        before, after = (
            [DescrStatsW(values[DATA.d == d], own[DATA.d == d]) for d in (0, 1)]
            for own in (DATA.w, weights)
        )
        pooled = np.sqrt((before[0].var + before[1].var) / 2)
        assert_allclose(table.loc[name], [(b.mean - a.mean) / pooled for a, b in (before, after)])
    assert table.before.x > 0.6 and abs(table.after.x) < 0.1


def test_the_overlap_plot_has_both_groups():
    chance = probit().propensity("d")
    above, below = probit().plot_overlap("d", bins=10).axes[0].patches
    for bars, d in ((above, 1), (below, 0)):
        heights, edges, _ = bars.get_data()
        assert_allclose(
            abs(heights), np.histogram(chance[DATA.d == d], edges)[0] / sum(DATA.d == d)
        )
    assert len(probit().plot_overlap("arm").axes) == 3


def test_sensitivity_in_a_linear_model_is_that_of_cinelli_and_hazlett():
    rng = np.random.default_rng(0)
    x, z, u, v = rng.standard_normal((4, 5000))
    data = pd.DataFrame({"x": x, "z": z, "d": 0.4 * x + u})
    data["y"] = 0.3 * data.d + 0.5 * x + z + v
    effects = (
        CRTrees.from_formula("y ~ d + x + z", data).fit_forest(**FOREST).get_margeff(variables="d")
    )
    table = effects.sensitivity(["x", "z"]).loc["d"]
    ols = smf.ols("y ~ d + x + z", data).fit()
    for name, t in (("rv", ols.tvalues.d), ("rv_alpha", ols.tvalues.d - 1.96)):
        f2 = t**2 / ols.df_resid
        assert table[name].x == pytest.approx((np.sqrt(f2**2 + 4 * f2) - f2) / 2, rel=0.05)
    assert table.r2_y.x == pytest.approx(ols.tvalues.x**2 / ols.df_resid, rel=0.2)
    first = smf.ols("d ~ x + z", data).fit()
    assert table.r2_d.x == pytest.approx(first.tvalues.x**2 / first.df_resid, abs=0.02)
    # Leaving out x biases the effect by nearly its bound. z predicts the outcome alone.
    bias = smf.ols("y ~ d + z", data).fit().params.d - ols.params.d
    assert 0.8 * bias < table.upper.x - table.effect.x < 1.35 * bias
    assert table.r2_y.z > 0.8 and table.r2_d.z < 0.02
    with pytest.raises(InputError, match="not the effect's own"):
        effects.sensitivity("d")


FITS = {
    "booster": lambda data, **o: BoostedProbit.from_formula(
        "y ~ d + x + gap + arm", data, missing="keep", **o
    ).fit(n_trees=30, maxdepth=2, seed=1),
    "stack": lambda data, **o: StackedProbit.from_formula("y ~ d + x + arm", data, **o).fit(seed=1),
    "regression": lambda data, **o: BoostedRegression.from_formula(
        "wage ~ d + x + arm", data, **o
    ).fit(n_trees=30, maxdepth=2, seed=1),
    "kernel": lambda data, **o: KernelProbit.from_formula("y ~ d + x + arm", data, **o).fit(
        rank=20, seed=1
    ),
    "classes": lambda data, **o: CRTrees.from_formula(
        "arm ~ d * x + gap", data, missing="keep", **o
    ).fit_forest(**FOREST),
    "lines": lambda data, **o: CRTrees.from_formula(
        "wage ~ d + arm", data, regressors="x", **o
    ).fit_forest(**FOREST),
}


@pytest.mark.parametrize("name", FITS)
def test_every_estimator_says_the_same_after_loading_with_its_data(name, tmp_path):
    data = DATA.iloc[:500].assign(d=DATA.d.mask(DATA.z > 2))
    res = FITS[name](data, weights="w", groups="firm")
    res.save(tmp_path / "fit")

    def tables(res):
        effects = res.get_margeff()
        yield from (effects.details, effects.influence, effects.rows, res.propensity("d"))
        yield from (
            res.balance("d"),
            effects.sensitivity("x"),
            res.partial_dependence("x", 3, by="d"),
        )
        yield res.get_margeff(variables="d", method="ratio", atexog={"x": [0, 1]}).summary_frame()

    for live, loaded in zip(tables(res), tables(load(tmp_path / "fit", data)), strict=True):
        assert live.equals(loaded) and live.notna().to_numpy().mean() > 0.75
        if hasattr(live, "summary"):
            page = ElementTree.fromstring(f"<div>{live.summary().as_html()}</div>")
            assert len(list(page.iter("tr"))) == 1 + len(live)
    bare = load(tmp_path / "fit").get_margeff()
    assert bare.conf_int().equals(res.get_margeff().conf_int())
    assert pickle.loads(pickle.dumps(res.get_margeff())).rows.equals(res.get_margeff().rows)
    with pytest.raises(InputError, match="needs the estimation sample"):
        _ = bare.influence
