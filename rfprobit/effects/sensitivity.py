"""Bounds on omitted variable bias (Chernozhukov, Cinelli, Newey, Sharma and Syrgkanis 2022).

Let a confounder explain the share `r2_y` of the outcome's residual variance, and the share
`r2_d` of the variance of the representer that allows for it. Then the bias is at most

    sqrt(E[residual^2] E[a^2]) sqrt(r2_y r2_d / (1 - r2_d)).
"""

from typing import NamedTuple

import numpy as np

from ..inference.intervals import critical_value
from .estimate import Estimate


class Strength(NamedTuple):
    """The two mean squares, for each effect."""

    residual: np.ndarray
    representer: np.ndarray

    @classmethod
    def of(cls, estimate: Estimate, weights: np.ndarray) -> "Strength":
        both = estimate.residuals, estimate.representers
        return cls(*(np.average(np.square(np.asarray(v)), axis=1, weights=weights) for v in both))

    @property
    def scale(self) -> np.ndarray:
        return np.sqrt(self.residual * self.representer)


@np.errstate(invalid="ignore", divide="ignore", over="ignore")
def robustness(estimate: Estimate, strength: Strength, alpha: float) -> dict[str, np.ndarray]:
    """The equal shares at which the bias could take the effect, or its interval, to zero."""
    margin = critical_value(alpha, estimate.df) * estimate.se
    sizes = {"rv": abs(estimate.values), "rv_alpha": (abs(estimate.values) - margin).clip(min=0)}
    return {k: 2 / (1 + np.sqrt(1 + 4 * (strength.scale / size) ** 2)) for k, size in sizes.items()}


@np.errstate(invalid="ignore", divide="ignore")
def bounds(values: np.ndarray, full: Strength, short: Strength) -> dict[str, np.ndarray]:
    """Under a confounder that adds as much as the covariates which the `short` model lacks."""
    r2_y = (short.residual / full.residual - 1).clip(0, 1)
    r2_d = (full.representer / short.representer - 1).clip(0, 1)
    odds = np.where(r2_y == 0, 0, r2_d / (1 - r2_d))
    bias = full.scale * np.sqrt(r2_y * odds)
    shares = {"r2_y": r2_y, "r2_d": r2_d}
    return shares | {"lower": values - bias, "upper": values + bias}
