from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from designs import FORMULA, simulate
from oracles import in_bag, tree_values
from scipy import stats

from rfprobit import CRTrees, InputError, RFProbit
from rfprobit.inference import forest_errors, jackknife

FIXED = {"mtry": 3, "minsize": 20, "seed": 1}


@pytest.fixture(scope="module")
def data():
    frame, index = simulate("2a", 150, 0)
    noisy = index + np.random.default_rng(0).normal(size=150)
    return frame.assign(z=noisy, kind=np.digitize(noisy, [-0.5, 0.5]), g=np.arange(150) // 3)


@pytest.fixture(scope="module")
def new():
    return simulate("2a", 1000, 1)[0]


def plain_variance(t, counts, method, share):
    """The formulas as they are printed. `t` is [tree, row] and `counts` is [tree, unit]."""
    (n_trees, n), v = counts.shape, t.var(axis=0)
    if method == "ij":
        covariance = (counts - counts.mean(axis=0)).T @ (t - t.mean(axis=0)) / n_trees
        count_variance = share * (1 - share) if share else 1 - 1 / n
        return ((covariance**2).sum(axis=0) - n * count_variance * v / n_trees) / (1 - share) ** 2
    q = 1 - share if share else (1 - 1 / n) ** n
    without = np.array([t[counts[:, i] == 0].mean(axis=0) for i in range(n)])
    return (n - 1) / n * ((without - t.mean(axis=0)) ** 2).sum(axis=0) - (
        1 - q
    ) / q * n * v / n_trees


@pytest.mark.parametrize("method", ["jab", "ij"])
@pytest.mark.parametrize(("rsampling", "groups"), [(1, None), (0.4, None), (1, "g")])
def test_variances_are_the_formulas_on_trees_from_the_same_stream(
    data, new, method, rsampling, groups
):
    model = RFProbit.from_formula(FORMULA, data, groups=groups)
    short, long = (model.fit(n_trees=n, rsampling=rsampling, penalty=1, **FIXED) for n in (20, 50))
    t = np.array([tree_values(long.tree(b), new[:8]) for b in range(50)])
    counts = in_bag(long)[:, :: 3 if groups else 1]
    found = short.get_prediction(new[:8], "linear", method, n_trees=50)
    raw = plain_variance(t, counts, method, rsampling % 1)
    assert found.raw_variance[:, 0] == pytest.approx(raw, abs=1e-10)
    assert (found.se**2 > np.maximum(raw, 0) + t.var(axis=0) / 20).all()
    frame, quantile = found.summary_frame(0.1), stats.t.ppf(0.95, 49 if groups else 1e12)
    assert frame.predicted.equals(short.predict(new[:8], "linear"))
    assert (frame.ci_upper - frame.predicted).to_numpy() == pytest.approx(
        quantile * frame.se.to_numpy()
    )


def test_the_infinitesimal_jackknife_equals_rangers():
    counts, t, theirs = (
        np.loadtxt(Path(__file__).parent / "reference" / f"{name}.txt")
        for name in ("counts", "trees", "variance")
    )
    samples = jackknife.Resamples(lambda units: counts[:, units], 120, 40, 0.0)
    # ranger's noise term takes the variance of the counts from the trees, and ours from theory.
    difference = 40 * (1 - 1 / 40 - counts.var(axis=0).mean()) * t.var(axis=0) / 120
    assert jackknife.jackknife(t.copy(), samples, "ij").raw + difference == pytest.approx(
        theirs, abs=1e-10
    )


def test_the_positive_variance_is_the_mean_of_a_truncated_normal():
    raw = np.array([-300.0, -4.0, 0.0, 1.0, 50.0])
    found = jackknife.Variance(raw, np.full(5, 2.0), raw).positive
    assert found[1:] == pytest.approx(stats.truncnorm.mean(-raw[1:] / 2, np.inf, raw[1:], 2))
    assert found[0] == pytest.approx(4 / 300, rel=1e-3)


@pytest.mark.parametrize("method", ["jab", "ij"])
def test_a_rows_error_does_not_depend_on_the_other_rows(data, new, method, monkeypatch):
    res = RFProbit.from_formula(FORMULA, data).fit(n_trees=100, seed=1)
    together = res.get_prediction(new, se=method)
    frame = together.summary_frame()
    assert (
        together.n_trees >= 1000
        and not together.conservative
        and "smoothing bias" in frame.attrs["note"]
    )
    assert (frame.se > 0).all() and (frame.ci_lower > 0).all() and (frame.ci_upper < 1).all()
    monkeypatch.setattr(jackknife, "_CELLS", 5000)
    monkeypatch.setattr(jackknife, "_COUNT_BYTES", 50_000)
    monkeypatch.setattr(forest_errors, "_MOST_VALUES", 2000)
    alone = res.get_prediction(
        new.assign(x1=new.x1.mask(new.index == 8))[7:11], se=method
    ).summary_frame()
    assert alone.loc[8].isna().all()
    assert alone.drop(8).to_numpy() == pytest.approx(frame.loc[[7, 9, 10]].to_numpy(), abs=1e-10)
    index = res.get_prediction(new[:5], "linear", method).summary_frame()
    assert stats.norm.cdf(index.ci_lower) == pytest.approx(frame.ci_lower[:5].to_numpy())


@pytest.mark.parametrize(
    ("method", "rsampling"), [("jab", 1), ("ij", 1), ("ij", 0.5), ("jab", 0.5)]
)
def test_a_forest_of_roots_has_the_error_of_a_mean(data, method, rsampling):
    model = CRTrees.from_formula("z ~ x1", data)
    res = model.fit_forest(n_trees=8000, maxdepth=0, mtry=1, minsize=2, rsampling=rsampling, seed=1)
    assert res.get_prediction(data[:1], se=method).se[0] == pytest.approx(data.z.sem(), rel=0.04)
    assert res.get_prediction(se=method).se.to_numpy() == pytest.approx(data.z.sem(), rel=0.12)


@pytest.mark.parametrize("regressors", [None, "x2"])
def test_errors_move_with_the_outcomes_units(data, new, regressors):
    z = (data.z * 1024).round() / 1024
    plain, moved = (
        CRTrees.from_formula(
            "z ~ x1 + x2 + x6", data.assign(z=y), regressors=regressors
        ).fit_forest(n_trees=50, **FIXED)
        for y in (z, 64 * z + 1e9)
    )
    assert moved.get_prediction(new[:20]).se.to_numpy() == pytest.approx(
        64 * plain.get_prediction(new[:20]).se.to_numpy(), rel=1e-4
    )
    ours, theirs = (
        res.get_margeff().summary_frame().iloc[:, :2].to_numpy() for res in (moved, plain)
    )
    assert ours == pytest.approx(64 * theirs, rel=1e-3)


def test_trees_that_agree_have_no_error():
    x = np.tile([0.0, 1.0], 100)
    res = CRTrees(0.1 + x / 3, x, classification=False).fit_forest(n_trees=20, seed=1)
    assert res.get_prediction([[0], [1]]).se.tolist() == [0, 0]


def test_class_probabilities_have_errors_and_the_sample_is_out_of_bag(data):
    res = CRTrees.from_formula("C(kind) ~ x1 + x2 + x6", data).fit_forest(n_trees=100, seed=1)
    frame = res.get_prediction().summary_frame()
    pd.testing.assert_frame_equal(frame.predicted, res.predict(which="prob"))
    assert (
        (frame.se > 0).all(axis=None)
        and (frame.ci_lower >= 0).all(axis=None)
        and (frame.ci_upper <= 1).all(axis=None)
    )
    with pytest.raises(InputError, match="which must be one of 'prob'"):
        res.get_prediction(which="class")


def test_the_cap_on_trees_is_reported(data, monkeypatch):
    monkeypatch.setattr(forest_errors, "tree_cap", lambda n_rows: 60)
    res = RFProbit.from_formula(FORMULA, data).fit(n_trees=50, seed=1)
    with pytest.warns(UserWarning, match="conservative"):
        capped = res.get_prediction(data)
    assert (
        capped.conservative
        and capped.se.median() > res.get_prediction(data, n_trees=4000).se.median()
    )


def test_a_trial_that_is_all_noise_does_not_lower_the_number_of_trees():
    noise = np.full(200, 3.0)
    trial = jackknife.Variance(np.random.default_rng(0).normal(0.05, noise), noise, np.ones(200))
    samples = jackknife.Resamples(None, 750, 100_000, 0.0)
    assert jackknife.trees_needed(trial, samples, "jab") > 20_000
