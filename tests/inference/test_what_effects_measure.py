"""Slopes follow a skewed variable, and exclusive dummies are compared with their base group."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from rfprobit import CRTrees, compare
from rfprobit.effects.dummies import find_rivals

FOREST = {"n_trees": 60, "mtry": 2, "minsize": 20, "seed": 1}


def forest(formula, data):
    return CRTrees.from_formula(formula, data).fit_forest(**FOREST)


@pytest.fixture(scope="module")
def logged():
    rng = np.random.default_rng(0)
    d, z, noise = np.exp(8 + 1.4 * rng.standard_normal(2000)), *rng.standard_normal((2, 2000))
    return forest(
        "y ~ np.log(d) + z", pd.DataFrame({"d": d, "z": z, "y": 8 * np.log(d) + z + noise})
    )


def test_a_logged_variable_has_its_elasticity_and_its_slope_where_it_is_small(logged):
    assert logged.get_margeff(variables="d", method="dyex").params.d == pytest.approx(8, rel=0.01)
    at_300 = logged.get_margeff(variables="d", atexog={"d": 300})
    assert at_300.params.d == pytest.approx(8 / 300, abs=max(3 * at_300.bse.d, 0.02 * 8 / 300))
    assert at_300.details.step.d == pytest.approx(300 / 16, rel=0.3)


def test_a_given_step_keeps_its_meaning(logged):
    given = logged.get_margeff(variables="d", atexog={"d": 1000}, step=500)
    assert given.details.step.d == pytest.approx(500, rel=0.01)
    assert given.params.d == pytest.approx(8 * np.log(3) / 1000, rel=0.05)


def test_the_table_says_what_is_measured_where_most_rows_have_one_value():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {"x": rng.standard_normal(400), "kids": np.resize([0] * 7 + [2, 3, 5], 400)}
    )
    res = forest("y ~ x + kids", data.assign(y=data.x + data.kids + rng.standard_normal(400)))
    assert res.get_margeff().details.change.kids == "slope, mostly 0 to 2"
    assert "kids is 0 in 70% of the rows. Their slope is the change from 0 to 2" in str(
        res.summary()
    )


@pytest.fixture(scope="module")
def groups():
    rng = np.random.default_rng(0)
    race = pd.Series(rng.choice(["white", "black", "hispan"], 2000, p=[0.4, 0.35, 0.25]))
    data = pd.get_dummies(race, dtype=int).assign(race=race, x=rng.standard_normal(2000))
    data["married"] = rng.integers(0, 2, 2000)
    return data.assign(y=data.black * (1 + data.x) - 2 * data.hispan + rng.standard_normal(2000))


def test_exclusive_dummies_get_the_change_from_the_base_group(groups):
    res = forest("y ~ black + hispan + married + x", groups)
    effects = res.get_margeff(variables=["black", "hispan", "married"])
    assert (abs(effects.params - [1 + groups.x.mean(), -2, 0]) < 3 * effects.bse).all()
    assert effects.details.change.tolist() == [
        "0 to 1, with hispan at 0",
        "0 to 1, with black at 0",
        "0 to 1",
    ]
    assert "black, hispan are exclusive" in str(res.summary())
    assert abs(res.propensity("black") - 0.35).mean() < 0.05
    assert list(res.balance("black").index) == ["married", "x"]
    held = res.get_margeff(variables="x", atexog={"black": 1}, debias=False)
    assert held.params.equals(
        res.get_margeff(variables="x", atexog={"black": 1, "hispan": 0}, debias=False).params
    )


def test_a_probit_on_dummies_has_the_effects_of_one_on_the_categorical(groups):
    data = groups.assign(event=1 * (groups.y > 0))
    dummies = compare([smf.probit("event ~ black + hispan + x", data).fit()])
    levels = compare([smf.probit("event ~ C(race, Treatment('white')) + x", data).fit()])
    assert_allclose(dummies.as_frame(), levels.as_frame(), rtol=1e-6)


@pytest.mark.parametrize("debias", [True, False])
def test_a_complete_set_is_not_identified(groups, debias):
    effects = forest("y ~ black + hispan + white + x", groups).get_margeff(debias=debias)
    assert effects.params.isna().tolist() == [True, True, True, False]
    assert "no base group" in effects.details.problem.white


def test_dummies_that_miss_each_other_by_chance_are_no_rivals():
    rng = np.random.default_rng(0)
    assert not any(find_rivals(1.0 * (rng.random((100, 1000)) < 0.01), None))
    states = 1.0 * (rng.integers(0, 50, 1000) == np.arange(1, 50)[:, None])
    assert [len(own) for own in find_rivals(states, None)] == [48] * 49
    cluster = np.arange(1000) // 50
    few_clusters = 1.0 * np.array([cluster < 3, cluster > 16])
    assert find_rivals(few_clusters, None) == [[1], [0]] and not any(
        find_rivals(few_clusters, cluster)
    )
    waves = np.where([cluster < 10, cluster >= 10], rng.integers(0, 2, (2, 1000)), np.nan)
    assert not any(find_rivals(waves, None))
