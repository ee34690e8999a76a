"""Limits on what a few rows can do to a stack for a numeric outcome, which may have long tails.

Neither limit changes what is estimated: it is still the conditional mean.
"""

from dataclasses import replace

import numpy as np

from ..data import Data

_LEAST_BOUND, _BOUND_ROWS = 3.0, 60  # the bound is sqrt(n / 60) standard deviations, and at least 3
_DISCOUNT = 0.3  # a row on which the learners differ as much as usual has the weight 1 / 1.3


def winsorised(data: Data, pilot: np.ndarray) -> Data:
    """The rows with their largest residuals from `pilot` clipped, and the outcome's mean kept.

    Under a normal likelihood, one wild outcome is overwhelming evidence for any curve or leaf that
    can reach it. The bound widens with the sample, so that the bias from clipping vanishes.
    """
    residuals = np.nan_to_num(data.y - pilot)
    spread = np.sqrt(np.average(residuals**2, weights=data.weights))
    bound = spread * max(_LEAST_BOUND, np.sqrt(data.n_rows / _BOUND_ROWS))
    excess = residuals - residuals.clip(-bound, bound)
    return replace(data, y=data.y - excess + np.average(excess, weights=data.weights))


def leverage_weights(indices: np.ndarray) -> np.ndarray:
    """Smaller for rows on which the learners differ most, which would else decide their weights."""
    disagreement = indices.var(axis=1)
    weights = 1 / (1 + _DISCOUNT * disagreement / (disagreement.mean() or 1.0))
    return weights / weights.mean()
