"""What the families of classes share. `y` holds each row's position among the classes."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from scipy.special import xlogy

from .base import Family, mean_where_predicted


class Discrete(Family):
    statistic_names: ClassVar[tuple[str, ...]] = ("oob_loss", "oob_error", "llf", "llnull")

    @abstractmethod
    def probabilities(self, outputs: np.ndarray) -> np.ndarray:
        """[row, class]"""

    @abstractmethod
    def decide(self, outputs: np.ndarray) -> np.ndarray:
        """The position of each row's predicted class."""

    def log_losses(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self.losses(outputs, y)

    def misses(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        return 1.0 * (self.decide(outputs) != y)

    def classes(self, outputs: np.ndarray) -> np.ndarray:
        """`decide`, with NaN where there is no prediction."""
        return np.where(np.isnan(outputs[:, 0]), np.nan, self.decide(outputs))

    def log_loss(self, outputs: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
        return mean_where_predicted(self.log_losses, outputs, y, weights)

    def error(self, outputs: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
        return mean_where_predicted(self.misses, outputs, y, weights)

    def statistics(
        self, outputs: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> dict[str, float]:
        seen = weights * ~np.isnan(outputs[:, 0])
        totals = np.bincount(y.astype(int), seen)
        return super().statistics(outputs, y, weights) | {
            "llf": float(-self.log_loss(outputs, y, weights) * seen.sum()),
            "llnull": float(xlogy(totals, totals / (totals.sum() or np.nan)).sum()),
        }

    def metrics(self, outputs: np.ndarray, y: np.ndarray, weights: np.ndarray) -> dict[str, float]:
        shares = self.probabilities(outputs)
        classes = [1] if shares.shape[1] == 2 else range(shares.shape[1])
        areas = [area_under_curve(shares[:, k], y == k, weights) for k in classes]
        return {
            "log_loss": self.log_loss(outputs, y, weights),
            "error_rate": self.error(outputs, y, weights),
            "brier": sum(
                np.average((shares[:, k] - (y == k)) ** 2, None, weights) for k in classes
            ),
            "auc": np.nan if np.isnan(areas).all() else float(np.nanmean(areas)),
        }


def pseudo_rsquared(statistics: dict[str, float]) -> float:
    return 1 - statistics["llf"] / (statistics["llnull"] or np.nan)


def area_under_curve(score: np.ndarray, event: np.ndarray, weights: np.ndarray) -> float:
    """The chance that an event scores above a non-event, counting ties as half."""
    rank = np.unique(score, return_inverse=True)[1]
    events, others = np.bincount(rank, weights * event), np.bincount(rank, weights * ~event)
    pairs = events.sum() * others.sum()
    return float(events @ (np.cumsum(others) - others / 2) / pairs) if pairs else np.nan
