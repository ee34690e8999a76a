"""A small fit of each kind, and everything that its results say with and without the sample."""

from functools import cache

import numpy as np
import pandas as pd

from rfprobit import (
    BoostedProbit,
    BoostedRegression,
    CRTrees,
    InputError,
    KernelProbit,
    RFProbit,
    StackedProbit,
    StackedRegression,
)
from rfprobit.families import Binary
from rfprobit.fits.stacked import StackedFit
from rfprobit.learners.additive.smooth import Splines, fit_smooth
from rfprobit.learners.boosting.boosting import BinnedData, BoostingParams, boost
from rfprobit.learners.stack.stacking import Blend

N_ROWS = 163  # a prime, which no other length in a file is likely to equal
TERMS = "age + np.log(income) + region + grade + joined + center(age):standardize(income)"
FOREST = {"n_trees": 12, "mtry": 2, "minsize": 10, "seed": 1}


def survey(n_rows=N_ROWS, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.uniform(20, 70, n_rows),
            "income": rng.lognormal(3, 0.5, n_rows),
            "region": rng.choice(["north", "south", "east & west"], n_rows),
            "grade": pd.Categorical.from_codes(rng.integers(0, 3, n_rows), list("cba"), True),
            "joined": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(0, 900, n_rows), "D"),
            "firm": [f"firm {k}" for k in rng.integers(0, 40, n_rows)],
            "weight": rng.uniform(0.5, 2, n_rows),
        },
        index=[f"person {i}" for i in range(n_rows)],
    )
    signal = (frame.age > 45) + (frame.region == "north") * 1.0 + (frame.joined > "2021-03-01")
    frame["wage"] = 2 * signal + frame.income / 20 + rng.normal(0, 0.5, n_rows)
    frame["works"] = np.where(signal + rng.normal(0, 0.7, n_rows) > 1.3, "yes", "no")
    frame["sector"] = pd.cut(frame.wage, [-np.inf, 2.5, 4.5, np.inf], labels=["low", "mid", "top"])
    return frame


def with_gaps(frame):
    return frame.assign(
        age=frame.age.mask(np.arange(len(frame)) % 9 == 0),
        region=frame.region.mask(np.arange(len(frame)) % 13 == 1),
    )


DATA, NEW = with_gaps(survey()), with_gaps(survey(40, seed=1))
COSTS = [[0, 1, 3], [1, 0, 1], [2, 1, 0]]


def stack_of_every_part():
    """A stack drops most of its learners, so this one is given a part of each type."""
    model = StackedProbit.from_formula("works ~ age + region + joined", DATA, missing="keep")
    res, data = model.fit(seed=1), model.frame.data
    _, splines, kernel = fit_smooth(data, Binary(), 1)
    lookup = splines.terms[0][0]
    paired = Splines(splines.constant, [*splines.terms, [lookup, lookup]])
    trees = boost(BinnedData(data, Binary(), None, 1, 1), BoostingParams(), 5)
    blend = Blend(0.1, [(0.4, paired), (0.4, kernel), (0.2, trees)])
    return type(res)(
        model,
        StackedFit(model.frame, Binary(), blend, res._fit.learners, 1, 1, res._fit.cross_fit.folds),
    )


FITS = {
    "probit": lambda: RFProbit.from_formula(
        f"works ~ {TERMS}", DATA, link="logit", event="no", weights="weight", groups="firm"
    ).fit(**FOREST | {"mtry": [1, 2]}, penalty=[0.5, 1], validation=NEW),
    "probit with gaps": lambda: RFProbit.from_formula(
        "works ~ age + region + grade + joined", DATA, missing="keep"
    ).fit(**FOREST),
    "kernel probit": lambda: KernelProbit.from_formula(
        "works ~ age + np.log(income) + region", DATA, groups="firm", weights="weight"
    ).fit(bandwidth=[1, 2], penalty=0.1, rank=20, seed=1),
    "boosted probit": lambda: BoostedProbit.from_formula(
        "works ~ age + region + joined", DATA, missing="keep"
    ).fit(n_trees=15, maxdepth=[1, 2], learning_rate=0.3, monotone={"age": 1}, seed=1),
    "stacked probit": stack_of_every_part,
    "boosted regression": lambda: BoostedRegression.from_formula(
        "wage ~ age + region + joined", DATA, missing="keep", weights="weight", groups="firm"
    ).fit(n_trees=15, maxdepth=[1, 2], learning_rate=0.3, monotone={"age": 1}, seed=1),
    "stacked regression": lambda: StackedRegression.from_formula(
        "wage ~ age + region + joined", DATA, missing="keep"
    ).fit(seed=1),
    "regression forest": lambda: CRTrees.from_formula(
        "wage ~ age + region", DATA, regressors="income"
    ).fit_forest(**FOREST),
    "classification forest": lambda: CRTrees.from_formula(
        "sector ~ age + region + joined", DATA, costs=COSTS, priors=[0.3, 0.3, 0.4]
    ).fit_forest(**FOREST),
    "regression tree": lambda: CRTrees.from_formula(
        "wage ~ age + region + joined", DATA, regressors="income", groups="firm", weights="weight"
    ).fit(seed=1),
    "cross-validated tree": lambda: CRTrees.from_formula(
        "wage ~ age + region + joined", DATA, missing="keep"
    ).fit(vcv=3, minsize=12, seed=1),
    "classification tree": lambda: CRTrees.from_formula(
        "sector ~ age + grade + region + joined", DATA, priors=[0.3, 0.3, 0.4]
    ).fit(seed=1),
}


@cache
def fitted(name):
    return FITS[name]()


def exactly(value):
    """Text that differs wherever a bit, a label or a type does."""
    if isinstance(value, pd.Series):
        value = value.to_frame()
    if isinstance(value, pd.DataFrame):
        return repr((value.dtypes.tolist(), value.attrs, value.to_dict("tight")))
    return repr(value.tolist()) if isinstance(value, np.ndarray) else str(value)


def _said(res, calls):
    """The results of those attributes, or calls of methods, that `res` has."""
    said = {}
    for call in calls:
        if hasattr(type(res), call.partition("(")[0]):
            try:
                said[call] = exactly(eval(f"res.{call}", {"res": res, "NEW": NEW}))
            except (AttributeError, InputError) as error:
                if not str(error).startswith(
                    (type(res).__name__, call.partition("(")[0] + " does not")
                ):
                    raise
    return said


WITHOUT_SAMPLE = """
    __repr__() nobs seed settings tuning predict(NEW) evaluate(NEW) summary() summary(alpha=0.2)
    llf llnull prsquared rsquared rsquared_test oob_error oob_loss oob_cost pred_table() classes
    importance() get_margeff().summary_frame() get_margeff().summary() get_margeff().cov_params()
    tree(3) n_leaves nodes leaves sequence pruning_table() to_stata() tree_text() apply(NEW)
    start weights nobs_test leaf_table() leaf_table(1) cov_params(2) subtree(2).summary(detail=True)
    subtree(res.sequence.n_leaves[0]).leaves subtree(res.sequence.n_leaves[0]).to_stata()
"""

WITH_SAMPLE = """
    predict() fittedvalues resid_response sample error_curve() importance(loss="error")
    get_margeff(variables="age",step=5).summary_frame() partial_dependence("age",3)
    apply() node_ranges()
"""


def without_sample(res):
    summary = "summary(detail=True)" if hasattr(res, "nodes") else "summary(effects=False)"
    return _said(res, [*WITHOUT_SAMPLE.split(), summary]) | {"model": repr(res.model)}


def with_sample(res):
    return _said(res, [*WITH_SAMPLE.split(), "tsample"])
