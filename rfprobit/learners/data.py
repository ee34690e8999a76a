"""The arrays that a learner sees."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..engine.prediction.walk import is_complete
from ..sampling import SamplingDesign


@dataclass(frozen=True)
class Data:
    x: np.ndarray  # [column, row]: the splitting columns, and then any regressors
    y: np.ndarray
    n_levels: np.ndarray  # of each splitting column; 0 unless it is nominal
    sampling: SamplingDesign

    @classmethod
    def of(
        cls, x: np.ndarray, y: np.ndarray, n_levels: np.ndarray, weights: np.ndarray | None = None
    ) -> "Data":
        """Independent rows."""
        return cls(x, y, n_levels, SamplingDesign(x.shape[1], weights))

    @property
    def n_rows(self) -> int:
        return self.x.shape[1]

    @property
    def n_splitting(self) -> int:
        return len(self.n_levels)

    @cached_property
    def complete(self) -> bool:
        return is_complete(self.x)

    @property
    def weights(self) -> np.ndarray:
        return self.sampling.weights

    @property
    def weights_if_any(self) -> np.ndarray:
        """Empty without sampling weights, as the engine takes them."""
        return np.empty(0) if self.sampling.given_weights is None else self.weights

    @property
    def n_units(self) -> int:
        return self.sampling.n_units

    @property
    def units(self) -> np.ndarray:
        return self.sampling.units

    def on_rows(self, rows: np.ndarray) -> "Data":
        x = self.x.take(rows, axis=1)
        return Data(x, self.y[rows], self.n_levels, self.sampling.on_rows(rows))

    def with_weights(self, weights: np.ndarray | None) -> "Data":
        return replace(self, sampling=self.sampling.with_weights(weights))
