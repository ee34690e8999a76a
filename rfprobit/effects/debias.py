"""Debiased average effects (Chernozhukov, Newey and Singh 2022).

The estimate is mean(m(g)) + mean(a (y - g)), where g is the refitted mean outcome, m the effect
of one row, and a the effect's Riesz representer: the inverse propensity for a level, and a
multiple of the variable's residual for a number. The influence function adds the linearisation
of g's own coefficients in whatever directions a leaves unbalanced.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from ..engine.threads import in_order, threads_worth
from ..families import Response
from ..inference.estimands import (
    Cause,
    Comparison,
    Estimates,
    Population,
    Predictions,
    Setting,
)
from ..learners.data import Data
from .assignment import Assignments
from .dictionary import Dictionary
from .refit import Refit, Shift
from .representers import LevelRepresenter, NumberRepresenter, Representer, Rows, Support


class _Effect(NamedTuple):
    """One effect before its linearisation, on the refit's scale."""

    value: float
    deviations: np.ndarray  # each row's effect less the mean, times its share of the average
    representer: np.ndarray  # times each row's weight
    gradient: np.ndarray  # of the value in the refit's coefficients
    support: Support


@dataclass
class Debiaser:
    data: Data
    predictions: Predictions
    responses: Sequence[Response]
    importance: np.ndarray  # of each column
    variables: Sequence[Sequence[int]]  # the columns that read each
    seed: int
    n_jobs: int

    def __post_init__(self) -> None:
        data, outputs = self.data, self.predictions.outputs
        self._dictionary = dictionary = Dictionary(data, self.importance)
        self._assignments = Assignments(data, dictionary, self.seed)
        self._determining = self._assignments.determining(self.variables)
        self._refits = [Refit(data, dictionary, response, outputs) for response in self.responses]

    def estimate(self, causes: Sequence[Cause], population: Population) -> Estimates:
        n_jobs = threads_worth(self.n_jobs, 200 * self.data.n_rows * len(causes))
        found = list(
            in_order(lambda cause: self._effects(cause, population), causes, n_jobs, "Effects")
        )
        effects = [effect for of_cause in found for effect in of_cause]
        values = np.array([effect.value for effect in effects])
        influence = np.empty((len(effects), self.data.n_units))
        covariance = np.zeros((len(effects), len(effects)))
        for k, refit in enumerate(self._refits):
            own, scale = slice(k, None, len(self._refits)), 1.0 if population.log else refit.scale
            influence[own], smoothing = self._linearise(effects[own], refit)
            values[own] *= scale
            influence[own] *= scale
            covariance[own, own] = smoothing * scale**2
        n_units = self.data.n_units
        covariance += influence @ influence.T * (n_units / (n_units - 1))
        overlap, problems, n_rows = zip(*(effect.support for effect in effects), strict=True)
        return Estimates(values, covariance, np.array(overlap), list(problems), np.array(n_rows))

    def _effects(self, cause: Cause, population: Population) -> list[_Effect]:
        kind = LevelRepresenter if cause.discrete else NumberRepresenter
        representer: Representer = kind(self.data, self._assignments, cause, population.trim)
        observed = ~np.isnan(cause.values)
        effects: list[_Effect] = []
        unchanged = cache(
            lambda columns: self._dictionary.terms_under({j: self.data.x[j] for j in columns})
        )
        for comparison in cause.comparisons:
            shifts = [self._shift(setting, unchanged) for setting in comparison]
            for subgroup in population.subgroups:
                rows, support = representer.support(comparison, subgroup & observed)
                if not support.problem and self._determining.intersection(cause.columns):
                    support = support._replace(problem="determines another variable")
                for refit in self._refits:
                    given = comparison, shifts, representer, rows, population.log
                    effects.append(_Effect(*self._effect(refit, *given), support))
        return effects

    def _shift(self, setting: Setting, unchanged: Callable[[tuple[int, ...]], np.ndarray]) -> Shift:
        columns = setting.columns()
        terms = self._dictionary.terms_under(columns)
        terms -= unchanged(tuple(columns))
        return Shift(self._dictionary.reading(columns), terms, self.predictions.under(columns))

    @np.errstate(invalid="ignore", divide="ignore")  # the logarithm of zero is reported later
    def _effect(
        self,
        refit: Refit,
        comparison: Comparison,
        shifts: Sequence[Shift],
        representer: Representer,
        rows: Rows,
        log: bool,
    ) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
        weights = self.data.weights
        shares = weights * rows.averaged / (weights @ rows.averaged or np.nan)
        by_row, gradient = np.zeros(len(weights)), np.zeros(len(refit.terms))
        slopes = []  # of the effect, in the index at each setting
        for setting, shift in zip(comparison, shifts, strict=True):
            at, rest = refit.shifted(shift)
            level = at.mean + refit.origin / refit.scale
            factor = np.where(rows.averaged, setting.factor, 0.0)
            by_row += factor * (np.log(level) if log else level)
            slopes.append(shares * factor * at.slope / (level if log else 1))
            gradient[:-1][shift.reached] += shift.terms @ slopes[-1]
            gradient[-1] += rest @ slopes[-1]
        weighted = weights * representer.values(comparison, refit, rows, slopes, log)
        gradient += refit.terms.moments(sum(slopes) - weighted * refit.at.slope)
        mean = shares @ by_row
        return (
            mean + weighted @ (refit.y - refit.at.mean),
            shares * (by_row - mean),
            weighted,
            gradient,
        )

    def _linearise(self, effects: Sequence[_Effect], refit: Refit) -> tuple[np.ndarray, np.ndarray]:
        """Each unit's influence on the effects, and the covariance of their smoothing bias."""
        fit, data = refit.fit, self.data
        directions = np.array([effect.gradient for effect in effects]) @ fit.covariance
        scores, residuals = data.weights * refit.at.gain / fit.dispersion, refit.residuals
        influence = [
            np.bincount(
                data.units, effect.deviations + (effect.representer + own * scores) * residuals
            )
            for effect, own in zip(effects, refit.terms.combine(directions), strict=True)
        ]
        return np.array(influence), (directions * fit.precision) @ directions.T


def summing_to(estimates: Estimates, n_classes: int, total: float) -> Estimates:
    """Each class is estimated alone. Share out what they miss of their sum, by their variances."""
    covariance = estimates.covariance.copy()
    values = estimates.values.copy()
    for start in range(0, len(values), n_classes):
        own = slice(start, start + n_classes)
        variances = np.diag(estimates.covariance)[own]
        shares = variances / (variances.sum() or np.inf)
        values[own] -= shares * (values[own].sum() - total)
        covariance[own] -= np.outer(shares, covariance[own].sum(axis=0))
        covariance[:, own] -= np.outer(covariance[:, own].sum(axis=1), shares)
    return estimates._replace(values=values, covariance=covariance)
