import numpy as np
import pandas as pd
import pytest
from designs import FORMULA, simulate
from oracles import LAWS, all_splits, best_index, in_bag, likelihoods, rows_in_nodes
from sklearn import metrics

from rfprobit import CRTrees, InputError, RFProbit

FIXED = {"mtry": 3, "minsize": 10, "penalty": 1.0, "seed": 1}


def weighted(n, seed):
    return simulate("4", n, seed)[0].assign(w=np.random.default_rng(seed).lognormal(size=n))


@pytest.mark.parametrize("link", LAWS)
@pytest.mark.parametrize("kind", ["l2", "l1"])
def test_weighted_splits_and_leaves_solve_equation_8(link, kind):
    data, key = weighted(600, 1).round({"x4": 1}), (link, 0.5, kind)
    model = RFProbit.from_formula("y ~ x4 + x8", data, weights="w", link=link)
    res = model.fit(
        n_trees=1, mtry=2, minsize=2, maxdepth=5, penalty=0.5, penalty_type=kind, seed=1
    )
    tree, counts = res.tree(0), in_bag(res)[0]
    masks, mass = rows_in_nodes(tree, data), counts * data.w / data.w.mean()
    for node, row in tree.iterrows():
        here = masks[node] & (counts > 0)
        events, others = (mass * data.y)[here].to_numpy(), (mass * (1 - data.y))[here].to_numpy()
        assert row.n == counts[here].sum()
        assert row.value == pytest.approx(best_index(events.sum(), others.sum(), *key), abs=1e-8)
        if not row.is_leaf:
            splits = np.vstack(
                [
                    masks[row.left][here],
                    *(all_splits(data[x].to_numpy()[here], False) for x in ("x4", "x8")),
                ]
            )
            scores = sum(
                likelihoods(side @ events, side @ others, *key) for side in (splits, ~splits)
            )
            assert scores[0] >= scores.max() - 1e-8


def test_weights_enter_every_average_whatever_their_scale():
    data, new = weighted(400, 0), weighted(300, 1)
    res = RFProbit.from_formula(FORMULA, data, weights="w").fit(n_trees=40, **FIXED)
    p, w = res.predict(), data.w / data.w.mean()
    assert res.llf == pytest.approx(-metrics.log_loss(data.y, p, sample_weight=w, normalize=False))
    assert res.oob_error == pytest.approx(np.average((p > 0.5) != data.y, weights=w))
    assert res.pred_table() == pytest.approx(
        metrics.confusion_matrix(data.y, p > 0.5, sample_weight=w)
    )
    assert res.evaluate(new).auc == pytest.approx(
        metrics.roc_auc_score(new.y, res.predict(new), sample_weight=new.w)
    )
    scaled = RFProbit.from_formula(FORMULA, data, weights=1024 * data.w.to_numpy()).fit(
        n_trees=40, **FIXED
    )
    assert scaled.predict().equals(p)


def test_weights_and_groups_stay_with_their_rows():
    data = weighted(300, 0).assign(g=np.arange(300) // 3)
    messy = data.assign(
        x1=data.x1.mask(data.index % 7 == 0), w=data.w.mask(data.index % 11 == 0, 0)
    )
    kept = data[(data.index % 7 > 0) & (data.index % 11 > 0) & (data.x2 > -0.8)]
    found = RFProbit.from_formula(
        FORMULA, messy, data.x2 > -0.8, weights=messy.w.to_numpy(), groups="g"
    )
    expected = RFProbit.from_formula(FORMULA, kept, weights="w", groups="g")
    pd.testing.assert_series_equal(
        *(model.fit(n_trees=30, seed=1).predict() for model in (found, expected))
    )


def test_weights_undo_sampling_on_the_outcome():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"a": rng.normal(size=30_000), "d": rng.integers(0, 2, 30_000)})
    data["z"] = data.a * (1 + data.d) + data.d + rng.normal(size=30_000)
    data["w"] = np.where(data.z > 1, 1, 6)
    drawn = data[rng.random(30_000) < 1 / data.w]
    effects = (
        CRTrees.from_formula("z ~ a + d", drawn, weights="w")
        .fit_forest(n_trees=60, seed=1)
        .get_margeff()
    )
    assert (abs(effects.params - [1.5, 1]) < 3 * effects.bse).all() and (effects.bse < 0.05).all()


@pytest.mark.parametrize("rsampling", [1.0, 0.5])
def test_no_cluster_is_both_in_and_out_of_a_bag(rsampling):
    data = weighted(300, 0).assign(
        g=np.random.default_rng(0).choice([f"c{k}" for k in range(40)], 300)
    )
    res = RFProbit.from_formula(FORMULA, data, groups="g").fit(
        n_trees=20, rsampling=rsampling, **FIXED
    )
    by_cluster = pd.DataFrame(in_bag(res).T).groupby(data.g)
    assert (by_cluster.nunique() == 1).all(axis=None) and (
        by_cluster.first().sum() == 40 * rsampling
    ).all()
    assert res.tree(0).n[1] == in_bag(res)[0].sum()
    with pytest.raises(InputError, match="only one cluster"):
        RFProbit.from_formula(FORMULA, data, groups=np.zeros(300))


def test_copies_within_clusters_change_little_and_leak_nothing():
    data, new = simulate("4", 1000, 2)[0].rename_axis("g").reset_index(), simulate("4", 100, 3)[0]
    copies = data.loc[data.index.repeat(5)]
    once = RFProbit.from_formula(FORMULA, data).fit(n_trees=200, seed=1)
    five = RFProbit.from_formula(FORMULA, copies, groups="g").fit(n_trees=200, seed=1)
    leaky = RFProbit.from_formula(FORMULA, copies).fit(n_trees=50, seed=1)
    assert (
        five.oob_loss == pytest.approx(once.oob_loss, rel=0.02)
        and leaky.oob_loss < once.oob_loss / 2
    )
    assert (five.get_margeff().bse / once.get_margeff().bse).median() == pytest.approx(1, abs=0.05)
    assert five.importance().se["x8"] == pytest.approx(once.importance().se["x8"], rel=0.35)
    assert (five.get_prediction(new).se / once.get_prediction(new).se).median() == pytest.approx(
        1, abs=0.3
    )
    assert "P>|t|" in str(five.summary()) and 100 < five.get_margeff().details.df.max() < 999
    trees = [
        CRTrees.from_formula(FORMULA, copies, groups=groups).fit(vcv=5, seed=1)
        for groups in ("g", None)
    ]
    assert trees[0].test_risk > 0.2 > 0.05 > trees[1].test_risk
