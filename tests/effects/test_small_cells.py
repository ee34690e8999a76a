"""Errors and degrees of freedom where few rows or clusters carry an effect."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from rfprobit import CRTrees, InputError, RFProbit

FIXED = {"n_trees": 20, "mtry": 1, "minsize": 60, "seed": 1}


def probit(formula, data, **options):
    return RFProbit.from_formula(formula, data, **options).fit(penalty=0.5, **FIXED).get_margeff


def forest(formula, data, **options):
    return CRTrees.from_formula(formula, data, **options).fit_forest(**FIXED).get_margeff


@pytest.mark.parametrize("design", [{}, {"weights": "w"}, {"groups": "g"}])
@pytest.mark.parametrize("n_rare", [6, 8, 12])
def test_a_level_without_events_is_as_weak_as_an_exact_test_says(n_rare, design):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"d": np.arange(1000) < n_rare, "g": np.arange(1000) % 250})
    data = data.assign(w=rng.uniform(0.9, 1.1, 1000), y=(rng.random(1000) < 0.25) & ~data.d)
    exact = stats.fisher_exact(pd.crosstab(data.d, data.y)).pvalue
    assert exact / 3 < probit("y ~ d", data, **design)().pvalues.d < 2 * exact


def test_a_level_without_spending_is_weak_evidence_too():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"d": np.arange(1000) < 8})
    data["y"] = rng.exponential(size=1000) * (rng.random(1000) < 0.25) * ~data.d
    assert forest("y ~ d", data)().pvalues.d > 0.1


def test_many_events_in_a_small_cell_keep_their_own_variance():
    data = pd.DataFrame({"d": np.arange(2000) < 20})
    data["y"] = np.arange(2000) % np.where(data.d, 2, 50) == 0
    assert probit("y ~ d", data)().bse.d == pytest.approx(np.sqrt(0.25 / 20), rel=0.1)


def test_two_means_get_welchs_error_and_the_small_cells_degrees_of_freedom():
    rng = np.random.default_rng(2)
    data = pd.DataFrame({"d": np.arange(400) < 9})
    data["y"] = rng.standard_normal(400) * np.where(data.d, 3, 1)
    effects, welch = forest("y ~ d", data)(), smf.ols("y ~ d", data).fit(cov_type="HC2")
    assert effects.params.d == pytest.approx(welch.params.iloc[1], rel=0.02)
    assert effects.bse.d == pytest.approx(welch.bse.iloc[1], rel=0.03)
    assert 8 < effects.details.df.d < 9


def test_few_treated_clusters_get_the_test_of_cluster_means():
    rng, cluster = np.random.default_rng(3), np.repeat(np.arange(40), 20)
    data = pd.DataFrame({"g": cluster, "d": cluster < 6})
    data["y"] = rng.standard_normal(40)[cluster] + rng.standard_normal(800)
    means = smf.ols("y ~ d", data.groupby("g").mean()).fit(cov_type="HC2")
    effects = forest("y ~ d", data, groups="g")()
    assert effects.bse.d == pytest.approx(means.bse.iloc[1], rel=0.05)
    assert 6 < effects.details.df.d < 8


def test_a_true_joint_null_of_many_arms_has_uniform_p_values():
    def pvalue(seed):
        rng = np.random.default_rng(seed)
        data = pd.DataFrame({"arm": rng.integers(0, 15, 900), "y": rng.random(900) < 0.04})
        return probit("y ~ C(arm)", data)().wald_test().pvalue

    assert stats.kstest([pvalue(seed) for seed in range(25)], "uniform").pvalue > 0.01


def test_more_restrictions_than_clusters_are_refused():
    rng = np.random.default_rng(4)
    data = pd.DataFrame({"arm": np.arange(600) % 12, "g": np.arange(600) // 100})
    effects = forest("y ~ C(arm)", data.assign(y=rng.standard_normal(600)), groups="g")()
    with pytest.raises(InputError, match="too few rows or clusters"):
        effects.wald_test()
