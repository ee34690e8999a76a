"""Debiased average effects (Chernozhukov, Newey and Singh 2022).

The estimate is mean(m(g)) + mean(a (y - g)), where g is the refitted mean outcome, m the effect
of one row, and a the effect's Riesz representer: the inverse propensity for a level, and a
multiple of the variable's residual for a number. The influence function adds the linearisation
of g's own coefficients in whatever directions a leaves unbalanced.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ..engine.threads import in_order, threads_worth
from ..inference.crossfit import CrossFit
from .assignment import Assignments
from .dictionary import Dictionary
from .estimand import Counterfactual, Estimand, Population, Treatment
from .estimate import Estimate
from .refit import Refit, Shift
from .representers import LevelRepresenter, NumberRepresenter, Representer, Rows, Support


class _Effect(NamedTuple):
    """One effect before its linearisation, on the refit's scale."""

    value: float
    deviations: np.ndarray  # each row's effect less the mean, times its share of the average
    representer: np.ndarray  # times each row's weight
    gradient: np.ndarray  # of the value in the refit's coefficients
    support: Support
    rows: np.ndarray


class Debiaser:
    def __init__(self, fit: CrossFit) -> None:
        self._fit, self.data, self.predictions = fit, fit.population, fit.held_out_predictions()
        self._dictionary = Dictionary(self.data, fit.column_importance)
        self._assignments = Assignments(self.data, self._dictionary, fit.seed)
        self._determining = self._assignments.determining(list(fit.frame.readers.values()))
        self._refits: dict[bool, list[Refit]] = {}

    def propensity(self, treatment: Treatment) -> np.ndarray:
        """[row, level]"""
        observed = ~np.isnan(treatment.values)
        levels, assignments = treatment.values[observed], self._assignments.among(observed)
        found = np.full((self.data.n_rows, int(levels.max()) + 1), np.nan)
        for level in range(found.shape[1]):
            found[observed, level] = assignments.propensity(
                levels == level, treatment.columns, True
            )
        return found / found.sum(axis=1, keepdims=True)

    def estimate(self, estimands: Sequence[Estimand], population: Population) -> Estimate:
        data, family, log = self.data, self._fit.family, population.log
        if log not in self._refits:
            responses = (family.log_responses if log else family.responses)(data.y)
            outputs = self.predictions.outputs
            self._refits[log] = [Refit(data, self._dictionary, r, outputs) for r in responses]
        groups = [list(own) for _, own in groupby(estimands, lambda e: e.treatment)]
        n_jobs = threads_worth(self._fit.n_jobs, 200 * data.n_rows * len(groups))
        found = in_order(lambda own: self._effects(own, population), groups, n_jobs, "Effects")
        effects = [effect for own in found for effect in own]
        values = np.array([effect.value for effect in effects])
        influence, residuals = np.empty((2, len(effects), data.n_rows))
        added = np.zeros((len(effects), len(effects)))
        for k, refit in enumerate(self._refits[log]):
            own, scale = slice(k, None, len(self._refits[log])), 1.0 if log else refit.scale
            influence[own], smoothing = self._linearise(effects[own], refit)
            values[own] *= scale
            influence[own] *= scale
            residuals[own] = (refit.y - refit.at.mean) * scale
            added[own, own] = smoothing * scale**2
        overlap, problems, _ = zip(*(effect.support for effect in effects), strict=True)
        estimate = Estimate.from_influence(
            values,
            influence,
            np.array([effect.rows for effect in effects]),
            data.sampling,
            added=added,
            overlap=np.array(overlap),
            problems=list(problems),
        )
        representers = np.array([effect.representer for effect in effects])
        representers *= data.weights.sum() / data.weights
        return replace(estimate, representers=representers, residuals=residuals)

    def _effects(self, estimands: Sequence[Estimand], population: Population) -> list[_Effect]:
        cause = estimands[0].treatment
        kind = LevelRepresenter if cause.discrete else NumberRepresenter
        representer: Representer = kind(self.data, self._assignments, cause, population.trim)
        observed = ~np.isnan(cause.values)
        effects: list[_Effect] = []
        unchanged = cache(
            lambda columns: self._dictionary.terms_under({j: self.data.x[j] for j in columns})
        )
        for _, _, comparison in estimands:
            shifts = [self._shift(setting, unchanged) for setting in comparison]
            for subgroup in population.subgroups:
                rows, support = representer.support(comparison, subgroup & observed)
                if not support.problem and self._determining.intersection(cause.columns):
                    support = support._replace(problem="determines another variable")
                for refit in self._refits[population.log]:
                    given = comparison, shifts, representer, rows, population.log
                    effects.append(_Effect(*self._effect(refit, *given), support, rows.averaged))
        return effects

    def _shift(
        self, setting: Counterfactual, unchanged: Callable[[tuple[int, ...]], np.ndarray]
    ) -> Shift:
        columns = setting.columns()
        terms = self._dictionary.terms_under(columns)
        terms -= unchanged(tuple(columns))
        return Shift(self._dictionary.reading(columns), terms, self.predictions.under(columns))

    @np.errstate(invalid="ignore", divide="ignore")  # the logarithm of zero is reported later
    def _effect(
        self,
        refit: Refit,
        comparison: Sequence[Counterfactual],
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
            effect.deviations + (effect.representer + own * scores) * residuals
            for effect, own in zip(effects, refit.terms.combine(directions), strict=True)
        ]
        return np.array(influence), (directions * fit.precision) @ directions.T
