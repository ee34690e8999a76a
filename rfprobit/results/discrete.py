"""The fit statistics of statsmodels' discrete models, out of sample."""

from functools import cached_property

import numpy as np
from scipy.special import xlogy

from .. import arguments
from ..arguments import names_its_arguments
from ..io.fields import Fields, Record
from ..learners.data import mean_over_predicted
from .out_of_sample import OutOfSampleResults
from .readings import Discrete


class DiscreteResults(OutOfSampleResults):
    _reading: Discrete
    _saved_statistics: tuple[str, ...] = ("oob_loss", "oob_error", "llf", "llnull")

    @cached_property
    def llf(self) -> float:
        """The out-of-sample log-likelihood."""
        loss = mean_over_predicted(self._reading.log_losses, self._fitted, self._data)
        return float(-loss * self._oob_weights.sum())

    @cached_property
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
        if threshold is None:
            return self._usual_table.copy()
        if self._n_classes > 2:
            raise arguments.refuse("threshold", threshold, "None with more than two classes")
        arguments.real("threshold", threshold, lambda v: 0 <= v <= 1, "from 0 to 1")
        return self._table(self._reading.family.probabilities(self._fitted)[:, 1] > threshold)

    def _write_figures(self) -> Record:
        return super()._write_figures() | {"pred_table": self._usual_table}

    def _read_figures(self, fields: Fields) -> None:
        super()._read_figures(fields)
        self._usual_table = fields.array("pred_table", "f8", self._n_classes, self._n_classes)

    @property
    def _n_classes(self) -> int:
        return len(self._sample.outcome.classes or ())

    @cached_property
    def _usual_table(self) -> np.ndarray:
        return self._table(self._reading.family.decide(self._fitted))

    def _table(self, predicted: np.ndarray) -> np.ndarray:
        n_classes = self._n_classes
        cell = n_classes * self._data.y.astype(int) + predicted
        return np.bincount(cell, self._oob_weights, n_classes**2).reshape(n_classes, n_classes)

    @property
    def _oob_weights(self) -> np.ndarray:
        return self._data.weights * ~np.isnan(self._fitted[:, 0])
