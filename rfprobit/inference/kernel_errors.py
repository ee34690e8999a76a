"""A kernel fit's standard errors, by the sandwich formula."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..engine.links import LINKS, curve
from ..learners.data import Data
from ..learners.kernel.kernel import KernelFit
from .counterfactual import with_columns
from .plugin import Term


class Sandwich:
    """The sampling variance of the penalised estimate, at the chosen bandwidth and penalty."""

    def __init__(self, fit: KernelFit, data: Data, link: str) -> None:
        self._fit, self._data, self._link = fit, data, link

    @cached_property
    def _covariance(self) -> np.ndarray:
        fit, data = self._fit, self._data
        link = LINKS[self._link]
        # Out-of-fold residuals, as the fit has absorbed part of its own.
        residuals = data.weights * (data.y - link.cdf(self._held_out))
        scores = fit.basis.features(data.x).T
        scores *= curve(link, fit.params @ scores).gain * residuals
        middle = data.sampling.covariance(scores)
        bread = np.linalg.inv(fit.information)
        return bread @ middle @ bread

    @cached_property
    def _held_out(self) -> np.ndarray:
        return self._fit.out_of_fold(self._data.x)[:, 0]

    def index_variance(self, x: np.ndarray) -> np.ndarray:
        basis = self._fit.basis
        parts = (basis.features(x[:, rows]) for rows in basis.chunks(x.shape[1]))
        variances = [np.einsum("ik,ik->i", part @ self._covariance, part) for part in parts]
        return np.concatenate([np.empty(0), *variances]).clip(min=0)[:, None]

    def effects_covariance(
        self, x: np.ndarray, terms: Sequence[Term], n_effects: int
    ) -> np.ndarray:
        basis, gradient = self._fit.basis, np.zeros((n_effects, len(self._fit.params)))
        for columns, effects, pulls in terms:
            changed = with_columns(x, columns)
            for rows in basis.chunks(x.shape[1]):
                gradient[effects] += pulls[:, rows, 0] @ basis.features(changed[:, rows])
        return gradient @ self._covariance @ gradient.T
