import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rfprobit.design import sample_from_arrays
from rfprobit.errors import InputError


@pytest.mark.parametrize("classes", [(0, 1), (False, True), ("no", "yes"), (1, 2), ("0", "1")])
def test_binary_outcomes(build, data, classes):
    new = data.assign(y=[classes[i] for i in data.y])
    sample = build("y ~ a", new, "auto")
    assert repr(sample.outcome.classes) == repr(classes)
    assert_array_equal(sample.y, data.y)
    assert_array_equal(sample.outcome.read(new), data.y)
    pd.testing.assert_series_equal(sample.outcome.labels(sample.y, new.index), new.y)
    assert sample.outcome.labels(np.array([1, np.nan]), [0, 1]).isna().tolist() == [False, True]


def test_a_categorical_outcome_keeps_its_order(build, data):
    data["y"] = pd.Categorical.from_codes(data.y, ["low", "high", "unused"])
    sample = build("y ~ a", data)
    assert sample.outcome.classes == ("low", "high")
    pd.testing.assert_series_equal(sample.outcome.labels(sample.y, data.index), data.y)
    with pytest.raises(InputError, match="'unused'"):
        sample.outcome.read({"y": ["unused"]})


def test_outcome_kinds_and_expressions(build, data):
    assert build("b ~ a", data, "auto").outcome.classes is None
    assert build("y ~ a", data, "auto", regressors="b").outcome.classes is None
    assert build("C(b) ~ a", data, "auto").outcome.classes == (1, 2, 3)
    assert_array_equal(build("I(b > 1) ~ .", data).outcome.read(data), data.b > 1)
    assert_allclose(build("np.log(a) ~ .", data, "numeric").y, np.log(data.a))
    assert_allclose(build("a ~ b", data.astype({"a": str}), "auto").y, data.a)
    relative = build("I(a > a.median()) ~ b", data)
    assert relative.y.sum() == 20
    with pytest.raises(InputError, match="other rows"):
        relative.outcome.read(data)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("b ~ a", {}, "1, 2, 3"),
        ("y ~ a", {"subset": [1, 3]}, "has 1 .*: 1"),
        ("g ~ a", {"kind": "numeric"}, "'u'"),
        ("y ~ a", {"missing": "skip"}, "missing must be one of 'drop', 'raise'"),
        ("y ~ a", {"subset": [99]}, "99"),
        ("y ~ a", {"subset": [True]}, "1 values"),
        ("y ~ a", {"subset": np.arange(40) % 2}, "astype"),
        ("y ~ a", {"subset": np.zeros(40, bool)}, "no rows"),
        ("y ~ a", {"weights": -np.ones(40)}, "negative"),
        ("y ~ a", {"weights": np.full(40, np.inf)}, "finite"),
        ("y ~ a", {"weights": "g"}, "numbers"),
        ("y ~ a", {"weights": "a"}, "weights"),
        ("y ~ a + g", {"groups": "g"}, "groups"),
        ("y ~ a", {"groups": pd.Series(range(40), index=range(1, 41))}, "index"),
        ("y ~ a", {"regressors": "g"}, "dummies"),
        ("y ~ a", {"regressors": "y"}, "outcome"),
    ],
)
def test_errors(build, data, formula, options, message):
    with pytest.raises(InputError, match=message):
        build(formula, data, **options)


def test_weights_and_groups_stay_with_their_rows(build, data):
    data["w"] = np.arange(40.0)
    data.loc[5, "a"] = data.loc[6, "w"] = np.nan
    kept = data[1:30].dropna()
    for weights, subset in [
        ("w", data.index < 30),
        (data.w[::-1], pd.Series(data.index < 30)[::-1]),
        ("w", range(30)),
    ]:
        sample = build("y ~ .", data, subset=subset, weights=weights, groups="g")
        assert (sample.design.variables, sample.n_missing) == (("a", "b"), 2)
        assert sample.index.equals(kept.index)
        assert sample.input_index[sample.used].equals(kept.index)
        assert_allclose(sample.weights, kept.w / kept.w.mean())
        assert_array_equal(sample.groups, kept.g.map({"u": 0, "v": 1, "w": 2}))
    with pytest.raises(InputError, match=r"'a' \(1 row\)"):
        build("y ~ a", data, missing="raise")


def test_levels_come_from_the_estimation_rows(build, data):
    data.loc[data.g == "u", "a"] = np.nan
    assert build("y ~ g + a", data).design.columns[0].levels == ("v", "w")


def test_the_frame_shares_memory_with_x_and_not_with_the_data(build, data):
    sample = build("y ~ a + np.log(b) + g", data)
    before = data.copy()
    data.loc[:, ["y", "a", "b"]] = 0
    assert np.shares_memory(sample.frame.a.to_numpy(), sample.x)
    assert sample.frame.to_numpy().tolist() == before[["a", "b", "g"]].to_numpy().tolist()
    assert_array_equal(sample.y, before.y)


def test_regressors(build, data):
    data.loc[0, "a"] = np.nan
    sample = build("y ~ 1", data, "numeric", regressors="0 + a + a:b")
    assert (sample.x.shape, sample.constant) == ((0, 39), False)
    assert_allclose(sample.z, [data.a[1:], (data.a * data.b)[1:]])
    assert_array_equal(sample.regressors.matrix(sample.frame)[0], sample.z)
    assert build("y ~ g", data, regressors="b").constant


def test_plain_arrays(data):
    exog = np.column_stack([np.ones(40), data.a])
    sample = sample_from_arrays(data.y.tolist(), exog, kind="binary")
    assert sample.design.variables == ("x1", "x2")
    for new in (exog, exog.tolist(), pd.DataFrame(exog), sample.frame):
        assert_array_equal(sample.design.matrix(new)[0], exog.T)
    assert_array_equal(sample.design.matrix([1, 2])[0], [[1], [2]])
    assert sample.design.matrix([])[0].shape == (2, 0)
    with pytest.raises(InputError, match="3 columns"):
        sample.design.matrix([1, 2, 3])
    single = sample_from_arrays(data.y, data.a, kind="binary")
    for new in ([1, 2], pd.Series([1, 2])):
        assert_array_equal(single.design.matrix(new)[0], [[1, 2]])


def test_frames_as_arrays(build, data):
    exog = data.drop(columns="y")
    sample = sample_from_arrays(data.y, exog, kind="binary", regressors=data.a.to_numpy())
    assert sample.design.columns == build("y ~ .", data).design.columns
    assert_array_equal(sample.design.matrix(exog.to_numpy())[0], sample.x)
    assert_array_equal(sample.regressors.matrix(exog)[0], [data.a])
    for endog, frame, message in [
        (data.y[::-1], exog, "different indexes"),
        (data.y[1:], exog, "39 rows"),
        (data.y, data, "outcome"),
    ]:
        with pytest.raises(InputError, match=message):
            sample_from_arrays(endog, frame, kind="binary")
