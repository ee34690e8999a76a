"""The estimators of Zhang (2024), and reading any estimator's fit."""

from collections.abc import Callable
from functools import partial
from math import isqrt
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from ..errors import InputError
from ..models.boosted import BoostedProbit
from ..models.crtrees import CRTrees
from ..models.kernel import KernelProbit
from ..models.rfprobit import RFProbit
from ..models.stacked import StackedProbit
from ..results.base import Results

# From the outcome, the covariates and a seed to a fit: see `read_fit`.
Method = Callable[[pd.Series, pd.DataFrame, int], Any]
N_TREES = 200


class Fit(NamedTuple):
    probability: Callable[[pd.DataFrame], Any]
    linear: Callable[[pd.DataFrame], Any] | None  # the index
    effects: Callable[[list[str]], pd.DataFrame] | None  # a summary_frame, by variable


def read_fit(fitted: Any) -> Fit:
    """Takes our results, statsmodels', a scikit-learn classifier, or a probability function."""
    if isinstance(fitted, Fit):
        return fitted
    if isinstance(fitted, Results):
        is_probit = getattr(fitted.model, "link", None) == "probit"
        probability = partial(fitted.predict, which="mean")
        index = partial(fitted.predict, which="linear") if is_probit else _quantile_of(probability)
        margeff = getattr(fitted, "get_margeff", None)
        return Fit(
            probability, index, margeff and (lambda names: margeff(variables=names).summary_frame())
        )
    predict = getattr(fitted, "predict_proba", None) or getattr(fitted, "predict", fitted)
    if not callable(predict):
        raise InputError("An estimator must return a fitted model, or a function to probabilities.")
    names = getattr(getattr(fitted, "model", None), "exog_names", ())

    def chance(x: pd.DataFrame) -> np.ndarray:
        if "const" in names:  # as statsmodels' add_constant names it
            x = x.assign(const=1.0)[names]
        # The last column is the event's, and a linear model's values are cut to [0, 1].
        return np.asarray(predict(x), np.float64).reshape(len(x), -1)[:, -1].clip(0, 1)

    effects = partial(_statsmodels_effects, fitted) if hasattr(fitted, "get_margeff") else None
    return Fit(chance, _quantile_of(chance), effects)


def _quantile_of(probability: Callable[[pd.DataFrame], Any]) -> Callable[[pd.DataFrame], Any]:
    return lambda x: ndtri(np.asarray(probability(x), np.float64))


def _statsmodels_effects(fitted: Any, names: list[str]) -> pd.DataFrame:
    return fitted.get_margeff(dummy=True).summary_frame()


def _probit(y: pd.Series, x: pd.DataFrame, seed: int, constant: bool) -> Fit:
    from statsmodels.discrete.discrete_model import Probit  # slow to import

    terms = pd.get_dummies(x, drop_first=True).columns
    constant = constant and x.nunique().min() > 1

    def columns(rows: pd.DataFrame) -> pd.DataFrame:
        numbers = pd.get_dummies(rows).reindex(columns=terms, fill_value=0).astype(float)
        return numbers.assign(Intercept=1.0) if constant else numbers

    fitted = Probit(y, columns(x)).fit(disp=0, warn_convergence=False)
    if not fitted.mle_retvals["converged"]:
        raise ArithmeticError("The probit did not converge.")

    def index(rows: pd.DataFrame) -> np.ndarray:
        return np.asarray(columns(rows) @ fitted.params)

    return Fit(lambda rows: ndtr(index(rows)), index, partial(_statsmodels_effects, fitted))


def _at_defaults(model: Callable[..., Any], y: pd.Series, x: pd.DataFrame, seed: int) -> Results:
    return model(y, x).fit(seed=seed)


def _rfprobit(y: pd.Series, x: pd.DataFrame, seed: int) -> Results:
    return RFProbit(y, x).fit(n_trees=N_TREES, seed=seed)


def _gini_forest(y: pd.Series, x: pd.DataFrame, seed: int, hard: bool) -> Fit:
    """Breiman's forest, grown out. It has no index."""
    forest = CRTrees(y, x).fit_forest(n_trees=N_TREES, mtry=isqrt(x.shape[1]), minsize=2, seed=seed)
    if hard:
        return Fit(forest.predict, None, None)
    return Fit(lambda rows: forest.predict(rows, which="votes")[1], None, read_fit(forest).effects)


METHODS: dict[str, Method] = {
    "probit": partial(_probit, constant=True),
    "probit_nc": partial(_probit, constant=False),  # no constant, as in the paper
    "kernel": partial(_at_defaults, KernelProbit),
    "rfprobit": _rfprobit,
    "boosted": partial(_at_defaults, BoostedProbit),
    "stacked": partial(_at_defaults, StackedProbit),
    "rf": partial(_gini_forest, hard=False),
    "rf_vote": partial(_gini_forest, hard=True),
}
PAPER_METHODS = [name for name in METHODS if name not in ("boosted", "stacked")]
