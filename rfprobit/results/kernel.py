"""The results of a kernel probit."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from .. import arguments
from ..arguments import names_its_arguments
from ..engine.threads import serial_blas
from ..inference.estimands import Cause, Estimates, Population
from ..inference.importance import importance_of_predictions
from ..inference.kernel_errors import KernelPredictions, Sandwich
from ..inference.plugin import plug_in
from ..learners.data import Data
from ..learners.kernel import KernelFit
from ..learners.kernel_tuning import KernelTrial
from .arrays import on_all_rows
from .binary_choice import BinaryChoiceResults
from .prediction import Predicted
from .readings import Choices


class KernelProbitResults(BinaryChoiceResults):
    """A fitted kernel probit. Whatever describes the estimation sample is out of fold."""

    _title = "Kernel Probit Results"
    _held_out = "OOF", "out of fold"
    _plug_in_errors = {"sandwich": "sandwich formula"}  # noqa: RUF012

    def __init__(
        self, model: Any, reading: Choices, fit: KernelFit, trials: Sequence[KernelTrial]
    ) -> None:
        super().__init__(model, reading, fit)
        self._fit, self._trials = fit, trials
        self._sandwich = Sandwich(fit, self._data, model.link)

    @property
    def settings(self) -> dict[str, Any]:
        """The value used for each argument."""
        basis = self._fit.basis
        sizes = {"rank": basis.landmarks.shape[1], "seed": self.seed}
        return {
            "bandwidth": basis.bandwidth,
            "relevance": basis.relevance.tolist(),
            "penalty": self._fit.penalty,
            **sizes,
        }

    @property
    def tuning(self) -> pd.DataFrame:
        """Each candidate and its out-of-fold loss; `chosen` marks the one that was used."""
        frame = pd.DataFrame(self._trials)
        return frame.assign(chosen=frame.oob_loss == self._fit.loss)

    @names_its_arguments
    def importance(self, kind: str = "permutation", loss: str | None = None) -> pd.DataFrame:
        """The rise in out-of-fold log loss, or error rate, when each variable is permuted."""
        arguments.one_of("kind", kind, ("permutation",))
        if arguments.one_of("loss", loss, (None, "error")) is None:
            return self._importance.copy()
        return self._permuted(lambda outputs, y: 1.0 * (self._reading.target.decide(outputs) != y))

    @names_its_arguments
    def get_prediction(self, exog: Any = None, which: str = "mean") -> Predicted:
        """Predictions, with standard errors at the chosen bandwidth and penalty."""
        outputs, link = self._reading.interval_kinds[
            arguments.one_of("which", which, ("mean", "linear"))
        ]
        x, complete, index, means = self._predict(exog)
        variance = on_all_rows(self._sandwich.index_variance(x), complete)
        note = (
            "Standard errors by the sandwich formula. Intervals are for the estimator's expected "
            "prediction: they leave out its smoothing bias."
        )
        predicted = self._reading.predict(means, index, which)
        return Predicted(
            predicted, note, variance, means[:, outputs], np.sqrt(variance), link, False, self._df
        )

    def __repr__(self) -> str:
        return self._describe(f"bandwidth {self._fit.basis.bandwidth:.3g}")

    @cached_property
    def _fitted(self) -> np.ndarray:
        return self._fit.out_of_fold(self._data.x)

    @cached_property
    def _importance(self) -> pd.DataFrame:
        return self._permuted(self._reading.target.losses)

    def _permuted(self, losses: Any) -> pd.DataFrame:
        with serial_blas():
            given = self._data, self._arrays.variables(), losses, self.seed, self._fit.n_jobs
            found = importance_of_predictions(self._out_of_sample(), *given)
        return self._importance_frame(found, "the rows that test it")

    def _out_of_sample(self) -> KernelPredictions:
        return KernelPredictions(self._fit, self._data, out_of_fold=True)

    @property
    def _column_importance(self) -> np.ndarray:
        importance = self._importance.importance
        return np.array([importance[list(c.variables)].max() for c in self._arrays.columns])

    def _plug_in(
        self, rows: Data, causes: list[Cause], population: Population, method: str
    ) -> Estimates:
        predictions = KernelPredictions(self._fit, rows, out_of_fold=False)
        covariance = partial(self._sandwich.effects_covariance, rows.x)
        return plug_in(
            predictions, covariance, rows, self._reading.responses(self._data.y), causes, population
        )

    def _facts(self) -> tuple[dict[str, str], dict[str, str]]:
        (facts, fit), tried = self._choice_facts(), self.tuning.nunique()
        for name in ("bandwidth", "penalty"):
            facts[name] = f"{self.settings[name]:.3g}" + " (tuned)" * int(tried[name] > 1)
        return facts | {"rank": str(self.settings["rank"])}, fit
