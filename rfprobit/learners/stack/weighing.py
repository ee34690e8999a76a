"""Non-negative weights on several learners' out-of-fold indices."""

import numpy as np

from ...families import Gaussian, IndexFamily
from ..scoring import LinearIndex, maximise, nonnegative_steps
from .outliers import leverage_weights

_EVENNESS = 5.0  # a penalty on unequal weights, as the learners are much alike
_SUM_PULL = 10.0  # a penalty on their sum's distance from 1, for separated data
_PRICE = 1.0  # the log-likelihood that a learner must add to be kept; the linear one is free
_NUMERIC_EVENNESS = 15.0  # long tails make the losses noisy, so numeric outcomes average more


def choose_weights(
    indices: np.ndarray, y: np.ndarray, weights: np.ndarray, family: IndexFamily
) -> np.ndarray:
    """Each column's weight, and last a constant. Learners are dropped by backward selection."""
    n_learners, evenness, price = indices.shape[1], _EVENNESS, _PRICE
    if isinstance(family, Gaussian):
        weights, evenness, price = weights * leverage_weights(indices), _NUMERIC_EVENNESS, 0.0
    # A numeric outcome's error is taken to be that of the best learner.
    family = min((family.refitted(z, y, weights) for z in indices.T), key=lambda one: one.scale)
    origin = family.origin(y, weights)
    features = np.column_stack([indices - origin, np.full(len(y), family.scale)])

    def fit(kept: list[int]) -> tuple[float, list[int], np.ndarray]:
        """The penalised loss with these learners, those that get a weight, and the weights."""
        rows = LinearIndex(features[:, [*kept, -1]], y - origin, weights, family)
        even = np.append(np.full(len(kept), 1 / len(kept)), 0.0)
        penalty = np.diag(np.append(np.full(len(kept), evenness), 1.0))
        penalty[:-1, :-1] += _SUM_PULL - evenness / len(kept)
        found = maximise([rows], penalty, even, even, nonnegative_steps)[0]
        params = np.zeros(n_learners + 1)
        params[[*kept, -1]] = np.where(abs(found) > 1e-9, found, 0.0)
        kept = [k for k in kept if params[k] > 0]
        return rows.loss(found) + price * np.count_nonzero(kept), kept, params

    best = fit(list(range(n_learners)))
    while len(best[1]) > 1:
        fewer = (fit([k for k in best[1] if k != out]) for out in best[1])
        if (found := min(fewer, key=lambda found: found[0]))[0] > best[0]:
            break
        best = found
    *shares, constant = best[2]
    return np.array([*shares, constant * family.scale + origin * (1 - sum(shares))])
