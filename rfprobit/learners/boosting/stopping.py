"""Choosing a booster's parameters and its number of rounds, out of fold."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from operator import methodcaller
from typing import NamedTuple

import numpy as np

from ...engine.threads import in_order, threads_worth
from ...families import Binary
from ..folds import Folds, deal_folds
from ..search import line_search
from .boosting import BinnedData, BoostingParams, Run, TreeSum

MOST_ROUNDS = 5000
_PATIENCE = 40  # boosting stops this many rounds, and a quarter as many again, after the best
_SLOW_ROUNDS, _SEPARATED_LOSS, _EASED_PENALTY = 300, 0.25, 0.5
_SHALLOWER, _DEEPER = (2, 1), (4, 6, 8)


class FoldBoosters(NamedTuple):
    """A booster with the same parameters, run without each fold."""

    params: BoostingParams
    curves: np.ndarray  # [fold, round]: the fold's total loss, and its total error
    fits: Sequence[TreeSum]
    fixed: bool  # whether the number of rounds was given

    def best_round(self, without: int | None = None) -> tuple[float, int]:
        """The least loss and its number of trees, perhaps judged without one fold."""
        losses = self.curves[np.arange(len(self.curves)) != without, :, 0].sum(axis=0)
        n_trees = len(losses) if self.fixed else int(losses.argmin()) + 1
        return float(losses[n_trees - 1]), n_trees


def cross_boost(
    binned: BinnedData,
    params: BoostingParams,
    folds: Sequence[np.ndarray],
    n_trees: int | None,
    offsets: Sequence[np.ndarray] | None = None,
    auto_penalty: bool = False,
) -> FoldBoosters:
    """Boost without each fold, for `n_trees` rounds or until their loss has clearly turned up.

    Where the outcomes are nearly separated, the penalty outweighs the curvature, and the loss
    creeps down for thousands of rounds. With `auto_penalty`, such a run starts again with less.
    """
    most, data = n_trees or MOST_ROUNDS, binned.data
    runs = [
        Run(binned, params, most, rows, offsets[k] if offsets else None, stream=1 + k)
        for k, rows in enumerate(folds)
    ]
    n_grown, n_wanted = 0, n_trees or _PATIENCE
    while n_grown < n_wanted:
        n_more = min(n_wanted - n_grown, runs[0].trees_at_once)
        n_jobs = threads_worth(binned.n_jobs, 10 * n_more * data.x.size)
        list(in_order(methodcaller("grow", n_more), runs, n_jobs, f"Round {n_grown}"))
        curves, fits = np.array([run.curve for run in runs]), [run.fit for run in runs]
        trial = FoldBoosters(params, curves, fits, n_trees is not None)
        n_grown, best = n_grown + n_more, trial.best_round()[1]
        n_wanted = n_trees or min(MOST_ROUNDS, best + best // 4 + _PATIENCE)
        if auto_penalty and params.penalty > _EASED_PENALTY and _creeps(trial, binned):
            eased = replace(params, penalty=_EASED_PENALTY)
            return cross_boost(binned, eased, folds, None, offsets)
    return trial


def _creeps(trial: FoldBoosters, binned: BinnedData) -> bool:
    """Whether the loss still falls after many rounds, though little of the constant's is left."""
    loss, n_trees = trial.best_round()
    family, y, weights = binned.family, binned.y, binned.weights
    if n_trees < _SLOW_ROUNDS or not isinstance(family, Binary):
        return False
    constant = np.full((len(y), 1), family.constant(y, weights))
    return loss < _SEPARATED_LOSS * weights.sum() * family.mean_loss(constant, y, weights)


def best_of(trials: Sequence[FoldBoosters], without: int | None = None) -> tuple[FoldBoosters, int]:
    """The trial with the least loss, and its best number of trees."""
    trial = min(trials, key=lambda trial: trial.best_round(without))
    return trial, trial.best_round(without)[1]


def honest_fits(trials: Sequence[FoldBoosters]) -> list[TreeSum]:
    """Each fold's fit, by the parameters and the rounds that the other folds choose."""
    choices = (best_of(trials, k) for k in range(len(trials[0].fits)))
    return [trial.fits[k].first(n_trees) for k, (trial, n_trees) in enumerate(choices)]


class BoostingSearch(NamedTuple):
    """The parameters among which to choose."""

    grid: Sequence[BoostingParams]
    auto_depth: bool  # whether each candidate's depth is only where to start
    auto_penalty: bool  # whether a run that creeps may start again with less
    n_trees: int | None
    max_bins: int | None
    shift: float | None  # added to the index; None calibrates it out of fold

    @property
    def is_fixed(self) -> bool:
        return len(self.grid) == 1 and not self.auto_depth and self.n_trees is not None


class Candidate(NamedTuple):
    params: BoostingParams
    n_trees: int
    loss: float  # the mean out of fold, at its best round


class Validation(NamedTuple):
    """The out-of-fold fits, and the choice that they made."""

    folds: Folds
    candidates: Sequence[Candidate]
    chosen: int
    curve: np.ndarray  # [round]: the chosen one's mean loss and error
    shift: float


def validate(binned: BinnedData, search: BoostingSearch) -> Validation:
    """Run every candidate without each of five folds, and choose by the held-out loss."""
    data, folds, trials = binned.data, deal_folds(binned.data, binned.family, binned.seed), []

    @cache
    def tried(params: BoostingParams) -> FoldBoosters:
        trials.append(cross_boost(binned, params, folds, search.n_trees, None, search.auto_penalty))
        return trials[-1]

    for start in search.grid:
        params = tried(start).params
        shallower = _SHALLOWER if params == start else ()  # they would creep all the more
        directions = (shallower, _DEEPER) if search.auto_depth else ()
        steps = ([replace(params, maxdepth=depth) for depth in way] for way in directions)
        line_search(tried, lambda trial: trial.best_round()[0], start, *steps)
    total, rounds = binned.weights.sum(), [trial.best_round() for trial in trials]
    found = [
        Candidate(t.params, n, loss / total) for t, (loss, n) in zip(trials, rounds, strict=True)
    ]
    chosen = rounds.index(min(rounds))
    curve = trials[chosen].curves.sum(axis=0)[: found[chosen].n_trees] / total
    curve[:, 1] = binned.family.error_of(curve[:, 1])
    fits, shift = honest_fits(trials), search.shift
    if shift is None:  # leaves overfit rare events, so the out-of-fold mean is too low
        index = Folds(folds, fits).predict(data.x)[:, 0]
        shift = binned.family.calibrating_shift(index, data.y, data.weights)
    shifted = Folds(folds, [fit.shifted(shift) for fit in fits])
    return Validation(shifted, found, chosen, curve, shift)
