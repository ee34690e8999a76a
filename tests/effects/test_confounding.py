"""Confounding that a regression on the outcome alone would miss."""

import numpy as np
import pandas as pd
import pytest

from rfprobit import BoostedRegression, CRTrees, RFProbit
from rfprobit.effects import debias
from rfprobit.effects.regression import Regression


def normals(rng, n_rows, n_columns):
    return pd.DataFrame(rng.standard_normal((n_rows, n_columns))).add_prefix("x")


def event(index, rng):
    return 1 * (index > rng.standard_normal(len(index)))


def effect_of_d(data, formula="y ~ .", **options):
    if data.y.nunique() == 2:
        res = RFProbit.from_formula(formula, data, **options).fit(n_trees=50, seed=1)
    else:
        res = CRTrees.from_formula(formula, data, **options).fit_forest(n_trees=50, seed=1)
    effects = res.get_margeff(variables="d")
    return effects.params.iloc[0], effects.bse.iloc[0]


def assert_right(found, truth, largest_se):
    assert abs(found[0] - truth) < 3 * found[1] < 3 * largest_se, found


HIDDEN = {
    "product": lambda x: x.x16 * x.x17,
    "three factors": lambda x: x.x15 * x.x16 * x.x17,
    "product of bends": lambda x: (x.x16**2 - 1) * x.x17 / 1.5,
    "corner": lambda x: 2.5 * (x.x16 > 0.4) * (x.x17 < 0.1),
    "waves": lambda x: 1.5 * np.sin(5 * x.x17),
}


@pytest.mark.parametrize("kind", HIDDEN)
def test_a_confounder_among_minor_variables_is_found(kind):
    x = normals(rng := np.random.default_rng(0), 3000, 18)
    hidden = HIDDEN[kind](x)
    y = event(0.5 * hidden + x.iloc[:, :14].sum(axis=1) / 4, rng)
    assert_right(effect_of_d(x.assign(d=event(0.6 * hidden, rng), y=y)), 0, 0.025)


def many_levels(n_levels, size):
    rng = np.random.default_rng(1)
    unit = np.repeat(np.arange(n_levels), size)
    level = rng.standard_normal(n_levels)[unit]
    noise = rng.standard_normal((2, len(unit)))
    return pd.DataFrame({"unit": unit, "d": level + noise[0], "y": level + noise[1]})


def test_every_level_of_a_categorical_is_controlled_for():
    data = many_levels(500, 5)
    assert_right(effect_of_d(data, "y ~ d + C(unit)"), 0, 0.035)
    clustered = data.assign(state=data.unit // 10)
    assert_right(effect_of_d(clustered, "y ~ d + C(unit)", groups="state"), 0, 0.04)


def test_a_code_that_is_given_as_a_number_is_controlled_for():
    assert_right(effect_of_d(many_levels(60, 15)), 0, 0.045)


def test_the_first_stage_is_needed(monkeypatch):
    def blind(covariates, doses, own, uneven):
        return for_number(covariates, doses, range(len(covariates.basis.x)), set())

    for_number = debias.for_number
    monkeypatch.setattr(debias, "for_number", blind)
    estimate, se = effect_of_d(many_levels(500, 5), "y ~ d + C(unit)")
    assert estimate > 5 * se


def table(rng, n_rows):
    """Each cell of five dummies has its own mean, which no products of three can hold."""
    x = 1 * (normals(rng, n_rows, 5) > 0)
    return x, rng.standard_normal(32)[x @ 2 ** np.arange(5)]


@pytest.mark.parametrize("left_out", ["the fitted learner", "the boosted trees"])
def test_each_held_out_learner_sharpens_an_effect(monkeypatch, left_out):
    x, mean = table(rng := np.random.default_rng(2), 4000)
    data = x.assign(d=rng.integers(0, 2, 4000), y=mean + 0.2 * rng.standard_normal(4000))
    finish, model = Regression.finish, BoostedRegression.from_formula("y ~ .", data)
    nothing = lambda self, rounds: lambda columns: np.zeros(4000)  # noqa: E731

    def se():
        res = model.fit(n_trees=150, maxdepth=8, learning_rate=0.15, seed=1)
        return res.get_margeff(variables="d").bse.d

    if left_out == "the fitted learner":
        monkeypatch.setattr(Regression, "_boost", nothing)
    else:
        monkeypatch.setattr(Regression, "finish", lambda self, learner=None: finish(self))
    with_it = se()
    monkeypatch.setattr(Regression, "_boost", nothing)
    monkeypatch.setattr(Regression, "finish", lambda self, learner=None: finish(self))
    assert with_it < 0.9 * se()


@pytest.mark.parametrize("is_calm", [lambda x: x.x0 > 0, lambda x: x.x0 * x.x1 * x.x2 > 0])
def test_rows_count_alike_however_much_the_dose_varies(is_calm):
    x = normals(rng := np.random.default_rng(3), 4000, 5)
    calm = is_calm(x)
    d = np.where(calm, 0.5, 1.5) * rng.standard_normal(4000)
    data = x.assign(d=d, y=calm * d + x.x3 + rng.standard_normal(4000))
    assert_right(effect_of_d(data), calm.mean(), 0.03)  # least squares gives 0.1


def test_rows_count_alike_whatever_their_propensity():
    x = normals(rng := np.random.default_rng(4), 4000, 3)
    d = event(0.6 * x.x0 - 0.8, rng)
    data = x.assign(d=d, y=d * (1 + x.x0) + x.x1 + rng.standard_normal(4000))
    assert_right(effect_of_d(data), 1 + x.x0.mean(), 0.07)  # least squares gives 1.4


@pytest.mark.parametrize("typed", [250, 999, 1e9, -99])
def test_one_mistyped_value_moves_no_other_effect(typed):
    rng = np.random.default_rng(5)
    age, d = rng.uniform(20, 65, 2000).round(), rng.standard_normal(2000)
    data = pd.DataFrame({"age": age, "d": d, "y": event(0.06 * (age - 42) + 0.3 * d, rng)})
    data.loc[0, "y"] = int(typed < 0)
    clean, se = effect_of_d(data)
    assert effect_of_d(data.assign(age=np.r_[typed, age[1:]]))[0] == pytest.approx(
        clean, abs=se / 5
    )


def test_the_seed_hardly_moves_an_effect():
    x = normals(rng := np.random.default_rng(6), 1500, 4)
    data = x.assign(y=event(x.x0 * x.x1 + np.sin(2 * x.x2), rng))
    first, second = (
        RFProbit.from_formula("y ~ .", data).fit(seed=seed).get_margeff() for seed in (1, 2)
    )
    assert (abs(first.params - second.params) < 0.2 * first.bse).all()


def test_a_regression_that_has_not_converged_gives_no_number(monkeypatch):
    monkeypatch.setattr(Regression, "converge", lambda self: False)
    res = CRTrees.from_formula("y ~ d", many_levels(20, 10)).fit_forest(n_trees=20, seed=1)
    monkeypatch.setattr(Regression, "leverages", lambda self: np.zeros(len(self.y)))
    effects = res.get_margeff()
    assert effects.params.isna().all() and "did not converge" in effects.details.problem.d
