import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from scipy.special import ndtr

from rfprobit import CRTrees, InputError, RFProbit

FIXED = {"n_trees": 60, "mtry": 2, "minsize": 60, "seed": 1}
FORMULA = "y ~ a + b + d + k + g"


def index(x):
    return 0.5 * x.a - 0.3 * x.b**2 + x.d * (0.5 + 0.5 * x.b) + 0.1 * x.k + 0.6 * (x.g == "r") - 0.4


def sample(n, seed):
    rng = np.random.default_rng(seed)
    b, e, u, v = rng.normal(size=(4, n))
    x = pd.DataFrame({"a": e + 0.5 * np.abs(b), "b": b, "d": (0.6 * b > u) * 1})
    x = x.assign(k=rng.binomial(8, 0.5, n), g=rng.choice(list("pqr"), n))
    return x.assign(y=(index(x) > v) * 1, z=index(x) + v)


POPULATION = sample(400_000, 99)


def true_mean(rows=POPULATION, **changed):
    return ndtr(index(rows.assign(**changed))).mean()


def assert_close(effects, expected, largest_se):
    """Within sampling error of the truth, with errors small enough for that to mean something."""
    assert (abs(effects.params - expected) < 3.2 * effects.bse).all(), effects
    assert (effects.bse < largest_se).all()


@pytest.fixture(scope="module")
def data():
    return sample(8000, 0)


@pytest.fixture(scope="module")
def res(data):
    return RFProbit.from_formula(FORMULA, data).fit(penalty=0.5, **FIXED)


@pytest.mark.parametrize("kind", ["probit", "logit", "cloglog", "classification", "transforms"])
def test_effects_by_variable_recover_the_truth(data, kind):
    if kind == "classification":
        fitted = CRTrees.from_formula(FORMULA, data).fit_forest(**FIXED)
    else:
        formula = (
            "y ~ np.exp(a / 3) + b + I(b**2) + b:d + k + C(g)" if kind == "transforms" else FORMULA
        )
        link = "probit" if kind == "transforms" else kind
        fitted = RFProbit.from_formula(formula, data, link=link).fit(penalty=0.5, **FIXED)
    x = POPULATION
    expected = {name: (true_mean(**{name: x[name] + 0.01}) - true_mean()) / 0.01 for name in "ab"}
    expected |= {
        "d": true_mean(d=1) - true_mean(d=0),
        "k": (true_mean(k=x.k + 1) - true_mean(k=x.k - 1)) / 2,
    }
    expected |= {"g[T.q]": 0.0, "g[T.r]": true_mean(g="r") - true_mean(g="p")}
    effects = fitted.get_margeff()
    assert effects.params.index.tolist() == list(expected)
    assert_close(effects, pd.Series(expected), 0.016)
    assert effects.details.step["k"] == 1 and effects.details.step["a"] == pytest.approx(
        data.a.std() / 8, rel=0.1
    )


def test_a_linear_truth_gives_statsmodels_effects_and_errors():
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(5000, 2)), columns=["a", "b"]).assign(
        d=rng.integers(0, 2, 5000)
    )
    data["z"] = 0.5 * data.a - 0.3 * data.b + 0.4 * data.d + rng.normal(size=5000)
    data["y"] = (data.z > 0) * 1
    probit = smf.probit("y ~ a + b + d", data).fit(disp=0).get_margeff(dummy=True).summary_frame()
    ols = smf.ols("z ~ a + b + d", data).fit()
    ours = RFProbit.from_formula("y ~ a + b + d", data).fit(n_trees=100, seed=1).get_margeff()
    assert ours.summary_frame().columns.equals(probit.columns)
    lines = (
        CRTrees.from_formula("z ~ a + b + d", data).fit_forest(n_trees=100, seed=1).get_margeff()
    )
    for effects, params, se in [
        (ours, probit["dy/dx"], probit["Std. Err."]),
        (lines, ols.params[1:], ols.bse[1:]),
    ]:
        assert (abs(effects.params - params) < 0.8 * se).all()
        assert (effects.bse / se).between(0.95, 1.2).all()


def test_contrasts_subgroups_and_held_values(data, res):
    contrast = res.get_margeff(variables="b", contrasts={"b": (-1, 0.5), "g": ("r", "q")})
    assert_close(
        contrast, [true_mean(b=0.5) - true_mean(b=-1), true_mean(g="q") - true_mean(g="r")], 0.03
    )
    for by, groups in [
        ("d", POPULATION.d),
        (data.b > 0, POPULATION.b > 0),
        (data.b.to_numpy() > 0, POPULATION.b > 0),
    ]:
        expected = [
            true_mean(rows, d=1) - true_mean(rows, d=0) for _, rows in POPULATION.groupby(groups)
        ]
        assert_close(res.get_margeff(variables="d", by=by), expected, 0.022)
    assert res.get_margeff(variables="d", by="d").wald_test([[1, -1]]).pvalue < 1e-3
    held = res.get_margeff(variables="d", atexog={"b": 1.0})
    assert_close(held, true_mean(d=1, b=1.0) - true_mean(d=0, b=1.0), 0.03)


@pytest.mark.parametrize("method", ["dyex", "eydx", "eyex"])
def test_elasticities_are_those_of_the_true_mean(method):
    rng = np.random.default_rng(2)
    data = pd.DataFrame({"a": rng.gamma(9, 1 / 3, 3000), "b": rng.normal(size=3000)})
    mean = 10 + 2 * data.a + data.b
    res = CRTrees.from_formula("z ~ a + b", data.assign(z=mean + rng.normal(size=3000))).fit_forest(
        **FIXED
    )
    expected = np.mean(
        2 * (data.a if method.endswith("ex") else 1) / (mean if method.startswith("ey") else 1)
    )
    assert_close(res.get_margeff(method=method, variables="a"), expected, 0.03 * expected)


def test_class_effects_sum_to_zero_and_recover_the_truth(data):
    frame = data.assign(kind=pd.cut(data.z, [-99, -0.5, 0.7, 99], labels=["low", "mid", "top"]))
    res = CRTrees.from_formula("kind ~ a + b + d + k + g", frame).fit_forest(**FIXED)
    effects = res.get_margeff(variables="d")

    def shares(d):
        return np.diff(
            [0, *(ndtr(cut - index(POPULATION.assign(d=d))).mean() for cut in (-0.5, 0.7)), 1]
        )

    assert effects.params.index.tolist() == [("d", "low"), ("d", "mid"), ("d", "top")]
    assert_close(effects, shares(1) - shares(0), 0.016)
    assert effects.params.sum() == pytest.approx(0, abs=1e-12) and effects.wald_test().df == 2
    assert res.partial_dependence("d").predicted.groupby("d").sum().tolist() == pytest.approx(
        [1, 1]
    )
    assert "d | top" in str(res.summary())


def test_partial_dependence_follows_the_truth(res):
    for name, grid in [("b", [-1.5, -0.5, 0, 1]), ("g", None)]:
        found = res.partial_dependence(name, grid)
        expected = [true_mean(**{name: value}) for value in found.index]
        assert (abs(found.predicted - expected) < 3.2 * found.se).all() and (found.se < 0.03).all()
    assert len(res.partial_dependence("a")) == 20 and found.index.tolist() == list("pqr")


@pytest.mark.parametrize("se", ["jab", "ij"])
def test_the_plug_in_is_the_papers_difference_of_predictions(se):
    data = sample(300, 1)
    res = RFProbit.from_formula("y ~ a*d + b + g", data).fit(n_trees=400, seed=1)

    def mean(rows=data, **changed):
        return res.predict(rows.assign(**changed)).mean()

    found = res.get_margeff(variables=["d", "g"], contrasts={"a": (0, 1)}, debias=False, se=se)
    expected = [
        mean(d=1) - mean(d=0),
        mean(g="q") - mean(g="p"),
        mean(g="r") - mean(g="p"),
        mean(a=1) - mean(a=0),
    ]
    assert found.params.tolist() == pytest.approx(expected)
    assert "plug-in" in str(found.summary()) and (np.linalg.eigvalsh(found.cov_params()) > 0).all()
    point = pd.DataFrame({"a": data.a.mean(), "b": 0.5, "g": data.g.mode()})
    at_mean = res.get_margeff(at="mean", atexog={"b": 0.5}, variables="d", se=se)
    assert at_mean.params.d == pytest.approx(mean(point, d=1) - mean(point, d=0))
    assert res.partial_dependence("b", [0.2], debias=False).predicted[0.2] == pytest.approx(
        mean(b=0.2)
    )


def test_the_plug_in_error_of_two_means_is_the_usual_one():
    data = sample(200, 2)
    res = CRTrees.from_formula("z ~ d", data).fit_forest(n_trees=4000, mtry=1, minsize=2, seed=1)
    expected = smf.ols("z ~ d", data).fit(cov_type="HC1")
    for options in ({}, {"debias": False}, {"debias": False, "se": "ij"}):
        found = res.get_margeff(**options)
        assert (found.params.d, found.bse.d) == pytest.approx(
            (expected.params.d, expected.bse.d), rel=0.05
        )


def test_joint_tests(res):
    effects = res.get_margeff()
    values, covariance = effects.params[-2:], effects.cov_params().iloc[-2:, -2:]
    statistic = values @ np.linalg.solve(covariance, values)
    assert effects.wald_test("g")[:3] == pytest.approx((statistic, stats.chi2.sf(statistic, 2), 2))
    assert effects.wald_test("a = 0.1").statistic == pytest.approx(
        ((effects.params.a - 0.1) / effects.bse.a) ** 2
    )
    assert effects.wald_test(["b"]).pvalue == pytest.approx(effects.pvalues.b)
    assert effects.wald_test("g[T.q] = g[T.r]").df == 1 and effects.wald_test().df == 6


def test_what_the_data_cannot_identify_is_reported(data):
    frame = data[:2000].assign(
        sum=data.a + data.k, rule=data.b > 0.2, same=1.0, u=np.random.default_rng(0).random(2000)
    )
    frame = frame.assign(g=frame.g.mask(frame.index < 2, "s"), square=frame.b**2)
    res = RFProbit.from_formula("y ~ a + k + sum + b + square + rule + same + u + g", frame).fit(
        penalty=1, **FIXED
    )
    effects = res.get_margeff()
    assert effects.params.dropna().index.tolist() == ["u", "g[T.q]", "g[T.r]"]
    assert effects.bse.isna().equals(effects.params.isna())
    problems = effects.details.problem
    assert (
        "determined by" in problems["sum"]
        and "no overlap" in problems.rule
        and problems.same == "constant"
    )
    assert "determines another" in problems.b and "fewer than 5 rows" in problems["g[T.s]"]
    assert "not identified (constant): same" in str(res.summary())
    assert (
        "outside the range"
        in res.get_margeff(variables="u", contrasts={"u": (0.5, 3)}).details.problem.u
    )
    with pytest.raises(InputError, match="not identified"):
        effects.wald_test()


def test_trimming_rescues_partial_overlap():
    data = sample(4000, 3)
    data["d"] *= data.k > 3
    data["z"] = data.a + 0.5 * data.d + np.random.default_rng(0).normal(size=4000)
    res = CRTrees.from_formula("z ~ a + b + d + k", data).fit_forest(**FIXED)
    assert res.get_margeff(variables="d").details.overlap.d == pytest.approx(
        (data.k > 3).mean(), abs=0.15
    )
    assert np.isnan(res.get_margeff(variables="d").params.d)
    assert_close(res.get_margeff(variables="d", trim=0.1), 0.5, 0.06)
    treated = res.get_margeff(variables="d", by="d")
    assert treated.params.isna().tolist() == [True, False]


def test_dates_units_and_many_levels():
    data = sample(1500, 4)
    days = (100 * data.a).round()
    frames = (
        data.assign(t=days / 1000),
        data.assign(t=pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")),
    )
    small, dated = (
        RFProbit.from_formula("y ~ t + b", frame).fit(penalty=1, **FIXED) for frame in frames
    )
    assert dated.get_margeff().params.t == pytest.approx(
        small.get_margeff().params.t / 1000, rel=1e-3
    )
    assert dated.get_margeff(contrasts={"t": ("2020-01-01", "2020-03-01")}).params.t > 0
    many = RFProbit.from_formula("y ~ C(cell) + a", data.assign(cell=data.index % 40)).fit(
        penalty=1, **FIXED
    )
    assert "many levels of cell" in str(many.summary())


def test_effects_survive_pickling_and_threads(data, res):
    frame = res.get_margeff().summary_frame()
    assert pickle.loads(pickle.dumps(res)).get_margeff().summary_frame().equals(frame)
    assert res.model.fit(**res.settings, n_jobs=1).get_margeff().summary_frame().equals(frame)
    assert res.get_margeff(variables="d").summary_frame().loc["d"].tolist() == pytest.approx(
        frame.loc["d"].tolist()
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variables": "x"}, "one of the model's: a, b, d, k, g"),
        ({"contrasts": {"a": 3}}, "a pair"),
        ({"contrasts": {"g": ("p", "z")}}, "A value of g must be one of"),
        ({"se": "ij"}, "debias=False"),
        ({"at": "mean", "debias": True}, "one point"),
        ({"at": "all"}, "at must be one of"),
        ({"atexog": {"a": 50}}, "a cannot be held at 50: the data run from"),
        ({"step": {"d": 1}}, "step does not apply to 'd'"),
        ({"step": 0}, "step must be above 0"),
        ({"by": "a"}, "may give 100"),
        ({"by": [1, 2]}, "by has 2 values"),
        ({"trim": 0.7}, "trim must be"),
    ],
)
def test_bad_options_are_named(res, options, message):
    with pytest.raises(InputError, match=message):
        res.get_margeff(**options)


@pytest.mark.parametrize("seed", range(4))
def test_log_effects_of_a_dummy_are_not_ruled_by_the_smallest_probability(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"a": rng.normal(size=2000), "d": rng.integers(0, 2, 2000)})
    data["y"] = (data.a + 0.4 * data.d > rng.normal(size=2000)) * 1
    found = (
        RFProbit.from_formula("y ~ a + d", data)
        .fit(n_trees=50, seed=1)
        .get_margeff(method="eydx", variables="d")
    )
    assert_close(found, np.mean(np.log(ndtr(data.a + 0.4) / ndtr(data.a))), 0.11)


def test_elasticities_of_a_count():
    data = sample(3000, 5)
    data["visits"] = np.random.default_rng(0).poisson(np.exp(0.8 * data.a + 0.3 * data.d - 1))
    res = CRTrees.from_formula("visits ~ a + d + b", data).fit_forest(**FIXED)
    assert_close(res.get_margeff(method="eydx", variables=["a", "d"]), [0.8, 0.3], 0.07)


def test_priors_set_the_population_of_the_effects():
    data = sample(20_000, 6)
    drawn = data[(data.y == 1) | (data.index % 5 == 0)]
    priors = [1 - true_mean(), true_mean()]
    res = CRTrees.from_formula(FORMULA, drawn, priors=priors).fit_forest(**FIXED)
    assert res.partial_dependence("d").predicted.tolist() == pytest.approx(
        [true_mean(d=0), true_mean(d=1)], abs=0.02
    )


def test_identification_does_not_depend_on_what_else_is_asked():
    data = sample(2000, 7).assign(square=lambda x: x.b**2, dose=lambda x: x.d * np.exp(x.a))
    res = RFProbit.from_formula("y ~ b + square + d + dose", data).fit(penalty=1, **FIXED)
    assert res.get_margeff(variables="b").details.problem.b == "determines another variable"
    assert res.partial_dependence("b").predicted.isna().all()
    assert res.get_margeff(variables="dose", by="d").details.problem.tolist() == [
        "constant in the subgroup",
        "",
    ]


def test_a_value_that_few_rows_could_have_is_not_reported():
    data = sample(3000, 8).assign(twin=lambda x: x.b + x.a / 10)
    res = RFProbit.from_formula("y ~ twin + b + d", data).fit(penalty=1, **FIXED)
    found = res.partial_dependence("twin", [2.0])
    assert found.isna().all(axis=None) and "no overlap" in found.attrs["note"]


def test_a_nearly_binary_variable_is_stepped_between_its_two_values():
    data = sample(3000, 9)
    data["d"] = data.d.astype(float).mask(data.index % 25 == 0, data.k / 100)
    res = CRTrees.from_formula("z ~ d + b", data.assign(z=data.d + data.a)).fit_forest(**FIXED)
    assert_close(res.get_margeff(variables="d"), 1.0, 0.06)
