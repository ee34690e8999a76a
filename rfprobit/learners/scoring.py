"""Penalised maximum likelihood of an index that is linear in its features, by Fisher scoring."""

from collections.abc import Callable, Sequence
from operator import methodcaller
from typing import NamedTuple

import numpy as np

from ..engine.threads import in_order
from ..families import IndexFamily

_MOST_UPDATES, _MOST_STEPS = 30, 20  # updates of the information, and steps after each
_TOLERANCE = 1e-7  # in log-likelihood

# Given the information, it returns the function from the score and the coefficients to the step.
Solver = Callable[[np.ndarray], Callable[[np.ndarray, np.ndarray], np.ndarray]]


class LinearIndex(NamedTuple):
    """Some rows' negative log-likelihood, and its derivatives in the coefficients."""

    features: np.ndarray  # [row, coefficient]
    y: np.ndarray
    weights: np.ndarray
    family: IndexFamily

    def loss(self, params: np.ndarray) -> float:
        return -float(self.weights @ self.family.log_likelihoods(self.features @ params, self.y))

    def score(self, params: np.ndarray) -> np.ndarray:
        scores = self.family.derivatives(self.features @ params, self.y)[0]
        return (self.weights * scores) @ self.features

    def information(self, params: np.ndarray) -> np.ndarray:
        information = self.family.derivatives(self.features @ params, self.y)[1]
        scaled = self.features * np.sqrt(self.weights * information)[:, None]
        return scaled.T @ scaled


def newton_steps(matrix: np.ndarray) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    from scipy import linalg  # slow to import

    factors = linalg.lu_factor(matrix, check_finite=False)
    return lambda score, _: linalg.lu_solve(factors, score, check_finite=False)


def nonnegative_steps(matrix: np.ndarray) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """The best steps that keep every coefficient but the last, the constant, at zero or above."""
    from scipy.optimize import lsq_linear  # slow to import

    root, lowest = np.linalg.cholesky(matrix), np.append(np.zeros(len(matrix) - 1), -np.inf)

    def step(score: np.ndarray, params: np.ndarray) -> np.ndarray:
        goal = root.T @ params + np.linalg.solve(root, score)
        return lsq_linear(root.T, goal, (lowest, np.inf), "bvls").x - params

    return step


def maximise(
    parts: Sequence[LinearIndex],
    penalty: np.ndarray,
    start: np.ndarray,
    center: np.ndarray | float = 0.0,
    solver: Solver = newton_steps,
    n_jobs: int = 1,
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The parts' total log-likelihood, less half of (b - center)' penalty (b - center).

    Returns the best coefficients b, and each part's information near them.
    """

    def objective(params: np.ndarray) -> float:
        away = params - center
        return sum(part.loss(params) for part in parts) + away @ penalty @ away / 2

    params, now = start, objective(start)
    for _ in range(_MOST_UPDATES):
        informations = list(in_order(methodcaller("information", params), parts, n_jobs))
        solve, at_update = solver(np.sum(informations, axis=0) + penalty), now
        for _ in range(_MOST_STEPS):  # the information costs most and changes slowly, so it is kept
            score = sum(part.score(params) for part in parts) - penalty @ (params - center)
            step, before = solve(score, params), now
            if step @ score < _TOLERANCE:
                break
            while (now := objective(params + step)) > before + 1e-9 * abs(before):
                step /= 2
            params = params + step
        if at_update - now <= 0.005 * now:
            break
    return params, informations
