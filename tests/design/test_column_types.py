import datetime
import decimal
import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rfprobit.errors import InputError


@pytest.fixture
def one(build):
    """The sample of a single covariate `x`."""
    return lambda x, term="x": build(f"y ~ {term}", {"y": np.arange(len(x)), "x": x}, "numeric")


@pytest.mark.parametrize("dtype", ["int8", "uint8", "float16", "float32", "Int8"])
def test_narrow_types_do_not_overflow(one, dtype):
    assert one(pd.Series([100, 127], dtype=dtype), "I(x**20)").x[0, 0] == pytest.approx(1e40)


@pytest.mark.parametrize("form", ["nullable", "arrow", "object", "polars", "dict", "records"])
def test_containers_give_the_plain_result(build, data, form):
    data = data.assign(flag=data.a > 1.5, t=pd.date_range("2020-01-01", periods=40), k=data.b)
    gappy = data.convert_dtypes()
    for row, name in enumerate(["a", "b", "g", "flag", "t"]):
        gappy.loc[row, name] = None
    if form in ("arrow", "polars"):
        pytest.importorskip("pyarrow")
    other = {
        "nullable": lambda: gappy,
        "arrow": lambda: gappy.convert_dtypes(dtype_backend="pyarrow"),
        "object": lambda: gappy.astype(object),
        "polars": lambda: pytest.importorskip("polars").from_pandas(gappy),
        "dict": lambda: {name: gappy[name].tolist() for name in gappy},
        "records": lambda: gappy.astype(object).to_records(index=False),
    }[form]()
    plain, sample = (
        build("y ~ . + C(k) + I(b**2)", data[5:]),
        build("y ~ . + C(k) + I(b**2)", other),
    )
    assert sample.n_missing == 5
    assert sample.design.columns == plain.design.columns
    assert_array_equal(sample.x, plain.x)
    x = plain.design.matrix(other)[0]
    assert_array_equal(x[:, 5:], plain.x)
    assert_array_equal(np.isnan(x[:5, :5]), np.eye(5))


def test_arrow_dictionaries_and_dates(one):
    pa = pytest.importorskip("pyarrow")
    coded = pd.arrays.ArrowExtensionArray(pa.array(["b", "a", None]).dictionary_encode())
    assert set(one(coded).design.columns[0].levels) == {"a", "b"}
    days = pd.arrays.ArrowExtensionArray(pa.array([datetime.date(2020, 1, d) for d in (1, 4)]))
    assert_array_equal(one(days).x, [[0, 3]])


def test_stata_labels_on_some_values(one):
    file = io.BytesIO()
    frame = pd.DataFrame({"x": np.int8([3, 1, 2, 9])})
    frame.to_stata(file, value_labels={"x": {1: "low", 9: "high"}}, write_index=False)
    sample = one(pd.read_stata(io.BytesIO(file.getvalue())).x)
    (column,) = sample.design.columns
    assert (column.levels, column.ordered, column.nominal) == (("low", 2, 3, "high"), True, False)
    assert_array_equal(sample.x, [[2, 0, 1, 3]])
    assert column.show(0.5) == "low"


def test_empty_text_and_empty_rows_are_missing(build, one):
    assert one(["a", "", " ", None, "b"]).n_missing == 3
    assert one(pd.Categorical(["a", "", "b"])).n_missing == 1
    assert build("y ~ .", pd.read_csv(io.StringIO("y,x\n0,a\n,\n1,b\n"))).n_missing == 1


def test_numbers_in_an_object_column(one):
    assert_array_equal(one([1, 2.5, decimal.Decimal("3.5"), ""]).x, [[1, 2.5, 3.5]])
    assert_array_equal(one([1, "2.5", " 3 ", ""]).x, [[1, 2.5, 3]])
    assert one(["01", "02"], "C(x)").design.columns[0].levels == ("01", "02")
    assert one(["1", "2", "3+"]).design.columns[0].levels == ("1", "2", "3+")


@pytest.mark.parametrize("odd", ["1,5", "1,200", "12%", "$5", ".", "n/a", "#DIV/0!"])
def test_numbers_read_as_text(one, odd):
    with pytest.raises(InputError, match="'x' looks like numbers") as caught:
        one(["1", "2.5", odd])
    assert repr(odd) in str(caught.value)


def test_a_word_among_many_numbers(one):
    with pytest.raises(InputError, match="refused"):
        one([*map(str, range(50)), "refused"])


def test_levels_that_differ_by_spaces_or_case(one):
    assert one(["a", " a", "b "]).design.columns[0].levels == ("a", "b")
    with pytest.raises(InputError, match="'Yes' and 'yes'"):
        one(["yes", "Yes", "no"])


def test_levels_stay_text(one):
    levels = ("<b>", "=1+1", "a_b & 50%", 'say "x"')
    assert one(list(levels)).design.columns[0].levels == levels


def test_too_many_levels(one):
    with pytest.raises(InputError, match="10,001 levels"):
        one([f"id{i}" for i in range(10_001)])


@pytest.mark.parametrize(
    ("file", "formula", "message"),
    [
        ("y;a;b\n0;1;2\n", "y ~ a", "sep=';'"),
        ("Title,,\ny,a,b\n0,1,2\n", "y ~ a", "title row"),
        (",y,a\n0,0,1\n1,1,2\n", "y ~ .", "index_col=0"),
    ],
)
def test_misread_files(build, file, formula, message):
    with pytest.raises(InputError, match=message):
        build(formula, pd.read_csv(io.StringIO(file)))


@pytest.mark.parametrize(
    ("x", "shown"),
    [
        (pd.to_datetime(["2020-01-01", "2021-03-04"]), "2021-03-04"),
        (["2020-01-01", "2021-03-04 05:06:07"], "2021-03-04 05:06:07"),
        ([datetime.date(1500, 1, 1), datetime.date(2021, 3, 4)], "2021-03-04"),
        ([datetime.datetime(2020, 1, 1), datetime.datetime(9999, 12, 31)], "9999-12-31"),
        (pd.period_range("2020-01", periods=2, freq="M"), "2020-02-01"),
        (pd.date_range("2020", periods=2, tz="Asia/Tokyo"), "2020-01-02 00:00:00+09:00"),
        (np.array([0, 1]).astype("M8[ns]") + 16 * 10**17, "2020-09-13 12:26:40.000000001"),
        ([datetime.time(9), datetime.time(12, 30)], "0 days 12:30:00"),
        (["9:00", "12:30"], "0 days 12:30:00"),
        (np.array([2**62, 2**62 + 1]), str(2**62 + 1)),
        (np.array([2**64 - 2, 2**64 - 1], "uint64"), str(2**64 - 1)),
        (pd.array([-(2**62), 1 - 2**62, None], "Int64"), str(1 - 2**62)),
        ([False, True], "1"),
    ],
)
def test_ordered_values_stay_distinct_and_show_as_themselves(one, x, shown):
    sample = one(x)
    assert sample.x[0, 0] < sample.x[0, 1]
    assert sample.design.columns[0].show(sample.x[0, 1]) == shown
    assert_array_equal(sample.design.matrix({"x": x})[0][:, :2], sample.x)
    assert_array_equal(sample.design.matrix(sample.frame)[0], sample.x)


def test_big_endian_numbers(one):
    assert one(np.array([2, 1], ">i4"), "C(x)").design.columns[0].levels == (1, 2)


def test_one_ulp_survives(one):
    x = np.array([1, np.nextafter(1, 2)])
    assert_array_equal(one(x).x[0], x)


def test_dates_match_across_units_and_zones(one):
    dates = pd.date_range("2020", periods=3, tz="Europe/Paris")
    design = one(dates).design
    for other in (dates.as_unit("s"), dates.tz_convert("UTC"), dates.tz_localize(None)):
        assert_allclose(design.matrix({"x": other})[0], [[0, 1, 2]])
    with pytest.raises(InputError, match="held dates"):
        design.matrix({"x": 3})


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (["01/02/2020", "03/02/2020"], "to_datetime"),
        ([1, np.inf, -np.inf], "'x' is infinite in 2 rows"),
        (np.array([1j, 2j]), "complex"),
        (pd.Series([[1], [2]]), "one number"),
        ([None, None], "No complete row"),
    ],
)
def test_unusable_columns(one, x, message):
    with pytest.raises(InputError, match=message):
        one(x)
