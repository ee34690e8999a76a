"""What the results of every model share."""

from abc import ABC, abstractmethod
from typing import Any, Protocol

import numpy as np
import pandas as pd

from ..arguments import names_its_arguments
from .arrays import Arrays, on_all_rows
from .readings import Prediction, Reading


class Learner(Protocol):
    @property
    def seed(self) -> int: ...

    @property
    def n_jobs(self) -> int: ...

    def predict(self, x: np.ndarray) -> np.ndarray: ...


class Results(ABC):
    def __init__(self, model: Any, reading: Reading, learner: Learner) -> None:
        self.model = model
        self._arrays: Arrays = model.arrays
        self._sample, self._data = self._arrays.sample, self._arrays.data
        self._reading, self._learner = reading, learner

    @property
    def nobs(self) -> int:
        """The number of rows in the estimation sample."""
        return self._data.n_rows

    @property
    def seed(self) -> int:
        """The seed that gives this fit again."""
        return self._learner.seed

    @property
    def sample(self) -> pd.Series:
        """Whether each row of the input was used."""
        return pd.Series(self._sample.used.copy(), self._sample.input_index, name="sample")

    @names_its_arguments
    def predict(self, exog: Any = None, which: str | None = None) -> Prediction:
        """Predictions on the index of `exog`. A row that cannot be predicted is NaN.

        Parameters
        ----------
        exog : DataFrame or array_like, optional
            New rows, matched by name. Without it, the estimation sample: out of bag in a forest.
        which : str, optional
            Binary choice: "mean" (the event's probability; the default), "linear" (the index)
            or "class". Regression: "mean". Classification: "class" (the default), "prob" and
            "votes" (a column for each class), "cost" (the expected cost of the predicted class)
            or, with two classes, "mean" (the later one's probability).
        """
        _, _, index, outputs = self._predict(exog)
        return self._reading.predict(outputs, index, which)

    @property
    def fittedvalues(self) -> Prediction:
        """`predict()` on the estimation sample."""
        return self.predict()

    @property
    def resid_response(self) -> Prediction:
        """The outcome less its fitted mean; with more than two classes, a column for each."""
        n_classes = len(self._sample.outcome.classes or ())
        if n_classes > 2:
            return np.eye(n_classes)[self._data.y.astype(int)] - self.predict(which="prob")
        return self._data.y - self.predict(which="mean")

    @names_its_arguments
    def evaluate(self, data: Any) -> pd.Series:
        """The accuracy on new data: a frame that holds the outcome, or a pair (endog, exog).

        Gives `rmse` and `r2`; or `log_loss`, `error_rate`, `brier`, `auc` and, in classification,
        `cost`. Rows are weighted if the frame has the model's column of weights.
        """
        rows = self._arrays.held_out(data)
        return pd.Series(self._reading.evaluate(self._learner.predict(rows.x), rows))

    @property
    @abstractmethod
    def _fitted(self) -> np.ndarray:
        """The outputs on the estimation sample."""

    def _predict(self, exog: Any) -> tuple[np.ndarray, np.ndarray, pd.Index, np.ndarray]:
        """The complete rows, a mask that picks them out, the index, and the outputs on all rows."""
        if exog is None:
            return self._data.x, np.ones(self.nobs, bool), self._sample.index, self._fitted.copy()
        x, complete, index = self._arrays.new_rows(exog)
        return x, complete, index, on_all_rows(self._learner.predict(x), complete)

    def _sample_facts(self) -> dict[str, str]:
        facts = {"No. Observations": str(self.nobs)}
        if self._sample.n_missing:
            facts["Dropped (missing)"] = str(self._sample.n_missing)
        if self._sample.design.keeps_missing:
            facts["Kept (missing)"] = str(np.isnan(self._data.x).any(axis=0).sum())
        if self._data.groups is not None:
            facts["No. Clusters"] = str(self._data.n_units)
        if self._data.sampling_weights is not None:
            facts["Weights"] = self._arrays.weights_name or "given"
        return facts

    def _describe(self, size: str) -> str:
        name = self.model.formula or self._sample.outcome.name
        return f"<{type(self).__name__}: {name}, {self.nobs:,} rows, {size}, seed {self.seed}>"
