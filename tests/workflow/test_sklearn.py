import inspect
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from rfprobit import (
    BoostedProbit,
    BoostedRegression,
    CRTrees,
    RFProbit,
    StackedProbit,
    StackedRegression,
)
from rfprobit.sklearn import (
    BoostedProbitClassifier,
    BoostedRegressor,
    CRForestClassifier,
    CRForestRegressor,
    RFProbitClassifier,
    StackedProbitClassifier,
    StackedRegressor,
)

QUICK = {"n_trees": 20, "mtry": 1, "minsize": 5}
INHERENT = {
    "check_sample_weight_equivalence_on_dense_data": "a weighted row is resampled whole, "
    "and its copies one by one"
}


@pytest.fixture(scope="module")
def frame(mroz):
    place = pd.Categorical(np.where(mroz.city, "town", "country"))
    return mroz[["age", "exper"]].assign(place=place, kids=mroz.kidslt6.astype(str) + " kids")


@pytest.mark.parametrize(
    "estimator",
    [
        RFProbitClassifier(**QUICK, penalty=1),
        BoostedProbitClassifier(30, maxdepth=2, learning_rate=0.3),
        StackedProbitClassifier(),
        BoostedRegressor(30, maxdepth=2, learning_rate=0.3),
        StackedRegressor(),
        CRForestClassifier(**QUICK),
        CRForestRegressor(**QUICK, missing="keep"),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_scikit_learns_checks(estimator):
    results = check_estimator(estimator, expected_failed_checks=INHERENT, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50


@pytest.mark.parametrize(
    ("adapter", "fit"),
    [
        (RFProbitClassifier, RFProbit.fit),
        (BoostedProbitClassifier, BoostedProbit.fit),
        (StackedProbitClassifier, StackedProbit.fit),
        (BoostedRegressor, BoostedRegression.fit),
        (StackedRegressor, StackedRegression.fit),
        (CRForestClassifier, CRTrees.fit_forest),
        (CRForestRegressor, CRTrees.fit_forest),
    ],
)
def test_parameters_and_defaults_are_those_of_fit(adapter, fit):
    left_out = {"self", "seed", "validation", "executor", "progress"}
    left_out |= {"shift"} if adapter is BoostedRegressor else set()
    defaults = {
        k: v.default for k, v in inspect.signature(fit).parameters.items() if k not in left_out
    }
    assert defaults.items() <= adapter().get_params().items()


def test_an_adapter_is_the_model(frame, mroz):
    y, options = mroz.inlf.map({0: "no", 1: "yes"}), {"weights": mroz.faminc, "groups": mroz.husage}
    res = RFProbit(y, frame, link="cloglog", **options).fit(**QUICK, seed=3)
    adapter = RFProbitClassifier(**QUICK, link="cloglog", random_state=3)
    adapter.fit(frame, y, *options.values())
    assert_array_equal(adapter.predict_proba(frame)[:, 1], res.predict(frame))
    assert_array_equal(adapter.predict(frame), res.predict(frame, "class"))
    assert_array_equal(adapter.feature_importances_, res.importance().importance)
    assert adapter.results_.model.event == "yes"
    assert "kids[T.1 kids]" in adapter.results_.get_margeff(variables="kids").params


def test_rows_match_by_position(frame, mroz):
    shuffled = frame.set_axis(frame.index[::-1])
    fits = (
        CRForestRegressor(**QUICK, random_state=1).fit(x, mroz.hours, mroz.faminc)
        for x in (frame, shuffled)
    )
    assert_array_equal(*(fit.predict(frame) for fit in fits))


def test_columns_without_names_match_by_position(mroz):
    x = mroz[["age", "exper"]].to_numpy()
    expected = CRForestRegressor(**QUICK, random_state=1).fit(x, mroz.hours).predict(x)
    adapter = CRForestRegressor(**QUICK, random_state=1).fit(
        pd.DataFrame(x, columns=[1, 0]), mroz.hours
    )
    assert_array_equal(adapter.predict(x), expected)
    assert_array_equal(adapter.predict(pd.DataFrame(x)), expected)


def test_a_class_of_weight_zero_keeps_its_column(mroz):
    x, y = mroz[["age", "exper"]], mroz.kidslt6
    adapter = CRForestClassifier(**QUICK, random_state=1).fit(x, y, 1.0 * (y != 1))
    res = CRTrees(y[y != 1], x[y != 1], classification=True).fit_forest(**QUICK, seed=1)
    assert_array_equal(
        adapter.predict_proba(x), res.predict(x, "prob").reindex(columns=range(4), fill_value=0)
    )


def test_costs_decide_the_class(frame, mroz):
    adapter = CRForestClassifier(**QUICK, costs=[[0, 9], [1, 0]], random_state=1)
    adapter.fit(frame, mroz.inlf)
    assert_array_equal(adapter.predict(frame), adapter.results_.predict(frame))
    assert adapter.predict(frame).mean() > adapter.predict_proba(frame).argmax(axis=1).mean()


def test_gaps_in_a_frame_are_an_error_unless_kept(frame, mroz):
    gappy = frame.assign(age=frame.age.mask(frame.index < 9))
    with pytest.raises(ValueError, match="missing"):
        RFProbitClassifier(**QUICK).fit(gappy, mroz.inlf)
    with pytest.raises(ValueError, match="NaN"):
        RFProbitClassifier(**QUICK).fit(frame, mroz.inlf).predict(gappy)
    kept = RFProbitClassifier(**QUICK, missing="keep").fit(gappy, mroz.inlf)
    assert kept.results_.nobs == len(frame)
    assert_allclose(kept.predict_proba(gappy).sum(axis=1), 1)


def test_grid_search_over_a_pipeline(mroz):
    pipeline = make_pipeline(StandardScaler(), RFProbitClassifier(**QUICK, random_state=1))
    grid = {"rfprobitclassifier__maxdepth": [0, 3]}
    search = GridSearchCV(pipeline, grid, scoring="neg_log_loss", cv=3, error_score="raise")
    search.fit(mroz[["age", "exper"]], mroz.inlf)
    assert search.best_estimator_[-1].results_.settings["maxdepth"] == 3


def test_double_machine_learning_removes_confounding():
    doubleml = pytest.importorskip("doubleml")
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 2))
    treated = 1.0 * (abs(x[:, 0]) - 0.8 + rng.normal(size=1500) > 0)
    y = treated + 2 * abs(x[:, 0]) + rng.normal(size=1500)
    learners = CRForestRegressor(50, random_state=1), RFProbitClassifier(50, random_state=1)
    model = doubleml.DoubleMLIRM(
        doubleml.DoubleMLData.from_arrays(x, y, treated), *learners, draw_sample_splitting=False
    )
    odd, even = np.arange(1, 1500, 2), np.arange(0, 1500, 2)
    model.set_sample_splitting([(odd, even), (even, odd)]).fit()
    assert abs(model.coef[0] - 1) < 0.25 < y[treated == 1].mean() - y[treated == 0].mean() - 1.5


def test_optional_libraries_load_only_when_used():
    script = """if True:
        import sys
        import rfprobit
        print([name for name in ("sklearn", "matplotlib", "statsmodels") if name in sys.modules])
        sys.modules["matplotlib"] = sys.modules["sklearn"] = None
        for module in ("rfprobit.report.plots", "rfprobit.sklearn"):
            try:
                __import__(module)
            except ImportError as error:
                print(error)
    """
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    loaded, plot, sklearn = run.stdout.splitlines()
    assert loaded == "[]"
    assert "pip install matplotlib" in plot
    assert "pip install -U scikit-learn" in sklearn
