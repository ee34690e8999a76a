"""Standard errors from the spread of the fits that each leave out one fold.

This is the delete-a-group jackknife. It counts a learner's own randomness several times over,
so it errs on the wide side.
"""

from collections.abc import Sequence

import numpy as np

from ..learners.folds import IndexFit
from .counterfactual import with_columns
from .intervals import critical_value
from .plugin import Term


def _deviations(by_fold: np.ndarray) -> np.ndarray:
    return (by_fold - by_fold.mean(axis=0)) * np.sqrt(1 - 1 / len(by_fold))


def index_variance(fits: Sequence[IndexFit], x: np.ndarray, n_jobs: int) -> np.ndarray:
    """With one degree of freedom fewer than there are folds."""
    return np.sum(_deviations(np.array([f.index(x, n_jobs) for f in fits])) ** 2, axis=0)[:, None]


def effects_covariance(
    fits: Sequence[IndexFit], x: np.ndarray, terms: Sequence[Term], n_effects: int, n_jobs: int
) -> np.ndarray:
    """Widened, so that a 95% interval from the normal is as wide as one from the folds' t."""
    by_fold = np.zeros((len(fits), n_effects))
    for columns, effects, pulls in terms:
        changed = with_columns(x, columns)
        by_fold[:, effects] += [pulls[:, :, 0] @ fit.index(changed, n_jobs) for fit in fits]
    widening = critical_value(0.05, len(fits) - 1) / critical_value(0.05, np.inf)
    deviations = widening * _deviations(by_fold)
    return deviations.T @ deviations
