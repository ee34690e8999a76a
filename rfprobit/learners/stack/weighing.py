"""Non-negative weights on several learners' out-of-fold indices."""

from typing import NamedTuple

import numpy as np

from ...engine.links import Link, curve

_EVENNESS = 5.0  # a penalty on unequal weights, as the learners are much alike
_SUM_PULL = 10.0  # one on their sum's distance from one, which keeps separated data finite
_PRICE = 1.0  # in log-likelihood, of each learner but the first, which is the simplest


class Indices(NamedTuple):
    features: np.ndarray  # [row, learner], and a last column of ones
    y: np.ndarray
    weights: np.ndarray
    link: Link

    def choose_weights(self) -> np.ndarray:
        """Each learner's, and the constant. Learners that do not pay are dropped."""
        size = self.features.shape[1]

        def fit(kept: list[int]) -> tuple[float, list[int], np.ndarray]:
            params = np.zeros(size)
            params[[*kept, -1]] = self._maximise([*kept, -1])
            kept = [k for k in kept if params[k] > 0]
            loss = self.weights @ self.link.losses(self.features @ params, self.y)
            return loss + _PRICE * np.count_nonzero(kept), kept, params

        best = fit(list(range(size - 1)))
        while len(best[1]) > 1:
            fewer = (fit([k for k in best[1] if k != out]) for out in best[1])
            if (found := min(fewer, key=lambda found: found[0]))[0] > best[0]:
                break
            best = found
        return best[2]

    def on_rows(self, rows: np.ndarray) -> "Indices":
        return Indices(self.features[rows], self.y[rows], self.weights[rows], self.link)

    def _maximise(self, used: list[int]) -> np.ndarray:
        """Fisher scoring from equal weights, each step a least squares problem with bounds."""
        from scipy.optimize import lsq_linear  # slow to import

        features, n_learners = self.features[:, used], len(used) - 1
        params = even = np.append(np.full(n_learners, 1 / n_learners), 0.0)
        penalty = np.diag(np.append(np.full(n_learners, _EVENNESS), 1.0))
        penalty[:-1, :-1] += _SUM_PULL - _EVENNESS / n_learners
        lowest = np.append(np.zeros(n_learners), -np.inf)
        for _ in range(4):
            at = curve(self.link, features @ params)
            curvature, slope = (
                self.weights * at.slope * at.gain,
                self.weights * at.gain * (self.y - at.mean),
            )
            root = np.linalg.cholesky(features.T @ (features * curvature[:, None]) + penalty)
            score = slope @ features - penalty @ (params - even)
            goal = root.T @ params + np.linalg.solve(root, score)
            params = lsq_linear(root.T, goal, (lowest, np.inf), "bvls").x
        return np.where(abs(params) > 1e-9, params, 0.0)
