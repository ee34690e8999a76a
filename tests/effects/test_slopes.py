"""Slopes of heaped and of very skewed variables, against least squares."""

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf

from rfprobit import CRTrees


def slope_and_ols(x, mean, rng):
    data = pd.DataFrame({"x": x, "y": mean + rng.standard_normal(len(x))})
    res = CRTrees.from_formula("y ~ x", data).fit_forest(n_trees=40, seed=1)
    return res.get_margeff(), smf.ols("y ~ x", data).fit()


def test_the_slope_of_a_heap_does_not_rest_on_the_few_rows_beside_it():
    cigarettes = np.repeat([0, 1, 2, 10, 20, 40], [1700, 3, 4, 150, 120, 23])
    effects, ols = slope_and_ols(cigarettes, -0.03 * cigarettes, np.random.default_rng(0))
    assert effects.details.change.x == "slope, mostly 0 to 10"
    assert abs(effects.params.x + 0.03) < 3 * effects.bse.x < 3 * 2.5 * ols.bse.x


def test_a_straight_line_in_a_very_skewed_variable_is_seen():
    def t_value(rng):
        x = rng.lognormal(0, 1.3, 1500)
        return slope_and_ols(x, x / x.std(), rng)[0].tvalues.x

    assert np.median([t_value(np.random.default_rng(seed)) for seed in range(5)]) > 10


def test_a_clear_logarithm_gets_its_own_mean_slope():
    x = (rng := np.random.default_rng(1)).lognormal(0, 0.8, 4000)
    effects, ols = slope_and_ols(x, np.log(x + 0.3), rng)
    true = np.mean(1 / (x + 0.3))
    assert abs(effects.params.x - true) < 3 * effects.bse.x < abs(ols.params.x - true)
