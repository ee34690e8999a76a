"""Riesz representers of average effects, and whether the data can identify those effects.

A representer is zero where its variable is missing, and learns from the other rows alone.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..learners.data import Data
from .assignment import DETERMINED, Assignments
from .dictionary import standardiser
from .estimand import Counterfactual, Treatment
from .refit import Refit

_NO_CHANCE = 0.02  # of a level's overall share; a row with a lower propensity has no overlap
_LEAST_OVERLAP = 0.85
_LEAST_UNITS = 5


class Rows(NamedTuple):
    averaged: np.ndarray  # a mask
    represented: np.ndarray  # the chance, given the other covariates, of being among those


class Support(NamedTuple):
    overlap: float
    problem: str
    n_rows: int


class Representer(Protocol):
    def support(
        self, comparison: Sequence[Counterfactual], subgroup: np.ndarray
    ) -> tuple[Rows, Support]:
        """The rows to average over, and how well they support the comparison."""

    def values(
        self,
        comparison: Sequence[Counterfactual],
        refit: Refit,
        rows: Rows,
        slopes: Sequence[np.ndarray],
        log: bool,
    ) -> np.ndarray:
        """The representer in each row, over the total weight.

        `slopes` are the effect's derivatives in each row's index, by setting.
        """


def _too_few(data: Data, rows: np.ndarray) -> str:
    n_units = np.count_nonzero(np.bincount(data.units[rows]))
    return f"fewer than {_LEAST_UNITS} {data.sampling.units_name}" if n_units < _LEAST_UNITS else ""


class NumberRepresenter:
    """The projection on the variable's residual, given the other covariates."""

    def __init__(
        self, data: Data, assignments: Assignments, cause: Treatment, trim: float | None
    ) -> None:
        self._data, self._observed = data, ~np.isnan(cause.values)
        known = cause.values[self._observed]
        self._values = np.where(self._observed, cause.values, known[0])
        self._assignment = assignments.among(self._observed).regress(known, cause.columns)
        self._determined = self._assignment.free_share < DETERMINED
        self._score = standardiser(known)
        self._scores = self._score(self._values)
        self._unit = np.ptp(self._assignment.target) / np.ptp(self._scores)
        self._residuals: dict[Refit, np.ndarray] = {}

    @cached_property
    def _reach(self) -> tuple[np.ndarray, float, float]:
        """Each row's residual, and the bounds that hold almost all of them."""
        found, weights = self._assignment, self._data.weights[self._observed]
        residual = found.target - found.smooth - found.rough
        order = np.argsort(residual)
        ends = np.searchsorted(np.cumsum(weights[order]) / weights.sum(), [0.0005, 0.9995])
        low, high = residual[order[ends]]
        return residual, low, high

    def _move(self, value: Any) -> np.ndarray:
        """The change in each row's residual, were the variable set to `value`."""
        return (self._score(value) - self._scores) * self._unit

    def _beyond_reach(self, value: Any, rows: np.ndarray) -> bool:
        """Whether most rows would need a residual more extreme than almost any that is seen."""
        residual, low, high = self._reach
        weights, rows = self._data.weights[self._observed], rows[self._observed]
        needed = residual + self._move(value)[self._observed]
        return bool(weights @ (rows & ((needed < low) | (needed > high))) > weights @ rows / 2)

    def support(
        self, comparison: Sequence[Counterfactual], subgroup: np.ndarray
    ) -> tuple[Rows, Support]:
        low, high = self._values.min(), self._values.max()
        problem = _too_few(self._data, subgroup)
        if not problem and not np.ptp(self._scores[subgroup]):
            problem = "constant in the subgroup"
        if any(self._beyond_reach(s.value, subgroup) for s in comparison if np.ndim(s.value) == 0):
            problem = "no overlap: most rows could not have that value"
        if any(np.min(s.value) < low or np.max(s.value) > high for s in comparison):
            problem = "outside the range of the data"
        if any((np.isnan(s.factor) & subgroup).any() for s in comparison):
            problem = "its slope is too large or small to compute; change its units"
        if self._determined:
            problem = "determined by the other variables"
        return Rows(subgroup, subgroup), Support(
            min(self._assignment.free_share, 1.0), problem, int(subgroup.sum())
        )

    def values(
        self,
        comparison: Sequence[Counterfactual],
        refit: Refit,
        rows: Rows,
        slopes: Sequence[np.ndarray],
        log: bool,
    ) -> np.ndarray:
        if refit not in self._residuals:
            self._residuals[refit] = refit.partialled(self._assignment, self._observed)
        residual, weights = (
            self._residuals[refit],
            self._data.weights * refit.working * rows.averaged,
        )
        total = weights.sum() or np.nan
        residual = residual - weights @ residual / total
        moved = (residual + self._move(setting.value) for setting in comparison)
        along = sum(slope @ values for slope, values in zip(slopes, moved, strict=True))
        level = sum(slope.sum() for slope in slopes) / total
        return (
            rows.averaged
            * refit.at.gain
            * (level + along / (weights @ residual**2 or np.inf) * residual)
        )


class LevelRepresenter:
    """Inverse propensities, kept off zero and scaled to the weight that they stand in for."""

    def __init__(
        self, data: Data, assignments: Assignments, cause: Treatment, trim: float | None
    ) -> None:
        self._data, self._cause, self._trim = data, cause, trim
        self._observed = observed = ~np.isnan(cause.values)
        self._levels = np.where(observed, cause.values, -1).astype(np.int64)
        totals = np.bincount(self._levels[observed], data.weights[observed], minlength=1)
        self._shares = totals / totals.sum() if len(totals) > 1 else np.ones(1)
        self._assignments = assignments.among(observed) if len(totals) > 1 else assignments
        self._propensities: dict[int, np.ndarray] = {}

    def _propensity(self, level: int) -> np.ndarray:
        if len(self._shares) == 1:
            return 1.0 * self._observed
        if len(self._shares) == 2 and level == 0:
            return self._observed - self._propensity(1)
        if level not in self._propensities:
            given, share = (
                (self._levels[self._observed] == level, self._cause.columns),
                self._shares[level],
            )
            chance = self._assignments.propensity(*given, held_out=False)
            # In a small sample, fitted noise alone can part the levels, as held-out fits show.
            parted = (chance < _NO_CHANCE * share) | (1 - chance < _NO_CHANCE * (1 - share))
            if parted.mean() > (1 - _LEAST_OVERLAP) / 2:
                chance = self._assignments.propensity(*given, held_out=True)
            self._propensities[level] = np.zeros(self._data.n_rows)
            self._propensities[level][self._observed] = chance
        return self._propensities[level]

    def _own_levels(self, rows: np.ndarray) -> np.ndarray | None:
        """The levels that make up `rows`, if those are a subgroup such as the treated."""
        present = np.flatnonzero(np.bincount(self._levels[rows]))
        whole = len(present) < len(self._shares) and np.array_equal(
            rows, np.isin(self._levels, present)
        )
        return present if whole else None

    def support(
        self, comparison: Sequence[Counterfactual], subgroup: np.ndarray
    ) -> tuple[Rows, Support]:
        levels, weights = [int(setting.value) for setting in comparison], self._data.weights
        chances = np.array([self._propensity(level) for level in levels])
        own, kept = self._own_levels(subgroup), np.ones(len(subgroup), bool)
        if self._trim:
            total = chances.sum(axis=0) if len(levels) > 1 else 1
            kept &= (chances > self._trim * total).all(axis=0)
        rows = subgroup & kept
        needed = [own is None or level not in own for level in levels]
        covered = (chances >= _NO_CHANCE * self._shares[levels, None])[needed].all(axis=0)
        overlap = weights @ (rows & covered) / (weights @ rows or np.inf)
        donors = kept & (subgroup if own is None else True)
        problem = max(_too_few(self._data, donors & (self._levels == level)) for level in levels)
        problem = problem and f"{problem} at one level"
        if overlap < _LEAST_OVERLAP:
            problem = "no overlap; try trim, or make exclusive dummies one categorical"
        if len(self._shares) == 1:
            problem = "constant" if self._observed.any() else "never observed"
        # Rows of every level stand in for a subgroup such as the treated, by their chance of it.
        target = rows if own is None else kept * sum(map(self._propensity, own))
        return Rows(rows, target), Support(overlap, problem, int(rows.sum()))

    def values(
        self,
        comparison: Sequence[Counterfactual],
        refit: Refit,
        rows: Rows,
        slopes: Sequence[np.ndarray],
        log: bool,
    ) -> np.ndarray:
        data, representer, target = self._data, np.zeros(self._data.n_rows), rows.represented
        floor = 10 / (np.sqrt(data.n_units) * np.log(data.n_units + 1))
        for setting, slope in zip(comparison, slopes, strict=True):
            level = int(setting.value)
            chance = self._propensity(level)
            inverse = (
                (self._levels == level) * target / np.maximum(chance, floor * self._shares[level])
            )
            if log:  # dividing by each row's mean would let the smallest decide, so match the index
                inverse = inverse * refit.at.gain
                representer += (
                    slope.sum() * inverse / (data.weights @ (inverse * refit.at.slope) or np.inf)
                )
            else:
                representer += setting.factor * inverse / (data.weights @ inverse or np.inf)
        return representer
