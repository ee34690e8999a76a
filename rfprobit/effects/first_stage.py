"""How a treatment depends on the other covariates: its propensities, or its mean and spread.

`doses` are the treatment's numbers or the positions of its levels, and NaN where it is missing.
`own` are the columns that read it, and `uneven` those whose bins are known to matter.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..engine.links import LINKS
from .basis import Functions
from .constants import LEAST_UNITS, LENIENCY, TELLING, TRIFLE, TRIFLE_OF_SPREAD
from .regression import Regression
from .search import Covariates, Nonlinear

_MOST_SWEEPS = 50


class FirstStage(NamedTuple):
    """Arrays are [level, row]. A number has one level, which is its line."""

    functions: Functions | None  # of a number
    means: np.ndarray  # the propensities, or the conditional mean
    held_out: np.ndarray  # the same, less about what each row put in
    indices: np.ndarray  # the same on the link's scale
    level_means: np.ndarray  # [2, level, row]: of the target and of `means`, by nominal columns
    free_shares: np.ndarray  # [level]: of the variance, given all the other columns
    spread: np.ndarray  # [row]: the logarithm of a number's conditional standard deviation
    nonlinear: Sequence[Nonlinear]
    converged: bool
    telling: bool = True  # whether levels depend on the other columns beyond all chance


def for_levels(
    covariates: Covariates, doses: np.ndarray, own: Sequence[int], uneven: set[int]
) -> FirstStage:
    """A logit of each level against the rest."""
    weights, logit = covariates.sampling.weights * ~np.isnan(doses), LINKS["logit"]
    dummies = 1.0 * (doses == np.arange(np.nanmax(doses) + 1)[:, None])
    shares = (dummies @ weights / weights.sum()).clip(1e-9, 1 - 1e-9)
    indices = logit.quantile(shares)[:, None] * np.ones((2, 1, len(doses)))
    nonlinear, gains, converged = [], [0.0], True
    leniency = LENIENCY - TRIFLE * covariates.sampling.n_units
    for level in range(len(dummies) == 2, len(dummies)):
        if LEAST_UNITS <= dummies[level].sum() <= dummies.sum() - LEAST_UNITS:
            fit = Regression(covariates, dummies[level], logit, weights, own, leniency)
            uneven = uneven | fit.uneven_columns()
            converged &= fit.finish()
            indices[:, level] = fit.index, fit.left_out_index()
            # Rows count for less where whole clusters are treated alike.
            worth = 1 / fit.sampling.design_effect((weights > 0) * (fit.y - shares[level]))
            indices[1, level] += _rules(fit, shares[level], worth)
            odds = np.where(
                fit.y, fit.at.mean / shares[level], (1 - fit.at.mean) / (1 - shares[level])
            )
            gains.append(worth * weights @ np.log(odds))
            nonlinear.append(fit.nonlinear())
    if len(dummies) == 2:
        indices[:, 0] = -indices[:, 1]
    chances = logit.cdf(indices.clip(-30, 30))
    means, held_out = chances / chances.sum(axis=1, keepdims=True)
    codes = _codes(covariates, own, uneven)
    level_means = np.array([[_level_means(codes, r, weights) for r in a] for a in (dummies, means)])
    within = [
        _within(codes, dummy - share, weights) for dummy, share in zip(dummies, shares, strict=True)
    ]
    given = means, held_out, indices[0], level_means, np.array(within), np.empty(0)
    return FirstStage(None, *given, nonlinear, converged, max(gains) > TELLING)


def _rules(fit: Regression, share: float, worth: float) -> np.ndarray:
    """Minus infinity where a rule seems to bar the level, and infinity where one compels it.

    A shrunk logit is far from 0 or 1 in a small sample. But a large cell of a dummy, of a step or
    of their product does not lack a level by chance.
    """
    pushes = np.zeros(len(fit.y))
    for feature in fit.features[1 : len(fit.terms)]:
        if len(np.unique(feature[:100])) <= 4:
            cells = np.unique(feature, return_inverse=True)[1]
            sizes, at_level = (np.bincount(cells, (fit.weights > 0) * a) for a in (1, fit.y))
            for push, count, chance in ((-np.inf, 0, 1 - share), (np.inf, sizes, share)):
                surprise = -worth * sizes * np.log(chance)
                pushes[((at_level == count) & (surprise > TELLING))[cells]] = push
    return pushes


def for_number(
    covariates: Covariates, doses: np.ndarray, own: Sequence[int], uneven: set[int]
) -> FirstStage:
    weights, functions = covariates.sampling.weights * ~np.isnan(doses), Functions(doses)
    line, n_units = functions.at(doses, [0])[0], covariates.sampling.n_units
    leniency = LENIENCY - TRIFLE * n_units
    fit = Regression(covariates, line, "linear", weights, own, leniency)
    codes = _codes(covariates, own, uneven | fit.uneven_columns())
    converged, held_out = fit.finish(), fit.left_out_index()
    # Absolute residuals have lighter tails than squares, so their mean is easier to learn.
    sizes = abs(line - held_out)
    sizes /= np.average(sizes, weights=weights) or 1.0
    spread = Regression(covariates, sizes, "log", weights, own, -TRIFLE_OF_SPREAD * n_units)
    converged &= spread.finish()
    centred = line - np.average(line, weights=weights)
    free = weights @ (line - held_out) ** 2 / (weights @ centred**2 or np.inf)
    free = min(free, _within(codes, centred, weights))
    level_means = np.array([[_level_means(codes, r, weights)] for r in (line, fit.index)])
    given = fit.index[None], held_out[None], fit.index[None], level_means, np.r_[free]
    return FirstStage(functions, *given, spread.index, [fit.nonlinear()], converged)


def _codes(covariates: Covariates, own: Sequence[int], uneven: set[int]) -> list[np.ndarray]:
    """Each row's level of the other nominal columns, and its bin of the uneven ones."""
    basis = covariates.basis
    columns = uneven.union(np.flatnonzero(basis.n_levels).tolist()).difference(own)
    return [np.searchsorted(basis.functions[j].knots, basis.x[j]) for j in sorted(columns)]


def _level_means(codes: list[np.ndarray], values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The fit of `values` to the dummies of all the codes, by alternating projections.

    With it as a control, an effect is estimated within levels however many they are (Mundlak).
    """
    left, totals = values.copy(), [np.bincount(code, weights).clip(min=1e-300) for code in codes]
    for _ in range(_MOST_SWEEPS):
        before = weights @ left**2
        for code, total in zip(codes, totals, strict=True):
            left -= (np.bincount(code, weights * left) / total)[code]
        if weights @ left**2 >= before * (1 - 1e-5):
            break
    return values - left


def _within(codes: list[np.ndarray], centred: np.ndarray, weights: np.ndarray) -> float:
    """The share of the variance that lies within levels."""
    left = centred - _level_means(codes, centred, weights)
    return float(weights @ left**2 / (weights @ centred**2 or np.inf))
