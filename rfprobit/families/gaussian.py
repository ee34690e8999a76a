"""A numeric outcome whose mean is the index. The normal likelihood makes fits least squares."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..engine.criteria.derivatives import LEAST_SQUARES, Derivatives
from ..engine.links import Function, MeanLink
from ..report.numbers import number
from .base import IndexFamily, IntervalScale, Response, first_output, mean_where_predicted

_LEAST_NOISE = 1e-4  # in standard deviations of the outcome, so that an exact fit stays finite


@dataclass(frozen=True)
class Gaussian(IndexFamily):
    scale: float = 1.0  # the error's standard deviation, which learners estimate as they go

    loss_name = "squared error"
    statistic_names = "oob_loss", "oob_error", "rsquared"

    @property
    def mean_link(self) -> MeanLink:
        return "linear"

    @property
    def index_variance(self) -> float:
        return self.scale**2

    @property
    def compiled(self) -> Derivatives:
        return LEAST_SQUARES

    def constant(self, y: np.ndarray, weights: np.ndarray) -> float:
        return float(y[0] + np.average(y - y[0], weights=weights))  # exact if y never varies

    def origin(self, y: np.ndarray, weights: np.ndarray) -> float:
        return self.constant(y, weights)

    def log_likelihoods(self, index: np.ndarray, y: np.ndarray) -> np.ndarray:
        return -(((y - index) / self.scale) ** 2) / 2

    def refitted(
        self, index: np.ndarray, y: np.ndarray, weights: np.ndarray, df: float = 0.0
    ) -> Self:
        residual_df = max(weights.sum() - df, weights.sum() / 10)
        scale = np.sqrt(weights @ (y - index) ** 2 / residual_df)
        return replace(self, scale=float(max(scale, _LEAST_NOISE * np.std(y - y[0])) or self.scale))

    def error_of(self, mean_miss: np.ndarray) -> np.ndarray:
        return np.sqrt(mean_miss)

    @property
    def predictions(self) -> dict[str, Function]:
        return {"mean": first_output, "linear": first_output}

    @property
    def intervals(self) -> dict[str, IntervalScale]:
        return {"mean": IntervalScale([0]), "linear": IntervalScale([0])}

    def losses(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        return (outputs[:, 0] - y) ** 2

    def error(self, outputs: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
        return float(np.sqrt(self.mean_loss(outputs, y, weights)))

    def metrics(self, outputs: np.ndarray, y: np.ndarray, weights: np.ndarray) -> dict[str, float]:
        mean = mean_where_predicted(lambda _, y: y, outputs, y, weights)
        variance = mean_where_predicted(lambda _, y: (y - mean) ** 2, outputs, y, weights)
        rmse = self.error(outputs, y, weights)
        return {"rmse": rmse, "r2": 1 - rmse**2 / (variance or np.nan)}

    def statistics(
        self, outputs: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> dict[str, float]:
        given = outputs, y, weights
        return super().statistics(*given) | {"rsquared": self.metrics(*given)["r2"]}

    def summary_rows(self, statistics: dict[str, float], held_out: str) -> dict[str, str]:
        return {
            f"R-squared ({held_out})": f"{statistics['rsquared']:.4f}",
            f"RMSE ({held_out})": number(statistics["oob_error"]),
        }

    def responses(self, y: np.ndarray) -> list[Response]:
        return [Response(y, "linear", first_output, 0, True)]

    def log_responses(self, y: np.ndarray) -> list[Response]:
        """A line may cross zero though the outcome never does, so its mean is an exponential."""
        if y.min() < 0 or not y.any():
            return self.responses(y)
        mean = y.mean()

        def index(outputs: np.ndarray) -> np.ndarray:
            return np.log(np.maximum(outputs[:, 0] / mean, 0.02))

        return [Response(y / mean, "log", index, 0, True)]
