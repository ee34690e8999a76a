import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.testing import assert_allclose, assert_array_equal


def test_only_rows_without_an_outcome_weight_group_or_regressor_are_dropped(build, data):
    data = data.assign(w=1.0, k=np.arange(40) // 2, z=data.a**2)
    for row, name in enumerate(["y", "w", "k", "z", "a", "g"]):
        data[name] = data[name].mask(data.index == row)
    options = {"weights": "w", "groups": "k", "regressors": "z", "missing": "keep"}
    sample = build("y ~ a + g + z", data, "numeric", **options)
    assert (sample.n_missing, sample.index[0]) == (4, 4)
    assert np.argwhere(np.isnan(sample.x)).tolist() == [[0, 0], [1, 1]]
    assert sample.design.keeps_missing and not sample.regressors.keeps_missing
    assert sample.design.columns[1].levels == ("u", "v", "w")


@pytest.mark.parametrize("term", ["center(a)", "bs(a, df=4)", "np.log(a)", "I(1.0 * (a > 1.5))"])
def test_a_gap_in_a_variable_is_a_gap_in_its_terms(build, data, term):
    data.loc[3, "a"] = np.nan
    sample = build(f"y ~ {term}", data, missing="keep")
    assert np.isnan(sample.x[:, 3]).all()
    assert_allclose(np.delete(sample.x, 3, 1).T, patsy.dmatrix(f"0 + {term}", data.dropna()))
    assert_array_equal(sample.design.matrix(data)[0], sample.x)


def test_a_product_lacks_what_either_factor_lacks(build, data):
    data = data.assign(a=data.a.mask(data.index == 0), b=data.b.mask(data.index == 1))
    assert_array_equal(build("y ~ a*b", data, missing="keep").x, [data.a, data.b, data.a * data.b])


@pytest.mark.parametrize(
    "x",
    [
        pd.to_datetime(["2020-01-01", None, "2020-01-02"]),
        pd.to_timedelta([3, None, 4], "D"),
        pd.array([2**62, None, 2**62 + 1], "Int64"),
        pd.array([False, None, True], "boolean"),
        pd.Categorical(["s", None, "l"], ["s", "l"], ordered=True),
        ["a", " ", "b"],
    ],
)
def test_every_type_keeps_its_gaps(build, x):
    sample = build("y ~ x", {"y": [0, 1, 1], "x": x}, missing="keep")
    assert_array_equal(sample.x, [[0, np.nan, 1]])
    assert_array_equal(sample.design.matrix(sample.frame)[0], sample.x)


@pytest.mark.parametrize("term", ["e", "C(e)", "np.log(e)", "bs(e, df=4)", "a:e"])
@pytest.mark.parametrize("gap", [np.nan, None, pd.NaT, ""])
def test_a_column_without_values_is_ignored_whatever_new_data_hold(build, data, term, gap):
    sample = build(f"y ~ a + {term}", data.assign(e=gap), missing="keep")
    for e in (gap, 2.5, "text"):
        assert_array_equal(sample.design.matrix(data.assign(e=e))[0], [data.a, [np.nan] * 40])
