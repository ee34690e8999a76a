import datetime as dt
import decimal
import enum
import fractions
import math
import uuid
from types import SimpleNamespace

import numpy as np
import pandas as pd
import patsy
import pytest
import scipy.special
import scipy.stats
from saving.cases import exactly, survey
from saving.files import repack, unpack

from rfprobit import CRTrees, InputError, load

DATA = survey().assign(flag=lambda d: d.age > 40, small=lambda d: (d.age // 20).astype("int8"))
NEW = DATA[::-3].assign(age=lambda d: (d.age + 45) / 2, income=lambda d: (d.income + 20) / 2)
SCOPE = {
    **{"np": np, "pd": pd, "math": math, "scipy": scipy, "ln": np.log},
    "cutoff": np.float32(40.5),
    "mixed": np.array(["north", 1], object),
    "knots": np.array([35, 50]),
    "rents": {"north": 1.5, "south": np.nan, "east & west": -np.inf},
    "rates": pd.Series({"north": 1, "south": 2, "east & west": 4}),
    "config": SimpleNamespace(start=pd.Timestamp("2020-06-01"), chosen={"north"}),
}


def tree(formula, data=DATA, **scope):
    """A tree that is grown out, so that it shows any change in a column."""
    local = {"CRTrees": CRTrees, "formula": formula, "data": data}
    model = eval("CRTrees.from_formula(formula, data)", SCOPE | scope | local)
    res = model.fit(minsize=12, seed=1)
    return res.subtree(res.sequence.n_leaves[0])


def assert_same_columns(loaded, res, new):
    a, b = (r.model.frame.new_rows(new)[0] for r in (loaded, res))
    assert a.tobytes() == b.tobytes()
    assert loaded.model.frame.columns == res.model.frame.columns
    assert exactly(loaded.predict(new)) == exactly(res.predict(new))


@pytest.mark.parametrize(
    "terms",
    [
        "center(age) + standardize(income, ddof=1) + scale(center(np.sqrt(age)))",
        "bs(age, df=5) + bs(age, knots=knots, degree=1) + cc(age, df=3)",
        "cr(age, df=4, constraints='center') + te(cr(age, df=3), cr(income, df=3))",
        "I(age**2 / 3 - income) + I((age > cutoff) & ~flag) + ln(Q('income')) + abs(age - np.pi)",
        "np.where(age > 40, income, 0) + scipy.special.expit(age / 50) + age.map(math.sqrt)",
        "region.map(rates) + I(region.map(rents) > 0) + region.isin(config.chosen)",
        "joined.dt.month + I((joined - config.start).dt.days) + region.str.upper().str[:2]",
        "C(small, Treatment(2)) + pd.cut(age, [0, 40, np.inf])",
        "I(knots[small % 2]) + I(grade > 'b') + I(age * (cutoff / 7)) + np.isin(region, mixed)",
        "age.apply(lambda v: max(v, 30)) + I([v > 30 for v in income]) + age.fillna(0):income",
    ],
)
def test_a_formulas_columns_come_back_bit_for_bit(terms, path):
    res = tree(f"np.log(wage + 5) ~ {terms}")
    res.save(path)
    assert_same_columns(load(path), res, NEW)
    assert load(path).evaluate(NEW).equals(res.evaluate(NEW))
    assert load(path, DATA).predict().equals(res.predict())


LEVELS = {
    "mixed": ["a", "b", 1, 2.5, None],
    "text": ["é <b>", '\N{SNOWMAN}\n"', "$array"],
    "booleans": [True, False],
    "infinite": pd.Categorical([1.5, np.inf, -np.inf]),
    "huge": pd.Categorical([2**62 + 1, 2**62 + 2, -5]),
    "tuples": [(1, "a"), (2, "b")],
    "decimals": pd.Categorical([decimal.Decimal("1.10"), decimal.Decimal("2")]),
    "fractions": pd.Categorical([fractions.Fraction(1, 3), fractions.Fraction(1, 7)]),
    "uuids": [uuid.UUID(int=1), uuid.UUID(int=2)],
    "days": pd.Categorical([dt.date(1500, 1, 1), dt.date(2020, 2, 29)]),
    "clock": pd.Categorical([dt.time(9), dt.time(17, 30)]),
    "moments": pd.Categorical(pd.date_range("2020-10-24", periods=3, tz="Europe/Madrid")),
    "lengths": pd.Categorical(pd.to_timedelta([1, 2], "ns")),
    "periods": pd.Categorical(pd.period_range("2020Q1", periods=3, freq="Q")),
    "intervals": pd.cut([1, 5, 9], 3),
    "many": [f"level {k}" for k in range(70)],
}


@pytest.mark.parametrize("name", LEVELS)
def test_levels_and_classes_keep_their_types(name, path):
    levels = pd.Series(LEVELS[name])
    places = (DATA.wage.rank().to_numpy(int) - 1) * len(levels) // len(DATA)
    data = DATA.assign(v=levels.array.take(places))
    for formula in ("wage ~ C(v) + age", "v ~ wage"):
        res = tree(formula, data)
        res.save(path)
        assert_same_columns(load(path), res, data)
        assert str(load(path).summary(detail=True)) == str(res.summary(detail=True))
        assert exactly(load(path, data).predict()) == exactly(res.predict())


TIMES = pd.Timestamp("2021-03-27") + pd.to_timedelta((DATA.wage * 10**4).round(), "s")


@pytest.mark.parametrize(
    "column",
    [
        TIMES,
        TIMES.dt.tz_localize("UTC").dt.tz_convert("Europe/Madrid"),
        TIMES.dt.tz_localize(dt.timezone(dt.timedelta(hours=-3.5))),
        TIMES - TIMES.min(),
        DATA.wage.rank().astype(int) + 2**62,
        1 + DATA.wage.rank() * 2.0**-52,
    ],
)
def test_cuts_are_worded_as_on_the_sample(column, path):
    data = DATA.assign(v=column)
    res = tree("wage ~ v", data)
    res.save(path)
    assert exactly(load(path).predict(data)) == exactly(res.predict(data))
    assert (load(path).tree_text(), load(path).to_stata()) == (res.tree_text(), res.to_stata())


def test_a_level_without_a_saved_form_is_refused_before_anything_is_written(path):
    colour = enum.Enum("Colour", "RED BLUE")
    res = tree("wage ~ v", DATA.assign(v=np.where(DATA.flag, colour.RED, colour.BLUE)))
    with pytest.raises(InputError, match="no form for a Colour"):
        res.save(path)
    assert not list(path.parent.iterdir())


def test_your_own_functions_are_passed_by_name(path):
    def decade(age):
        return age // 10

    res = tree("wage ~ decade(age) + scipy.stats.norm.cdf(income / 20)", decade=decade)
    res.save(path)
    with pytest.raises(InputError, match=r"functions=\{'decade': decade, 'scipy.stats.norm.cdf'"):
        load(path)
    functions = {"decade": decade, "scipy.stats.norm.cdf": scipy.stats.norm.cdf}
    load(path, functions=functions).save(path)
    assert_same_columns(load(path, functions=functions), res, NEW)
    with pytest.raises(InputError, match=r"differ in term 'decade\(age\)'"):
        load(path, DATA, functions | {"decade": np.sqrt})
    with pytest.raises(InputError, match="does not give the columns it gave"):
        load(path, functions=functions | {"decade": lambda age: age.astype(str)}).predict(NEW)


def test_a_function_of_yours_is_not_taken_for_the_library_one_of_its_name(path):
    tree("wage ~ np.log(age)", np=SimpleNamespace(log=lambda v: -v)).save(path)
    with pytest.raises(InputError, match=r"uses np\.log"):
        load(path)


def test_your_own_stateful_transform_keeps_what_it_learnt(path):
    class OverLargest:
        def memorize_chunk(self, x):
            self.largest = x.max()

        def memorize_finish(self):
            pass

        def transform(self, x):
            return x / self.largest

    share = patsy.stateful_transform(OverLargest)
    res = tree("wage ~ share(age)", share=share)
    res.save(path)
    assert_same_columns(load(path, functions={"share": share}), res, NEW)


def test_a_borrowed_value_as_long_as_the_sample_stays_out_of_the_file(path):
    ages = sorted(DATA.age)
    res = tree("wage ~ np.searchsorted(ages, age)", ages=ages)
    res.save(path)
    assert str(ages[0]) not in str(unpack(path)[0])
    with pytest.raises(InputError, match="uses ages"):
        load(path)
    assert_same_columns(load(path, functions={"ages": ages}), res, NEW)


def test_a_formula_that_could_not_be_loaded_is_not_saved(path):
    res = tree("wage ~ age.transform('sqrt')")
    with pytest.raises(InputError, match=r"may not hold 'age\.transform'"):
        res.save(path)
    expected = res.predict(NEW)
    res.remove_data()
    assert res.predict(NEW).equals(expected)


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("open(MARK, 'w')", []),
        ("__import__('pathlib').Path(MARK).touch()", []),
        ("_column0.to_csv(MARK)", []),
        ("_column0.apply('to_csv', path_or_buf=MARK)", []),
        ("_column0.agg('to_csv', 0, MARK)", []),
        ("_column0.values.tofile(MARK)", []),
        ("np.save(MARK, _column0)", []),
        ("np.log.__class__", []),
        ("[open for open in _column0] and open(MARK, 'w')", []),
        ("[1 for open in open(MARK, 'w')]", []),
        ("_column0.map(lambda v, f=open(MARK, 'w'): v)", []),
        ("f'{open(MARK, chr(119))}'", []),
        ("(np := _column0).log", []),
        ("f(MARK, _column0)", [{"name": "f", "function": "numpy.save"}]),
        ("f(MARK, 'w')", [{"name": "f", "function": "builtins.open"}]),
        ("_column0.to_csv(MARK)", [{"name": "_column0.to_csv", "value": 1}]),
        ("a.dump(MARK)", [{"name": "a.dump", "value": 1}, {"name": "a", "value": 1}]),
        ("np.__class__", [{"name": "np.__class__", "value": 1}]),
    ],
)
def test_a_tampered_formula_is_refused_and_not_run(source, names, path):
    tree("wage ~ np.log(age)").save(path)
    (record, arrays), mark = unpack(path), path.with_name("mark.npy")
    (expression,) = record["sample"]["expressions"]
    expression["source"] = source.replace("MARK", repr(str(mark)))
    expression["names"] += names
    with pytest.raises(InputError, match=r"not allowed|cannot be used"):
        load(repack(path, record, arrays), DATA)
    assert not mark.exists()


def test_a_kept_column_without_values_comes_back(path):
    data = DATA.assign(empty=np.nan)
    res = CRTrees.from_formula("wage ~ age + empty + center(empty)", data, missing="keep").fit(
        seed=1
    )
    res.save(path)
    assert_same_columns(load(path), res, NEW.assign(empty=1.0))
    assert load(path, data).predict().equals(res.predict())


def test_results_that_would_not_load_are_not_saved(path):
    res = tree("wage ~ bs(age, df=21, degree=3)")
    (spline,) = res.model.frame.sample.design.recipes[0][0].source.code.borrowed.values()
    spline.state["_degree"] = 20
    with pytest.raises(InputError, match=r"do not fit the format.*degree"):
        res.save(path)
    assert not path.exists()
