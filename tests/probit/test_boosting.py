import pickle

import numpy as np
import pandas as pd
import pytest
from designs import FORMULA, simulate
from oracles import LAWS, all_splits, rows_in_nodes, tree_values

from rfprobit import BoostedProbit, InputError

PLAIN = {"noise": 0, "max_bins": None, "seed": 1}


def shop(n, seed):
    """Demand falls with the price, except on a bump that a constraint must flatten."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "price": rng.uniform(1, 5, n),
            "visits": rng.integers(0, 9, n),
            "member": rng.choice(["no", "yes"], n),
            "region": rng.choice(list("abcd"), n),
            "w": rng.uniform(0.8, 1.2, n),
        }
    )
    index = 1 - data.price / 2 + data.price.between(3, 3.5) + data.visits / 8 * (data.member > "o")
    return data.assign(y=1 * (index + (data.region == "c") / 2 > rng.normal(size=n)))


def derivatives(index, y, law, step=1e-4):
    at = [np.where(y, law.logcdf(index + d), law.logsf(index + d)) for d in (-step, 0, step)]
    return (at[2] - at[0]) / (2 * step), -(at[0] - 2 * at[1] + at[2]) / step**2


@pytest.mark.parametrize("link", LAWS)
@pytest.mark.parametrize("size", [{"maxdepth": 3}, {"maxnode": 7}])
def test_each_tree_is_the_best_newton_step(link, size):
    data, law, penalty = shop(700, len(link)), LAWS[link], 3.0
    res = BoostedProbit.from_formula("y ~ price + visits + member", data, link=link).fit(
        n_trees=5, learning_rate=0.4, penalty=penalty, **size, **PLAIN
    )
    unit = 2 * np.pi * law.pdf(law.median()) ** 2  # the link's curvature against the probit's
    index, ridge = np.full(len(data), law.ppf(data.y.mean())), penalty * unit
    for tree in map(res.tree, range(5)):
        g, h = derivatives(index, data.y, law)
        masks = rows_in_nodes(tree, data)
        assert 4 <= tree.is_leaf.sum() <= size.get("maxnode", 8)
        for node, row in tree.iterrows():
            own_g, own_h = g[masks[node]], h[masks[node]]
            assert row.value == pytest.approx(0.4 * own_g.sum() / (own_h.sum() + ridge), abs=1e-4)
            if not row.is_leaf:
                here = data[masks[node]]
                left = np.vstack([all_splits(here[v].to_numpy(), False) for v in here.columns[:3]])
                left = left[np.minimum(left @ own_h, ~left @ own_h) >= unit]
                scores = sum((side @ own_g) ** 2 / (side @ own_h + ridge) for side in (left, ~left))
                best = scores.max() - own_g.sum() ** 2 / (own_h.sum() + ridge)
                assert row.gain == pytest.approx(best, rel=2e-3, abs=1e-3)
        index += tree_values(tree, data)
    assert res.predict(data, which="linear").to_numpy() == pytest.approx(index, abs=1e-9)


def test_it_follows_scikit_learns_boosting_of_the_logit():
    from sklearn.ensemble import HistGradientBoostingClassifier

    data = simulate("2a", 3000, 0)[0].round(1)
    x, unit = data.drop(columns="y"), np.pi / 8
    theirs = HistGradientBoostingClassifier(
        max_iter=20, max_depth=2, min_samples_leaf=1, l2_regularization=unit, early_stopping=False
    ).fit(x, data.y)
    ours = BoostedProbit(data.y, x, link="logit").fit(
        n_trees=20, maxdepth=2, learning_rate=0.1, penalty=1, **PLAIN
    )
    assert ours.predict(x).to_numpy() == pytest.approx(theirs.predict_proba(x)[:, 1], abs=1e-4)


@pytest.mark.parametrize("term", ["price", "I(1 / price)", "price + np.log(price)"])
@pytest.mark.parametrize("max_bins", [256, None])
def test_constraints_hold_for_every_row(term, max_bins):
    data = shop(1500, 0)
    model = BoostedProbit.from_formula(f"y ~ {term} + visits + member + region", data, weights="w")
    options = {"n_trees": 60, "maxdepth": 4, "learning_rate": 0.2, "max_bins": max_bins, "seed": 1}

    def steps(res, name, values):
        rows = [res.predict(data[:200].assign(**{name: v}), which="linear") for v in values]
        return np.diff(rows, axis=0)

    prices, free = np.linspace(1, 5, 40), model.fit(**options)
    res = model.fit(monotone={"price": -1, "member": 1}, **options)
    assert steps(res, "price", prices).max() <= 1e-12 < 0.2 < steps(free, "price", prices).max()
    assert steps(res, "price", [1, 5]).mean() < -1
    assert steps(res, "member", ["no", "yes"]).min() >= -1e-12


@pytest.mark.parametrize(
    ("formula", "monotone", "message"),
    [
        ("y ~ price * visits", {"price": 1}, "price:visits can both rise and fall"),
        ("y ~ I((price - 3) ** 2)", {"price": 1}, "both rise and fall"),
        ("y ~ region", {"region": 1}, "no order"),
        ("y ~ price", {"cost": 1}, "one of the model's: price"),
        ("y ~ price", {"price": 2}, "from -1 to 1"),
        ("y ~ price", [1], "a dict by variable"),
    ],
)
def test_a_constraint_that_cannot_hold_is_refused(formula, monotone, message):
    with pytest.raises(InputError, match=message):
        BoostedProbit.from_formula(formula, shop(100, 0)).fit(monotone=monotone)


def test_defaults_beat_the_published_forest_and_repeat_on_any_threads():
    (data, _), (new, index) = simulate("2a", 2000, 0), simulate("2a", 3000, 1)
    model = BoostedProbit.from_formula(FORMULA, data)
    res = model.fit(seed=1, n_jobs=3)
    assert np.mean(abs(res.predict(new, which="linear") - index)) < 0.8 * 0.3965
    assert res.oob_loss == pytest.approx(res.evaluate(new).log_loss, abs=0.03)
    one = model.fit(seed=1, n_jobs=1)
    assert one.predict().equals(res.predict())
    for same in (one, model.fit(**res.settings), pickle.loads(pickle.dumps(res))):
        assert same.predict(new).equals(res.predict(new))
    curve, chosen = res.error_curve(new), res.tuning.query("chosen").iloc[0]
    assert len(curve) == chosen.n_trees == curve.oob_loss.idxmin()
    assert curve.oob_loss.iloc[-1] == chosen.oob_loss == res.tuning.oob_loss.min()
    assert curve.validation_loss.iloc[-1] == pytest.approx(res.evaluate(new).log_loss)


def test_the_curve_is_the_loss_of_the_out_of_fold_values_when_nothing_is_chosen():
    data = shop(600, 1)
    data.loc[::7, "price"] = np.nan
    model = BoostedProbit.from_formula("y ~ . ", data, weights="w", missing="keep")
    res = model.fit(n_trees=30, maxdepth=2, rsampling=0.6, rsplitting=0.8, seed=1)
    last = res.error_curve().iloc[-1]
    assert (last.oob_loss, last.oob_error) == pytest.approx((res.oob_loss, res.oob_error), abs=1e-5)


def test_the_choice_of_rounds_does_not_flatter_the_loss_on_noise():
    reported, flattered = [], []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        res = BoostedProbit(rng.integers(2, size=200), rng.normal(size=(200, 4))).fit(seed=seed)
        reported.append(res.oob_loss + res.llnull / 200)
        flattered.append(res.tuning.oob_loss.min() + res.llnull / 200)
    assert np.mean(reported) > max(0, np.mean(flattered))


def test_copies_within_clusters_are_held_out_together():
    data = shop(400, 2).assign(person=range(400))
    fit = BoostedProbit.from_formula("y ~ price + visits", data).fit(seed=1)
    copies = pd.concat([data] * 4)
    res = BoostedProbit.from_formula("y ~ price + visits", copies, groups="person").fit(seed=1)
    assert res.oob_loss == pytest.approx(fit.oob_loss, rel=0.02)
    # Leaking would halve the errors. With clusters they rest on the residuals, and so are noisier.
    assert res.get_margeff().bse.to_numpy() == pytest.approx(fit.get_margeff().bse, rel=0.25)


def test_rare_events_get_their_share():
    rng = np.random.default_rng(0)
    x, new = rng.normal(size=(3000, 3)), rng.normal(size=(20_000, 3))
    model = BoostedProbit(y := 0.8 * x[:, 0] - 2.95 > rng.normal(size=3000), x)
    res = model.fit(seed=1)
    assert res.predict().mean() == pytest.approx(y.mean(), rel=1e-3)
    assert res.predict(new).mean() == pytest.approx(y.mean(), rel=0.15)
    assert model.fit(**res.settings).predict(new).equals(res.predict(new))


def test_a_cluster_with_a_third_of_the_rows_is_not_shrunk():
    data = shop(2000, 3)
    towns = np.maximum(np.arange(2000) // 50, 13)
    res = BoostedProbit.from_formula("y ~ price + visits", data, groups=towns).fit(seed=1)
    assert res.oob_loss < 1.015 * res.tuning.oob_loss.min()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda d: BoostedProbit.from_formula("y ~ price", d, cluster="region"),
            "^Boosted.*'groups'",
        ),
        (lambda d: BoostedProbit(d.y, d.price).fit(random_state=1), "Did you mean 'seed'"),
        (lambda d: BoostedProbit(d.y, d.price).fit(link="logit"), "give it to from_formula"),
        (
            lambda d: BoostedProbit.from_formula("y ~ price", d, groups=["region", "member"]),
            "ngroup",
        ),
    ],
)
def test_familiar_arguments_from_elsewhere_get_a_hint(call, message):
    with pytest.raises(InputError, match=message):
        call(shop(50, 0))


def test_nearly_separated_outcomes_get_a_smaller_penalty_and_no_worse_a_fit():
    x = np.random.default_rng(0).normal(size=(6000, 3))
    y = x[:, 0] + x[:, 1] > 0
    model, new = BoostedProbit(y[:600], x[:600]), (y[600:], x[600:])
    eased, usual = (model.fit(maxdepth=3, penalty=penalty, seed=1) for penalty in ("auto", 10))
    assert (eased.settings["penalty"], usual.settings["penalty"]) == (0.5, 10)
    assert eased.settings["n_trees"] < usual.settings["n_trees"] / 2
    assert eased.evaluate(new).log_loss < 1.05 * usual.evaluate(new).log_loss
    assert model.fit(**eased.settings).predict(new[1]).equals(eased.predict(new[1]))
