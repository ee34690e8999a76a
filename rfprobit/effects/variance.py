"""Each row's part in an effect's error, made honest for small cells and few clusters."""

import numpy as np

from ..engine.links import Link
from .constants import MOST_LEVERAGE, NORMAL_DF, PSEUDO_ROWS, UNFOUND
from .estimand import Treatment
from .first_stage import FirstStage
from .outcome import Outcome
from .riesz import Representer, Riesz
from .search import Nonlinear


class Errors:
    """For the effects of one treatment. Its cells are the rows at each of its levels."""

    def __init__(self, fit: Outcome, riesz: Riesz, stage: FirstStage, treatment: Treatment) -> None:
        self._fit, self._riesz, sampling = fit, riesz, fit.sampling
        self._cells = np.nan_to_num(treatment.values * treatment.discrete).astype(np.int64)
        # A cell's rows in one cluster err together.
        pairs = self._cells * sampling.n_units + sampling.units
        pairs, self._pair = np.unique(pairs, return_inverse=True)
        self._cell_of_pair, self._correlation = pairs // sampling.n_units, fit.correlation()
        null, binary = fit.without_effect(treatment.columns), isinstance(fit.link, Link)
        self._variances, self._null = (fit.noise * at.slope / at.gain for at in (fit.at, null))
        # An event's chance fixes its variance, unless the sampling design ties rows together.
        self._known = binary and sampling.clusters is None and sampling.given_weights is None
        # The squared residual of a row that a small cell may lack by chance: an event, or a tail.
        squares = riesz.residuals**2
        usual = np.average(squares, weights=fit.weights)
        tail = np.average(squares**2, weights=fit.weights) / (usual or 1.0) - 3 * usual
        event = np.maximum(null.mean, 1 - null.mean) ** 2
        self._missed = event if binary else max(tail, usual / PSEUDO_ROWS)
        outcome = fit.nonlinear(treatment.columns)
        unfound = [_unfound(outcome, one, fit.weights) for one in stage.nonlinear]
        self._unfound = max(unfound, default=0.0)

    def of(self, representer: Representer) -> tuple[np.ndarray, float]:
        """The influence of each row's residual, and Satterthwaite's degrees of freedom."""
        size = abs(representer.values).max() or 1.0  # divided out, so that no power overflows
        fit, cells, values = self._fit, self._cells, representer.values / size
        sampling, squares = fit.sampling, values**2
        expected = alone = sampling.totals(squares * self._variances)
        modelled = sampling.totals(squares * self._variances / fit.weights)
        leverages = self._riesz.leverages
        if sampling.clusters is not None:
            together = sampling.totals(values * np.sqrt(self._variances)) ** 2
            expected = alone + self._correlation * (together - alone)
            leverages = self._riesz.absorbed(values) / (modelled + 1e-300)
        # Bell and McCaffrey's correction, with one leverage for all the rows of a cluster.
        left = 1 - leverages.clip(0, MOST_LEVERAGE)
        df = expected.sum() ** 2 / (np.sum(expected**2 / left) or np.nan)
        influence = values * self._riesz.residuals / np.sqrt(left[sampling.units])
        seen = np.bincount(self._cell_of_pair, np.bincount(self._pair, influence) ** 2)
        wanted = np.bincount(cells, alone) if self._known else seen
        # The residuals of a cell collapse when it happens to have no events. So it gets a few
        # more, as in Wilson's interval, but no more than it would have without any effect. Where
        # the variance is known, a chance surplus is given up too, so that tests are score tests.
        null = np.bincount(cells, squares * self._null)
        one = np.bincount(cells, squares**2 * self._null * self._missed) / (null + 1e-300)
        shares = squares / (np.bincount(cells, squares) + 1e-300)[cells]
        null = null / (1 - np.bincount(cells, shares**2).clip(max=0.5))  # m / (m - 1), for m rows
        surplus = self._known * np.minimum(one, wanted / PSEUDO_ROWS)
        wanted = null.clip(wanted - surplus, wanted + PSEUDO_ROWS * one)
        bias = representer.bias_variance / size**2 / (modelled.sum() or np.inf)
        bias += self._unfound**2 * expected.sum() / (alone.sum() or np.inf)
        scales = size * np.sqrt((1 + bias) * wanted / np.where(seen > 0, seen, np.inf))
        return influence * scales[cells], np.inf if df > NORMAL_DF and sampling.df == np.inf else df


def _unfound(outcome: Nonlinear, treatment: Nonlinear, weights: np.ndarray) -> float:
    """The likely bias, in standard errors, from what both regressions missed.

    Terms that were found point to others just too weak to be. Those bias an effect as far as the
    two regressions bend alike.
    """
    if not (outcome.n_terms and treatment.n_terms):
        return 0.0
    (a, both), (_, b) = np.cov(outcome.values, treatment.values, aweights=weights)
    n_terms = np.sqrt(outcome.n_terms * treatment.n_terms)
    return float(UNFOUND * abs(both) / np.sqrt(a * b + 1e-300) * n_terms / np.sqrt(weights.sum()))
