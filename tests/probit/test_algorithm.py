"""RFProbit against a brute-force reading of Algorithm 1 of Zhang (2024)."""

import numpy as np
import pandas as pd
import pytest
from designs import FORMULA, simulate
from oracles import (
    LAWS,
    all_splits,
    best_index,
    in_bag,
    likelihoods,
    rows_in_nodes,
    tree_values,
)

from rfprobit import RFProbit

FIXED = {"mtry": 3, "minsize": 10, "penalty": 1.0, "seed": 1}


def mixed_frame(n, seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "smooth": rng.normal(size=n),
            "noise": rng.exponential(size=n),
            "steps": rng.integers(0, 12, n),
            "level": rng.choice(list("abcde"), n),
        }
    )
    index = np.sin(2 * data.smooth) + (data.steps > 8) - data.level.isin(["b", "d"])
    return data.assign(y=(rng.uniform(0, 1.5) * index + rng.normal() / 2 > rng.normal(size=n)) * 1)


def split_scores(masks, events, others, key):
    left1, left0 = masks @ events, masks @ others
    both = likelihoods(np.r_[left1, events.sum() - left1], np.r_[left0, others.sum() - left0], *key)
    return both.reshape(2, -1).sum(axis=0)


@pytest.mark.parametrize("link", LAWS)
@pytest.mark.parametrize("kind", ["l2", "l1"])
@pytest.mark.parametrize(
    ("n", "maxdepth", "minleaf"), [(70, None, 1), (90, None, 4), (2500, 3, 1), (1500, 2, 60)]
)
def test_every_split_and_leaf_solves_equation_8(link, kind, n, maxdepth, minleaf):
    seed = n + len(link) + int(kind[1])
    data, penalty = mixed_frame(n, seed), [0.05, 1.0, 6.0][seed % 3]
    key = (link, penalty, kind)
    res = RFProbit.from_formula("y ~ .", data, link=link).fit(
        n_trees=1, mtry=4, minsize=2, minleaf=minleaf, maxdepth=maxdepth,
        penalty=penalty, penalty_type=kind, penalty_center=0, shift=0, min_gain=None, seed=seed,
    )  # fmt: skip
    tree, counts = res.tree(0), in_bag(res)[0]
    masks = rows_in_nodes(tree, data)
    assert len(tree) > 3
    for node, row in tree.iterrows():
        here = masks[node] & (counts > 0)
        events, others = (
            (counts * data.y)[here].to_numpy(),
            (counts * (1 - data.y))[here].to_numpy(),
        )
        assert (row.n, row.events) == (counts[here].sum(), events.sum())
        assert row.value == pytest.approx(best_index(events.sum(), others.sum(), *key), abs=1e-8)
        best = {}
        for name in data.columns[:-1]:
            splits = all_splits(data[name].to_numpy()[here], name == "level")
            sizes = splits @ counts[here]
            splits = splits[(sizes >= minleaf) & (row.n - sizes >= minleaf)]
            if len(splits):
                best[name] = split_scores(splits, events, others, key).max()
        whole = likelihoods(events.sum(), others.sum(), *key)
        # Levels in order of their means hold the best subset, given a gain and no minleaf.
        if minleaf > 1 or best.get("level", whole) <= whole:
            best.pop("level", None)
        if row.is_leaf:
            assert not best or row.depth == maxdepth or row.events in (0, row.n)
            continue
        chosen = split_scores(masks[row.left][here][None], events, others, key)[0]
        assert chosen >= max(best.values(), default=-np.inf) - 1e-8
        assert row.gain == pytest.approx(chosen - whole, rel=1e-6, abs=1e-7)
        assert min(tree.n[row.left], tree.n[row.right]) >= minleaf


@pytest.mark.parametrize("seed", range(6))
def test_the_root_split_is_exact_in_a_very_large_node(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=9000)
    y = (0.3 * (seed % 3) * np.cos(3 * x) - 0.4 * seed > rng.normal(size=len(x))) * 1
    res = RFProbit(y, x).fit(n_trees=1, maxdepth=1, mtry=1, minsize=2, penalty=2, seed=seed)
    order = np.argsort(x)
    counts = in_bag(res)[0][order]
    events, others = np.cumsum(counts * y[order]), np.cumsum(counts * (1 - y[order]))
    cuts = np.flatnonzero(counts)[:-1]
    key = ("probit", 2, "l2")
    scores = likelihoods(events[cuts], others[cuts], *key)
    scores += likelihoods(events[-1] - events[cuts], others[-1] - others[cuts], *key)
    assert res.tree(0).n[2] == (events + others)[cuts[scores.argmax()]]


@pytest.mark.parametrize("rsampling", [1.0, 0.6])
def test_predictions_are_the_mean_of_the_trees(rsampling):
    data, new = mixed_frame(300, 1), mixed_frame(700, 2)
    res = RFProbit.from_formula("y ~ .", data).fit(n_trees=6, rsampling=rsampling, **FIXED)
    trees = [res.tree(b) for b in range(6)]
    index = np.mean([tree_values(tree, new) for tree in trees], axis=0)
    assert res.predict(new, which="linear").to_numpy() == pytest.approx(index, abs=1e-14)
    assert res.predict(new).to_numpy() == pytest.approx(LAWS["probit"].cdf(index))
    assert np.array_equal(res.predict(new, which="class"), index > 0)
    out = np.where(in_bag(res) == 0, [tree_values(tree, data) for tree in trees], np.nan)
    expected = pd.DataFrame(out).mean()
    assert expected.isna().any()
    pd.testing.assert_series_equal(res.fittedvalues, expected)


def test_many_levels_are_routed_as_the_frame_says():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"g": rng.integers(0, 150, 900), "x": rng.normal(size=900)})
    data["y"] = (data.g % 2 + data.x > rng.normal(size=900)) * 1
    res = RFProbit.from_formula("y ~ C(g) + x", data).fit(n_trees=1, **FIXED | {"mtry": 1})
    tree, counts = res.tree(0), in_bag(res)[0]
    assert np.array_equal(res.predict(data, which="linear"), tree_values(tree, data))
    masks = rows_in_nodes(tree, data)
    for node, row in tree[tree.variable == "C(g)"].iterrows():
        absent = set(data.g) - set(data.g[masks[node] & (counts > 0)])
        larger_is_left = tree.n[row.left] >= tree.n[row.right]
        assert absent & set(row.left_levels) == (absent if larger_is_left else set())


def test_tighter_limits_give_the_top_of_the_same_tree():
    model = RFProbit.from_formula(FORMULA, simulate("2a", 600, 0)[0])
    shown = ["depth", "variable", "threshold", "n", "value"]
    deep = model.fit(n_trees=1, **FIXED).tree(0)
    budget = model.fit(n_trees=1, maxnode=7, **FIXED).tree(0)
    assert budget.is_leaf.sum() == 7
    pd.testing.assert_frame_equal(budget[~budget.is_leaf][shown], deep[~deep.is_leaf][shown][:6])
    shallow = model.fit(n_trees=1, maxdepth=3, **FIXED).tree(0)
    assert np.array_equal(shallow.value, deep.value[deep.depth <= 3])
    coarse = model.fit(n_trees=1, **FIXED | {"minsize": 80}).tree(0)
    assert np.array_equal(coarse.threshold.dropna(), deep.threshold[deep.n >= 80].dropna())


def test_a_split_is_made_even_where_it_loses():
    tree = (
        RFProbit.from_formula(FORMULA, simulate("4", 400, 0)[0])
        .fit(n_trees=1, mtry=1, minsize=2, penalty=20, seed=1)
        .tree(0)
    )
    assert (tree.gain < 0).any()
    leaves = tree[tree.is_leaf]
    assert ((leaves.events == 0) | (leaves.events == leaves.n)).all()


def test_tied_cuts_are_chosen_about_equally_often():
    x, y = np.repeat([0, 1, 2], 400), np.repeat([0, 1, 0], 400)
    res = RFProbit(y, x).fit(n_trees=300, maxdepth=1, rsampling=0.99999, **FIXED | {"mtry": 1})
    cuts = pd.Series([res.tree(b).threshold[1] for b in range(300)])
    assert cuts.value_counts(normalize=True).to_dict() == pytest.approx(
        {0.5: 0.5, 1.5: 0.5}, abs=0.1
    )


def test_bins_limit_the_cuts_and_cost_little_accuracy():
    (data, _), (new, index) = simulate("2a", 3000, 0), simulate("2a", 2000, 1)
    model = RFProbit.from_formula(FORMULA, data)
    exact, binned = (model.fit(n_trees=60, max_bins=bins, **FIXED) for bins in (None, 32))
    cuts = pd.concat(binned.tree(b) for b in range(10)).groupby("variable").threshold.nunique()
    assert cuts.max() == 31
    errors = [abs(res.predict(new, which="linear") - index).mean() for res in (exact, binned)]
    assert errors[1] < 1.05 * errors[0]


@pytest.mark.parametrize("n_jobs", [2, 8])
def test_threads_do_not_change_a_bit(n_jobs):
    model = RFProbit.from_formula("y ~ . + smooth:noise", mixed_frame(2000, 3))
    one, many = (model.fit(n_trees=70, seed=5, n_jobs=jobs) for jobs in (1, n_jobs))
    new = mixed_frame(3000, 4)
    assert one.predict(new).equals(many.predict(new))
    assert one.fittedvalues.equals(many.fittedvalues)
    assert one.tuning.equals(many.tuning)
    assert one.importance().equals(many.importance())
    assert one.predict(new[7:8]).equals(many.predict(new)[7:8])


@pytest.mark.parametrize("n_columns", [3, 70])
def test_a_row_is_predicted_alike_among_any_number_of_others(n_columns):
    x = np.random.default_rng(0).normal(size=(600, n_columns))
    res = RFProbit(x[:, 0] > x[:, 1], x).fit(n_trees=77, **FIXED)
    together = res.predict(x).to_numpy()
    for size in (1, 2, 3, 31, 32, 33, 64, 65, 257):
        assert np.array_equal(res.predict(x[:size]), together[:size])
