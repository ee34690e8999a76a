"""What the results of every model share."""

from abc import ABC, abstractmethod
from copy import copy, deepcopy
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd

from ..arguments import names_its_arguments
from ..design.outline import Outline
from ..io.archive import FilePath, write_archive
from ..io.fields import Fields, Record, trying_out
from ..io.outlines import write_outline
from ..io.targets import write_target
from ..progress import long_call, setting
from .arrays import Arrays, ArraysWithoutRows, on_all_rows
from .readings import Prediction, Reading


class Learner(Protocol):
    @property
    def seed(self) -> int: ...

    @property
    def n_jobs(self) -> int: ...

    def predict(self, x: np.ndarray) -> np.ndarray: ...


class Results(ABC):
    _saved_as: str  # the name of this kind of results in a saved file

    def __init__(self, model: Any, reading: Reading, learner: Learner) -> None:
        self.model = model
        self._arrays: Arrays = model.arrays
        self._sample, self._data = self._arrays.sample, self._arrays.data
        self._reading, self._learner, self._progress = reading, learner, setting()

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
    @long_call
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
    @long_call
    def evaluate(self, data: Any) -> pd.Series:
        """The accuracy on new data: a frame that holds the outcome, or a pair (endog, exog).

        Gives `rmse` and `r2`; or `log_loss`, `error_rate`, `brier`, `auc` and, in classification,
        `cost`. Rows are weighted if the frame has the model's column of weights.
        """
        rows = self._arrays.held_out(data)
        return pd.Series(self._reading.evaluate(self._learner.predict(rows.x), rows))

    @names_its_arguments
    @long_call
    def save(self, path: FilePath) -> None:
        """Write the results to a file for `rfprobit.load`, computing the summary first.

        The file holds no code and no rows of the data, but small leaves still reveal values: it
        is not anonymised. If saving fails, a file that was at `path` stays whole.
        """
        outline = self._arrays.outline
        model = {
            "kind": self._saved_as,
            "sample": write_outline(outline),
            "weights_column": self._arrays.weights_name,
            "target": write_target(self._reading.target),
        }
        record = self._record()
        self._without_rows(outline, record)  # which shows that it will load
        write_archive(path, model | record)

    @long_call
    def remove_data(self) -> None:
        """Let go of the sample, and keep what a saved file keeps.

        The model that was fitted, and any other results of it, still have their data.
        """
        self.__dict__ = vars(self._without_rows(self._arrays.outline, self._record()))

    def __setstate__(self, state: dict[str, Any]) -> None:
        # joblib hands workers read-only arrays, for which numba would compile everything again.
        vars(self).update(deepcopy(state))

    def _record(self) -> Record:
        return {"fit": self._write_fit(), "figures": self._write_figures()}

    def _without_rows(self, outline: Outline, record: Record) -> Self:
        model = copy(self.model)
        model.arrays = ArraysWithoutRows(outline, self._arrays.weights_name)
        with trying_out():
            return self._from_record(model, self._reading, Fields(record), self._learner.n_jobs)

    @classmethod
    def _from_record(cls, model: Any, reading: Reading, fields: Fields, n_jobs: int) -> Self:
        results = cls._read_fit(model, reading, fields.part("fit"), n_jobs)
        results._read_figures(fields.part("figures"))
        return results

    @abstractmethod
    def _write_fit(self) -> Record:
        """The learner, without whatever has an entry for each row."""

    @classmethod
    @abstractmethod
    def _read_fit(cls, model: Any, reading: Any, fields: Fields, n_jobs: int) -> Self: ...

    @abstractmethod
    def _write_figures(self) -> Record:
        """What the summary needs of the sample."""

    @abstractmethod
    def _read_figures(self, fields: Fields) -> None:
        """Put the figures in the place of the cached properties that would compute them."""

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
        facts, counts = {"No. Observations": str(self.nobs)}, self._sample.counts
        if counts.dropped:
            facts["Dropped (missing)"] = str(counts.dropped)
        if self._sample.design.keeps_missing:
            facts["Kept (missing)"] = str(counts.incomplete)
        if counts.clusters is not None:
            facts["No. Clusters"] = str(counts.clusters)
        if counts.weighted:
            facts["Weights"] = self._arrays.weights_name or "given"
        return facts

    def _describe(self, size: str) -> str:
        name = self.model.formula or self._sample.outcome.name
        return f"<{type(self).__name__}: {name}, {self.nobs:,} rows, {size}, seed {self.seed}>"
