"""Whatever pandas reads from an ordinary file gives the clean frame's fit, or names the cause."""

import io
import unicodedata

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from rfprobit import BoostedProbit, CRTrees, InputError, KernelProbit, RFProbit, StackedProbit

FOREST = {"n_trees": 20, "mtry": 2, "minsize": 5, "seed": 1}
FITS = {
    "probit": (RFProbit, lambda model: model.fit(**FOREST, penalty=1)),
    "kernel": (KernelProbit, lambda model: model.fit(bandwidth=2, penalty=1, rank=20, seed=1)),
    "booster": (BoostedProbit, lambda model: model.fit(n_trees=10, maxdepth=2, seed=1)),
    "tree": (CRTrees, lambda model: model.fit(seed=1)),
    "forest": (CRTrees, lambda model: model.fit_forest(**FOREST)),
}
FORMULA = "works ~ . + I(age**2)"


def survey():
    rng, n = np.random.default_rng(0), 80
    age, married = rng.integers(18, 70, n), rng.random(n) < 0.5
    income = rng.integers(-4000, 40_000, n) / 4  # exact in float32
    frame = pd.DataFrame({"works": np.where(age + 20 * married > 50, "yes", "no"), "age": age})
    frame = frame.assign(income=income, married=married)
    frame["region"] = rng.choice(["New York", "South", "São Paulo"], n)
    frame["hired"] = pd.Timestamp("2015-01-01") + pd.to_timedelta(rng.integers(0, 2000, n), "D")
    return frame.assign(income=frame.income.mask(frame.index == 4))


CLEAN = survey()
CSV = CLEAN.to_csv(index=False, lineterminator="\n")


def csv(text, **options):
    return pd.read_csv(io.StringIO(text), **options)


def resaved(form, frame=CLEAN, write=None, **options):
    pytest.importorskip({"excel": "openpyxl", "parquet": "pyarrow"}.get(form, "pandas"))
    file = io.BytesIO()
    index = {"write_index" if form == "stata" else "index": False}
    getattr(frame, f"to_{form}")(file, **index, **write or {})
    return getattr(pd, f"read_{form}")(io.BytesIO(file.getvalue()), **options)


def respelt(name, spell):
    return CLEAN.assign(**{name: CLEAN[name].map(spell, na_action="ignore")})


def one_cell(name, value):
    return CLEAN.assign(**{name: CLEAN[name].astype(object).mask(CLEAN.index == 7, value)})


def with_row(**cells):
    return pd.concat([CLEAN, pd.DataFrame([cells])], ignore_index=True)


SAME = {
    "csv": lambda: csv(CSV),
    "csv as text": lambda: csv(CSV, dtype=str, keep_default_na=False),
    "csv as nullable": lambda: csv(CSV, dtype_backend="numpy_nullable"),
    "spaces round separators": lambda: csv(CSV.replace(",", " , ")),
    "separators at line ends": lambda: csv(CSV.replace("\n", ",\n")),
    "empty rows": lambda: csv(CSV + ",,,,,\n" * 2),
    "a byte order mark": lambda: CLEAN.rename(columns={"works": "\ufeffworks"}),
    "booleans in any case": lambda: csv(CSV.replace("True", " TRUE", 9).replace("False", "false")),
    "dates with slashes": lambda: csv(CLEAN.to_csv(index=False, date_format="%Y/%m/%d")),
    "a typographer's minus": lambda: respelt("income", lambda v: str(v).replace("-", "\u2212")),
    "full-width digits": lambda: one_cell(
        "age", "".join(chr(0xFF10 + int(c)) for c in str(CLEAN.age[7]))
    ),
    "padded text": lambda: one_cell("region", f"\xa0{CLEAN.region[7]}\0"),
    "decomposed accents": lambda: respelt("region", lambda v: unicodedata.normalize("NFD", v)),
    "excel": lambda: resaved("excel"),
    "excel from column B": lambda: resaved("excel", write={"startcol": 1}),
    "excel with numbers as text": lambda: resaved(
        "excel", one_cell("age", str(CLEAN.age[7])), dtype=object
    ),
    "stata": lambda: resaved("stata", CLEAN.astype({"age": "int8", "income": "float32"})),
    "parquet": lambda: resaved("parquet", CLEAN.astype({"region": "category"})),
    "parquet as arrow": lambda: resaved("parquet", dtype_backend="pyarrow"),
    "polars": lambda: pytest.importorskip("polars").read_csv(CSV.encode(), try_parse_dates=True),
    "a dict of arrays": lambda: {name: CLEAN[name].to_numpy() for name in CLEAN},
}


@pytest.fixture(scope="module", params=FITS)
def estimator(request):
    kind, fit = FITS[request.param]
    return lambda data: fit(kind.from_formula(FORMULA, data))


@pytest.mark.parametrize("form", SAME)
def test_the_fit_and_its_predictions_are_the_clean_frames(estimator, form):
    data, clean = SAME[form](), estimator(CLEAN)
    res, expected = estimator(data), clean.predict(CLEAN, which="mean")
    assert (res.nobs, res.model.exog_names) == (79, clean.model.exog_names)
    assert_array_equal(res.model.exog, clean.model.exog)
    assert_array_equal(res.predict(CLEAN, which="mean"), expected)
    assert_array_equal(clean.predict(data, which="mean")[:80], expected)
    assert expected.nunique() > 1


REFUSED = {
    "sep=';'": lambda: csv(CSV.replace(",", ";")),
    r"sep='\\t'": lambda: csv(CSV.replace(",", "\t")),
    "whole header.*sep=": lambda: csv(CSV.replace(",", " ")),
    "title row": lambda: csv("Labour survey,,,,,\n" + CSV),
    "is a title": lambda: csv("Labour survey\n" + CSV),
    "above its header": lambda: resaved("excel", write={"startrow": 2}),
    "no header.*names=": lambda: csv("1,34,250.5\n0,51,99\n"),
    "Did you mean 'WORKS'": lambda: CLEAN.rename(columns=str.upper),
    "header repeats": lambda: csv(CSV + CSV),
    "holds 'Total'.*row of totals": lambda: with_row(age="Total"),
    "Row 80 .* totals: its 'age'": lambda: with_row(**{**CLEAN.iloc[0], "age": CLEAN.age.sum()}),
    "'years'.*row of units": lambda: with_row(age="years"),
    r"'income' .*'-\d+,\d+'.*decimal=": lambda: csv(CLEAN.to_csv(index=False, decimal=",")),
    r"'income' .*'\d+.\d+-'": lambda: respelt("income", lambda v: f"{abs(v)}{'-' * (v < 0)}"),
    "'age' .*'18 years'": lambda: respelt("age", "{} years".format),
    "'income' .*'USD ": lambda: respelt("income", "USD {}".format),
    "'married' .*'about 1.0'": lambda: one_cell("married", "about 1.0").replace(
        {True: "1.0", False: "0.0"}
    ),
    r"'income' .*'\.'.*na_values=": lambda: csv(CLEAN.to_csv(index=False, na_rep=".")),
    "'income' .*StataMissingValue": lambda: resaved("stata", convert_missing=True),
    "'hired' looks like dates": lambda: respelt("hired", lambda v: f"{v:%b %d, %Y}"),
    "'South' and 'south'": lambda: one_cell("region", "south"),
    r"look the same.*New\\xa0York": lambda: one_cell("region", "New\xa0York"),
    "several ways: 'Y', 'yes'": lambda: one_cell("works", "Y"),
    "'income' is infinite in 1 row": lambda: one_cell("income", np.inf),
    r"'note' \(80 rows\).*Leave out empty": lambda: CLEAN.assign(note=np.nan),
}


@pytest.mark.parametrize("kind", [RFProbit, KernelProbit, BoostedProbit, StackedProbit, CRTrees])
@pytest.mark.parametrize("message", REFUSED)
def test_a_misread_file_is_refused_with_its_cause(kind, message):
    with pytest.raises(InputError, match=message):
        kind.from_formula(FORMULA, REFUSED[message]())


@pytest.mark.parametrize(
    "levels",
    [
        ["married", "single"],
        ["F", "N", "T"],
        ["Total", "Partial", "Nil"],
        ["18-24", "25-34", "65+"],
        [f"{k}th" for k in range(4, 20)],
        [f"A{k}" for k in range(20)],
    ],
)
def test_real_levels_are_not_taken_for_misreadings(levels):
    model = CRTrees.from_formula("age ~ married", CLEAN.assign(married=np.resize(levels, 80)))
    assert len(np.unique(model.exog)) == len(levels)


def test_a_large_last_value_is_not_taken_for_a_total():
    assert CRTrees(CLEAN.age, np.c_[2.0 ** np.arange(80), np.arange(80) == 79]).nobs == 80


def test_names_with_outer_spaces_answer_to_both_spellings():
    spaced = CLEAN.rename(columns=" {} ".format)
    model = CRTrees.from_formula("works ~ . - Q(' hired ') - region", spaced, weights=" age ")
    assert model.exog_names == ["income", "married"]
    assert CRTrees(CLEAN.works, {"a": CLEAN.age, "a ": CLEAN.income}).exog_names == ["a", "a "]


def test_statas_labelled_values_are_cut_in_order_and_dates_print_as_dates():
    grade = pd.Categorical.from_codes(np.arange(80) % 3, ["low", "mid", "high"])
    y = 4 * (grade == "mid") + 9 * (CLEAN.hired > "2017-06-30")
    data = resaved(
        "stata", CLEAN.assign(grade=grade, y=y), write={"convert_dates": {"hired": "td"}}
    )
    nodes = CRTrees.from_formula("y ~ grade + hired", data).fit(vcv=4, seed=1).nodes
    assert set(nodes.left_levels.dropna()) == {("low",), ("low", "mid")}
    before, after = CLEAN.hired[y < 9].max(), CLEAN.hired[y >= 9].min()
    assert nodes.threshold[1] == str(before + (after - before) / 2).removesuffix(" 00:00:00")


def test_two_thousand_variables_fit():
    x = pd.DataFrame(np.random.default_rng(0).random((60, 2000))).add_prefix("x")
    model = RFProbit.from_formula("y ~ " + " + ".join(x), x.assign(y=x.x1999 > 0.5))
    res = model.fit(n_trees=10, mtry=2000, minsize=5, penalty=1, seed=1)
    assert res.importance(kind="gain").importance.idxmax() == "x1999"


@pytest.mark.parametrize("factor", [1e-200, 1e200])
def test_scales_beyond_a_floats_reach_are_named(factor):
    data = CLEAN.assign(far=CLEAN.income * factor)
    with pytest.raises(InputError, match=r"'far'.*Change its units"):
        CRTrees.from_formula("far ~ age", data)
    effects = CRTrees.from_formula("age ~ far + hired", data).fit_forest(**FOREST).get_margeff()
    assert effects.details.problem.str.endswith("change its units").tolist() == [True, False]


def test_integers_past_2_to_the_53_have_the_slope_of_their_differences():
    found = [
        CRTrees(CLEAN.income, CLEAN[["age"]] + offset).fit_forest(n_trees=50, seed=1).get_margeff()
        for offset in (0, 2**62)
    ]
    assert found[1].params["age"] == pytest.approx(found[0].params["age"])
