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
from ..data import Data
from .target import Target


@dataclass(frozen=True, eq=False)
class Classification(Target):
    impurity: str
    costs: np.ndarray  # [predicted, true]
    priors: np.ndarray | None
    reweighting: np.ndarray  # for each class, its prior over its share of the rows

    @property
    def n_classes(self) -> int:
        return len(self.costs)

    @property
    def n_outputs(self) -> int:
        return 2 * self.n_classes

    def on_rows(self, data: Data, rows: np.ndarray) -> Self:
        if self.priors is None:
            return self
        totals = np.bincount(data.y[rows].astype(int), data.weights[rows], self.n_classes)
        present = totals > 0
        shares = np.where(present, totals / totals.sum(), 1)
        return replace(self, reweighting=self.priors / self.priors[present].sum() / shares)

    def strata(self, data: Data) -> np.ndarray | None:
        return None if self.priors is None or data.sampling.clusters is not None else data.y

    @property
    def _stakes(self) -> np.ndarray:
        """What it costs to miss each class. Splitting weighs classes by it: "altered priors"."""
        stakes = self.costs.sum(axis=0)
        return stakes / stakes.min()

    def criterion(self, data: Data) -> Criterion:
        y = data.y.astype(np.uint16)
        factors, weights = self.reweighting * self._stakes, data.weights_if_any
        if self.impurity == "entropy":
            whole = np.arange(data.n_rows + 1.0)
            return Entropy(y, weights, factors, xlogy(whole, whole))
        if self.n_classes == 2:  # Gini impurity is then the sum of squares of root 2 times y
            return SumOfSquares(np.sqrt(2) * data.y, data.weights * factors[y])
        return Gini(y, weights, factors)

    def node_values(self, sums: np.ndarray) -> np.ndarray:
        if sums.shape[1] == 1:
            later = np.clip(sums[:, 0] / np.sqrt(2), 0, 1)
            sums = np.column_stack([1 - later, later])
        values = np.empty((len(sums), self.n_classes + 1))
        plain = np.array_equal(self.costs, 1 - np.eye(self.n_classes))
        costs = np.empty((0, 0)) if plain else self.costs / self.costs.max()
        probabilities_and_votes(sums, self._stakes, costs, values)
        return values

    def predictor(self, values: np.ndarray, x: np.ndarray) -> SharesAndVotes:
        return SharesAndVotes(values)

    def probabilities(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, : self.n_classes]

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        """The class with the most votes and, among those, the least expected cost."""
        votes = outputs[:, self.n_classes :]
        leads = votes == votes.max(axis=1, keepdims=True)
        return np.where(leads, self.expected_costs(outputs), np.inf).argmin(axis=1)

    def expected_costs(self, outputs: np.ndarray) -> np.ndarray:
        return np.einsum("nj,ij->ni", self.probabilities(outputs), self.costs)

    @property
    def _brier_scale(self) -> np.ndarray:
        """With two classes the usual score counts only one of the two equal misses."""
        return self.reweighting / (2 if self.n_classes == 2 else 1)

    def losses(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        misses = self.probabilities(outputs) - (y[:, None] == np.arange(self.n_classes))
        return self._brier_scale[y.astype(int)] * np.einsum("nj,nj->n", misses, misses)

    def loss_score(self, data: Data) -> Score:
        return Score(
            lambda values, _: Constants(values), self.n_classes, Brier(data.y, self._brier_scale)
        )

    def error_score(self, data: Data) -> Score:
        cost = DecisionCost(data.y, self.costs * self.reweighting)
        return Score(lambda values, _: Constants(values[:, -1:].copy()), 1, cost)
