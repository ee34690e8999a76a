import io
from itertools import combinations

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from statsmodels.stats.proportion import proportion_confint

from rfprobit import BoostedProbit, CRTrees, InputError, KernelProbit, RFProbit, StackedProbit

LONG = "household_income_from_all_sources_before_taxes_and_transfers_"
AWKWARD = ["a_b & 50%", "$x$", r"$\nonsense{$", "<b>", LONG + "2019", LONG + "2020"]
QUICK = {"n_trees": 30, "mtry": 2, "minsize": 30, "seed": 1}


@pytest.fixture(scope="module")
def wide():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(200, 50)), columns=AWKWARD + [f"x{j}" for j in range(44)])
    return CRTrees(x[AWKWARD].sum(axis=1).rename("$y_$"), x)


@pytest.fixture(scope="module")
def tree(mroz):
    return CRTrees.from_formula("hours ~ age + educ + exper + C(kidslt6)", mroz).fit(seed=1)


def classifier(mroz, n_classes):
    data = mroz.assign(band=pd.qcut(mroz.faminc, n_classes, labels=False))
    model = CRTrees.from_formula("band ~ age + educ + city", data, classification=True)
    return model.fit_forest(**QUICK)


def words(texts):
    return [text.get_text().replace("\n", "").replace(r"\$", "$") for text in texts]


def assert_apart_and_inside(figure, texts):
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in texts]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in (box.p0, box.p1))


def test_importance_is_drawn_largest_first(forest):
    (ax,) = forest.plot_importance(top=3).axes
    expected = forest.importance().importance.nlargest(3)
    assert words(ax.get_yticklabels()) == list(expected.index)
    assert_allclose([bar.get_width() for bar in ax.patches], expected)
    assert ax.yaxis_inverted()


def test_fifty_awkward_names_stay_whole_and_apart(wide):
    res = wide.fit_forest(**QUICK)
    figure = res.plot_importance()
    labels = figure.axes[0].get_yticklabels()
    assert sorted(words(labels)) == sorted(res.importance().index)
    assert_apart_and_inside(figure, labels)


def test_names_stay_text_under_usetex():
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a_b & 50%", "$x"])
    res = CRTrees(x.sum(axis=1), x).fit_forest(**QUICK)
    with mpl.rc_context({"text.usetex": True}):
        labels = res.plot_importance().axes[0].get_yticklabels()
        assert {label.get_text() for label in labels} == {r"a\_b \& 50\%", r"\$x"}


@pytest.mark.parametrize("which", ["loss", "error"])
def test_error_curves(forest, mroz, which):
    lines = forest.plot_error_curve(mroz.head(99), which).axes[0].lines
    table = forest.error_curve(mroz.head(99))
    for line, name in zip(lines, ["oob", "validation"], strict=True):
        assert_allclose(line.get_xydata(), table[f"{name}_{which}"].reset_index())
    assert lines[0].get_linestyle() != lines[1].get_linestyle()


def test_tuning_shows_every_candidate_and_rings_the_chosen(forest):
    (ax,) = forest.plot_tuning().axes
    *lines, ring = ax.lines
    table = forest.tuning
    assert words(ax.get_xticklabels()) == ["20", "40", "80"]
    assert_allclose(
        [line.get_ydata() for line in lines],
        table.pivot(index="mtry", columns="minsize", values="oob_loss"),
    )
    assert_allclose(ring.get_ydata(), table.oob_loss[table.chosen])


def test_a_wide_search_names_only_its_best_lines(mroz):
    model = RFProbit.from_formula("inlf ~ age + exper", mroz[::2])
    res = model.fit(
        n_trees=20,
        mtry=1,
        minsize=20,
        maxdepth=[*range(1, 8), None],
        penalty=[0.5, 2],
        validation=mroz[1::2],
        seed=1,
    )
    (ax,) = res.plot_tuning(along="penalty").axes
    key, table = words(ax.get_legend().get_texts()), res.tuning
    assert len(key) == 9
    assert str(res.settings["maxdepth"]) in key
    drawn = {y for line in ax.lines for y in line.get_ydata()}
    assert drawn >= {*table.oob_loss, *table.validation_loss[table.chosen]}


def test_a_booster_and_a_stack(mroz):
    formula, data = "inlf ~ age + exper", mroz[::3]
    booster = BoostedProbit.from_formula(formula, data).fit(maxdepth=[1, 2], seed=1)
    assert_allclose(booster.plot_tuning().axes[0].lines[0].get_ydata(), booster.tuning.oob_loss)
    curve = booster.plot_error_curve().axes[0].lines[0]
    assert_allclose(curve.get_ydata(), booster.error_curve().oob_loss)
    stack = StackedProbit.from_formula(formula, data).fit(seed=1)
    (ax,) = stack.plot_tuning().axes
    assert_allclose(ax.collections[0].get_offsets()[:, 0], stack.tuning.oob_loss)
    assert ax.lines[0].get_xdata()[0] == stack.oob_loss
    weights = [float(label.split()[-1]) for label in words(ax.get_yticklabels())]
    assert_allclose(weights, stack.weights, atol=0.005)


def test_effects_by_subgroup_with_their_intervals(forest):
    effects = forest.get_margeff(variables=["age", "kidslt6"], by="city")
    (ax,) = effects.plot(alpha=0.1).axes
    for city in (0, 1):
        assert_allclose(ax.lines[city].get_xdata(), effects.params.xs(city, level="city"))
        ends = [segment[:, 0] for segment in ax.collections[city].get_segments() if len(segment)]
        assert_allclose(ends, effects.conf_int(0.1).xs(city, level="city").dropna())
    assert words(ax.texts) == ["not identified"] * effects.params.isna().sum() != []


def test_partial_dependence_says_when_points_are_missing(forest):
    (ax,) = forest.plot_partial_dependence("age", [40, 45, 200]).axes
    assert ax.get_title("right") == "1 point not identified"
    assert forest.plot_partial_dependence("age", [40, 45]).axes[0].get_title("right") == ""


def test_partial_dependence_with_its_band(forest):
    (ax,) = forest.plot_partial_dependence("age", grid=[50, 35, 40]).axes
    table = forest.partial_dependence("age", grid=[35, 40, 50])
    assert_allclose(ax.lines[0].get_xydata(), table.predicted.reset_index())
    band = np.unique(ax.collections[0].get_paths()[0].vertices[:, 1])
    assert_allclose(band, np.unique(table[["ci_lower", "ci_upper"]]))
    (ax,) = forest.plot_partial_dependence("kidslt6").axes
    assert_allclose(ax.lines[0].get_xdata(), forest.partial_dependence("kidslt6").predicted)


def test_joint_dependence_is_the_weighted_mean_prediction(mroz):
    data = mroz.assign(place=np.where(mroz.city, "town", "country"))
    model = RFProbit.from_formula("inlf ~ age * educ + exper + place", data, weights="faminc")
    res = model.fit(**QUICK, penalty=1)
    table = res.joint_dependence(("age", "place"), {"age": [35, 50.5]})
    assert len(table) == 4
    for (age, place), value in table.predicted.items():
        predicted = res.predict(data.assign(age=age, place=place))
        assert value == pytest.approx(np.average(predicted, weights=data.faminc))
    fewer = res.joint_dependence(("age", "place"), {"age": [35, 50.5]}, max_rows=300)
    assert 0 < abs(fewer - table).max().item() < 0.05


def test_two_variables_as_contours_lines_or_cells(forest):
    def numbers(*pair):
        return forest.joint_dependence(pair, 4).predicted.unstack()

    ax = forest.plot_partial_dependence(("age", "exper"), 4).axes[0]
    contours, table = ax.collections[0], numbers("age", "exper")
    assert_allclose([contours.zmin, contours.zmax], [table.min().min(), table.max().max()])
    assert ax.get_xlim() == tuple(table.index[[0, -1]])
    ax = forest.plot_partial_dependence(("kidslt6", "age"), 4).axes[0]
    assert_allclose([line.get_ydata() for line in ax.lines], numbers("kidslt6", "age"))
    ax = forest.plot_partial_dependence(("kidslt6", "city"), 4).axes[0]
    assert_allclose(ax.collections[0].get_array(), numbers("kidslt6", "city"))


def test_dates_run_along_a_date_axis(mroz):
    data = mroz.assign(born=pd.Timestamp("1975") - pd.to_timedelta(365 * mroz.age, "D"))
    res = CRTrees.from_formula("hours ~ born + educ", data).fit_forest(**QUICK)
    (ax,) = res.plot_partial_dependence("born", 4).axes
    assert_allclose(
        ax.lines[0].get_xdata(), mpl.dates.date2num(res.partial_dependence("born", 4).index)
    )


def test_calibration_against_pandas_and_wilson(forest, mroz):
    table, oob = forest.calibration(bins=5), forest.predict()
    bins = (oob.rank() - 1) * 5 // len(oob)
    assert_allclose(table.predicted, oob.groupby(bins).mean())
    assert_allclose(table.observed, mroz.inlf.groupby(bins).mean())
    wilson = proportion_confint(mroz.inlf.groupby(bins).sum(), table.nobs, method="wilson")
    assert_allclose(table[["ci_lower", "ci_upper"]].T, wilson)
    line = forest.plot_calibration(bins=5).axes[0].lines[1]
    assert_allclose(line.get_xydata(), table[["predicted", "observed"]])
    new = forest.calibration(mroz.tail(400), bins=1)
    assert new.predicted.item() == pytest.approx(forest.predict(mroz.tail(400)).mean())


def test_repeated_rows_in_a_cluster_do_not_narrow_calibration(mroz):
    data = pd.concat([mroz] * 4).reset_index(names="id")
    res = RFProbit.from_formula("inlf ~ age + exper", data, groups="id").fit(**QUICK, penalty=1)
    size = len(mroz) - 1  # by the small-sample factor of clustered errors
    wilson = proportion_confint(mroz.inlf.mean() * size, size, method="wilson")
    assert_allclose(res.calibration(bins=1)[["ci_lower", "ci_upper"]].iloc[0], wilson)


def test_few_classes_share_the_axes_and_many_get_panels(mroz):
    few, many = classifier(mroz, 3), classifier(mroz, 6)
    (ax,) = few.plot_partial_dependence("age", 3).axes
    expected = few.partial_dependence("age", 3).predicted.unstack().T
    assert_allclose([line.get_ydata() for line in ax.lines], expected)
    figure, (left, _) = plt.subplots(1, 2)
    assert many.plot_calibration(ax=left) is figure
    for k, panel in enumerate(figure.axes[1:]):
        assert panel.get_title() == f"band = {k}"
        assert panel.get_position().x1 < 0.5
        assert_allclose(panel.lines[1].get_ydata(), many.calibration().observed.xs(k, level=1))
    assert len(figure.axes) == 7
    effects = many.get_margeff(variables="age")
    assert words(effects.plot().axes[0].get_yticklabels()) == effects.labels
    assert_allclose(many.joint_dependence(("age", "city"), 2).groupby(["age", "city"]).sum(), 1)


def test_pruning(tree):
    in_sample, test, chosen = tree.plot_pruning().axes[0].lines
    assert_allclose(in_sample.get_xydata(), tree.sequence[["n_leaves", "risk"]])
    assert_allclose(test.get_ydata(), tree.sequence.test_risk)
    assert chosen.get_xdata()[0] == tree.n_leaves


def test_following_the_drawn_tree_gives_the_predictions(tree, mroz):
    boxes = [box for box in tree.plot_tree().axes[0].texts if box.get_bbox_patch()]
    levels = sorted({box.get_position()[1] for box in boxes})
    splits, children = [boxes[0]], {}
    for level in levels[1:]:
        row = sorted(
            (b for b in boxes if b.get_position()[1] == level), key=lambda b: b.get_position()
        )
        children |= zip(splits, zip(row[::2], row[1::2], strict=True), strict=True)
        splits = [box for box in row if not box.get_text().startswith("node")]
    for i in range(0, len(mroz), 15):
        box = boxes[0]
        while box in children:
            box = children[box][not eval(box.get_text(), mroz.loc[i].to_dict())]
        node, value, _ = box.get_text().split("\n")
        assert node == f"node {tree.apply()[i]}"
        assert float(value.replace(",", "")) == pytest.approx(tree.predict()[i], rel=1e-3)


@pytest.mark.parametrize("size", [1, 2, 12, 60])
def test_no_boxes_overlap(wide, size):
    res = wide.fit(seed=1)
    res = res.subtree(min(res.sequence.n_leaves, key=lambda n: abs(n - size)))
    figure = res.plot_tree(max_leaves=None)
    assert sum(text.startswith("node") for text in words(figure.axes[0].texts)) == res.n_leaves
    assert_apart_and_inside(figure, figure.axes[0].texts)


def test_a_large_tree_accounts_for_the_leaves_it_hides(tree):
    largest = tree.subtree(tree.sequence.n_leaves.max())
    figure = largest.plot_tree(max_leaves=8, ax=plt.subplots()[1])
    ends = [t.get_text().split("\n")[1] for t in figure.axes[0].texts if "node" in t.get_text()]
    assert len(ends) == 8
    assert sum(int(end.split()[0]) if "leaves" in end else 1 for end in ends) == largest.n_leaves
    assert_apart_and_inside(figure, figure.axes[0].texts)
    assert tree.plot_tree(node=2).axes[0].texts[0].get_text() in tree.tree_text().split("\n")[1]


def test_given_axes_are_used_and_global_state_is_left_alone(forest, tree):
    before = dict(mpl.rcParams)
    plots = [forest.plot_importance, forest.plot_error_curve, forest.plot_tuning, tree.plot_tree]
    plots += [forest.plot_calibration, forest.get_margeff(variables="age").plot, tree.plot_pruning]
    figure = Figure(figsize=(4, 20))
    for plot, ax in zip(plots, figure.subplots(len(plots)), strict=True):
        assert plot(ax=ax) is figure
        assert ax.has_data()
    figure.savefig(io.BytesIO(), format="pdf")
    assert not plt.get_fignums()
    assert dict(mpl.rcParams) == before


def test_a_plot_that_does_not_apply_says_so(forest, tree, mroz):
    kernel = KernelProbit.from_formula("inlf ~ age", mroz).fit(bandwidth=1, penalty=1, rank=5)
    regression = tree.model.fit_forest(**QUICK)
    for plot in (
        forest.plot_tree,
        forest.plot_pruning,
        tree.plot_importance,
        tree.plot_tuning,
        kernel.plot_error_curve,
        kernel.plot_tuning,
        regression.plot_calibration,
    ):
        with pytest.raises(InputError, match="does not apply"):
            plot()
    with pytest.raises(InputError, match="two different variables"):
        forest.plot_partial_dependence(("age", "age"))
    with pytest.raises(InputError, match="one of the model's"):
        forest.plot_partial_dependence(("age", "height"))
