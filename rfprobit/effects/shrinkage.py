"""How far to shrink each coefficient: empirical Bayes, with a mixture of normal priors."""

from typing import NamedTuple

import numpy as np

from .constants import LARGEST

_GRID_SIZE = 14


class Evidence(NamedTuple):
    """What the data say of each coefficient, given the other coefficients' priors."""

    z2: np.ndarray  # the square of its z statistic
    precision: np.ndarray
    inflation: np.ndarray  # of its variance by clusters, which the two above allow for

    @classmethod
    def of(
        cls, gram: np.ndarray, moments: np.ndarray, variances: np.ndarray, inflation: np.ndarray
    ) -> "Evidence":
        covariance = posterior_covariance(gram, variances)
        own = np.diag(covariance)
        precision = np.maximum(1 / own - 1 / variances, 1e-9 / own)
        z2 = (covariance @ moments / own) ** 2 / precision
        return cls(z2 / inflation, precision / inflation, inflation)


def posterior_covariance(gram: np.ndarray, variances: np.ndarray) -> np.ndarray:
    from scipy.linalg import lapack  # slow to import

    # The small share of the diagonal keeps exactly collinear terms positive definite.
    matrix = gram + np.diag(1 / variances + 1e-11 * abs(np.diag(gram)))
    root, failed = lapack.dpotrf(matrix, lower=True)
    if failed:
        raise np.linalg.LinAlgError("A penalised information matrix is not positive definite.")
    inverse_root = lapack.dtrtri(root, lower=True)[0]
    return inverse_root.T @ inverse_root


def variance_grid(smallest: float) -> np.ndarray:
    return np.geomspace(min(smallest, 1.0), LARGEST, _GRID_SIZE)


class Mixture:
    """Coefficients in one block share a variance, which is one of several with some chance.

    `grid` is [choice, coefficient]: the coefficient's prior variance under each choice.
    """

    def __init__(self, evidence: Evidence, grid: np.ndarray, blocks: np.ndarray) -> None:
        self._evidence, self._blocks = evidence, blocks
        self._odds = odds = grid * evidence.precision
        logs = (evidence.z2 * odds / (1 + odds) - np.log1p(odds)) / 2
        logs = np.add.reduceat(logs, np.flatnonzero(np.diff(blocks, prepend=-1)), axis=1)
        self._likelihoods = np.exp(logs - logs.max(axis=0))

    def posterior(self, prior: np.ndarray | float) -> np.ndarray:
        """The chance of each choice, as [choice, block]."""
        joint = self._likelihoods * prior
        return joint / joint.sum(axis=0)

    def learnt_prior(self, blocks: np.ndarray) -> np.ndarray:
        """The chances that make these blocks likeliest, with one more block spread evenly."""
        likelihoods, prior = self._likelihoods[:, blocks], np.ones(len(self._odds))
        for _ in range(15):
            prior = 1 / len(prior) + prior * (likelihoods @ (1 / (prior @ likelihoods)))
        return prior / prior.sum()

    def toward(self, variances: np.ndarray, posterior: np.ndarray) -> np.ndarray:
        """Halfway to the normal priors that give the same posterior means as the mixture.

        On a whole step, collinear terms would all give way to each other at once.
        """
        shares = posterior[:, self._blocks] / (1 + self._odds)
        odds = np.sum(shares * self._odds, axis=0) / shares.sum(axis=0)
        matching = odds / (self._evidence.precision * self._evidence.inflation)
        return ((np.sqrt(matching) + np.sqrt(variances)) / 2) ** 2

    def doubt(self, posterior: np.ndarray) -> np.ndarray:
        """The variance, over the choices, of each coefficient's posterior mean."""
        chances, kept = posterior[:, self._blocks], self._odds / (1 + self._odds)
        spread = np.sum(chances * (kept - np.sum(chances * kept, axis=0)) ** 2, axis=0)
        z2, precision, inflation = self._evidence
        return spread * z2 / (precision * inflation)
