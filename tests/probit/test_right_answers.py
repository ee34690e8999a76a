"""Cases in which other packages have given users wrong answers."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
import pytest
from designs import FORMULA, NAMES, simulate
from oracles import best_index

from rfprobit import InputError, RFProbit

FIXED = {"n_trees": 30, "mtry": 1, "minsize": 5, "penalty": 1.0, "seed": 1}


@pytest.fixture(scope="module")
def data():
    frame = simulate("4", 300, 0)[0]
    return frame.assign(g=pd.cut(frame.x8, 4, labels=list("wxyz")).astype(str))


def fit(formula, data, **options):
    return RFProbit.from_formula(formula, data, **options).fit(**FIXED)


@pytest.mark.parametrize(
    ("labels", "dtype"),
    [((False, True), bool), (("no", "yes"), object), ((1, 2), int), (("low", "high"), "category")],
)
def test_any_coding_of_the_outcome_gives_the_same_fit(data, labels, dtype):
    y = pd.Series(pd.Categorical.from_codes(data.y, labels)).astype(dtype)
    res, plain = fit(FORMULA, data.assign(y=y)), fit(FORMULA, data)
    assert res.predict(data).equals(plain.predict(data))
    assert res.predict(data, which="class").tolist() == [
        labels[k] for k in plain.predict(data, which="class")
    ]
    assert str(res.summary()).split("Event:")[1].split()[0] == str(labels[1])


def test_event_picks_the_outcome_that_counts_as_one(data):
    res = fit(FORMULA, data, event=0)
    assert res.predict(data).equals(fit(FORMULA, data.assign(y=1 - data.y)).predict(data))
    assert np.array_equal(res.predict(data, which="class") == 0, res.predict(data) > 0.5)
    assert res.evaluate(data).auc > 0.8
    with pytest.raises(InputError, match="event must be 0 or 1, not 'yes'"):
        fit(FORMULA, data, event="yes")


@pytest.mark.parametrize(("values", "shown"), [([7], "7"), ([4, 5, 6], "4, 5, 6")])
def test_an_outcome_without_two_values_is_shown(data, values, shown):
    with pytest.raises(InputError, match=shown):
        fit(FORMULA, data.assign(y=np.resize(values, len(data))))


def test_new_data_are_matched_by_name_and_kept_on_their_index(data):
    res = fit("y ~ x1 + x8 + g", data)
    expected = res.predict(data).to_numpy()
    rows = np.flatnonzero(data.g.isin(["z", "x"]))[::-1]
    index = pd.MultiIndex.from_arrays([rows % 2, rows % 3])
    new = data.iloc[rows, ::-1].set_axis(index).astype({"g": pd.CategoricalDtype(["z", "x"])})
    pd.testing.assert_series_equal(res.predict(new), pd.Series(expected[rows], index))
    gaps = res.predict(data.assign(x1=data.x1.mask(data.index == 3)))
    assert np.isnan(gaps[3]) and np.array_equal(gaps.drop(3), np.delete(expected, 3))
    assert res.predict(data[:0]).empty
    x1 = data.x1  # noqa: F841  must not stand in for the column
    with pytest.raises(InputError, match="x1"):
        res.predict(data.drop(columns="x1"))
    with pytest.raises(InputError, match=r"'g'.*'new'"):
        res.predict(data.assign(g="new"))


def test_arrays_and_formulas_agree(data):
    res = RFProbit(data.y.to_numpy(), data[NAMES].to_numpy()).fit(**FIXED)
    assert res.predict(data[NAMES].to_numpy()).equals(fit(FORMULA, data).predict(data))
    assert res.evaluate((data.y, data[NAMES].to_numpy())).equals(fit(FORMULA, data).evaluate(data))


def test_formulas_see_the_callers_functions(data):
    def double(values):
        return 2 * values

    res = RFProbit.from_formula("y ~ double(x8)", data).fit(**FIXED)
    assert res.predict(data).equals(fit("y ~ x8", data).predict(data))


def test_incomplete_rows_are_dropped_and_counted(data):
    gaps = data.assign(x1=data.x1.mask(data.index < 7))
    res = fit(FORMULA, gaps)
    assert res.fittedvalues.equals(fit(FORMULA, data[7:]).fittedvalues)
    assert str(res.summary()).split("Dropped (missing):")[1].split()[0] == "7"
    with pytest.raises(InputError, match="x1"):
        fit(FORMULA, gaps, missing="raise")


@pytest.mark.parametrize(
    "values", [(1.0, np.nextafter(1, 2)), (1.7e9, 1.7e9 + 1), (2**60, 2**60 + 1)]
)
def test_the_closest_values_can_be_split(values):
    frame = pd.DataFrame({"x": np.tile(values, 40), "y": np.tile([0, 1], 40)})
    assert np.array_equal(fit("y ~ x", frame).predict(frame, which="class"), frame.y)


def test_an_increasing_transform_moves_no_row(data):
    moved = data.assign(x8=np.exp(9 * data.x8), x6=1e-12 * data.x6, x4=data.x4**3)
    res, plain = fit(FORMULA, moved), fit(FORMULA, data)
    assert res.fittedvalues.equals(plain.fittedvalues)
    assert res.predict(moved).equals(plain.predict(data))


def test_identical_columns_are_used_about_equally(data):
    model = RFProbit.from_formula("y ~ x8 + twin", data.assign(twin=data.x8))
    res = model.fit(**FIXED | {"mtry": 2})
    used = pd.concat(res.tree(b).variable for b in range(30)).value_counts(normalize=True)
    assert used["twin"] == pytest.approx(0.5, abs=0.05)


def test_noise_with_many_values_is_unimportant():
    frame = simulate("4", 2000, 1)[0]
    frame = frame.assign(noise=frame.x10, code=np.arange(2000) % 200, signal=frame.x8 > 0)
    res = RFProbit.from_formula("y ~ signal + noise + C(code)", frame).fit(n_trees=200, seed=1)
    assert (abs(res.importance().relative[["noise", "code"]]) < 0.1).all()


def test_constant_columns_are_drawn_past(data):
    padded = data.assign(a=1, b=0, c="same")
    assert fit("y ~ a + b + c + x8", padded).fittedvalues.equals(fit("y ~ x8", data).fittedvalues)
    root = fit("y ~ a + b", padded).tree(0).loc[1]
    assert root.is_leaf
    assert root.value == pytest.approx(
        best_index(root.events, 300 - root.events, "probit", 1, "l2")
    )


@pytest.mark.parametrize("link", ["probit", "logit", "cloglog"])
def test_perfect_separation_stays_finite(link):
    frame = pd.DataFrame({"x": np.tile([0, 1], 5000)}).assign(y=lambda f: f.x)
    res = RFProbit.from_formula("y ~ x", frame, link=link).fit(**FIXED | {"penalty": 1e-12})
    assert -1e-6 < res.llf < 0
    root = res.tree(0).loc[2]
    assert root.value == pytest.approx(best_index(0, root.n, link, 1e-12, "l2"), abs=1e-8)
    assert 30 < res.evaluate(frame.assign(y=1 - frame.y)).log_loss < 40


def test_the_smallest_samples_work():
    res = RFProbit([0, 1], [[0.0], [1.0]]).fit(n_trees=3, seed=0)
    assert np.isfinite(res.predict([[0.5]])).all()
    assert "No. Observations" in str(res.summary())


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ({"ntrees": 5}, "no argument 'ntrees'. Did you mean 'n_trees'.*minsize"),
        ({"n_trees": 0}, "n_trees must be a whole number from 1"),
        ({"mtry": 11}, "mtry must be a whole number from 1 to 10"),
        ({"mtry": "sqrt"}, "mtry must be .*auto"),
        ({"mtry": []}, "mtry must be at least one value"),
        ({"minsize": 2.5}, "minsize must be a whole number"),
        ({"minleaf": True}, "minleaf must be a whole number"),
        ({"maxdepth": [3, -1]}, "maxdepth must be .* not -1"),
        ({"penalty": 0}, "penalty must be a number from"),
        ({"penalty": np.nan}, "penalty must be a number from"),
        ({"penalty_type": "ridge"}, "penalty_type must be one of 'l2', 'l1'"),
        ({"rsampling": 1.5}, "rsampling must be above 0 and at most 1"),
        ({"max_bins": 1}, "max_bins must be a whole number of at least 2"),
        ({"seed": -1}, "seed must be a whole number"),
        ({"n_jobs": 0}, "n_jobs must be a whole number"),
    ],
)
def test_a_bad_argument_is_named(data, argument, message):
    with pytest.raises(InputError, match=message) as caught:
        RFProbit.from_formula(FORMULA, data).fit(**argument)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_a_drawn_seed_repeats_the_fit(data):
    model = RFProbit.from_formula(FORMULA, data)
    res = model.fit(n_trees=20)
    assert model.fit(n_trees=20, seed=res.seed).fittedvalues.equals(res.fittedvalues)
    assert str(res.seed) in str(res.summary())


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods()[:2])
def test_workers_can_fit_after_their_parent(data, method):
    model = RFProbit.from_formula("y ~ center(x1) + np.exp(x8) + g", data)
    expected = model.fit(**FIXED).predict(data)
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert pool.submit(model.fit, **FIXED).result(timeout=120).predict(data).equals(expected)
