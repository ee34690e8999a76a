"""The arrays that a learner sees."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..engine.prediction.walk import is_complete
from ..engine.resample import Sampler


@dataclass(frozen=True)
class Data:
    x: np.ndarray  # [column, row]: the splitting columns, and then any regressors
    y: np.ndarray
    n_levels: np.ndarray  # of each splitting column; 0 unless it is nominal
    sampling_weights: np.ndarray | None = None  # with a mean of one
    groups: np.ndarray | None = None  # each row's cluster, numbered from 0

    @property
    def n_rows(self) -> int:
        return self.x.shape[1]

    @property
    def n_splitting(self) -> int:
        return len(self.n_levels)

    @cached_property
    def complete(self) -> bool:
        return is_complete(self.x)

    @cached_property
    def weights(self) -> np.ndarray:
        return np.ones(self.n_rows) if self.sampling_weights is None else self.sampling_weights

    @property
    def weights_if_any(self) -> np.ndarray:
        return np.empty(0) if self.sampling_weights is None else self.sampling_weights

    @cached_property
    def n_units(self) -> int:
        """The number of independent units: clusters, or else rows."""
        return self.n_rows if self.groups is None else int(self.groups.max()) + 1

    @property
    def units(self) -> np.ndarray:
        return np.arange(self.n_rows) if self.groups is None else self.groups

    @property
    def units_name(self) -> str:
        return "rows" if self.groups is None else "clusters"

    def sampler(self, share: float) -> Sampler:
        return Sampler(self.n_units, share, self.groups)

    def on_rows(self, rows: np.ndarray) -> "Data":
        weights = None if self.sampling_weights is None else self.sampling_weights[rows]
        groups = (
            None if self.groups is None else np.unique(self.groups[rows], return_inverse=True)[1]
        )
        return Data(self.x.take(rows, axis=1), self.y[rows], self.n_levels, weights, groups)


def design_effect(data: Data, residuals: np.ndarray) -> float:
    """How many times noisier a weighted, clustered mean is than one of independent rows."""
    weighted = data.weights * residuals
    plain = weighted @ residuals
    return max(1.0, np.sum(np.bincount(data.units, weighted) ** 2) / plain) if plain > 0 else 1.0


def mean_over_predicted(
    measure: Callable[[np.ndarray, np.ndarray], np.ndarray], outputs: np.ndarray, data: Data
) -> float:
    """The mean of `measure(outputs, y)` over the rows that have a prediction."""
    known = ~np.isnan(outputs[:, 0])
    if not known.any():
        return np.nan
    return float(np.average(measure(outputs[known], data.y[known]), weights=data.weights[known]))
