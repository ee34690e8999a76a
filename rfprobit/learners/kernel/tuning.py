"""Choosing the kernel's bandwidth and penalty by out-of-fold loss."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ..data import Data
from ..search import line_search
from .kernel import KernelFit, KernelProblem

_BANDWIDTH_STEP, _MOST_BANDWIDTH_STEPS = 1.5, 4
_PENALTY_STEP, _MOST_PENALTY_STEPS = 3.0, 8
_USUAL_PENALTY = 0.3
_LIGHTER, _TOLERANCE = 0.6, 0.003  # a factor on the best penalty, and the rise in loss it may cost
_ENOUGH_EVENTS = 20  # with fewer, the loss cannot tell whether a lighter penalty does harm
_UNITS_FOR_RELEVANCE = 20  # the fewest units per column from which relevance can be learnt


class KernelCandidate(NamedTuple):
    bandwidth: float
    penalty: float
    oob_loss: float


def tune_kernel(
    problem: KernelProblem,
    relevance: np.ndarray,
    bandwidths: Sequence[float] | None,
    penalties: Sequence[float] | None,
) -> tuple[KernelFit, list[KernelCandidate]]:
    """Each of `bandwidths` and `penalties` is a list to try in full, or None for a search."""
    trials: list[KernelCandidate] = []

    def at_bandwidth(bandwidth: float) -> KernelFit:
        solve = problem.at_bandwidth(relevance, bandwidth)

        def at_penalty(penalty: float) -> KernelFit:
            fit = solve(penalty)
            trials.append(KernelCandidate(bandwidth, penalty, fit.loss))
            return fit

        start = _USUAL_PENALTY
        if trials:  # a wider kernel needs larger coefficients for the same curve
            best = min(trials, key=lambda trial: trial.oob_loss)
            start = best.penalty * (best.bandwidth / bandwidth) ** 3
        return _search(at_penalty, penalties, start, 1 / _PENALTY_STEP, _MOST_PENALTY_STEPS)

    start = len(relevance) ** 0.5
    best = _search(at_bandwidth, bandwidths, start, _BANDWIDTH_STEP, _MOST_BANDWIDTH_STEPS)
    if penalties is None and problem.n_scarce >= _ENOUGH_EVENTS:
        # The penalty shrinks the index, so a lighter one is preferred if it predicts about as well.
        lighter = problem.at_bandwidth(relevance, best.basis.bandwidth)(_LIGHTER * best.penalty)
        trials.append(KernelCandidate(best.basis.bandwidth, lighter.penalty, lighter.loss))
        best = lighter if lighter.loss < (1 + _TOLERANCE) * best.loss else best
    return best, trials


def learn_relevance(data: Data, rough: KernelProblem, seed: int) -> np.ndarray:
    """Narrow the kernel along the columns that move a first, rough fit the most.

    A floor, and in small samples a square root, keep a column that the first fit missed in play.
    """
    equal = np.ones(len(data.x))
    if data.n_units < _UNITS_FOR_RELEVANCE * len(equal) or len(equal) == 1:
        return equal
    fit, rng = tune_kernel(rough, equal, [len(equal) ** 0.5], None)[0], np.random.default_rng(seed)
    x, others = (data.x[:, rng.integers(data.n_rows, size=2000)] for _ in range(2))
    index, columns = fit.predict(x), np.arange(len(x))[:, None]
    moves = np.array(
        [np.std(fit.predict(np.where(columns == j, others, x)) - index) for j in range(len(x))]
    )
    trust = np.clip(data.n_units / (10 * _UNITS_FOR_RELEVANCE * len(x)), 0.5, 1)
    relevance = ((moves / (moves.max() or 1.0)) ** trust).clip(min=0.1)
    return (relevance / np.sqrt(np.mean(relevance**2))).round(2)


def _search(
    fit: Callable[[float], KernelFit],
    listed: Sequence[float] | None,
    start: float,
    factor: float,
    most: int,
) -> KernelFit:
    """The best of `listed`; or else of up to `most` steps by `factor`, up or down."""
    if listed is not None:
        return min(map(fit, listed), key=attrgetter("loss"))
    steps = ([start * ratio**k for k in range(1, most + 1)] for ratio in (factor, 1 / factor))
    return line_search(fit, attrgetter("loss"), start, *steps)
