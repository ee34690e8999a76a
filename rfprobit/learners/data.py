"""The arrays that a learner sees."""

from dataclasses import dataclass

import numpy as np

from ..engine.resample import Sampler


@dataclass(frozen=True)
class Rows:
    """Rows to predict."""

    x: np.ndarray  # [column, row]

    @property
    def n_rows(self) -> int:
        return self.x.shape[1]


@dataclass(frozen=True)
class Data(Rows):
    """Rows with their outcomes."""

    y: np.ndarray
    n_levels: np.ndarray  # of each column; 0 unless it is nominal

    @property
    def weights(self) -> np.ndarray:
        return np.ones(self.n_rows)

    def sampler(self, share: float) -> Sampler:
        return Sampler(self.n_rows, share)
