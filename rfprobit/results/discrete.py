"""The fit statistics of statsmodels' discrete models, out of sample."""

import numpy as np
from scipy.special import xlogy

from .. import arguments
from ..arguments import names_its_arguments
from ..learners.data import mean_over_predicted
from .out_of_sample import OutOfSampleResults
from .readings import Discrete


class DiscreteResults(OutOfSampleResults):
    _reading: Discrete

    @property
    def llf(self) -> float:
        """The out-of-sample log-likelihood."""
        loss = mean_over_predicted(self._reading.log_losses, self._fitted, self._data)
        return float(-loss * self._oob_weights.sum())

    @property
    def llnull(self) -> float:
        """The log-likelihood of constant probabilities, on the same rows as `llf`."""
        totals = np.bincount(self._data.y.astype(int), self._oob_weights)
        return float(xlogy(totals, totals / (totals.sum() or np.nan)).sum())

    @property
    def prsquared(self) -> float:
        """McFadden's pseudo R-squared, out of sample."""
        return 1 - self.llf / (self.llnull or np.nan)

    @names_its_arguments
    def pred_table(self, threshold: float | None = None) -> np.ndarray:
        """The rows with outcome i and out-of-sample prediction j, at [i, j].

        With two outcomes, `threshold` predicts the later where its probability is above that.
        """
        target, n_classes = self._reading.target, len(self._sample.outcome.classes or ())
        if threshold is None:
            predicted = target.decide(self._fitted)
        elif n_classes > 2:
            raise arguments.refuse("threshold", threshold, "None with more than two classes")
        else:
            arguments.real("threshold", threshold, lambda v: 0 <= v <= 1, "from 0 to 1")
            predicted = target.probabilities(self._fitted)[:, 1] > threshold
        cell = n_classes * self._data.y.astype(int) + predicted
        return np.bincount(cell, self._oob_weights, n_classes**2).reshape(n_classes, n_classes)

    @property
    def _oob_weights(self) -> np.ndarray:
        return self._data.weights * ~np.isnan(self._fitted[:, 0])
