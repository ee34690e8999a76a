"""missing="keep", from predictions to rules, Stata code and effects."""

import re

import numpy as np
import pandas as pd
import pytest
import stata_interpreter
from numpy.testing import assert_allclose

from rfprobit import CRTrees, RFProbit

SETTINGS = {"n_trees": 60, "mtry": 2, "minsize": 30, "seed": 1}


def with_gaps(frame, names, share, seed=5):
    rng = np.random.default_rng(seed)
    return frame.assign(**{n: frame[n].mask(rng.random(len(frame)) < share) for n in names})


@pytest.fixture(scope="module")
def data():
    """Gaps in `a`, `g` and `size` tell of the outcome; `b` and `z` have none."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(500, 3)), columns=["a", "b", "z"])
    frame["g"] = rng.choice(["u", "v", "w"], 500)
    frame["size"] = pd.Categorical.from_codes(rng.integers(3, size=500), ["s", "m", "l"], True)
    frame = with_gaps(frame, ["a", "g", "size"], 0.25)
    mean = frame.a.abs().fillna(6) + frame.b + 3 * frame.g.isna() + (frame.g == "v")
    mean += frame["size"].cat.codes.abs() + frame["size"].isna()
    return frame.assign(y=mean + frame.z / 2 + rng.normal(size=500) / 4)


@pytest.fixture(scope="module")
def new(data):
    return with_gaps(data, ["a", "b", "g", "size"], 0.2, seed=6)


def bushy(formula, data, **options):
    res = CRTrees.from_formula(formula, data, missing="keep", **options).fit(minsize=12, seed=1)
    return res.subtree(res.sequence.n_leaves[0])


def test_incomplete_rows_are_fitted_counted_and_predicted(data, new):
    def fit(missing):
        model = RFProbit.from_formula("I(y > 4) ~ a + b + g", data, missing=missing)
        return model.fit(**SETTINGS, penalty=1)

    kept, dropped, incomplete = fit("keep"), fit("drop"), data[["a", "g"]].isna().any(axis=1)
    assert (kept.nobs, dropped.nobs) == (500, 500 - incomplete.sum())
    assert re.search(rf"Kept \(missing\): +{incomplete.sum()}\n", str(kept.summary()))
    assert kept.predict(data)[data.a.isna()].mean() > 0.85
    assert kept.get_prediction(new[:20], n_trees=60).summary_frame().notna().all(axis=None)
    assert dropped.predict(data).isna().equals(incomplete)
    assert "missing" in kept.tree(0) and "missing" not in dropped.tree(0)


def test_a_row_without_a_leaf_regressor_is_not_predicted(data, new):
    assert bushy("y ~ a + g", data, regressors="b").predict(new).isna().equals(new.b.isna())


def test_the_table_of_nodes_routes_every_row(data, new):
    res = bushy("y ~ a + b + g + size", data)
    nodes, at = res.nodes, pd.Series(1, new.index)
    for node in nodes[~nodes.is_leaf].itertuples():
        values = new[node.variable]
        left = values.isin(node.left_levels) if node.left_levels else values <= node.threshold
        left = left.where(values.notna(), node.missing == "left")
        at = at.mask(at == node.Index, np.where(left, node.left, node.right))
    assert np.array_equal(at, res.apply(new))
    assert np.inf in nodes.threshold.to_numpy()
    on_b = nodes[nodes.variable == "b"]
    surplus = nodes.n[on_b.left].to_numpy() - nodes.n[on_b.right].to_numpy()
    assert set(on_b.missing[surplus > 0]) == {"left"}
    assert set(on_b.missing[surplus < 0]) == {"right"}


def test_rules_and_tree_text_route_every_row(data, new):
    res = bushy("y ~ a + b + g + size", data)
    leaf, at = res.apply(new), pd.Series(1, new.index)
    for node, rule in res.leaves.rule.items():
        assert new.query(rule, engine="python").index.equals(leaf.index[leaf == node])
    lines = re.findall(r"Node (\d+): if (.+) go to node (\d+), else .+ (\d+)", res.tree_text())
    for node, condition, left, right in lines:
        goes_left = new.eval(condition, engine="python")
        at = at.mask(at == int(node), np.where(goes_left, int(left), int(right)))
    assert np.array_equal(at, leaf)
    assert "if a.notna() go" in res.tree_text()


def test_the_ranges_of_a_node_are_of_its_observed_values(data):
    res = bushy("y ~ a + b", data)
    ranges = data[res.tsample == 0].groupby(res.apply())[["a", "b"]].agg(["min", "max"])
    assert ranges.isna().any(axis=None)
    assert np.array_equal(res.node_ranges().loc[res.leaves.index], ranges, equal_nan=True)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ a + b + g + size", {}),
        ("y ~ I(a > 0) + np.log(a) + a:b + b:I(b**2) + I(g == 'v')", {}),
        ("y ~ a + g", {"regressors": "b"}),
        ("I(y > 4) ~ a + b + g", {}),
    ],
)
def test_stata_code_gives_predict_exactly(data, new, formula, options):
    res = bushy(formula, data, **options)
    expected = [None if pd.isna(value) else value for value in res.predict(new)]
    in_stata = new.astype({"size": object})
    assert stata_interpreter.run(res.to_stata("p"), in_stata) == expected


@pytest.fixture(scope="module")
def survey():
    """High values of `x` and `d` go unreported, and not reporting has an effect of its own."""
    rng, n = np.random.default_rng(1), 4000
    z = rng.normal(size=n)
    x, d = 0.6 * z + 0.8 * rng.normal(size=n), 1.0 * (z + 1.5 * rng.normal(size=n) > 0)
    no_x, no_d = x + rng.normal(size=n) > 0.7, rng.random(n) < 0.1 + 0.3 * d
    y = x + 2 * d + z + 3 * no_x - 2 * no_d + rng.normal(size=n)
    frame = pd.DataFrame({"y": y, "x": x, "d": d, "z": z, "half": np.arange(n) % 2})
    frame = frame.assign(x=frame.x.mask(no_x), d=frame.d.mask(no_d))
    model = CRTrees.from_formula("y ~ x + d + z", frame, missing="keep")
    return frame, model.fit_forest(**SETTINGS)


def test_an_effect_averages_over_the_rows_that_have_its_variable(survey):
    frame, res = survey
    effects = res.get_margeff(variables=["x", "d"])
    assert effects.details.nobs.tolist() == [frame.x.count(), frame.d.count()]
    assert (abs(effects.params - [1, 2]) < 3 * effects.bse).all() and (effects.bse < 0.06).all()
    halves = res.get_margeff(variables="x", by=frame.half)
    assert halves.details.nobs.tolist() == frame.groupby("half").x.count().tolist()
    assert_allclose(halves.params, 1, atol=0.15)
    assert_allclose(res.get_margeff(at="median", variables="d").params, 2, atol=0.7)


def test_a_plug_in_is_the_forests_own_change_on_those_rows(survey):
    frame, res = survey
    seen = frame.dropna(subset="d")
    change = res.predict(seen.assign(d=1)) - res.predict(seen.assign(d=0))
    effects = res.get_margeff(variables=["d", "x"], debias=False)
    assert effects.params["d"] == pytest.approx(change.mean())
    assert effects.details.nobs.tolist() == [len(seen), frame.x.count()]
    assert effects.params["x"] > 0.5 and (effects.bse < 0.2).all()


def test_partial_dependence_is_over_those_rows_too(survey):
    frame, res = survey
    seen = frame.dropna(subset="x")
    expected = [(seen.y + value - seen.x).mean() for value in (-1, 0)]
    assert_allclose(res.partial_dependence("x", [-1, 0]).predicted, expected, atol=0.1)
    seen = frame.dropna(subset="d")
    expected = [(seen.y + 2 * (value - seen.d)).mean() for value in (0, 1)]
    assert_allclose(res.partial_dependence("d").predicted, expected, atol=0.1)


def test_effects_that_gaps_leave_unidentified_say_why(data):
    frame = data.assign(never=np.nan, ticked=np.where(data.z > 0, 1, np.nan))
    frame["asked"] = data.a.notna()
    model = CRTrees.from_formula("y ~ a + b + never + ticked + asked", frame, missing="keep")
    problems = model.fit_forest(**SETTINGS).get_margeff().details.problem
    assert problems[:4].tolist() == ["", "", "never observed", "constant"]
    assert problems["asked"].startswith("no overlap")
