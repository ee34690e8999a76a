import csv
import io
import pickle
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from designs import FORMULA, simulate
from oracles import in_bag, tree_values
from scipy import stats
from sklearn import metrics
from statsmodels.iolib.summary import Summary

from rfprobit import RFProbit

FIXED = {"mtry": 3, "minsize": 10, "penalty": 1.0, "seed": 1}


@pytest.fixture(scope="module")
def data():
    return simulate("4", 600, 0)[0]


@pytest.fixture(scope="module")
def few_trees(data):
    return RFProbit.from_formula(FORMULA, data).fit(n_trees=5, **FIXED)


def test_fit_statistics_use_only_rows_that_are_out_of_bag(data, few_trees):
    res, seen = few_trees, (in_bag(few_trees) == 0).any(axis=0)
    y, p = data.y[seen], res.predict()[seen]
    assert not seen.all() and res.predict()[~seen].isna().all()
    assert res.predict(which="class")[~seen].isna().all()
    assert res.nobs == 600
    assert res.llf == pytest.approx(-metrics.log_loss(y, p, normalize=False))
    assert res.llnull == pytest.approx(sm.Probit(y, np.ones(len(y))).fit(disp=0).llf)
    assert res.prsquared == pytest.approx(1 - res.llf / res.llnull)
    assert res.oob_error == pytest.approx(1 - metrics.accuracy_score(y, p > 0.5))
    assert np.array_equal(res.pred_table(0.3), metrics.confusion_matrix(y, p > 0.3))
    assert np.array_equal(res.resid_response[seen], y - p)
    assert f"leave out {(~seen).sum()} rows" in str(res.summary())


def test_evaluate_matches_scikit_learn_and_skips_incomplete_rows(few_trees):
    new = simulate("4", 400, 1)[0]
    y, p = new.y[2:], few_trees.predict(new)[2:]
    new = new.assign(x1=new.x1.mask(new.index == 0), y=new.y.mask(new.index == 1))
    assert few_trees.evaluate(new).to_dict() == pytest.approx(
        {
            "log_loss": metrics.log_loss(y, p),
            "error_rate": 1 - metrics.accuracy_score(y, p > 0.5),
            "brier": metrics.brier_score_loss(y, p),
            "auc": metrics.roc_auc_score(y, p),
        }
    )


def test_the_error_curve_passes_through_every_smaller_forest(data):
    model, new = RFProbit.from_formula(FORMULA, data), simulate("4", 300, 1)[0]
    curve = model.fit(n_trees=40, **FIXED).error_curve(new)
    for n_trees in (1, 7, 40):
        res = model.fit(n_trees=n_trees, **FIXED)
        expected = [res.oob_loss, res.oob_error, *res.evaluate(new)[["log_loss", "error_rate"]]]
        assert curve.loc[n_trees].tolist() == pytest.approx(expected)


@pytest.mark.parametrize("loss", [None, "error"])
@pytest.mark.parametrize("formula", ["y ~ a + b + c", "y ~ a*b + I(a**2) + c"])
def test_permutation_importance_matches_permuting_by_hand(loss, formula):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(3000, 3)), columns=list("abc"))
    data["y"] = (data.a * (data.b + 1) > rng.normal(size=3000)) * 1
    res = RFProbit.from_formula(formula, data).fit(n_trees=24, maxdepth=4, **FIXED)

    def tree_loss(tree, rows):
        rows = rows.assign(**{"a:b": rows.a * rows.b, "I(a ** 2)": rows.a**2})
        signed = tree_values(tree, rows) * (2 * rows.y - 1)
        return 1.0 * (signed < 0) if loss else -pd.Series(stats.norm.logcdf(signed), rows.index)

    rises = []
    for b, counts in enumerate(in_bag(res)):
        tree, out = res.tree(b), data[counts == 0]
        shuffled = {v: out.assign(**{v: rng.permutation(out[v])}) for v in "abc"}
        rises.append(
            pd.DataFrame({v: tree_loss(tree, shuffled[v]) - tree_loss(tree, out) for v in "abc"})
        )
    found, expected = res.importance(loss=loss), pd.DataFrame([rise.mean() for rise in rises])
    by_row = pd.concat(rises).a
    rows_se = np.linalg.norm((by_row - by_row.mean()).groupby(level=0).sum()) / len(by_row)
    assert found.importance.to_dict() == pytest.approx(
        expected.mean().to_dict(), rel=0.08, abs=2e-3
    )
    assert found.se["a"] == pytest.approx(np.hypot(expected.a.sem(), rows_se), rel=0.35)
    assert found.relative["a"] == 1


def test_gain_importance_sums_the_trees_gains(few_trees):
    gains = pd.DataFrame([few_trees.tree(b).groupby("variable").gain.sum() / 600 for b in range(5)])
    found = few_trees.importance("gain")
    assert found.importance.to_dict() == pytest.approx(gains.fillna(0).mean().to_dict())
    assert found.se.to_dict() == pytest.approx(gains.fillna(0).sem().to_dict())


def test_changing_what_was_returned_changes_nothing(few_trees):
    before = str(few_trees.summary())
    for returned in (few_trees.fittedvalues, few_trees.importance()):
        returned.iloc[:] = 0
    few_trees.settings["mtry"] = 9
    assert str(few_trees.summary()) == before


def test_the_summary_keeps_long_and_hostile_names_as_text():
    names = ["<b>a_b & 50%</b>", "=1+1", "x" * 70 + "1", "x" * 70 + "2"]
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 4)), columns=names)
    summary = RFProbit(x.iloc[:, 0].gt(0).rename("y"), x).fit(n_trees=30, seed=1).summary()
    assert isinstance(summary, Summary)
    assert max(map(len, str(summary).splitlines())) <= 80
    assert "&lt;b&gt;a_b &amp; 50%" in summary.as_html() and "<b>" not in summary._repr_html_()
    assert r"\textless{}b\textgreater{}a\_b \& 50\%" in summary.as_latex()
    labels = [row[0] for row in csv.reader(io.StringIO(summary.as_csv())) if row]
    assert {names[0], "'=1+1", *names[2:]} <= set(labels)
    assert str(pickle.loads(pickle.dumps(summary))) == str(summary)


def test_the_readme_shows_what_its_command_prints(capsys):
    runpy.run_module("rfprobit", run_name="__main__")
    printed = capsys.readouterr().out
    assert "Random Forest Probit Results" in printed
    assert printed in (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")
