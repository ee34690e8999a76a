import numpy as np
import pandas as pd
import pytest
from oracles import in_bag, rows_in_nodes, tree_values
from sklearn import metrics
from sklearn.ensemble import RandomForestRegressor

from rfprobit import CRTrees, InputError

FORMULA = " ~ a + b + c + d + g"
FIXED = {"mtry": 2, "minsize": 8, "seed": 1}
COSTS = np.array([[0, 1, 4], [2, 0, 1], [1, 3, 0]])


def sample(n, seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 4)), columns=list("abcd")).assign(
        g=rng.choice(list("pqrs"), n)
    )
    data["y"] = 2 * data.b * np.sign(data.a) + data.c + (data.g == "q") + rng.normal(size=n) / 2
    return data.assign(kind=np.digitize(data.y, [-1, 2]))


def test_a_regression_forest_is_the_mean_of_its_trees_means():
    data, new = sample(200, 0), sample(100, 1)
    res = CRTrees.from_formula("y" + FORMULA, data).fit_forest(n_trees=25, **FIXED)
    trees, counts = [res.tree(b) for b in range(25)], in_bag(res)
    for node, mask in rows_in_nodes(trees[3], data).items():
        assert trees[3].value[node] == pytest.approx(np.average(data.y, weights=counts[3] * mask))
    expected = np.mean([tree_values(tree, new) for tree in trees], axis=0)
    assert res.predict(new).to_numpy() == pytest.approx(expected)
    oob = np.average([tree_values(tree, data) for tree in trees], 0, counts == 0)
    assert res.fittedvalues.to_numpy() == pytest.approx(oob)
    assert res.rsquared == pytest.approx(metrics.r2_score(data.y, oob))
    assert res.oob_error == pytest.approx(metrics.root_mean_squared_error(data.y, oob))
    scores = {
        "rmse": metrics.root_mean_squared_error(new.y, expected),
        "r2": metrics.r2_score(new.y, expected),
    }
    assert res.evaluate(new).to_dict() == pytest.approx(scores)
    assert res.error_curve(new).validation_error[25] == pytest.approx(scores["rmse"])


@pytest.mark.parametrize(
    "options", [{}, {"impurity": "entropy", "priors": [0.5, 0.2, 0.3], "costs": COSTS}]
)
def test_a_classification_forest_takes_the_vote_of_its_trees(options):
    data, new = sample(200, 0), sample(100, 1)
    res = CRTrees.from_formula("kind" + FORMULA, data, classification=True, **options).fit_forest(
        n_trees=25, **FIXED
    )
    trees, costs = [res.tree(b) for b in range(25)], options.get("costs", 1 - np.eye(3))
    shares = np.bincount(data.kind) / 200
    reweighting = options.get("priors", shares) / shares
    for node, mask in rows_in_nodes(trees[0], data).items():
        totals = np.bincount(data.kind, in_bag(res)[0] * mask) * reweighting
        assert trees[0].loc[node, "p[0]":"p[2]"].tolist() == pytest.approx(totals / totals.sum())
        assert trees[0].value[node] == (costs @ totals).round(9).argmin()
    prob = np.mean([[tree_values(t, new, f"p[{k}]") for k in range(3)] for t in trees], axis=0).T
    votes = np.mean([tree_values(t, new)[:, None] == np.arange(3) for t in trees], axis=0)
    predicted = res.predict(new).to_numpy()
    assert res.predict(new, which="prob").to_numpy() == pytest.approx(prob)
    assert res.predict(new, which="votes").to_numpy() == pytest.approx(votes)
    assert np.array_equal(votes[np.arange(100), predicted], votes.max(axis=1))
    assert res.predict(new, which="cost").to_numpy() == pytest.approx(
        (costs[predicted] * prob).sum(axis=1)
    )
    assert res.oob_cost == pytest.approx(
        np.mean(costs[res.predict(), data.kind] * reweighting[data.kind])
    )
    assert res.oob_error == pytest.approx(np.mean(res.predict() != data.kind))
    assert np.array_equal(res.pred_table(), metrics.confusion_matrix(data.kind, res.predict()))
    assert res.evaluate(new)[:4].tolist() == pytest.approx(
        [
            metrics.log_loss(new.kind, prob),
            np.mean(predicted != new.kind),
            ((pd.get_dummies(new.kind) - prob) ** 2).sum(axis=1).mean(),
            metrics.roc_auc_score(new.kind, prob, multi_class="ovr"),
        ]
    )
    assert "Classification Forest Results" in str(res.summary())


def test_rsplitting_gives_each_tree_its_own_variables():
    model = CRTrees.from_formula("y" + FORMULA, sample(200, 0))
    res = model.fit_forest(n_trees=100, rsplitting=0.4, minsize=5, seed=1)
    used = [frozenset(res.tree(b).variable.dropna()) for b in range(100)]
    assert {len(names) for names in used} == {2} and len(set(used)) == 10
    with pytest.raises(InputError, match="mtry must be a whole number from 1 to 2"):
        model.fit_forest(rsplitting=0.4, mtry=3)


def test_defaults_match_scikit_learn_and_leaf_regressions_improve_on_them():
    data, new = sample(1000, 0), sample(2000, 1)
    theirs = RandomForestRegressor(100, random_state=0).fit(data[list("abcd")], data.y)
    means, lines = (
        CRTrees.from_formula("y ~ a + b + c + d", data, regressors=regressors).fit_forest(
            n_trees=100, seed=1
        )
        for regressors in (None, "b + c")
    )
    rmse = metrics.root_mean_squared_error(new.y, theirs.predict(new[list("abcd")]))
    assert means.evaluate(new).rmse < 1.03 * rmse
    assert lines.evaluate(new).rmse < 0.9 * rmse


def test_importance_sees_a_variable_that_is_only_a_regressor():
    model = CRTrees.from_formula("y ~ a + d", sample(3000, 0), regressors="b + c")
    found = (
        model.fit_forest(n_trees=30, mtry=2, minsize=2, maxdepth=1, seed=1).importance().importance
    )
    # Permuting a variable of unit variance and slope s adds 2 s^2 to the squared error.
    assert found.to_dict() == pytest.approx({"a": 8, "d": 0, "b": 8, "c": 2}, rel=0.1, abs=0.01)


@pytest.mark.parametrize(
    ("outcome", "regressors"), [("y", None), ("y", "b"), ("C(kind)", None), ("I(y > 0)", None)]
)
def test_tuning_is_repeatable_on_any_threads(outcome, regressors):
    model = CRTrees.from_formula(outcome + FORMULA, sample(1500, 0), regressors=regressors)
    one = model.fit_forest(n_trees=280, seed=2, n_jobs=1)
    assert one.tuning.equals(model.fit_forest(n_trees=280, seed=2, n_jobs=8).tuning)
    again = model.fit_forest(**one.settings, n_jobs=3)
    assert again.predict().equals(one.predict())
    assert again.importance(loss="error").equals(one.importance(loss="error"))
    assert one.tuning.oob_loss.min() == pytest.approx(one.oob_loss, rel=0.15)
