"""What the data cannot tell is refused, and what they can is not."""

import numpy as np
import pandas as pd
import pytest

from rfprobit import CRTrees


def fit(data, formula="y ~ .", seed=1, **options):
    if "y" not in data:
        data = data.assign(y=np.random.default_rng(9).standard_normal(len(data)))
    return CRTrees.from_formula(formula, data, **options).fit_forest(n_trees=20, seed=seed)


def normals(rng, n_rows, n_columns):
    return pd.DataFrame(rng.standard_normal((n_rows, n_columns))).add_prefix("x")


@pytest.mark.parametrize(("n_rows", "n_columns"), [(40, 12), (150, 100), (5000, 12)])
def test_a_total_and_its_items_are_not_identified(n_rows, n_columns):
    x = normals(np.random.default_rng(0), n_rows, n_columns)
    res = fit(x.assign(total=x.iloc[:, :10].sum(axis=1)))
    problems = res.get_margeff(variables=["total", "x0", "x11"]).details.problem
    assert problems.tolist() == 2 * ["determined by the other variables"] + [""]


DERIVED = {
    "square of a skewed number": lambda x: x.income**2,
    "logarithm": lambda x: np.log(x.income),
    "product": lambda x: x.income * x.x0,
    "product with a dummy": lambda x: x.income * x.female,
}


@pytest.mark.parametrize("kind", DERIVED)
@pytest.mark.parametrize("n_rows", [200, 3000])
def test_a_variable_cannot_move_without_one_that_is_made_from_it(kind, n_rows):
    x = normals(rng := np.random.default_rng(1), n_rows, 2)
    x = x.assign(income=rng.lognormal(0, 0.8, n_rows), female=rng.integers(0, 2, n_rows))
    effects = fit(x.assign(made=DERIVED[kind](x))).get_margeff(variables=["income", "made", "x1"])
    assert effects.params.isna().tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "share"),
    [(40, 3, 0.5), (60, 80, 0.5), (300, 100, 0.1), (3000, 5, 0.005)],
)
def test_a_randomised_treatment_is_never_refused(n_rows, n_columns, share):
    for rng in map(np.random.default_rng, range(6)):
        data = normals(rng, n_rows, n_columns).assign(d=np.arange(n_rows) < share * n_rows)
        assert fit(data).get_margeff(variables=["d", "x0"]).params.notna().all()


def test_a_treatment_randomised_over_clusters_is_not_refused():
    cluster = np.repeat(np.arange(30), 30)
    for rng in map(np.random.default_rng, range(6)):
        data = normals(rng, 30, 5).iloc[cluster].assign(g=cluster, d=cluster < 6)
        assert fit(data, groups="g").get_margeff(variables="d").params.notna().all()


@pytest.mark.parametrize("seed", [28, 334, 363])
def test_a_chance_fit_to_a_few_clusters_does_not_refuse_their_treatment(seed):
    rng, cluster = np.random.default_rng(seed), np.repeat(np.arange(40), 20)
    x, (c, c2, _) = rng.standard_normal(800), rng.standard_normal((3, 40))[:, cluster]
    data = pd.DataFrame({"d": cluster < 6, "x": x, "c": c, "c2": c2, "g": cluster})
    assert fit(data, groups="g").get_margeff(variables="d").params.notna().all()


RULES = {
    "threshold": lambda x: x.x0 > 0.2,
    "score": lambda x: x.x0 + x.x1 - x.x2 > 0,
    "two conditions": lambda x: (x.x0 > -0.3) & (x.x1 > -0.3),
    "band": lambda x: abs(x.x0) < 0.7,
}


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("n_rows", [150, 2000])
def test_assignment_by_a_rule_has_no_overlap(rule, n_rows):
    x = normals(np.random.default_rng(2), n_rows, 4)
    assert (
        "no overlap" in fit(x.assign(d=RULES[rule](x))).get_margeff(variables="d").details.problem.d
    )


@pytest.mark.parametrize("barred", [lambda x: x.x0 < -0.25, lambda x: x.man == 0])
@pytest.mark.parametrize("n_rows", [150, 1000])
def test_a_barred_group_has_no_overlap_but_the_treated_have(barred, n_rows):
    x = normals(rng := np.random.default_rng(4), n_rows, 3).assign(
        man=1 * (rng.random(n_rows) < 0.6)
    )
    res = fit(x.assign(d=~barred(x) & (rng.random(n_rows) < 0.5)))
    everyone = res.get_margeff(variables="d")
    assert everyone.params.isna().all()
    assert everyone.details.overlap.d == pytest.approx(1 - barred(x).mean(), abs=0.07)
    assert res.get_margeff(variables="d", by="d").params.isna().tolist() == [True, False]


def test_a_treatment_that_is_constant_within_levels_has_no_overlap():
    data = pd.DataFrame({"county": np.arange(1500) // 5}).assign(d=lambda x: x.county % 2)
    assert fit(data, "y ~ d + C(county)").get_margeff(variables="d").params.isna().all()


def test_the_treated_may_have_overlap_where_everyone_has_not():
    x = normals(rng := np.random.default_rng(3), 6000, 3)
    d = 1 * (x.x0 + x.x1 + 0.8 * rng.standard_normal(6000) > 2.5)
    data = x.assign(d=d, y=2 * x.x0 + np.exp(x.x1 / 2) + d + rng.standard_normal(6000))
    verdicts = [fit(data, seed=seed).get_margeff(variables="d").details for seed in (1, 2)]
    assert verdicts[0].overlap.d == verdicts[1].overlap.d < 0.7
    treated = fit(data).get_margeff(variables="d", by="d").summary_frame().iloc[1]
    assert abs(treated.iloc[0] - 1) < 3 * treated.iloc[1] < 0.5
