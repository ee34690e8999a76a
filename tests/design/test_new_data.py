import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from rfprobit.errors import InputError


@pytest.fixture
def sample(build, data):
    return build("y ~ a + C(b) + g + np.log(a)", data)


def test_columns_match_by_name_and_levels_by_value(sample, data):
    rows = data.g != "u"
    new = data[rows].assign(
        extra=1, b=data.b * 1.0, g=data.g[rows].astype(pd.CategoricalDtype(["z", "w", "v"]))
    )
    x, _ = sample.design.matrix(new.iloc[:, ::-1])
    assert_array_equal(x, sample.x[:, rows])
    assert x.flags.c_contiguous and x.flags.writeable and x.dtype == np.float64


def test_one_row_and_none(sample, data):
    for row in (data.iloc[4], data.iloc[4].to_dict(), data[4:5]):
        assert_array_equal(sample.design.matrix(row)[0], sample.x[:, [4]])
    for empty in (data[:0], pd.DataFrame(columns=data.columns)):
        assert sample.design.matrix(empty)[0].shape == (4, 0)
    x, _ = sample.design.matrix({"a": None, "b": np.nan, "g": np.nan})
    assert np.isnan(x).all()


@pytest.mark.parametrize(
    "index", [[7] * 40, range(40, 0, -1), pd.MultiIndex.from_product([range(20), [1, 0]])]
)
def test_any_index(build, sample, data, index):
    data.index = index
    x, found = sample.design.matrix(data)
    assert_array_equal(x, sample.x)
    assert found.equals(data.index)
    assert build("y ~ np.log(a)", data, subset=data.b > 1).index.equals(data.index[data.b > 1])


def test_a_missing_column_is_never_the_callers_variable(build, data):
    a = data.a
    design = build("y ~ np.log(a)", data).design
    with pytest.raises(InputError, match="no column 'a'"):
        design.matrix({"b": a})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"g": "z"}, "'g'.*'z'"),
        ({"b": 9}, r"C\(b\).*9"),
        ({"a": "n/a"}, "'a'.*'n/a'"),
        ({"a": 0}, "infinite"),
    ],
)
def test_unusable_values(sample, data, change, message):
    with pytest.raises(InputError, match=message):
        sample.design.matrix(data.assign(**change))


def test_a_formula_needs_names(sample, data):
    with pytest.raises(InputError, match="named columns"):
        sample.design.matrix(data.to_numpy())
    with pytest.raises(InputError, match="several columns named 'a'"):
        sample.design.matrix(pd.concat([data, data.a], axis=1))
