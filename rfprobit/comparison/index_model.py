"""statsmodels' Probit, Logit, least squares and GLM, each as mean(x'b + offset)."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError
from .column import spelt


class IndexModel(NamedTuple):
    params: np.ndarray
    covariance: np.ndarray
    df: float
    mean: Callable[[np.ndarray], np.ndarray]
    slope: Callable[[np.ndarray], np.ndarray]  # of the mean, in the index
    offset: np.ndarray | float
    weights: np.ndarray  # of each row in an average
    outcome: str
    event: str | None
    happened: pd.Series | None
    statistics: dict[str, Any]
    how: str
    has_formula: bool

    @classmethod
    def of(cls, results: Any) -> "IndexModel":
        # statsmodels is slow to import, but whoever has such results has paid for that.
        from statsmodels.discrete.discrete_model import Logit, Probit
        from statsmodels.genmod.generalized_linear_model import GLM
        from statsmodels.regression.linear_model import OLS, WLS

        model: Any = getattr(results, "model", None)
        # Subclasses, such as GEE and the penalised models, mean other things by these members.
        if type(model) not in (Probit, Logit, OLS, WLS, GLM) or not hasattr(results, "cov_type"):
            raise InputError(
                "give the results of a forest or a binary choice model, their get_margeff(), or "
                f"the results of statsmodels' Probit, Logit, OLS, WLS or GLM, not {results!r:.80}."
            )
        if model.exog is None:
            raise InputError("its data have been removed, and effects are averaged over them.")
        y = np.asarray(model.endog, float)
        mean: Callable[[np.ndarray], np.ndarray]
        slope: Callable[[np.ndarray], np.ndarray]
        if isinstance(model, WLS):
            mean, slope, weights = np.positive, np.ones_like, model.weights
            fit = {"R-squared": results.rsquared}
        elif isinstance(model, GLM):
            mean, slope = model.family.link.inverse, model.family.link.inverse_deriv
            weights = model.iweights * model.n_trials
            fit = {"Pseudo R-squared": 1 - results.deviance / results.null_deviance}
        else:
            mean, slope, weights = model.cdf, model.pdf, 1.0
            fit = {"Pseudo R-squared": results.prsquared}
        weights, params = np.ones(len(y)) * weights, np.asarray(results.params)
        parts = (getattr(model, name, None) for name in ("offset", "exposure"))
        offset = sum(np.asarray(part) for part in parts if part is not None)
        outcome, event, happened = model.endog_names, None, None
        if set(np.unique(y)) == {0, 1}:
            wrong = (mean(model.exog @ params + offset) > 0.5) != y
            fit["Error rate"] = np.average(wrong, weights=weights)
            event, happened = "1", pd.Series(y == 1, model.data.row_labels)
        if not isinstance(outcome, str):  # a GLM's two columns, of which the first is the event
            level = re.fullmatch(r"(.*?)\[(.*)\]", outcome[0])
            outcome, event = (level[1], spelt(level[2])) if level else (outcome[0], None)
        df = getattr(results, "df_resid_inference", results.df_resid) if results.use_t else np.inf
        return cls(
            params,
            np.asarray(results.cov_params()),
            df,
            mean,
            slope,
            offset,
            weights,
            outcome,
            event,
            happened,
            {"N": int(results.nobs), **fit, "Fit": "in sample"},
            f"delta method, {results.cov_type} covariance" + ", weighted" * bool(np.ptp(weights)),
            hasattr(model.data, "frame"),
        )
