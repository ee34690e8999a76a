"""The results of a kernel probit."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from ..inference.kernel_errors import Sandwich
from ..inference.plugin import Term
from ..io.fields import Fields, Record
from ..io.kernels import read_kernel, write_kernel
from ..learners.kernel.kernel import KernelFit
from ..learners.kernel.tuning import KernelCandidate
from .folds import OutOfFoldResults
from .readings import Choices


class KernelProbitResults(OutOfFoldResults):
    """A fitted kernel probit. Whatever describes the estimation sample is out of fold."""

    _title = "Kernel Probit Results"
    _saved_as = "kernel probit"
    _plug_in_errors = {"sandwich": "sandwich formula"}  # noqa: RUF012

    def __init__(
        self, model: Any, reading: Choices, fit: KernelFit, trials: Sequence[KernelCandidate]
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

    def __repr__(self) -> str:
        return self._describe(f"bandwidth {self._fit.basis.bandwidth:.3g}")

    def _write_fit(self) -> Record:
        return write_kernel(self._fit, self._trials)

    @classmethod
    def _read_fit(cls, model: Any, reading: Choices, fields: Fields, n_jobs: int) -> Self:
        arrays = model.arrays
        return cls(model, reading, *read_kernel(fields, arrays.data, arrays.has_rows, n_jobs))

    @property
    def _out_of_fold(self) -> Callable[[np.ndarray], np.ndarray]:
        return self._fit.out_of_fold

    def _index_variance(self, x: np.ndarray) -> tuple[np.ndarray, float]:
        return self._sandwich.index_variance(x), self._df

    def _effects_covariance(
        self, x: np.ndarray, terms: Sequence[Term], n_effects: int
    ) -> np.ndarray:
        return self._sandwich.effects_covariance(x, terms, n_effects)

    def _facts(self) -> tuple[dict[str, str], dict[str, str]]:
        (facts, fit), tried = self._choice_facts(), self.tuning.nunique()
        for name in ("bandwidth", "penalty"):
            facts[name] = f"{self.settings[name]:.3g}" + " (tuned)" * int(tried[name] > 1)
        return facts | {"rank": str(self.settings["rank"])}, fit
