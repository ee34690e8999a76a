"""What the results of every model share: they hold a model and its fit, and label figures."""

from collections.abc import Callable
from copy import copy, deepcopy
from typing import Any, ClassVar, Generic, Literal, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .. import arguments
from ..arguments import names_its_arguments
from ..docstrings import with_shared_text
from ..fits.base import Fit
from ..frame import ModelFrame, on_all_rows
from ..io.archive import FilePath, write_archive
from ..io.fields import Fields, Record, trying_out
from ..io.layout import Layout
from ..io.schemas import write_schema
from ..progress import long_call, setting
from .prediction import Prediction

Exog: TypeAlias = pd.DataFrame | ArrayLike
WithOutcome: TypeAlias = pd.DataFrame | tuple[ArrayLike, Exog]
SomeFit = TypeVar("SomeFit", bound=Fit)


@with_shared_text
class Results(Generic[SomeFit]):
    _saved_as: ClassVar[str]  # the name of this kind of results in a saved file
    _fit_type: ClassVar[type[Fit]]
    _target_layout: ClassVar[Callable[[ModelFrame], Layout[Any]]]

    def __init__(self, model: Any, fit: SomeFit) -> None:
        self.model, self._fit, self._progress = model, fit, setting()

    @property
    def nobs(self) -> int:
        """The number of rows in the estimation sample."""
        return self._frame.n_rows

    @property
    def seed(self) -> int:
        """The seed that gives this fit again."""
        return self._fit.learner.seed

    @property
    def settings(self) -> dict[str, Any]:
        """The value used for each argument. Passed to `fit`, they give this fit again.

        A booster's out-of-fold figures are then a little better, as they no longer allow for the
        choice.
        """
        return self._fit.settings

    @property
    def sample(self) -> pd.Series:
        """Whether each row of the input was used."""
        sample = self._frame.sample
        return pd.Series(sample.used.copy(), sample.input_index, name="sample")

    @names_its_arguments
    @long_call
    def predict(
        self,
        exog: Exog | None = None,
        which: Literal["mean", "linear", "class", "prob", "votes", "cost"] | None = None,
    ) -> Prediction:
        """Predict new rows, or the sample: out of bag or out of fold, except by a single tree.

        Parameters
        ----------
        {exog}
        which : str, optional
            Binary choice: "mean" (the event's probability; the default), "linear" (the index)
            or "class". Regression: "mean". Classification: "class" (the default), "prob" and
            "votes" (a column for each class), "cost" (the expected cost of the predicted class)
            or, with two classes, "mean" (the later one's probability).

        Returns
        -------
        Series or DataFrame
            On the index of `exog`. A row that cannot be predicted is NaN.

        Examples
        --------
        >>> res.predict(data.head(3), which="class").tolist()
        [1, 0, 0]
        """
        _, _, index, outputs = self._outputs(exog)
        return self._labelled(outputs, index, which)

    @property
    def fittedvalues(self) -> Prediction:
        """`predict()` on the sample; in binary choice the index, as from statsmodels' Probit."""
        return self.predict(which="linear" if "linear" in self._fit.family.predictions else None)

    @property
    def resid_response(self) -> Prediction:
        """The outcome less its fitted mean; with more than two classes, a column for each."""
        y, n_classes = self._frame.data.y, len(self._frame.classes)
        if n_classes > 2:
            return np.eye(n_classes)[y.astype(int)] - self.predict(which="prob")
        return y - self.predict(which="mean")

    @names_its_arguments
    @long_call
    def evaluate(self, data: WithOutcome) -> pd.Series:
        """The accuracy on new data.

        Parameters
        ----------
        {data}

        Returns
        -------
        Series
            `rmse` and `r2`; or `log_loss`, `error_rate`, `brier`, `auc` and, in classification,
            `cost`.

        Examples
        --------
        >>> res.evaluate(data).index.tolist()
        ['log_loss', 'error_rate', 'brier', 'auc']
        """
        rows, fit = self._frame.held_out(data), self._fit
        return pd.Series(fit.family.metrics(fit.learner.predict(rows.x), rows.y, rows.weights))

    @names_its_arguments
    @long_call
    def save(self, path: FilePath) -> None:
        """Write the results to a file for `rfprobit.load`, computing the summary first.

        The file holds no code and no rows of the data, but small leaves still reveal values: it
        is not anonymised.

        Parameters
        ----------
        path : str or path
            If saving fails, a file that was there stays whole.

        Examples
        --------
        >>> res.save("vote.rfp")
        >>> rfprobit.load("vote.rfp").nobs
        944
        """
        frame = self._frame.without_rows()
        head = {"kind": self._saved_as, "sample": write_schema(frame.schema)}
        record = self._record()
        self._read_back(frame, record)  # which shows that it will load
        write_archive(path, head | {"weights_column": frame.weights_name} | record)

    @long_call
    def remove_data(self) -> None:
        """Let go of the sample, and keep what a saved file keeps.

        The model that was fitted, and any other results of it, still have their data.

        Examples
        --------
        >>> small = res.model.fit(n_trees=20, seed=1)
        >>> small.remove_data()
        """
        self._fit = self._read_back(self._frame.without_rows(), self._record())
        self.model = copy(self.model)
        self.model.frame = self._frame

    def __repr__(self) -> str:
        name = f"{type(self).__name__}: {self.model.formula or self._frame.outcome.name}"
        return f"<{name}, {self.nobs:,} rows, {self._fit.size}, seed {self.seed}>"

    def __setstate__(self, state: dict[str, Any]) -> None:
        # joblib hands workers read-only arrays, for which numba would compile everything again.
        self.__dict__ = deepcopy(state)

    @property
    def _frame(self) -> ModelFrame:
        return self._fit.frame

    def _record(self) -> Record:
        target = type(self)._target_layout(self._frame).write(self._fit.target)
        return {"target": target, **self._fit.write()}

    @classmethod
    def _read_fit(cls, frame: ModelFrame, fields: Fields, n_jobs: int) -> Any:
        target = cls._target_layout(frame).read(fields.part("target"))
        return cls._fit_type.read(frame, target, fields, n_jobs)

    def _read_back(self, frame: ModelFrame, record: Record) -> SomeFit:
        with trying_out():
            return self._read_fit(frame, Fields(record), self._fit.learner.n_jobs)

    def _outputs(self, exog: Exog | None) -> tuple[Any, np.ndarray, pd.Index, np.ndarray]:
        """New rows that are complete, a mask of them, the index, and the outputs on all rows."""
        if exog is None:
            return None, np.ones(self.nobs, bool), self._frame.sample.index, self._fit.fitted.copy()
        x, complete, index = self._frame.new_rows(exog)
        return x, complete, index, on_all_rows(self._fit.learner.predict(x), complete)

    def _labelled(self, outputs: np.ndarray, index: pd.Index, which: str | None) -> Prediction:
        kinds = self._fit.family.predictions
        values = kinds[arguments.one_of("which", which := which or next(iter(kinds)), kinds)](
            outputs
        )
        if which == "class":
            return self._frame.outcome.labels(values, index)
        if values.ndim == 2:
            return pd.DataFrame(values, index, list(self._frame.classes))
        return pd.Series(values, index)
