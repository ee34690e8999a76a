import numpy as np
import pandas as pd
import pytest
from saving.cases import DATA, FOREST, NEW, exactly, fitted

from rfprobit import CRTrees, InputError, RFProbit, load


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d[:-5], r"give \d+ rows, and it had \d+|no column holds"),
        (lambda d: d[::-1], "not the estimation sample"),
        (lambda d: d.assign(age=np.nextafter(d.age, 100)), "differ in term 'age'"),
        (lambda d: d.assign(income=d.income + 1e-12), "differ in variable 'income'"),
        (lambda d: d.assign(works=d.works.to_numpy()[::-1]), "differ in outcome 'works'"),
        (lambda d: d.assign(weight=d.weight + 1), "differ in the weights"),
        (lambda d: d.drop(columns="firm"), "groups="),
        (lambda d: d.drop(columns="age"), "no column 'age'"),
        (lambda d: d.to_numpy(), "must be a frame"),
    ],
)
def test_other_data_are_refused_with_the_cause(change, message, saved):
    with pytest.raises(InputError, match=message):
        load(saved("probit"), change(DATA))


def test_the_same_rows_may_come_in_another_frame(saved):
    other = DATA.dropna().iloc[:, ::-1].reset_index(drop=True).astype({"region": "category"})
    res = load(saved("probit"), other.assign(notes=[[]] * len(other)))
    assert res.predict().index.equals(other.index)
    np.testing.assert_array_equal(res.predict(), fitted("probit").predict())
    assert str(res.summary()) == str(fitted("probit").summary())


def test_subset_weights_and_groups_are_given_as_in_fitting(path):
    rows = np.arange(len(DATA))
    data = DATA.assign(
        region=DATA.region.mask(rows == 5, "only in a dropped row"),
        wage=DATA.wage.mask(rows == 5),
        income=DATA.income.mask(rows == 7, -1),
    )
    options = {
        "subset": rows > 2,
        "weights": np.where(rows == 11, np.nan, rows % 4),
        "groups": np.where(rows == 13, np.nan, rows // 3),
    }
    formula = "I(wage - wage.mean()) ~ center(age) + np.log(income) + region"
    res = CRTrees.from_formula(formula, data, **options).fit(seed=1)
    res.save(path)
    again = load(path, data, **options)
    for name in ("fittedvalues", "resid_response", "sample", "tsample"):
        assert exactly(getattr(again, name)) == exactly(getattr(res, name))
    for name in options:
        with pytest.raises(InputError, match=name):
            load(path, data, **options | {name: None})
    with pytest.raises(InputError, match="give data too"):
        load(path, **options)


def test_models_of_arrays_take_a_pair(path):
    y, x, new = (DATA.works == "yes").to_numpy(), DATA[["age", "income"]], NEW[["age", "income"]]
    for endog, exog in ((y, x.to_numpy()), (DATA.works, x)):
        res = RFProbit(endog, exog, weights=DATA.weight).fit(**FOREST)
        res.save(path)
        assert exactly(load(path).predict(new.to_numpy())) == exactly(res.predict(new.to_numpy()))
        assert str(load(path).summary()) == str(res.summary())
        again = load(path, (endog, exog), weights=DATA.weight)
        assert exactly(again.predict()) == exactly(res.predict())


def test_regressors_given_as_an_array_come_third(path):
    given = DATA.wage.to_numpy(), DATA[["age"]].to_numpy(), DATA.income.to_numpy()
    res = CRTrees(*given[:2], regressors=given[2]).fit(seed=1)
    res.save(path)
    pd.testing.assert_series_equal(load(path, given).predict(), res.predict(), check_exact=True)
