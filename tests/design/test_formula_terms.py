import copy
import math
import pickle

import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rfprobit.design import sample_from_formula
from rfprobit.errors import InputError


def names(sample):
    return [column.name for column in sample.design.columns]


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        (".", "a b g"),
        (". - b", "a g"),
        (". - b + C(b)", "a g C(b)"),
        ("a + Q('a') + a - 1", "a"),
        ("a*b", "a b a:b"),
        ("a:b + b:a", "a b a:b"),
        ("a*b - a:b", "a b"),
        ("a*g", "a g"),
        ("a/b", "a b a:b"),
        ("(a + b + g)**2", "a b g a:b"),
        ("0 + a +\n b", "a b"),
    ],
)
def test_terms(build, data, right, expected):
    assert names(build(f"y ~ {right}", data)) == expected.split()


@pytest.mark.parametrize(
    "right",
    [
        "np.log(a)",
        "center(a)",
        "standardize(a)",
        "bs(a, df=4)",
        "cr(a, df=3)",
        "te(cr(a, df=3), cr(np.sqrt(a), df=3))",
        "center(np.log(a))",
        "a + b + a:b",
    ],
)
def test_values_are_patsys_in_fitting_and_after_pickling(build, data, right):
    expected = patsy.dmatrix(f"0 + {right}", data)
    sample = build(f"y ~ {right}", data)
    assert names(sample) == expected.design_info.column_names
    assert_allclose(sample.x.T, expected, atol=1e-12)
    for twin in (pickle.loads(pickle.dumps(sample)), copy.deepcopy(sample)):
        assert_allclose(twin.design.matrix(data[5:7])[0].T, expected[5:7], atol=1e-12)


@pytest.mark.parametrize("term", ["center(a)", "standardize(a)", "bs(a, df=4)"])
def test_a_gap_inside_a_transform_drops_that_row_alone(build, data, term):
    data.loc[3, "a"] = np.nan
    sample = build(f"y ~ {term}", data)
    assert sample.n_missing == 1
    assert_allclose(sample.x.T, patsy.dmatrix(f"0 + {term}", data.dropna()))
    assert np.isnan(sample.design.matrix(data)[0][:, 3]).all()
    assert np.isnan(sample.design.matrix(data[3:4])[0]).all()


def test_gaps_made_hidden_or_filled_by_an_expression(build, data):
    data.loc[3, "a"] = np.nan
    assert build("y ~ I(a > 1.5)", data).n_missing == 1
    assert build("y ~ a.fillna(0)", data).x[0, 3] == 0
    with pytest.raises(InputError, match="other rows"):
        build("y ~ a.fillna(a.mean())", data)
    sample = build("y ~ center(np.log(a - 1.5)) + np.exp(b)", data)
    kept = data[data.a > 1.5]
    assert_allclose(sample.x, [np.log(kept.a - 1.5) - np.log(kept.a - 1.5).mean(), np.exp(kept.b)])


def test_callers_names_are_captured_and_numpy_is_always_there(build, data):
    cut, knots = 1.5, [1.4, 1.6]
    sample = build("y ~ I(a > cut) + a.map(math.sqrt) + bs(a, knots=knots)", data)
    knots[0] = 1.1
    x = pickle.loads(pickle.dumps(sample.design)).matrix(data)[0]
    assert_array_equal(x, sample.x)
    assert_allclose(x[:2], [data.a > cut, data.a.map(math.sqrt)])
    bare = sample_from_formula("y ~ np.log(a)", data, kind="auto", env=patsy.EvalEnvironment([{}]))
    assert_allclose(bare.x[0], np.log(data.a))


def test_callers_arrays_are_refused(build, data):
    other = np.arange(len(data))  # noqa: F841
    for right in ("other", "I(a + other)", "np.log(other)", "I(a + data.b)"):
        with pytest.raises(InputError, match="column"):
            build(f"y ~ {right}", data)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ a^2", r"I\(a\*\*2\)"),
        ("y ~ I(a^2)", r"I\(a\*\*2\)"),
        ("y ~ a**2", r"I\(a\*\*2\)"),
        ("y ~ a + y", "outcome"),
        ("I(y > 0) ~ np.exp(y)", "outcome"),
        ("y ~ . - aa", "no column 'aa'"),
        ("y ~ log(a)", "np.log"),
        ("y ~ 1", "no variable"),
        ("a + b", "no outcome"),
        ("y + a ~ b", "one outcome"),
        ("y ~ (a", "cannot be read"),
        ("y ~ a +", "cannot be read"),
        ("", "outcome"),
        ("y ~ np.log(y_)", "no column"),
        ("y ~ np.log(b - 1)", r"np.log\(b - 1\)' is infinite in \d+ rows"),
        ("y ~ center(np.log(b - 1))", "infinite"),
        ("y ~ I(a - a.mean())", "other rows"),
        ("y ~ I(a > a.median())", "other rows"),
        ("y ~ I(a / a.max())", "other rows"),
        ("y ~ a.rank()", "other rows"),
        ("y ~ a.shift()", "other rows"),
        ("y ~ pd.qcut(a, 3)", "other rows"),
        ("y ~ C(g, levels=['u', 'v'])", "'w'"),
    ],
)
def test_errors(build, data, formula, message):
    with pytest.raises(InputError, match=message) as caught:
        build(formula, data)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize(
    ("term", "levels"),
    [
        ("C(b)", (1, 2, 3)),
        ("C(g, Sum)", ("u", "v", "w")),
        ("C(g, Treatment(reference='w'))", ("w", "u", "v")),
        ("C(g, levels=['w', 'z', 'v', 'u'])", ("w", "v", "u")),
    ],
)
def test_categoricals(build, data, term, levels):
    sample = build(f"y ~ {term}", data)
    (column,) = sample.design.columns
    assert (column.levels, column.nominal, column.is_variable) == (levels, True, True)
    assert [levels[int(i)] for i in sample.x[0]] == data[column.variables[0]].tolist()


def test_awkward_column_names(build, data):
    awkward = ["C", "I", "class", "a b", "a.b", "âge", "\u00b5", "it's", "a_b & 50%", "<b>", "=1+1"]
    frame = pd.DataFrame({"y": data.y} | dict.fromkeys(awkward, data.b))
    assert names(build("y ~ .", frame)) == awkward
    sample = build("y ~ C(C) + I(I**2) + class + Q('a b') + np.exp(Q('a.b')) + I(\u00b5)", frame)
    assert sample.design.variables == ("C", "I", "class", "a b", "a.b", "\u00b5")
    assert_allclose(sample.x[[1, 3, 4]], [data.b**2, data.b, np.exp(data.b)])


def test_two_thousand_variables():
    x = np.random.default_rng(0).random((2000, 4))
    data = {f"x{j}": column for j, column in enumerate(x)}
    formula, env = "y ~ " + " + ".join(data), patsy.EvalEnvironment([{}])
    assert_array_equal(sample_from_formula(formula, data | {"y": x[0]}, kind="auto", env=env).x, x)


def test_expressions_on_flags_integers_and_text(build, data):
    data = data.assign(flag=data.a > 1.5, code=data.b.astype(str))
    sample = build("y ~ I(~flag) + I(b & 1) + I(code == '2') + g.isin(['u']) + flag:a", data)
    expected = [~data.flag, data.b & 1, data.b == 2, data.g == "u", data.flag, data.a]
    assert_array_equal(sample.x, [*expected, data.flag * data.a])
    assert_array_equal(sample.design.matrix(sample.frame)[0], sample.x)


def test_evaluate_reads_only_what_it_needs(build, data):
    design = build("y ~ g + a*b", data).design
    assert_allclose(design.evaluate(data[["a", "b"]] + 1, [3]), [(data.a + 1) * (data.b + 1)])
