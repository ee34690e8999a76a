import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from oracles import all_splits, rows_in_nodes

from rfprobit import CRTrees


def kinked(n, seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "c"])
    data = data.assign(d=rng.integers(0, 2, n), w=rng.uniform(0.5, 2, n), g=rng.integers(0, 30, n))
    return data.assign(
        y=np.where(data.a > 0, 1 + 2 * data.b, data.c - data.b) + rng.normal(size=n) / 2
    )


@pytest.mark.parametrize("regressors", ["b + c", "0 + b", "a + d", "b + I(2 * b)"])
@pytest.mark.parametrize("weights", [None, "w"])
def test_each_split_minimises_the_residual_sum_of_squares(regressors, weights):
    data = kinked(90, 1)
    model = CRTrees.from_formula("y ~ a + b + d", data, regressors=regressors, weights=weights)
    res = model.fit(vcv=2, seed=1)
    nodes = res.subtree(res.sequence.n_leaves[0]).nodes
    ols = smf.wls(f"y ~ {regressors}", data, weights=data.w if weights else 1.0)
    least = ols.exog.shape[1] + 1

    def rss(rows):
        z, y = ols.wexog[rows], ols.wendog[rows]
        return np.sum((y - z @ np.linalg.lstsq(z, y, rcond=1e-9)[0]) ** 2)

    masks = rows_in_nodes(nodes, data)
    assert len(nodes) > 15 and nodes.n.min() >= least
    for node, row in nodes[~nodes.is_leaf].iterrows():
        rows = np.flatnonzero(masks[node])
        splits = np.vstack([all_splits(data[name].to_numpy()[rows], False) for name in "abd"])
        totals = [
            rss(rows[s]) + rss(rows[~s]) for s in splits if least <= s.sum() <= len(s) - least
        ]
        assert rss(masks[row.left]) + rss(masks[row.right]) == pytest.approx(min(totals), abs=1e-9)


@pytest.mark.parametrize("regressors", [None, "b + c", "0 + b + c"])
@pytest.mark.parametrize(
    ("options", "covariance"),
    [({}, "nonrobust"), ({"weights": "w"}, "HC1"), ({"weights": "w", "groups": "g"}, "cluster")],
)
def test_leaf_tables_equal_statsmodels(regressors, options, covariance):
    data = kinked(800, 2)
    res = CRTrees.from_formula("y ~ a + b", data, regressors=regressors, **options).fit(
        minleaf=60, seed=3
    )
    assert res.n_leaves > 1
    for node, leaf in data.groupby(res.apply()):
        fits = {}
        for sample, rows in leaf.groupby(res.tsample.map({0: "learning", 1: "test"})):
            model = smf.wls(f"y ~ {regressors or 1}", rows, weights=rows.w if options else 1.0)
            keywords = {"groups": rows.g} if "groups" in options else None
            fits[sample] = fit = model.fit(cov_type=covariance, cov_kwds=keywords, use_t=True)
            expected = np.column_stack(
                [fit.params, fit.bse, fit.tvalues, fit.pvalues, fit.conf_int(0.1)]
            )
            table = res.leaf_table(node, sample, alpha=0.1)
            assert table.iloc[:, :6].to_numpy() == pytest.approx(expected, rel=1e-7)
            pd.testing.assert_frame_equal(res.cov_params(node, sample), fit.cov_params())
        assert res.leaf_table().loc[node].coef.tolist() == pytest.approx(
            fits["test"].params.tolist()
        )
        learnt, test = fits["learning"], leaf[res.tsample[leaf.index] == 1]
        assert res.predict(leaf).to_numpy() == pytest.approx(learnt.predict(leaf).to_numpy())
        if regressors:
            assert res.nodes.r2[node] == pytest.approx(learnt.rsquared)
        if not options:
            rmse = np.sqrt(np.mean((test.y - learnt.predict(test)) ** 2))
            assert res.nodes.rmse[node] == pytest.approx(np.sqrt(learnt.scale))
            expected = learnt.bse * rmse / np.sqrt(learnt.scale)
            assert res.leaf_table(node, "learning").se_test.tolist() == pytest.approx(
                expected.tolist()
            )


def test_a_leaf_without_test_rows_falls_back_and_says_so():
    res = CRTrees.from_formula("y ~ a + c", kinked(60, 3), regressors="b").fit(lssize=0.8, seed=1)
    res = res.subtree(res.sequence.n_leaves[0])
    used = res.leaf_table()["sample"].groupby("node").first()
    assert (used == np.where(res.leaves.n_test > 2, "test", "learning")).all()
    assert "Too few test rows" in str(res.summary(detail=True))


def test_cross_validation_reports_estimates_without_standard_errors():
    res = CRTrees.from_formula("y ~ a", kinked(300, 0), regressors="b + c").fit(
        vcv=5, rule=1, seed=1
    )
    assert res.n_leaves == 2 and res.tsample is None
    assert res.leaf_table().coef.tolist() == pytest.approx([0, -1, 1, 1, 2, 0], abs=0.15)
    assert res.leaf_table().se.isna().all()


def test_no_splitting_variable_is_least_squares():
    data = kinked(100, 0)
    res = CRTrees.from_formula("y ~ 1", data, regressors="a + b").fit(vcv=3, seed=1)
    assert res.predict().to_numpy() == pytest.approx(
        smf.ols("y ~ a + b", data).fit().fittedvalues.to_numpy()
    )


@pytest.mark.parametrize("seed", range(4))
def test_collinear_and_tiny_leaves_never_predict_wildly(seed):
    data, new = kinked(150, seed), kinked(2000, 9)
    noise = np.random.default_rng(seed).normal(size=150)
    data, new = data.assign(e=data.b + 1e-6 * noise, f=3.0), new.assign(e=new.c, f=-50.0)
    model = CRTrees.from_formula("y ~ a + d", data, regressors="b + e + f + d + I(1 - d)")
    tree = model.fit(seed=seed)
    assert tree.leaf_table().coef.xs("f", level="term").isna().all()
    assert "omitted" in str(tree.summary())
    span = np.ptp(data.y)
    forest = model.fit_forest(n_trees=20, minsize=2, mtry=1, seed=seed)
    for res in (tree, tree.subtree(tree.sequence.n_leaves[0]), forest):
        assert res.predict(new).between(data.y.min() - span, data.y.max() + span).all()


@pytest.mark.parametrize("regressors", [None, "b + c"])
@pytest.mark.parametrize(("scale", "origin"), [(1e-9, 0), (1e7, 0), (1, 1e9)])
def test_predictions_move_with_the_outcomes_units(regressors, scale, origin):
    data = kinked(300, 4)
    data["y"] = (data.y * 1024).round() / 1024  # so that adding 1e9 loses nothing
    models = [
        CRTrees.from_formula("y ~ a + b + d", frame, regressors=regressors)
        for frame in (data, data.assign(y=scale * data.y + origin))
    ]
    for fit in (
        lambda model: model.fit(seed=1),
        lambda model: model.fit_forest(n_trees=30, seed=1),
    ):
        plain, moved = (fit(model).predict(data).to_numpy() for model in models)
        assert (moved - origin) / scale == pytest.approx(plain, abs=1e-5)
    plain, moved = (model.fit(seed=1).leaf_table().se.to_numpy() for model in models)
    assert moved / scale == pytest.approx(plain, rel=1e-6, nan_ok=True)
