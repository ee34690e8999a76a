"""What a model's outputs mean to its user, for each kind of outcome."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from .. import arguments
from ..design import Outcome
from ..families import Response
from ..learners.data import Data
from ..learners.forest.classification import Classification
from ..learners.forest.regression import Regression

Prediction: TypeAlias = pd.Series | pd.DataFrame


class Reading:
    target: Any
    outcome: Outcome

    @property
    def family(self) -> Any:
        return getattr(self.target, "family", self.target)

    @property
    def loss_name(self) -> str:
        return self.family.loss_name

    @property
    def interval_kinds(self) -> dict[str, tuple[list[int], str | None]]:
        link, kinds = getattr(self.family, "link", None), self.family.intervals
        return {k: (scale.outputs, link if k == "mean" else None) for k, scale in kinds.items()}

    def predict(self, outputs: np.ndarray, index: pd.Index, which: str | None) -> Prediction:
        kinds = self.family.predictions
        which = arguments.one_of("which", which or next(iter(kinds)), kinds)
        values = kinds[which](outputs)
        if which == "class":
            return self.outcome.labels(values, index)
        if values.ndim == 2:
            return pd.DataFrame(values, index, list(self.outcome.classes or ()))
        return pd.Series(values, index)

    def error(self, outputs: np.ndarray, data: Data) -> float:
        return self.family.error(outputs, data.y, data.weights)

    def evaluate(self, outputs: np.ndarray, data: Data) -> dict[str, float]:
        return self.family.metrics(outputs, data.y, data.weights)

    def node_columns(self, values: np.ndarray, sums: np.ndarray) -> dict[str, Any]:
        raise NotImplementedError

    def responses(self, y: np.ndarray) -> list[Response]:
        return self.family.responses(y)

    def log_responses(self, y: np.ndarray) -> list[Response]:
        return self.family.log_responses(y)

    def population(self, data: Data) -> Data:
        factors = self.family.population_factors(data.y)
        return data if factors is None else data.with_weights(data.weights * factors)


@dataclass(frozen=True)
class Numbers(Reading):
    target: Regression
    regressors: tuple[str, ...]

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
    def log_losses(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self.family.log_losses(outputs, y)


@dataclass(frozen=True)
class Choices(Discrete):
    target: Any  # an Index
    outcome: Outcome

    def node_columns(self, values: np.ndarray, sums: np.ndarray) -> dict[str, Any]:
        probability = self.family.probability(values)
        return {
            "events": sums[:, 1].astype(float),
            "value": values[:, 0],
            "probability": probability,
        }


@dataclass(frozen=True)
class Classes(Discrete):
    target: Classification
    outcome: Outcome

    def cost(self, outputs: np.ndarray, data: Data) -> float:
        return self.family.cost(outputs, data.y, data.weights)

    def node_columns(self, values: np.ndarray, sums: np.ndarray) -> dict[str, Any]:
        nodes, vote = pd.RangeIndex(len(values)), values[:, -1]
        return {
            "value": self.outcome.labels(vote, nodes).array,
            "cost": self.family.expected_costs(values)[nodes, vote.astype(int)],
            **{f"p[{label}]": values[:, k] for k, label in enumerate(self.outcome.classes or ())},
        }
