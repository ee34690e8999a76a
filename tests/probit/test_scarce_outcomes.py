"""Where an outcome is rare, overall or within subgroups, trees stay shallow and the mean right."""

import numpy as np
import oracles
import pandas as pd
import pytest

from rfprobit import RFProbit, load

FIXED = {"n_trees": 30, "mtry": 3, "minsize": 10, "seed": 1}
PAPER = {"penalty_center": 0, "shift": 0, "min_gain": None}


def draw(n, constant, slope=1.0):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.standard_normal((n, 4))).add_prefix("x")
    return x.assign(y=1 * (constant + slope * x @ [0.6, -0.5, 0.4, 0] > rng.standard_normal(n)))


def depth(res):
    return max(res.tree(b).depth.max() for b in range(3))


@pytest.mark.parametrize("design", ["rare", "common", "pockets", "weights", "clusters"])
def test_default_trees_do_not_peel_off_row_after_row(design):
    data, rng = draw(6000, -2.5, 0.0), np.random.default_rng(1)
    if design == "common":
        data["y"] = 1 - data.y
    if design == "pockets":  # balanced overall
        data["x0"] = 1 * (data.x0 > 0)
        data["y"] = data.y ^ data.x0
    options = {
        "weights": {"weights": rng.lognormal(size=6000)},
        "clusters": {"groups": data.index // 6},
    }
    model = RFProbit.from_formula("y ~ .", data, **options.get(design, {}))
    res = model.fit(n_trees=10, minsize=2, seed=1)
    assert depth(res) < 50
    assert depth(model.fit(**res.settings | {"penalty": 8, "n_trees": 3})) < 50
    assert depth(model.fit(**res.settings | {"penalty": 8, "n_trees": 3, "min_gain": None})) > 100


@pytest.mark.parametrize("kind", ["l2", "l1"])
@pytest.mark.parametrize("penalty", [1, [0.5, 4]])
def test_a_given_penalty_keeps_the_share_of_events(penalty, kind, tmp_path):
    data, new = draw(8000, -3.3), draw(40_000, -3.3)[8000:]
    model = RFProbit.from_formula("y ~ .", data)
    res = model.fit(penalty=penalty, penalty_type=kind, **FIXED | {"n_trees": 100})
    assert res.predict().mean() == pytest.approx(data.y.mean(), rel=0.01)
    assert res.predict(new).mean() == pytest.approx(data.y.mean(), rel=0.15)
    assert model.fit(**res.settings).predict(new).equals(res.predict(new))
    res.save(tmp_path / "fit")
    assert load(tmp_path / "fit").settings == res.settings


def test_fixed_settings_are_the_papers_on_a_balanced_outcome_and_on_request():
    balanced = RFProbit.from_formula("y ~ .", draw(500, 0)).fit(penalty=1, **FIXED)
    assert balanced.settings.items() >= PAPER.items()
    rare = RFProbit.from_formula("y ~ .", draw(1500, -2, 0.0)).fit(penalty=1, **FIXED, **PAPER)
    nodes = rare.tree(0)
    expected = [
        oracles.best_index(e, n - e, "probit", 1, "l2")
        for e, n in zip(nodes.events, nodes.n, strict=True)
    ]
    np.testing.assert_allclose(nodes.value, expected, atol=1e-8)
    assert (nodes.gain[~nodes.is_leaf] < 0).any()


@pytest.mark.parametrize("min_gain", [0, 1.5])
def test_a_node_is_left_whole_exactly_where_no_cut_gains_enough(min_gain):
    data = draw(600, -1)
    options = {"n_trees": 1, "mtry": 4, "minsize": 2, "penalty": 1, "seed": 2}
    res = RFProbit.from_formula("y ~ .", data).fit(**options, **PAPER | {"min_gain": min_gain})
    nodes, counts = res.tree(0), oracles.in_bag(res)[0]
    for node, rows in oracles.rows_in_nodes(nodes, data).items():
        rows = rows & (counts > 0)
        by_outcome = counts[rows, None] * np.eye(2)[1 - data.y[rows]]
        if not (whole := by_outcome.sum(axis=0)).all():
            continue
        cuts = np.vstack(
            [oracles.all_splits(data[f"x{j}"].to_numpy()[rows], False) for j in range(4)]
        )
        left, right, both = (
            oracles.likelihoods(*sums.T, "probit", 1, "l2")
            for sums in (cuts @ by_outcome, ~cuts @ by_outcome, whole)
        )
        assert nodes.is_leaf[node] == ((left + right).max() - both <= min_gain)
