"""A numeric outcome as a target: each leaf holds its mean, or a least squares fit."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...engine.criteria.regression import LeafRegression
from ...engine.criteria.squares import SumOfSquares
from ...engine.growing.criterion import Criterion
from ...engine.prediction.outputs import Constants, Lines, SquaredError
from ...engine.prediction.perturb import Score
from ...families import Gaussian
from ..data import Data
from .target import Target


@dataclass(frozen=True)
class Regression(Target):
    n_splitting: int
    n_regressors: int = 0
    constant: bool = True
    family: Gaussian = field(default_factory=Gaussian)

    @property
    def least_leaf(self) -> int:
        """One more than the coefficients, as a line through fewer rows would fit them exactly."""
        return self.n_regressors + self.constant + 1 if self.n_regressors else 1

    def criterion(self, data: Data) -> Criterion:
        if self.n_regressors:
            return LeafRegression(data.y, data.weights, data.x[self.n_splitting :], self.constant)
        return SumOfSquares(data.y, data.weights_if_any)

    def predictor(self, values: np.ndarray, x: np.ndarray) -> Any:
        return Lines(values, x, self.n_splitting) if self.n_regressors else Constants(values)

    def loss_score(self, data: Data) -> Score:
        return Score(self.predictor, 1, SquaredError(data.y))
