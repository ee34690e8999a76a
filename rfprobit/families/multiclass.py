"""Unordered classes. The outputs are each class's probability, and then its share of the votes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..engine.links import LINKS, Function
from ..report.numbers import number
from .base import IntervalScale, Response, mean_where_predicted
from .discrete import Discrete


@dataclass(frozen=True, eq=False)
class Multiclass(Discrete):
    costs: np.ndarray  # [predicted, true]
    priors: np.ndarray | None
    reweighting: np.ndarray  # for each class, its prior over its share of the rows

    loss_name = "Brier score"
    statistic_names = (*Discrete.statistic_names, "oob_cost")

    @property
    def n_classes(self) -> int:
        return len(self.costs)

    def for_sample(self, y: np.ndarray, weights: np.ndarray) -> Self:
        """With the reweighting that gives these rows' classes their prior shares."""
        if self.priors is None:
            return self
        totals = np.bincount(y.astype(int), weights, self.n_classes)
        present = totals > 0
        shares = np.where(present, totals / totals.sum(), 1)
        return replace(self, reweighting=self.priors / self.priors[present].sum() / shares)

    def population_factors(self, y: np.ndarray) -> np.ndarray | None:
        return None if self.priors is None else self.reweighting[y.astype(int)]

    @property
    def predictions(self) -> dict[str, Function]:
        kinds: dict[str, Function] = {
            "class": self.classes,
            "prob": self.probabilities,
            "votes": self.votes,
            "cost": lambda out: self.expected_costs(out)[np.arange(len(out)), self.decide(out)],
        }
        return kinds | ({"mean": lambda outputs: outputs[:, 1]} if self.n_classes == 2 else {})

    @property
    def intervals(self) -> dict[str, IntervalScale]:
        every = {"prob": IntervalScale(list(range(self.n_classes)), _clipped)}
        return {"mean": IntervalScale([1], _clipped), **every} if self.n_classes == 2 else every

    def probabilities(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, : self.n_classes]

    def votes(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, self.n_classes :]

    def expected_costs(self, outputs: np.ndarray) -> np.ndarray:
        return np.einsum("nj,ij->ni", self.probabilities(outputs), self.costs)

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        """The class with the most votes and, among those, the least expected cost."""
        leads = self.votes(outputs) == self.votes(outputs).max(axis=1, keepdims=True)
        return np.where(leads, self.expected_costs(outputs), np.inf).argmin(axis=1)

    @property
    def brier_scale(self) -> np.ndarray:
        """With two classes the usual score counts only one of the two equal misses."""
        return self.reweighting / (2 if self.n_classes == 2 else 1)

    def losses(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        misses = self.probabilities(outputs) - (y[:, None] == np.arange(self.n_classes))
        return self.brier_scale[y.astype(int)] * np.einsum("nj,nj->n", misses, misses)

    def log_losses(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        """A leaf may give a class no chance at all, which counts as the machine's epsilon."""
        return -np.log(np.maximum(outputs[np.arange(len(y)), y.astype(int)], np.finfo(float).eps))

    def cost(self, outputs: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
        """The mean misclassification cost, with the classes in their prior shares."""
        if not (seen := ~np.isnan(outputs[:, 0])).any():
            return np.nan
        costs = self.costs * self.for_sample(y[seen], weights[seen]).reweighting
        return mean_where_predicted(
            lambda out, y: costs[self.decide(out), y.astype(int)], outputs, y, weights
        )

    def metrics(self, outputs: np.ndarray, y: np.ndarray, weights: np.ndarray) -> dict[str, float]:
        return super().metrics(outputs, y, weights) | {"cost": self.cost(outputs, y, weights)}

    def statistics(
        self, outputs: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> dict[str, float]:
        given = outputs, y, weights
        return super().statistics(*given) | {"oob_cost": self.cost(*given)}

    def summary_rows(self, statistics: dict[str, float], held_out: str) -> dict[str, str]:
        return {
            f"Error rate ({held_out})": f"{statistics['oob_error']:.4f}",
            f"Mean cost ({held_out})": number(statistics["oob_cost"]),
            f"Brier score ({held_out})": f"{statistics['oob_loss']:.4f}",
        }

    def responses(self, y: np.ndarray) -> list[Response]:
        logit = LINKS["logit"]

        def response(k: int) -> Response:
            margin = np.mean(y == k) * np.mean(y != k) / 10  # a forest's probability may be 0 or 1

            def index(outputs: np.ndarray) -> np.ndarray:
                return logit.quantile((outputs[:, k] + margin) / (1 + 2 * margin))

            return Response(1.0 * (y == k), logit, index, k, True)

        return [response(k) for k in range(self.n_classes == 2, self.n_classes)]


def _clipped(probabilities: np.ndarray) -> np.ndarray:
    return probabilities.clip(0, 1)
