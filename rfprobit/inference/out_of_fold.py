"""Cross-fitting by folds, for a learner whose one output is an index."""

from collections.abc import Sequence
from functools import cached_property
from types import MappingProxyType

import numpy as np

from .. import arguments
from ..engine.threads import serial_blas
from ..families import Discrete, IndexFamily
from ..frame import ModelFrame, with_columns
from ..learners.data import Data
from ..learners.folds import Folds
from ..learners.kernel.kernel import KernelFit, KernelIndex
from .crossfit import CrossFit, Importance, Learner, PredictionErrors, Repredicted, Term
from .importance import importance_of_predictions


class OutOfFold(CrossFit):
    """Its errors come from the spread of the fits that each leave out one fold.

    This is the delete-a-group jackknife. It counts a learner's own randomness several times over,
    so its errors tend to be too large.
    """

    held_out_name = "OOF", "out of fold"
    error_methods = MappingProxyType({"folds": "jackknife over the folds"})
    family: IndexFamily

    def __init__(
        self, frame: ModelFrame, family: IndexFamily, learner: Learner, folds: Folds
    ) -> None:
        super().__init__(frame, family, learner)
        self.folds = folds

    @cached_property
    def held_out(self) -> np.ndarray:
        with serial_blas():
            return self.folds.predict(self.data.x)

    def held_out_predictions(self) -> Repredicted:
        return Repredicted(self.folds.predict, self.data.x)

    def permutation_importance(self, of_error: bool) -> Importance:
        family = self.family
        losses = family.misses if of_error and isinstance(family, Discrete) else family.losses
        with serial_blas():
            predictions = self.held_out_predictions()
            return importance_of_predictions(predictions, self.frame, losses, self.learner)

    def prediction_errors(
        self, x: np.ndarray | None, outputs: Sequence[int], method: str, n_trees: int | None
    ) -> PredictionErrors:
        arguments.one_of("n_trees", n_trees, (None,))
        x, fits = self.data.x if x is None else x, self.folds.fits
        deviations = _deviations(np.array([fit.index(x, self.n_jobs) for fit in fits]))
        variance = np.sum(deviations**2, axis=0)[:, None]
        return PredictionErrors(np.sqrt(variance), variance, len(fits) - 1)

    def covariance(
        self, rows: Data, terms: Sequence[Term], n_effects: int, method: str
    ) -> tuple[np.ndarray, float]:
        fits = self.folds.fits
        by_fold = np.zeros((len(fits), n_effects))
        for columns, effects, weights in terms:
            x = with_columns(rows.x, columns)
            by_fold[:, effects] += [weights[:, :, 0] @ fit.index(x, self.n_jobs) for fit in fits]
        deviations = _deviations(by_fold)
        return deviations.T @ deviations, len(fits) - 1


def _deviations(by_fold: np.ndarray) -> np.ndarray:
    return (by_fold - by_fold.mean(axis=0)) * np.sqrt(1 - 1 / len(by_fold))


class KernelOutOfFold(OutOfFold):
    """Its errors are those of the penalised estimate, at the chosen bandwidth and penalty."""

    error_methods = MappingProxyType({"sandwich": "sandwich formula"})
    learner: KernelFit

    def __init__(self, frame: ModelFrame, family: IndexFamily, fit: KernelFit) -> None:
        fits = [KernelIndex(fit.basis, params) for params in fit.fold_params]
        super().__init__(frame, family, fit, Folds(fit.folds, fits))

    @cached_property
    def _sandwich(self) -> np.ndarray:
        fit, data, curve = self.learner, self.data, self.family.curve
        # Out-of-fold residuals, as the fit has absorbed part of its own.
        residuals = data.weights * (data.y - curve(self.held_out[:, 0]).mean)
        scores = fit.basis.features(data.x).T
        scores *= curve(fit.params @ scores).gain * residuals
        bread = np.linalg.inv(fit.information)
        return bread @ data.sampling.covariance(scores) @ bread

    def prediction_errors(
        self, x: np.ndarray | None, outputs: Sequence[int], method: str, n_trees: int | None
    ) -> PredictionErrors:
        arguments.one_of("n_trees", n_trees, (None,))
        x, basis = self.data.x if x is None else x, self.learner.basis
        parts = (basis.features(x[:, rows]) for rows in basis.chunks(x.shape[1]))
        variances = [np.einsum("ik,ik->i", part @ self._sandwich, part) for part in parts]
        variance = np.concatenate([np.empty(0), *variances]).clip(min=0)[:, None]
        return PredictionErrors(np.sqrt(variance), variance, self.data.sampling.df)

    def covariance(
        self, rows: Data, terms: Sequence[Term], n_effects: int, method: str
    ) -> tuple[np.ndarray, float]:
        basis, gradient = self.learner.basis, np.zeros((n_effects, len(self._sandwich)))
        for columns, effects, weights in terms:
            x = with_columns(rows.x, columns)
            for chunk in basis.chunks(rows.n_rows):
                gradient[effects] += weights[:, chunk, 0] @ basis.features(x[:, chunk])
        return gradient @ self._sandwich @ gradient.T, self.data.sampling.df
