"""Penalised regression on a dictionary, with each block's penalty learnt from the data.

A block's coefficients have a normal prior whose variance is estimated by MacKay's (1992) updates,
held near a small value by one imaginary observation. A straight line therefore keeps the
precision of a parametric fit, while a real curve is hardly shrunk.
"""

from typing import NamedTuple

import numpy as np

from ..engine.links import Link
from ..learners.data import Data
from .dictionary import FREE

_FREE_VARIANCE = 25.0  # on standardised terms; it only keeps separated data finite
# By kind of block: the prior variance that is expected, in units of one coefficient's noise.
_EXPECTED_VARIANCE = np.array([np.nan, 1.0, 0.2])
_IMAGINED = 0.5
_CHUNK = 8192


class Curve(NamedTuple):
    """A generalised linear model's quantities at an index."""

    mean: np.ndarray
    slope: np.ndarray  # of the mean in the index
    gain: np.ndarray  # the slope over the variance, which turns a residual into a score


def curve(link: Link | None, index: np.ndarray) -> Curve:
    """No link means least squares."""
    if link is None:
        return Curve(index, np.ones(len(index)), np.ones(len(index)))
    low, high = link.quantile(np.array([1e-9, 1 - 1e-9]))
    index = index.clip(low, high)
    mean, slope = link.cdf(index), np.exp(link.log_pdf(index))
    return Curve(mean, slope, slope / (mean * (1 - mean)))


def gram(terms: np.ndarray, weights: np.ndarray) -> np.ndarray:
    total = np.zeros((len(terms), len(terms)))
    for start in range(0, len(weights), _CHUNK):
        part = terms[:, start : start + _CHUNK] * np.sqrt(weights[start : start + _CHUNK])
        total += part @ part.T
    return total


def design_effect(data: Data, residuals: np.ndarray) -> float:
    """How many times noisier a weighted, clustered mean is than one of independent rows."""
    weighted = data.weights * residuals
    plain = weighted @ residuals
    return max(1.0, np.sum(np.bincount(data.units, weighted) ** 2) / plain) if plain > 0 else 1.0


class Prior:
    """The variance of each term's coefficient."""

    def __init__(self, block_of: np.ndarray, kinds: np.ndarray, noise: float) -> None:
        self._block_of, self._free = block_of, kinds == FREE
        self._expected = np.where(self._free, _FREE_VARIANCE, _EXPECTED_VARIANCE[kinds] * noise)
        self._variance = np.where(self._free, _FREE_VARIANCE, 10 * self._expected)

    @property
    def precision(self) -> np.ndarray:
        return 1 / self._variance[self._block_of]

    def learn(
        self, information: np.ndarray, score: np.ndarray, n_updates: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Update the variances. Returns the coefficients and their posterior covariance."""
        for update in range(n_updates + 1):
            covariance = np.linalg.inv(information + np.diag(self.precision))
            params = covariance @ score
            if update < n_updates:
                n_blocks = len(self._variance)
                used = np.bincount(
                    self._block_of, 1 - np.diag(covariance) * self.precision, n_blocks
                )
                squares = np.bincount(self._block_of, params**2, n_blocks)
                learnt = (squares + _IMAGINED * self._expected) / (np.maximum(used, 0) + _IMAGINED)
                self._variance = np.where(self._free, _FREE_VARIANCE, learnt)
        return params, covariance


class Fit(NamedTuple):
    params: np.ndarray
    index: np.ndarray
    information: np.ndarray  # the Gram matrix under the working weights, over `dispersion`
    precision: np.ndarray  # of the prior
    covariance: np.ndarray  # of the posterior
    dispersion: float


def fit_glm(
    data: Data,
    terms: np.ndarray,
    block_of: np.ndarray,
    kinds: np.ndarray,
    y: np.ndarray,
    link: Link | None,
    start: np.ndarray,
) -> Fit:
    """Fisher scoring from the index `start`, learning the penalties on the way."""
    index, params, prior, weights = start, None, None, data.weights
    for step in range(25):
        at = curve(link, index)
        residuals, working = y - at.mean, weights * at.slope * at.gain
        dispersion = design_effect(data, residuals)
        if link is None:
            dispersion *= max(np.average(residuals**2, weights=weights), 1e-8)
        if link is not None or step == 0:
            squares = gram(terms, working)
        prior = prior or Prior(block_of, kinds, dispersion / working.sum())
        score = terms @ (working * index + weights * at.gain * residuals)
        proposed, covariance = prior.learn(squares / dispersion, score / dispersion, 3 * (step < 3))
        move = proposed @ terms - index
        length = np.sqrt(np.average(move**2, weights=working))
        # Far from the optimum a full step can overshoot into a tail and never return.
        share = 1.0 if params is None else min(1.0, 0.5 / max(length, 1e-9))
        params = proposed if params is None else params + share * (proposed - params)
        index = index + share * move
        if step >= 2 and length**2 * working.sum() < 0.1 * dispersion:
            break
    assert params is not None and prior is not None
    return Fit(params, index, squares / dispersion, prior.precision, covariance, dispersion)
