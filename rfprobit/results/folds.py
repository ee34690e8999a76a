"""What the results share of the binary choice estimators that are judged out of fold."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from .. import arguments
from ..arguments import names_its_arguments
from ..engine.threads import serial_blas
from ..inference import fold_errors
from ..inference.counterfactual import PredictionsOf
from ..inference.estimands import Cause, Estimates, Population
from ..inference.importance import importance_of_predictions
from ..inference.plugin import Term, plug_in
from ..learners.data import Data
from ..learners.folds import Folds
from ..progress import long_call
from .arrays import on_all_rows
from .binary_choice import BinaryChoiceResults
from .prediction import Predicted


class OutOfFoldResults(BinaryChoiceResults):
    _held_out = "OOF", "out of fold"

    @names_its_arguments
    @long_call
    def importance(self, kind: str = "permutation", loss: str | None = None) -> pd.DataFrame:
        """The rise in out-of-fold log loss, or error rate, when each variable is permuted."""
        arguments.one_of("kind", kind, ("permutation",))
        if arguments.one_of("loss", loss, (None, "error")) is None:
            return self._importance.copy()
        return self._permuted(lambda outputs, y: 1.0 * (self._reading.family.decide(outputs) != y))

    @names_its_arguments
    @long_call
    def get_prediction(self, exog: Any = None, which: str = "mean") -> Predicted:
        """Predictions with standard errors. The forest's jackknives do not apply."""
        kinds = self._reading.interval_kinds
        outputs, link = kinds[arguments.one_of("which", which, kinds)]
        x, complete, index, means = self._predict(exog)
        variance, df = self._index_variance(x)
        variance, (method,) = on_all_rows(variance, complete), self._plug_in_errors.values()
        note = (
            f"Standard errors by the {method}. Intervals are for the estimator's expected "
            "prediction: they leave out its smoothing bias."
        )
        predicted, errors = self._reading.predict(means, index, which), np.sqrt(variance)
        return Predicted(predicted, note, variance, means[:, outputs], errors, link, False, df)

    @cached_property
    def _fitted(self) -> np.ndarray:
        with serial_blas():
            return self._out_of_fold(self._data.x)

    @cached_property
    def _importance(self) -> pd.DataFrame:
        return self._permuted(self._reading.family.losses)

    def _permuted(self, losses: Any) -> pd.DataFrame:
        with serial_blas():
            given = self._data, self._arrays.variables(), losses, self.seed, self._learner.n_jobs
            found = importance_of_predictions(self._out_of_sample(), *given)
        return self._importance_frame(found, "the rows that test it")

    def _out_of_sample(self) -> PredictionsOf:
        return PredictionsOf(self._out_of_fold, self._data.x)

    @property
    def _column_importance(self) -> np.ndarray:
        importance = self._importance.importance
        return np.array([importance[list(c.variables)].max() for c in self._arrays.columns])

    def _plug_in(
        self, rows: Data, causes: list[Cause], population: Population, method: str
    ) -> Estimates:
        predictions = PredictionsOf(self._learner.predict, rows.x)
        covariance, y = partial(self._effects_covariance, rows.x), self._data.y
        return plug_in(
            predictions, covariance, rows, self._reading.responses(y), causes, population
        )

    @property
    @abstractmethod
    def _out_of_fold(self) -> Callable[[np.ndarray], np.ndarray]:
        """From the sample's rows, perhaps changed, to their outputs."""

    @abstractmethod
    def _index_variance(self, x: np.ndarray) -> tuple[np.ndarray, float]:
        """With its degrees of freedom."""

    @abstractmethod
    def _effects_covariance(
        self, x: np.ndarray, terms: Sequence[Term], n_effects: int
    ) -> np.ndarray: ...


class RefittedResults(OutOfFoldResults):
    """For an estimator that is fitted afresh without each fold."""

    _plug_in_errors = {"folds": "jackknife over the folds"}  # noqa: RUF012

    @property
    @abstractmethod
    def _folds(self) -> Folds: ...

    @property
    def _out_of_fold(self) -> Callable[[np.ndarray], np.ndarray]:
        return self._folds.predict

    def _index_variance(self, x: np.ndarray) -> tuple[np.ndarray, float]:
        fits = self._folds.fits
        return fold_errors.index_variance(fits, x, self._learner.n_jobs), len(fits) - 1

    def _effects_covariance(
        self, x: np.ndarray, terms: Sequence[Term], n_effects: int
    ) -> np.ndarray:
        n_jobs = self._learner.n_jobs
        return fold_errors.effects_covariance(self._folds.fits, x, terms, n_effects, n_jobs)
