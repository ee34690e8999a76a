"""The Riesz representer of a treatment's effects, by penalised Riesz regression.

Among the linear combinations a of the outcome's terms and the treatment's extra terms, it
minimises mean(a^2 - 2 m(a)), with the terms' priors as the penalty. The correction that it gives
is one Newton step of the outcome's regression on all those terms.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .constants import FLAT, LEAST_VARIATION, USUAL
from .extra_terms import Block, ExtraTerms
from .outcome import Outcome
from .shrinkage import Evidence, Mixture, posterior_covariance, variance_grid


class Representer(NamedTuple):
    values: np.ndarray  # times each row's weight, so that they multiply the residuals
    bias_variance: float  # of what the priors leave uncorrected


class Riesz:
    """The outcome's regression, linearised, with the extra terms on the rows of a mask."""

    def __init__(self, fit: Outcome, extra: ExtraTerms, donors: np.ndarray) -> None:
        self._fit, self.extra, features = fit, extra, extra.observed * donors
        self._shares = fit.covariance @ (fit.features @ (features * fit.information).T)
        self._partialled = partialled = features - self._shares.T @ fit.features
        scaled = partialled * np.sqrt(fit.information)
        gram = scaled @ scaled.T + (self._shares.T / fit.variances) @ self._shares
        moments = features @ fit.scores - (gradient := fit.gradient) @ self._shares
        self._variances, doubt = _learn(extra.blocks, gram, moments, fit.inflation(partialled))
        self._covariance = posterior_covariance(gram, self._variances)
        self._unsure = 1 / self._variances + doubt / np.diag(self._covariance) ** 2
        self.params = self._covariance @ moments  # of the extra terms
        self.moves = fit.covariance @ gradient - self._shares @ self.params  # of the outcome's
        moved = self.params @ features + self.moves @ fit.features
        self.residuals = fit.y - fit.at.mean - fit.at.slope * moved
        self.leverages = fit.own_leverages + np.einsum(
            "kn,kn->n", self._covariance @ scaled, scaled
        )

    def representer(self, gradient: np.ndarray, extra_gradient: np.ndarray) -> Representer:
        """Of the functional with these derivatives in the two sets of coefficients."""
        fit = self._fit
        extra = self._covariance @ (extra_gradient - gradient @ self._shares)
        base = fit.covariance @ gradient
        values = fit.gain * (base @ fit.features + extra @ self._partialled)
        base = base - self._shares @ extra
        return Representer(values, float(base**2 @ (1 / fit.variances) + extra**2 @ self._unsure))

    def absorbed(self, values: np.ndarray) -> np.ndarray:
        """For each cluster, the variance of the sum of `values` times its fitted means."""
        fit, weights = self._fit, values * self._fit.at.slope
        parts = (fit.features, fit.covariance), (self._partialled, self._covariance)
        sums = [(fit.sampling.totals(terms * weights), covariance) for terms, covariance in parts]
        return np.vstack([one * (covariance @ one) for one, covariance in sums]).sum(axis=0)


def _learn(
    blocks: Sequence[Block], gram: np.ndarray, moments: np.ndarray, inflation: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each term's prior variance, and what not knowing that adds to its coefficient's."""
    numbers = np.repeat(np.arange(len(blocks)), [len(block.own) for block in blocks])
    shapes = np.concatenate([block.shape * np.ones(len(block.own)) for block in blocks])
    grid = np.column_stack([variance_grid(block.least) for block in blocks])
    flat = np.array([block.least == FLAT for block in blocks])[numbers]
    prior = 1 / np.sqrt(1 + grid / USUAL)
    absent = np.array([block.absent for block in blocks])
    prior = np.vstack([absent + 1e-300, (1 - absent) * prior / prior.sum(axis=0)])
    grid = np.vstack([0 * absent, grid])[:, numbers] * shapes
    variances = np.where(flat, FLAT, LEAST_VARIATION * shapes)
    for _ in range(4):
        mixture = Mixture(Evidence.of(gram, moments, variances, inflation), grid, numbers)
        variances = np.where(
            flat, FLAT, mixture.toward(variances, posterior := mixture.posterior(prior))
        )
    return variances, np.where(flat, 0.0, mixture.doubt(posterior))
