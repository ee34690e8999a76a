"""What a model's outputs mean to its user, for each kind of outcome."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from .. import arguments
from ..design import Outcome
from ..engine.links import LINKS
from ..inference.accuracy import area_under_curve
from ..inference.estimands import Response
from ..learners.data import Data, mean_over_predicted
from ..learners.forest.classification import Classification
from ..learners.forest.regression import Regression

Prediction: TypeAlias = pd.Series | pd.DataFrame


class Reading(ABC):
    target: Any
    loss_name: str

    @property
    def interval_kinds(self) -> dict[str, tuple[list[int], str | None]]:
        """The predictions that have intervals, the default first: their outputs, and any link."""
        return {"mean": ([0], None), "linear": ([0], None)}

    @abstractmethod
    def predict(self, outputs: np.ndarray, index: pd.Index, which: str | None) -> Prediction: ...

    @abstractmethod
    def error(self, outputs: np.ndarray, data: Data) -> float:
        """The share of wrong classes, or the root mean squared error."""

    @abstractmethod
    def evaluate(self, outputs: np.ndarray, data: Data) -> dict[str, float]: ...

    @abstractmethod
    def node_columns(self, values: np.ndarray, sums: np.ndarray) -> dict[str, Any]:
        """The estimates to show for each node."""

    @abstractmethod
    def responses(self, y: np.ndarray) -> list[Response]:
        """The means on which effects are measured."""

    def log_responses(self, y: np.ndarray) -> list[Response]:
        """The same, up to a factor, for effects on their logarithms."""
        return self.responses(y)

    def population(self, data: Data) -> Data:
        """The sample, weighted as the population that the predictions are for."""
        return data


@dataclass(frozen=True)
class Numbers(Reading):
    target: Regression
    regressors: tuple[str, ...]

    loss_name = "squared error"

    def predict(self, outputs: np.ndarray, index: pd.Index, which: str | None) -> pd.Series:
        arguments.one_of("which", which or "mean", ("mean", "linear"))
        return pd.Series(outputs[:, 0], index=index)

    def error(self, outputs: np.ndarray, data: Data) -> float:
        return float(np.sqrt(mean_over_predicted(self.target.losses, outputs, data)))

    def evaluate(self, outputs: np.ndarray, data: Data) -> dict[str, float]:
        mean = mean_over_predicted(lambda _, y: y, outputs, data)
        variance = mean_over_predicted(lambda _, y: (y - mean) ** 2, outputs, data)
        rmse = self.error(outputs, data)
        return {"rmse": rmse, "r2": 1 - rmse**2 / (variance or np.nan)}

    def responses(self, y: np.ndarray) -> list[Response]:
        return [Response(y, "linear", lambda outputs: outputs[:, 0], 0, True)]

    def log_responses(self, y: np.ndarray) -> list[Response]:
        """A line may cross zero though the outcome never does, so its mean is an exponential."""
        if y.min() < 0 or not y.any():
            return self.responses(y)
        mean = y.mean()
        return [
            Response(
                y / mean, "log", lambda out: np.log(np.maximum(out[:, 0] / mean, 0.02)), 0, True
            )
        ]

    @property
    def terms(self) -> dict[str, int]:
        """The coefficients of a node, and their places among its values."""
        places = enumerate(("Intercept", *self.regressors))
        return {name: j for j, name in places if j or self.target.constant}

    def node_columns(self, values: np.ndarray, sums: np.ndarray) -> dict[str, Any]:
        if not self.regressors:
            return {"value": values[:, 0]}
        slopes = {f"b[{name}]": values[:, j] for name, j in self.terms.items()}
        return slopes | {"lowest": values[:, -2], "highest": values[:, -1]}


class Discrete(Reading):
    outcome: Outcome

    @abstractmethod
    def log_losses(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray: ...

    def labels(self, outputs: np.ndarray, index: pd.Index) -> pd.Series:
        codes = np.where(np.isnan(outputs[:, 0]), np.nan, self.target.decide(outputs))
        return self.outcome.labels(codes, index)

    def probabilities(self, outputs: np.ndarray, index: pd.Index) -> pd.DataFrame:
        return pd.DataFrame(
            self.target.probabilities(outputs), index, list(self.outcome.classes or ())
        )

    def error(self, outputs: np.ndarray, data: Data) -> float:
        return mean_over_predicted(lambda out, y: self.target.decide(out) != y, outputs, data)

    def evaluate(self, outputs: np.ndarray, data: Data) -> dict[str, float]:
        shares = self.target.probabilities(outputs)
        classes = [1] if shares.shape[1] == 2 else range(shares.shape[1])
        briers = [
            np.average((shares[:, k] - (data.y == k)) ** 2, weights=data.weights) for k in classes
        ]
        areas = [area_under_curve(shares[:, k], data.y == k, data.weights) for k in classes]
        return {
            "log_loss": mean_over_predicted(self.log_losses, outputs, data),
            "error_rate": self.error(outputs, data),
            "brier": sum(briers),
            "auc": pd.Series(areas).mean(),
        }


@dataclass(frozen=True)
class Choices(Discrete):
    target: Any  # an Index
    outcome: Outcome

    loss_name = "log loss"

    @property
    def interval_kinds(self) -> dict[str, tuple[list[int], str | None]]:
        return {"mean": ([0], self.target.link), "linear": ([0], None)}

    def predict(self, outputs: np.ndarray, index: pd.Index, which: str | None) -> pd.Series:
        which = arguments.one_of("which", which or "mean", ("mean", "linear", "class"))
        if which == "class":
            return self.labels(outputs, index)
        values = self.target.probability(outputs) if which == "mean" else outputs[:, 0]
        return pd.Series(values, index=index)

    def log_losses(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self.target.losses(outputs, y)

    def responses(self, y: np.ndarray) -> list[Response]:
        return [Response(y, LINKS[self.target.link], lambda outputs: outputs[:, 0], 0, False)]

    def node_columns(self, values: np.ndarray, sums: np.ndarray) -> dict[str, Any]:
        probability = self.target.probability(values)
        return {
            "events": sums[:, 1].astype(float),
            "value": values[:, 0],
            "probability": probability,
        }


@dataclass(frozen=True)
class Classes(Discrete):
    target: Classification
    outcome: Outcome

    loss_name = "Brier score"

    @property
    def interval_kinds(self) -> dict[str, tuple[list[int], str | None]]:
        every = {"prob": (list(range(self.target.n_classes)), None)}
        return {"mean": ([1], None), **every} if self.target.n_classes == 2 else {**every}

    def predict(self, outputs: np.ndarray, index: pd.Index, which: str | None) -> Prediction:
        n_classes = self.target.n_classes
        kinds = ("class", "prob", "votes", "cost") + ("mean",) * (n_classes == 2)
        match arguments.one_of("which", which or "class", kinds):
            case "class":
                return self.labels(outputs, index)
            case "cost":
                costs = self.target.expected_costs(outputs)
                return pd.Series(costs[np.arange(len(costs)), self.target.decide(outputs)], index)
            case "mean":
                return pd.Series(outputs[:, 1], index)
            case kind:
                return self.probabilities(outputs[:, n_classes * (kind == "votes") :], index)

    def log_losses(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        """A leaf may give a class no chance at all, which counts as the machine's epsilon."""
        return -np.log(np.maximum(outputs[np.arange(len(y)), y.astype(int)], np.finfo(float).eps))

    def responses(self, y: np.ndarray) -> list[Response]:
        logit, n_classes = LINKS["logit"], self.target.n_classes

        def response(k: int) -> Response:
            margin = np.mean(y == k) * np.mean(y != k) / 10  # a forest's probability may be 0 or 1

            def index(outputs: np.ndarray) -> np.ndarray:
                return logit.quantile((outputs[:, k] + margin) / (1 + 2 * margin))

            return Response(1.0 * (y == k), logit, index, k, True)

        return [response(k) for k in range(n_classes == 2, n_classes)]

    def population(self, data: Data) -> Data:
        if self.target.priors is None:
            return data
        return data.with_weights(data.weights * self.target.reweighting[data.y.astype(int)])

    def cost(self, outputs: np.ndarray, data: Data) -> float:
        """The mean misclassification cost, with the classes in their prior shares."""
        seen = np.flatnonzero(~np.isnan(outputs[:, 0]))
        if not len(seen):
            return np.nan
        costs = self.target.costs * self.target.on_rows(data, seen).reweighting
        return mean_over_predicted(
            lambda out, y: costs[self.target.decide(out), y.astype(int)], outputs, data
        )

    def evaluate(self, outputs: np.ndarray, data: Data) -> dict[str, float]:
        return super().evaluate(outputs, data) | {"cost": self.cost(outputs, data)}

    def node_columns(self, values: np.ndarray, sums: np.ndarray) -> dict[str, Any]:
        nodes, vote = pd.RangeIndex(len(values)), values[:, -1]
        return {
            "value": self.outcome.labels(vote, nodes).array,
            "cost": self.target.expected_costs(values)[nodes, vote.astype(int)],
            **{f"p[{label}]": values[:, k] for k, label in enumerate(self.outcome.classes or ())},
        }
