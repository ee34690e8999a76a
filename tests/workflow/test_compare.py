import csv
import io
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.iolib.summary2 import summary_col
from statsmodels.tools.numdiff import approx_fprime

from rfprobit import CRTrees, InputError, RFProbit, compare

QUICK = {"n_trees": 30, "mtry": 2, "minsize": 30, "penalty": 1, "seed": 1}


def alone(fit, **options):
    return compare({"m": fit}, **options).as_frame()["m"]


def by_prediction(fit, high, low, weights=None):
    """The mean difference of statsmodels' own predictions, with a numerical delta method."""
    matrices = [np.asarray(fit._transform_predict_exog(frame)[0]) for frame in (high, low)]

    def effect(params):
        after, before = (fit.model.predict(params, matrix) for matrix in matrices)
        return np.average(after - before, weights=weights)

    gradient = approx_fprime(fit.params.to_numpy(), effect, centered=True).ravel()
    return effect(fit.params.to_numpy()), np.sqrt(gradient @ fit.cov_params() @ gradient)


@pytest.mark.parametrize("model", [smf.probit, smf.logit])
@pytest.mark.parametrize("cov_type", ["nonrobust", "HC1", "cluster"])
def test_equals_get_margeff_where_they_coincide(mroz, model, cov_type):
    clusters = {"cov_kwds": {"groups": mroz.husage}} if cov_type == "cluster" else {}
    fit = model("inlf ~ age + faminc + city", mroz).fit(disp=0, cov_type=cov_type, **clusters)
    expected = fit.get_margeff(dummy=True).summary_frame().iloc[:, [0, 1, 3]]
    assert_allclose(alone(fit), expected, rtol=1e-5)


@pytest.mark.parametrize("at", ["overall", "mean", "median"])
@pytest.mark.parametrize("method", ["dydx", "eyex", "dyex", "eydx"])
def test_points_and_elasticities(mroz, at, method):
    fit = smf.probit("inlf ~ age + exper", mroz).fit(disp=0)
    expected = fit.get_margeff(at, method).summary_frame().iloc[:, :2]
    assert_allclose(alone(fit, at=at, method=method).iloc[:, :2], expected, rtol=1e-4)


def test_a_variable_has_one_slope_through_all_its_terms(mroz):
    fit = smf.ols("hours ~ age + I(age**2) + age:educ + np.log(faminc)", mroz).fit(cov_type="HC3")
    table = alone(fit)
    assert list(table.index) == ["age", "educ", "faminc"]
    restrictions = [
        [0, 1, 2 * mroz.age.mean(), mroz.educ.mean(), 0],
        [0, 0, 0, mroz.age.mean(), 0],
        [0, 0, 0, 0, (1 / mroz.faminc).mean()],
    ]
    test = fit.t_test(np.array(restrictions))
    assert_allclose(table.T, [test.effect, test.sd, test.pvalue], rtol=1e-5)
    held = alone(fit, atexog={"age": 40}, variables="educ")
    assert held.effect.item() == pytest.approx(40 * fit.params["age:educ"])


def test_least_squares_keeps_its_t_distribution(mroz):
    data = mroz.head(40)
    for options in ({}, {"cov_type": "cluster", "cov_kwds": {"groups": data.educ}, "use_t": True}):
        fit = smf.ols("hours ~ age + city", data).fit(**options)
        assert_allclose(alone(fit).T, [v[1:] for v in (fit.params, fit.bse, fit.pvalues)], 1e-6)


@pytest.mark.parametrize("term", ["C(kidslt6, Treatment(1))", "C(kidslt6, Sum)", "kidslt6"])
def test_levels_are_measured_from_our_base_whatever_the_coding(forest, mroz, term):
    fit = smf.ols(f"inlf ~ age * {term} + educ", mroz).fit()
    table = compare({"OLS": fit, "Forest": forest})
    expected = by_prediction(fit, mroz.assign(kidslt6=2), mroz.assign(kidslt6=0))
    assert_allclose(table.as_frame().loc["kidslt6[T.2]", "OLS"][:2], expected, rtol=1e-5)
    pd.testing.assert_series_equal(table.bse.Forest, forest.get_margeff().bse, check_names=False)
    assert np.isnan(table.params.OLS.exper)


def test_alone_a_fit_keeps_its_own_base_and_names(mroz):
    data = mroz.assign(
        rich=mroz.faminc > 2e4, **{"age band": pd.cut(mroz.age, 3, labels=["20 to 40", "b", "c"])}
    )
    fit = smf.ols("hours ~ C(Q('age band'), Treatment('b')) + rich", data).fit()
    table = alone(fit)
    assert list(table.index) == ["age band[T.20 to 40]", "age band[T.c]", "rich"]
    assert_allclose(table.effect, fit.params[1:])


@pytest.mark.skipif(sm.__version__ < "0.15", reason="formulaic came with 0.15")
def test_formulaic_gives_what_patsy_does(mroz, monkeypatch):
    import statsmodels.formula

    formula = "inlf ~ age + I(age**2) + C(kidslt6) + np.log(faminc) + np.sqrt(educ):city"
    data = mroz.assign(age=mroz.age.mask(mroz.index % 9 == 0))
    expected = alone(smf.ols(formula, data).fit())
    monkeypatch.setattr(statsmodels.formula.options, "formula_engine", "formulaic")
    fit = smf.ols(formula, data).fit()
    assert not isinstance(fit.model.data.model_spec, patsy.DesignInfo)
    assert_allclose(alone(fit).loc[expected.index], expected, rtol=1e-5)


def test_dropped_rows_and_weights_stay_with_their_rows(mroz):
    data = mroz.assign(age=mroz.age.mask(mroz.index % 7 == 0)).set_axis(mroz.index // 2)
    fit = smf.wls("hours ~ age * city", data, weights=data.faminc.to_numpy()).fit()
    kept = data.dropna(subset="age")
    table = compare({"WLS": fit})
    expected = by_prediction(fit, kept.assign(city=1), kept.assign(city=0), kept.faminc)
    assert_allclose(table.as_frame().loc["city"][:2], expected, rtol=1e-5)
    assert len(kept) == table.statistics.WLS.N


def test_a_weighted_glm_is_the_probit_on_repeated_rows(mroz):
    counts, family = 1 + mroz.kidsge6, sm.families.Binomial(sm.families.links.Probit())
    glm = smf.glm("inlf ~ age + city", mroz, family=family, freq_weights=counts).fit(
        method="newton"
    )
    probit = smf.probit("inlf ~ age + city", mroz.loc[mroz.index.repeat(counts)]).fit(disp=0)
    table = compare({"GLM": glm, "Probit": probit})
    assert_allclose(table.as_frame().GLM, table.as_frame().Probit, rtol=1e-4)
    fit = table.statistics.loc[["Pseudo R-squared", "Error rate"]].astype(float)
    assert_allclose(fit.GLM, fit.Probit)


def test_arrays_match_by_name(mroz):
    x, y = mroz[["age", "city"]].to_numpy(), mroz.inlf.to_numpy()
    table = compare([sm.Probit(y, sm.add_constant(x)).fit(disp=0), RFProbit(y, x).fit(**QUICK)])
    assert list(table.params.index) == ["x1", "x2"]
    assert_allclose(
        table.as_frame()["(1)"], alone(smf.probit("inlf ~ age + city", mroz).fit(disp=0))
    )


@pytest.mark.parametrize("term", ["I(age > 40)", "I(1 * (age > 40.5))", "np.floor(age / 10)"])
def test_a_step_has_the_slope_over_our_window(forest, mroz, term):
    fit = smf.ols(f"inlf ~ {term}", mroz).fit()
    step = forest.get_margeff(variables="age").details.step.item()
    high, low = (mroz.assign(age=(mroz.age + h).clip(30, 60)) for h in (step, -step))
    slopes = (fit.predict(high) - fit.predict(low)) / (high.age - low.age)
    assert alone(fit).effect.item() == pytest.approx(slopes.mean())


def test_a_spline_is_differentiated_within_its_knots(mroz):
    spline, cubic = (
        smf.ols(f"hours ~ {t}", mroz).fit()
        for t in ("bs(age, df=3)", "age + I(age**2) + I(age**3)")
    )
    assert_allclose(alone(spline), alone(cubic), rtol=1e-4)


def test_every_column_is_for_our_event(mroz):
    data = mroz.assign(works=np.where(mroz.inlf, "yes", "no"))
    logit = smf.logit("inlf ~ age + city", data).fit(disp=0)
    glm = smf.glm("works ~ age + city", data, family=sm.families.Binomial()).fit()  # of "no"
    for event, sign in (("yes", 1), ("no", -1)):
        res = RFProbit.from_formula("works ~ age + city", data, event=event).fit(**QUICK)
        table = compare({"Logit": logit, "GLM": glm, "Forest": res})
        for title in ("Logit", "GLM"):
            assert_allclose(table.params[title], sign * alone(logit).effect, rtol=1e-5)
        assert "signs are reversed" in table.notes[-1]
    opposite = smf.logit("I(1 - inlf) ~ age + city", data).fit(disp=0)
    effects = RFProbit.from_formula("inlf ~ age", data).fit(n_trees=30, seed=1).get_margeff()
    assert_allclose(compare([effects, opposite, logit]).params["(2)"], alone(logit).effect, 1e-5)
    with pytest.raises(InputError, match="other outcome"):
        compare({"Logit": logit, "Forest": res}, method="eyex")


def test_given_effects_set_what_the_others_measure(forest, mroz):
    fit = smf.probit("inlf ~ age + educ", mroz).fit(disp=0)
    effects = forest.get_margeff(variables="age", contrasts={"age": (35, 45.5)})
    table = compare({"Probit": fit, "Forest": effects})
    expected = by_prediction(fit, mroz.assign(age=45.5), mroz.assign(age=35))
    assert_allclose(table.as_frame().loc["age", "Probit"][:2], expected, rtol=1e-5)
    assert "age from 35 to 45.5" in table.as_text()
    both = compare({"a": effects, "b": forest}, variables="age")
    assert list(both.params.index) == ["age (35 to 45.5)", "age (slope)"]
    at_mean = forest.get_margeff("mean", variables="age")
    assert_allclose(compare([fit, at_mean]).params["(1)"], fit.get_margeff("mean").margeff, 1e-5)
    with pytest.raises(InputError, match="Give compare and get_margeff the same"):
        compare([effects, at_mean])


def test_one_change_has_one_row_whatever_its_type(forest, mroz):
    flags = mroz.assign(city=mroz.city == 1)
    other = RFProbit.from_formula("inlf ~ age + C(city)", flags).fit(**QUICK)
    fit = smf.ols("inlf ~ city", flags).fit()
    table = compare([forest, other, fit], variables="city").params
    assert list(table.index) == ["city"]
    assert_allclose(table.iloc[0, 1:], [other.get_margeff().params.iloc[1], fit.params.iloc[1]])


def test_subgroups(forest, mroz):
    fit = smf.ols("inlf ~ age * city", mroz).fit()
    table = compare({"OLS": fit, "Forest": forest}, by="city", variables="age")
    assert list(table.params.index) == ["age | 0", "age | 1"]
    assert_allclose(table.params.OLS, fit.params[["age", "age:city"]].cumsum())
    assert_allclose(table.params.Forest, forest.get_margeff(variables="age", by="city").params)


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
def test_collinear_regressors_are_not_identified(mroz):
    fit = smf.ols("hours ~ age + born + educ + one", mroz.assign(born=1975 - mroz.age, one=1)).fit()
    assert list(alone(fit).effect.isna()) == [True, True, False, True]


def test_fit_says_whether_it_is_in_sample(forest, mroz):
    probit = smf.probit("inlf ~ age", mroz).fit(disp=0)
    hours = CRTrees.from_formula("hours ~ age + educ", mroz).fit_forest(n_trees=30, seed=1)
    table = compare({"Probit": probit, "Forest": forest, "Hours": hours}).statistics
    assert list(table.loc["Fit"]) == ["in sample", "out of bag", "out of bag"]
    assert list(table.loc["Pseudo R-squared"][:2]) == [probit.prsquared, forest.prsquared]
    assert table.Probit["Error rate"] == pytest.approx(1 - np.trace(probit.pred_table()) / 753)
    assert table.Hours["R-squared"] == hours.rsquared


def test_what_cannot_be_compared_is_named(mroz):
    y, x = patsy.dmatrices("hours ~ age + I(age**2)", mroz, return_type="dataframe")
    changed = mroz.copy()
    stale = smf.ols("hours ~ age", changed).fit()
    changed["age"] += 1
    for model, message in [
        (sm.OLS(y, x).fit(), "from_formula"),
        (smf.ols("hours ~ I(age - age.mean())", mroz).fit(), "center"),
        (stale, "changed since"),
        (smf.ols("hours ~ age", mroz), "give the results"),
        (CRTrees.from_formula("hours ~ age", mroz).fit(), "fit_forest"),
    ]:
        with pytest.raises(InputError, match=f"Column 'm': .*{message}"):
            alone(model)
    with pytest.raises(InputError, match="height"):
        alone(smf.ols("hours ~ age", mroz).fit(), variables="height")


NAMES = ["a_b & 50%", "<b>$x$", "=1+1", *(f"a_long_name_{'x' * 40}_{k}" for k in (1, 2))]


@pytest.fixture(scope="module")
def awkward(mroz):
    x = mroz[["age", "educ", "exper", "city", "faminc"]].set_axis(NAMES, axis=1)
    fit = sm.OLS(mroz.inlf, sm.add_constant(x)).fit()
    return {f"<i>{k} & a #title": fit for k in range(7)}


def test_text_fits_the_page_and_cuts_no_name(awkward):
    table = compare(awkward, stars=[0.5, 1e-9], digits=3)
    lines = table.as_text().splitlines()
    assert max(map(len, lines)) <= 80
    names = "".join(line[:30].replace(" ", "") for line in lines)
    assert all(name.replace(" ", "") in names for name in NAMES)
    effect, se, pvalue = table.as_frame().iloc[2, :3]
    assert pvalue < 1e-9
    assert (
        table.as_text().count(f"{effect:.3f}** ") + table.as_text().count(f"{effect:.3f}**\n") == 7
    )
    assert f"({se:.3f})" in table.as_text()


def test_html_and_csv_keep_names_as_text(awkward):
    table = compare(awkward)
    page = ElementTree.fromstring(f"<div>{table._repr_html_().replace('<br>', '<br/>')}</div>")
    assert {*NAMES, *awkward} <= {cell.text for cell in page.iter("th")}
    rows = list(csv.reader(io.StringIO(table.as_csv())))[1:6]
    assert rows[2][0] == "'=1+1"
    assert np.array_equal(np.array([row[1:] for row in rows], float), table.as_frame())


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_and_fits_the_line(awkward, tmp_path):
    table = compare(dict(list(awkward.items())[:3]))
    forms = (
        table.as_latex(),
        table.as_latex("50% & $", "tab:a"),
        table.as_latex("c", longtable=True),
    )
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    (tmp_path / "t.tex").write_text("\n".join([preamble, *forms, r"\end{document}"]))
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "t.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
    assert "Overfull" not in run.stdout


def test_effects_work_in_summary_col(forest, mroz):
    effects, ols = forest.get_margeff(), smf.ols("inlf ~ age", mroz).fit()
    table = summary_col([ols, effects], stars=True, info_dict={"N": lambda r: f"{r.nobs:.0f}"})
    column = table.tables[0].iloc[:, 1]
    assert (column["age"], column["N"]) == (f"{effects.params.age:.4f}***", "753")


def test_effects_and_predictions_render_in_a_notebook(forest, mroz):
    effects = forest.get_margeff(variables="age")
    assert f"<td>{effects.params.age:.4f}</td>" in effects._repr_html_()
    predicted = forest.get_prediction(mroz.head(2).set_axis(["<b>", "c"]), n_trees=60)
    assert f"<td>{predicted.predicted['c']:.6f}</td>" in predicted._repr_html_()
    assert "<b>" not in predicted._repr_html_()
