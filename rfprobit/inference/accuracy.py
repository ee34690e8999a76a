"""Measures of how well predictions fit outcomes."""

import numpy as np


def area_under_curve(score: np.ndarray, event: np.ndarray, weights: np.ndarray) -> float:
    """The chance that an event scores above a non-event, counting ties as half."""
    rank = np.unique(score, return_inverse=True)[1]
    events, others = np.bincount(rank, weights * event), np.bincount(rank, weights * ~event)
    pairs = events.sum() * others.sum()
    return float(events @ (np.cumsum(others) - others / 2) / pairs) if pairs else np.nan
