"""Folds of whole clusters, and an index that is fitted on all rows and without each fold."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ..engine.links import LINKS
from .data import Data

N_FOLDS = 5
_FEW_UNITS = 40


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
    rows: Sequence[np.ndarray]
    fits: Sequence[IndexFit]  # without each

    def predict(self, x: np.ndarray) -> np.ndarray:
        """The index of the sample's rows, perhaps changed, each from the fit without its fold."""
        outputs = np.empty((x.shape[1], 1))
        for rows, fit in zip(self.rows, self.fits, strict=True):
            outputs[rows, 0] = fit.index(x.take(rows, axis=1))
        return outputs


def deal_folds(data: Data, seed: int) -> list[np.ndarray]:
    """The rows of each fold.

    Where few units have an outcome, they are dealt evenly. That flatters the loss a little, as it
    tells each fit the share in its fold, but otherwise a fit might get none.
    """
    has_scarce = data.sampling.totals(data.y == (data.y.mean() < 0.5)) > 0
    has_scarce &= has_scarce.sum() < _FEW_UNITS
    return data.sampling.folds(N_FOLDS, seed, spread=has_scarce)


def other_rows(data: Data, rows: np.ndarray) -> np.ndarray:
    return np.delete(np.arange(data.n_rows), rows)


def constant_index(y: np.ndarray, weights: np.ndarray, link: str) -> float:
    """Finite even where a fold has taken every event."""
    least = 0.5 / (len(y) + 1)
    return float(LINKS[link].quantile(np.clip(np.average(y, weights=weights), least, 1 - least)))


def evidence_share(data: Data) -> float:
    """What a row's likelihood is worth, given that weights and clusters make sums noisier."""
    # A row with most of the weight has no residual, so the weights alone set a floor.
    floor = np.average(data.weights, weights=data.weights)
    return 1 / max(
        floor, data.sampling.design_effect(data.y - np.average(data.y, weights=data.weights))
    )


def index_variance(link: str) -> float:
    """How much more an index varies under the link than the probit's, for the same outcomes."""
    law = LINKS[link]
    return float(np.exp(-2 * law.log_pdf(law.quantile(np.array(0.5)))) / (2 * np.pi))
