"""Growing and pruning, against scikit-learn, rpart and enumeration."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from rfprobit import CRTrees
from rfprobit.engine.prediction.prune import link_strengths

REFERENCE = Path(__file__).parent / "reference"
# Ours have the prediction in their rows, so these are the transposes of those in rpart.R.
CASES = {
    "plain": ("three", {}),
    "priors": ("three", {"priors": [0.2, 0.5, 0.3]}),
    "symmetric": ("three", {"priors": [0.2, 0.5, 0.3], "costs": [[0, 1, 4], [1, 0, 2], [4, 2, 0]]}),
    "asymmetric": (
        "three",
        {"priors": [0.2, 0.5, 0.3], "costs": [[0, 3, 1], [1, 0, 5], [2, 1.5, 0]]},
    ),
    "two": ("two", {"priors": [0.6, 0.4], "costs": [[0, 3], [1, 0]]}),
    "two_entropy": (
        "two",
        {"priors": [0.6, 0.4], "costs": [[0, 3], [1, 0]], "impurity": "entropy"},
    ),
}


def same_partition(a, b):
    return len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))


def largest(results):
    return results.subtree(results.sequence.n_leaves[0])


def regression_data(n, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 4)).astype(np.float32).astype(float)
    return x, np.sin(2 * x[:, 0]) + x[:, 1] * (x[:, 2] > 0) + rng.normal(size=n) / 2


@pytest.mark.parametrize(("n", "minsize", "minleaf"), [(60, 2, 1), (700, 2, 1), (900, 20, 7)])
@pytest.mark.parametrize("weighted", [False, True])
def test_regression_equals_scikit_learn(n, minsize, minleaf, weighted):
    x, y = regression_data(n, n)
    weights = np.random.default_rng(0).uniform(0.2, 3, n) if weighted else None
    res = CRTrees(y, x, weights=weights).fit(vcv=2, minsize=minsize, minleaf=minleaf, seed=1)
    theirs = DecisionTreeRegressor(min_samples_split=minsize, min_samples_leaf=minleaf)
    path = theirs.cost_complexity_pruning_path(x, y, sample_weight=weights)
    assert res.sequence.alpha.to_numpy() == pytest.approx(path.ccp_alphas, abs=1e-12)
    assert res.sequence.risk.to_numpy() == pytest.approx(path.impurities, abs=1e-12)
    for step in (0, len(res.sequence) // 2, len(res.sequence) - 4):
        n_leaves, alpha = res.sequence.n_leaves[step], res.sequence.alpha[step]
        theirs.set_params(ccp_alpha=alpha * (1 + 1e-6)).fit(x, y, sample_weight=weights)
        assert same_partition(res.subtree(n_leaves).apply(x), theirs.apply(x))
        assert res.subtree(n_leaves).predict().to_numpy() == pytest.approx(theirs.predict(x))


@pytest.mark.parametrize("case", CASES)
def test_classification_equals_rpart(case):
    data, (outcome, options) = pd.read_csv(REFERENCE / "data.csv"), CASES[case]
    model = CRTrees.from_formula(
        f"{outcome} ~ x1 + x2 + x3", data, classification=True, weights="w", **options
    )
    res = model.fit(vcv=2, minsize=30, seed=1)
    stored = pd.read_csv(REFERENCE / "rpart_predictions.csv")
    assert same_partition(res._fit.assessment.tree.leaves, stored[f"{case}_leaf"])
    assert largest(res).predict().tolist() == stored[f"{case}_class"].tolist()
    ours = res.sequence[["n_leaves", "alpha", "risk"]]
    risks = pd.read_csv(REFERENCE / "rpart_nodes.csv").query("case == @case").set_index("node").risk
    assert ours.to_numpy() == pytest.approx(weakest_links(risks.to_dict()), abs=1e-12)
    # rpart's own table comes from a one-pass shortcut, which now and then lists a subtree that is
    # best at no alpha. Where it lists one of our sizes it must agree, and it may never do better.
    theirs = pd.read_csv(REFERENCE / "rpart_sequences.csv").query("case == @case")
    envelope = np.interp(theirs.n_leaves, ours.n_leaves[::-1], ours.risk[::-1])
    shared = theirs.n_leaves.isin(ours.n_leaves)
    assert (theirs.risk >= envelope - 1e-12).all()
    assert theirs.risk[shared].to_numpy() == pytest.approx(envelope[shared], abs=1e-12)
    assert shared.sum() >= len(ours) - 2


def weakest_links(risks):
    """The textbook algorithm, on a tree in which node t has the children 2t and 2t + 1."""

    def leaves(node):
        return leaves(2 * node) + leaves(2 * node + 1) if node in splits else [risks[node]]

    def strength(node):
        return (risks[node] - sum(leaves(node))) / (len(leaves(node)) - 1)

    splits, rows, alpha = {node // 2 for node in risks if node > 1}, [], 0
    while True:
        splits -= {node for node in splits if strength(node) <= alpha + 1e-13}
        splits = {
            node for node in splits if all(node >> k in splits for k in range(node.bit_length()))
        }
        rows.append((len(leaves(1)), alpha, sum(leaves(1))))
        if not splits:
            return np.array(rows)
        alpha = min(map(strength, splits))


@pytest.mark.parametrize("impurity", ["gini", "entropy"])
@pytest.mark.parametrize("n_classes", [2, 3, 12])
@pytest.mark.parametrize("weights", [None, np.random.default_rng(0).uniform(0.2, 3, 1500)])
def test_class_splits_and_gains_equal_scikit_learn(impurity, n_classes, weights):
    x, score = regression_data(1500, n_classes)
    x[:, 1] = x[:, 1].round()
    y = pd.qcut(score, n_classes, labels=False)
    model = CRTrees(y, x, classification=True, impurity=impurity, weights=weights)
    whole = {"n_trees": 1, "mtry": 4, "rsampling": 0.999999, "minsize": 2, "maxdepth": 3, "seed": 1}
    res = model.fit_forest(**whole, minleaf=40)
    theirs = DecisionTreeClassifier(criterion=impurity, max_depth=3, min_samples_leaf=40).fit(
        x, y, weights
    )
    assert res.predict(x, which="prob").to_numpy() == pytest.approx(theirs.predict_proba(x))
    gains = theirs.tree_.compute_feature_importances(normalize=False)
    unit = np.log(2) if impurity == "entropy" else 1
    assert res.importance("gain").importance.to_numpy() == pytest.approx(gains * unit, rel=1e-5)


def every_subtree(left, risk, node=0):
    """The (leaves, risk) of all the ways to prune."""
    found = [(1, risk[node])]
    if left[node] != node:
        sides = [every_subtree(left, risk, left[node] + side) for side in (0, 1)]
        found += [(a + c, b + d) for a, b in sides[0] for c, d in sides[1]]
    return found


@pytest.mark.parametrize("seed", range(12))
def test_the_sequence_is_optimal_by_enumeration(seed):
    x, y = regression_data(16 + 14 * (seed % 2), seed)
    y = np.digitize(y, [-0.5, 0.5]) if seed % 2 else y
    res = CRTrees(y, x, classification=bool(seed % 2)).fit(vcv=2, seed=1)
    tree, sequence = res._fit.assessment.tree, res.sequence
    sizes, risks = np.array(every_subtree(tree.trees.nodes["left"], tree.risks)).T
    uppers = [*sequence.alpha[1:], 2 * sequence.alpha.max()]
    for row, upper in zip(sequence.itertuples(), uppers, strict=True):
        for alpha in (row.alpha, (row.alpha + upper) / 2, 0.99 * upper + 0.01 * row.alpha):
            cost = risks + alpha * sizes
            assert row.risk + alpha * row.n_leaves == pytest.approx(cost.min(), abs=1e-12)
            assert row.n_leaves == sizes[cost <= cost.min() * (1 + 1e-12)].min()


def test_a_chain_of_a_million_nodes_prunes_as_one_link():
    # Each split gains more than the one above it, so none can go before the root does.
    n_splits = 500_000
    left, risk = np.arange(2 * n_splits + 1), np.zeros(2 * n_splits + 1)
    left[:-1:2] += 1
    risk[:-1:2] = np.cumsum(np.arange(n_splits, 0, -1))[::-1]
    assert link_strengths(left, risk)[:-1:2] == pytest.approx((n_splits + 1) / 2, rel=1e-12)


def test_a_test_sample_gives_each_subtrees_error_and_its_standard_error():
    x, y = regression_data(300, 0)
    res = CRTrees(y, x).fit(lssize=0.6, minsize=15, seed=4)
    test = res.tsample.to_numpy() == 1
    assert (res.nobs_learning, res.nobs_test, test.sum()) == (180, 120, 120)
    for row in res.sequence.itertuples():
        errors = (res.subtree(row.n_leaves).predict(x) - y) ** 2
        expected = errors[~test].mean(), errors[test].mean(), errors[test].std(ddof=0) / 120**0.5
        assert (row.risk, row.test_risk, row.test_se) == pytest.approx(expected)
    assert res.test_risk == res.sequence.test_risk.min()
    assert res.rsquared == pytest.approx(res.evaluate((y[~test], x[~test])).r2)
    assert res.rsquared_test == pytest.approx(res.evaluate((y[test], x[test])).r2)


def test_clusters_stay_whole_and_set_the_standard_error():
    x, y = regression_data(300, 0)
    groups, weights = np.random.default_rng(0).integers(0, 40, 300), 1 + abs(x[:, 3])
    res = CRTrees(y, x, groups=groups, weights=weights).fit(minsize=15, seed=4)
    assert res.tsample.groupby(groups).nunique().max() == 1
    test = res.tsample.to_numpy() == 1
    for row in res.sequence.itertuples():
        errors, w = ((res.subtree(row.n_leaves).predict(x) - y) ** 2)[test], weights[test]
        mean = np.average(errors, weights=w)
        by_cluster = (w * (errors - mean)).groupby(groups[test]).sum() / w.sum()
        assert (row.test_risk, row.test_se) == pytest.approx((mean, np.linalg.norm(by_cluster)))


def test_priors_weigh_the_test_sample_by_class():
    x, score = regression_data(400, 1)
    y, priors, costs = (score > 1) * 1, np.array([0.4, 0.6]), np.array([[0, 2], [1, 0]])
    res = CRTrees(y, x, priors=priors, costs=costs).fit(seed=2)
    test = res.tsample.to_numpy() == 1
    by_class = pd.Series(costs[res.predict(), y][test]).groupby(y[test])
    assert res.test_risk == pytest.approx(priors @ by_class.mean())
    assert res.test_se**2 == pytest.approx(priors**2 @ (by_class.var(ddof=0) / by_class.size()))
    assert res.evaluate((y[test], x[test])).cost == pytest.approx(res.test_risk)


def test_leave_one_out_equals_scikit_learn_at_the_geometric_middles():
    x, y = regression_data(24, 3)
    x = x[:, :1].argsort(axis=0).argsort(axis=0) * 1.0
    res = CRTrees(y, x).fit(vcv=24, seed=1)
    alpha = res.sequence.alpha.to_numpy()
    for row, middle in zip(
        res.sequence.itertuples(), [*np.sqrt(alpha[1:] * alpha[:-1]), 1e9], strict=True
    ):
        tree, errors = DecisionTreeRegressor(ccp_alpha=middle), []
        for i in range(24):
            tree.fit(np.delete(x, i, 0), np.delete(y, i))
            errors.append((tree.predict(x[[i]] + 0.01)[0] - y[i]) ** 2)  # a tie goes right here
        assert (row.test_risk, row.test_se) == pytest.approx(
            (np.mean(errors), np.std(errors) / 24**0.5)
        )


@pytest.mark.parametrize("method", [{"lssize": 0.5}, {"vcv": 5}, {"bootstraps": 20}])
def test_the_rule_takes_the_smallest_tree_within_its_standard_errors(method):
    x, y = regression_data(400, 2)
    sizes = []
    for rule in (0, 1, 3):
        res = CRTrees(y, x).fit(**method, rule=rule, seed=1)
        table = res.sequence.assign(test_risk=res.sequence.test_risk.fillna(res.sequence.risk))
        best = table.loc[table.test_risk.idxmin()]
        assert (
            res.n_leaves
            == table.n_leaves[table.test_risk <= best.test_risk + rule * best.test_se].min()
        )
        sizes.append(res.n_leaves)
    assert sizes[0] >= sizes[1] > sizes[2]
    assert CRTrees(y, x).fit(**method, seed=1).n_leaves == sizes["bootstraps" in method]


def test_the_bootstrap_standard_error_is_that_of_regrown_trees():
    x, y = regression_data(200, 5)
    rng, risks = np.random.default_rng(0), []
    for _ in range(300):
        rows = rng.integers(0, 200, 200)
        tree = DecisionTreeRegressor(min_samples_split=30).fit(x[rows], y[rows])
        risks.append(np.mean((tree.predict(x) - y) ** 2))
    res = CRTrees(y, x).fit(bootstraps=300, minsize=30, seed=1)
    assert res.test_se == pytest.approx(np.std(risks), rel=0.2)
