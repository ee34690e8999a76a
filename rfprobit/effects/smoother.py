"""Penalised regression on a dictionary, with each block's penalty learnt from the data.

A block's coefficients have a normal prior whose variance is estimated by MacKay's updates, held
near a small value by a fraction of an imaginary observation. A straight line therefore keeps the
precision of a parametric fit, while a real curve is hardly shrunk.
"""

from typing import NamedTuple

import numpy as np

from ..engine.links import Link, MeanLink, curve
from ..learners.data import Data
from .dictionary import FREE, chunks, gram

_FREE_VARIANCE = 25.0  # on standardised terms; it only keeps separated data finite
# By kind of block: the prior variance that is expected, in units of one coefficient's noise.
_EXPECTED_VARIANCE = np.array([np.nan, 1.0, 0.2])
_IMAGINED = 0.2
_CLEAR, _LOOSENING = 7.0, 5.0


class Terms:
    """A dictionary's matrix with one more term under it, without copying the matrix."""

    def __init__(self, matrix: np.ndarray, last: np.ndarray) -> None:
        self._matrix, self._last = matrix, last

    def __len__(self) -> int:
        return len(self._matrix) + 1

    def moments(self, values: np.ndarray) -> np.ndarray:
        return np.append(self._matrix @ values, self._last @ values)

    def combine(self, params: np.ndarray) -> np.ndarray:
        return params[..., :-1] @ self._matrix + params[..., -1:] * self._last

    def gram(self, weights: np.ndarray) -> np.ndarray:
        total = np.empty((len(self), len(self)))
        total[:-1, :-1] = gram(self._matrix, weights)
        total[-1] = total[:, -1] = self.moments(weights * self._last)
        return total

    def quadratic(self, middle: np.ndarray) -> np.ndarray:
        """Each row's terms, on both sides of `middle`."""
        parts = (
            np.column_stack([self._matrix.T[rows], self._last[rows]])
            for rows in chunks(len(self._last))
        )
        return np.concatenate([np.einsum("ik,ik->i", part @ middle, part) for part in parts])


class Prior:
    """The variance of each term's coefficient."""

    def __init__(self, block_of: np.ndarray, kinds: np.ndarray, noise: float) -> None:
        self._block_of, self._free = block_of, kinds == FREE
        self._expected = np.where(self._free, _FREE_VARIANCE, _EXPECTED_VARIANCE[kinds] * noise)
        self._variance = np.where(self._free, _FREE_VARIANCE, 10 * self._expected)

    @property
    def precision(self) -> np.ndarray:
        return 1 / self._variance[self._block_of]

    def undersmooth(self) -> None:
        """Loosen the blocks that clearly matter: the penalty that predicts best biases them."""
        clear = self._variance / (self._variance + _CLEAR * self._expected)
        self._variance *= np.where(self._free, 1, 1 + _LOOSENING * clear)

    def covariance(self, information: np.ndarray) -> np.ndarray:
        """Of the posterior."""
        return np.linalg.inv(information + np.diag(self.precision))

    def learn(self, information: np.ndarray, score: np.ndarray) -> np.ndarray:
        """Update the variances once. Returns the coefficients that they were updated from."""
        covariance, n_blocks = self.covariance(information), len(self._variance)
        params = covariance @ score
        used = np.bincount(self._block_of, 1 - np.diag(covariance) * self.precision, n_blocks)
        squares = np.bincount(self._block_of, params**2, n_blocks)
        learnt = (squares + _IMAGINED * self._expected) / (np.maximum(used, 0) + _IMAGINED)
        self._variance = np.where(self._free, _FREE_VARIANCE, np.maximum(learnt, self._expected))
        return params


class Fit(NamedTuple):
    params: np.ndarray
    eta: np.ndarray  # the fitted index
    information: np.ndarray  # the Gram matrix under the working weights, over `dispersion`
    precision: np.ndarray  # of the prior
    covariance: np.ndarray  # of the posterior
    dispersion: float


def fit_glm(
    data: Data,
    terms: Terms,
    block_of: np.ndarray,
    kinds: np.ndarray,
    y: np.ndarray,
    link: MeanLink,
    start: np.ndarray,
) -> Fit:
    """Fisher scoring from the index `start`, learning the penalties on the way."""
    index, params, prior, weights = start, None, None, data.weights
    for step in range(25):
        at = curve(link, index)
        residuals, working = y - at.mean, weights * at.slope * at.gain
        dispersion = data.sampling.design_effect(residuals)
        if not isinstance(link, Link):
            dispersion *= max(weights @ residuals**2 / working.sum(), 1e-8)
        if link != "linear" or step == 0:
            squares = terms.gram(working)
        prior = prior or Prior(block_of, kinds, dispersion / working.sum())
        score = terms.moments(working * index + weights * at.gain * residuals)
        for _ in range(3 * (step < 3)):
            prior.learn(squares / dispersion, score / dispersion)
        if step == 2:
            prior.undersmooth()
        covariance = prior.covariance(squares / dispersion)
        proposed = covariance @ score / dispersion
        move = terms.combine(proposed) - index
        length = np.sqrt(np.average(move**2, weights=working))
        # Far from the optimum a full step can overshoot into a tail and never return.
        share = 1.0 if params is None else min(1.0, 0.5 / max(length, 1e-9))
        params = proposed if params is None else params + share * (proposed - params)
        index = index + share * move
        if step >= 2 and length**2 * working.sum() < 0.1 * dispersion:
            break
    assert params is not None and prior is not None
    return Fit(params, index, squares / dispersion, prior.precision, covariance, dispersion)
