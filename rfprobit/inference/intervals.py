"""Tests and intervals from estimates and their standard errors."""

from typing import NamedTuple

import numpy as np
from scipy import special


class Inference(NamedTuple):
    statistic: np.ndarray
    pvalue: np.ndarray
    ci_lower: np.ndarray
    ci_upper: np.ndarray


def critical_value(alpha: float, df: np.ndarray | float) -> np.ndarray:
    """Two-sided, from Student's t; an infinite `df` gives the normal."""
    return -np.where(np.isinf(df), special.ndtri(alpha / 2), special.stdtrit(df, alpha / 2))


def infer(estimate: np.ndarray, se: np.ndarray, alpha: float, df: np.ndarray | float) -> Inference:
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = estimate / se
    tail = np.where(np.isinf(df), special.ndtr(-abs(statistic)), special.stdtr(df, -abs(statistic)))
    margin = critical_value(alpha, df) * se
    return Inference(statistic, 2 * tail, estimate - margin, estimate + margin)
