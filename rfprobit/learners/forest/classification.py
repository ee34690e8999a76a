"""Classes as a target: each leaf holds their probabilities, and votes for the cheapest."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import xlogy

from ...engine.criteria.entropy import Entropy
from ...engine.criteria.gini import Gini
from ...engine.criteria.squares import SumOfSquares
from ...engine.growing.criterion import Criterion
from ...engine.prediction.outputs import Brier, Constants, DecisionCost, SharesAndVotes
from ...engine.prediction.perturb import Score
from ...engine.prediction.votes import probabilities_and_votes
from ...families import Multiclass
from ..data import Data
from .target import Target


@dataclass(frozen=True, eq=False)
class Classification(Target):
    impurity: str
    family: Multiclass

    @property
    def n_outputs(self) -> int:
        return 2 * self.family.n_classes

    def on_rows(self, data: Data, rows: np.ndarray) -> Self:
        return replace(self, family=self.family.for_sample(data.y[rows], data.weights[rows]))

    def strata(self, data: Data) -> np.ndarray | None:
        return None if self.family.priors is None or data.sampling.clusters is not None else data.y

    @property
    def _stakes(self) -> np.ndarray:
        """What it costs to miss each class. Splitting weighs classes by it: "altered priors"."""
        stakes = self.family.costs.sum(axis=0)
        return stakes / stakes.min()

    def criterion(self, data: Data) -> Criterion:
        y = data.y.astype(np.uint16)
        factors, weights = self.family.reweighting * self._stakes, data.weights_if_any
        if self.impurity == "entropy":
            whole = np.arange(data.n_rows + 1.0)
            return Entropy(y, weights, factors, xlogy(whole, whole))
        if self.family.n_classes == 2:  # Gini impurity is then the sum of squares of root 2 times y
            return SumOfSquares(np.sqrt(2) * data.y, data.weights * factors[y])
        return Gini(y, weights, factors)

    def node_values(self, sums: np.ndarray) -> np.ndarray:
        if sums.shape[1] == 1:
            later = np.clip(sums[:, 0] / np.sqrt(2), 0, 1)
            sums = np.column_stack([1 - later, later])
        values = np.empty((len(sums), self.family.n_classes + 1))
        plain = np.array_equal(self.family.costs, 1 - np.eye(self.family.n_classes))
        costs = np.empty((0, 0)) if plain else self.family.costs / self.family.costs.max()
        probabilities_and_votes(sums, self._stakes, costs, values)
        return values

    def predictor(self, values: np.ndarray, x: np.ndarray) -> SharesAndVotes:
        return SharesAndVotes(values)

    def loss_score(self, data: Data) -> Score:
        return Score(
            lambda values, _: Constants(values),
            self.family.n_classes,
            Brier(data.y, self.family.brier_scale),
        )

    def error_score(self, data: Data) -> Score:
        cost = DecisionCost(data.y, self.family.costs * self.family.reweighting)
        return Score(lambda values, _: Constants(values[:, -1:].copy()), 1, cost)
