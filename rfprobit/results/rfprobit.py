"""The results of a random forest probit."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy

from .. import arguments
from ..arguments import names_its_arguments
from ..engine.outputs import Constants, DecisionCost
from ..inference.accuracy import area_under_curve
from ..inference.importance import Score
from ..learners.binary_choice import BinaryChoice
from ..learners.data import Data
from ..learners.forest import Batch, mean_over_predicted
from .arrays import held_out_data
from .forest import ForestResults


class RFProbitResults(ForestResults):
    """A fitted random forest probit.

    A forest's fit to its own sample is overfitted, so every figure on the estimation sample is
    out of bag: it uses only the trees that did not draw the row, and skips a row that has none.
    """

    _title = "Random Forest Probit Results"
    _loss_name = "log loss"

    @property
    def _target(self) -> BinaryChoice:
        assert isinstance(self._forest.target, BinaryChoice)
        return self._forest.target

    @property
    def settings(self) -> dict[str, Any]:
        names = ("penalty_type", "penalty_center", "shift")
        return super().settings | {name: getattr(self._target, name) for name in names}

    @names_its_arguments
    def predict(self, exog: Any = None, which: str = "mean") -> pd.Series:
        """Predictions for the rows of `exog` or, without it, out of bag for the sample.

        `which` is "mean" for the probability of the event, "linear" for the index G, or "class"
        for the more likely outcome. A row that cannot be predicted is NaN.
        """
        arguments.one_of("which", which, ("mean", "linear", "class"))
        outputs, index = self._outputs(exog)
        if which == "class":
            codes = np.where(np.isnan(outputs[:, 0]), np.nan, self._target.decide(outputs))
            return self._sample.outcome.labels(codes, index)
        values = self._target.probability(outputs) if which == "mean" else outputs[:, 0]
        return pd.Series(values, index=index)

    @property
    def fittedvalues(self) -> pd.Series:
        """The out-of-bag index, as statsmodels' Probit gives the linear predictor."""
        return self.predict(which="linear")

    @property
    def resid_response(self) -> pd.Series:
        """The outcome less its out-of-bag probability."""
        return self._data.y - self.predict()

    @property
    def llf(self) -> float:
        """The out-of-bag log-likelihood."""
        return float(-self.oob_loss * self._oob_weights.sum())

    @property
    def llnull(self) -> float:
        """The log-likelihood of a constant, on the same rows as `llf`."""
        totals = np.bincount(self._data.y.astype(int), self._oob_weights)
        return float(xlogy(totals, totals / (totals.sum() or np.nan)).sum())

    @property
    def prsquared(self) -> float:
        """McFadden's pseudo R-squared, out of bag."""
        return 1 - self.llf / (self.llnull or np.nan)

    @names_its_arguments
    def pred_table(self, threshold: float = 0.5) -> np.ndarray:
        """The rows with outcome i and out-of-bag prediction j, at [i, j].

        The event is predicted where its probability is above `threshold`.
        """
        arguments.real("threshold", threshold, lambda v: 0 <= v <= 1, "from 0 to 1")
        cell = 2 * self._data.y.astype(int) + (self._target.probability(self._oob) > threshold)
        return np.bincount(cell, self._oob_weights, 4).reshape(2, 2)

    @names_its_arguments
    def evaluate(self, data: Any) -> pd.Series:
        """The log loss, error rate, Brier score and area under the ROC curve on new data."""
        rows = held_out_data(self._sample, data)
        outputs = self._forest.predict(rows)
        probability = self._target.probability(outputs)
        return pd.Series(
            {
                "log_loss": mean_over_predicted(self._target.losses, outputs, rows),
                "error_rate": self._error(outputs, rows),
                "brier": np.average((probability - rows.y) ** 2, weights=rows.weights),
                "auc": area_under_curve(outputs[:, 0], rows.y == 1, rows.weights),
            }
        )

    @property
    def _oob_weights(self) -> np.ndarray:
        return self._data.weights * ~np.isnan(self._oob[:, 0])

    def _error(self, outputs: np.ndarray, data: Data) -> float:
        return mean_over_predicted(lambda out, y: self._target.decide(out) != y, outputs, data)

    def _decision_score(self) -> Score:
        return Score(
            lambda batch: Constants(self._target.decide(batch.values).reshape(-1, 1)),
            1,
            DecisionCost(self._data.y, 1 - np.eye(2)),
        )

    def _node_columns(self, batch: Batch) -> dict[str, np.ndarray]:
        return {
            "events": batch.sums[:, 1].astype(np.float64),
            "value": batch.values[:, 0],
            "probability": self._target.probability(batch.values),
        }

    def _setting_facts(self) -> dict[str, str]:
        facts, target = super()._setting_facts(), self._target
        facts["penalty"] = f"{target.penalty_type.upper()}, {facts['penalty']}"
        extras = {"penalty_center": target.penalty_center, "shift": target.shift}
        return facts | {name: f"{value:g}" for name, value in extras.items() if value}

    def _facts(self) -> tuple[dict[str, str], dict[str, str]]:
        model = {"Event": str(self.model.event), "Model": "RFProbit", "Link": self._target.link}
        return model, {
            "Pseudo R-squ. (OOB)": f"{self.prsquared:.4f}",
            "Log-Likelihood (OOB)": f"{self.llf:.2f}",
            "LL-Null": f"{self.llnull:.2f}",
            "Error rate (OOB)": f"{self.oob_error:.4f}",
        }
