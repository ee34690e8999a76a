"""Folds of whole clusters, and an index that is fitted on all rows and without each fold."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ..families import IndexFamily
from .data import Data

N_FOLDS = 5
_FEW_UNITS = 40  # with fewer that have the scarce outcome, folds are stratified


class IndexFit(Protocol):
    def index(self, x: np.ndarray, n_jobs: int = 1) -> np.ndarray: ...


class Fitted(NamedTuple):
    """The fit to all rows."""

    fit: IndexFit
    seed: int
    n_jobs: int

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.fit.index(x, self.n_jobs)[:, None]


class Folds(NamedTuple):
    """The rows of each fold, and the fit that left them out."""

    rows: Sequence[np.ndarray]
    fits: Sequence[IndexFit]

    def predict(self, x: np.ndarray) -> np.ndarray:
        """The index of the sample's rows, perhaps changed, each from the fit without its fold."""
        outputs = np.empty((x.shape[1], 1))
        for rows, fit in zip(self.rows, self.fits, strict=True):
            outputs[rows, 0] = fit.index(x.take(rows, axis=1))
        return outputs


def deal_folds(data: Data, family: IndexFamily, seed: int) -> list[np.ndarray]:
    """The rows of each fold.

    Where few units have a scarce outcome, they are spread evenly over the folds, or some fit might
    see none of them. The out-of-fold loss is then a little too low, as all folds share one mean.
    """
    has_scarce = data.sampling.totals(family.scarce_rows(data.y)) > 0
    has_scarce &= has_scarce.sum() < _FEW_UNITS
    return data.sampling.folds(N_FOLDS, seed, spread=has_scarce)


def other_rows(data: Data, rows: np.ndarray) -> np.ndarray:
    return np.delete(np.arange(data.n_rows), rows)


def evidence_share(data: Data) -> float:
    """One over the design effect: the factor on the log-likelihood under weights or clusters.

    Without it, penalties and priors would take five copies of a row for five observations.
    """
    # A row with most of the weight has a residual near zero, so Kish's effect is the floor.
    floor = np.average(data.weights, weights=data.weights)
    residuals = data.y - np.average(data.y, weights=data.weights)
    return 1 / max(floor, data.sampling.design_effect(residuals))
