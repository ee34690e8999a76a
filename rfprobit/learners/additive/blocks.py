"""An index that is linear in blocks of features, each shrunk as far as the data say.

A block's coefficients are normal, with a variance from a grid that includes zero. Each block in
turn gets its posterior mean given the others, and blocks of one kind share a prior on the grid,
which is learnt from them all: the variational empirical Bayes of Kim, Wang, Carbonetto and
Stephens (2024), on the likelihood's quadratic approximation.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ...families import IndexFamily
from ..data import Data
from ..folds import evidence_share

_LEAST_CURVATURE = 0.1  # of the mean: a row that is fitted far out must not make steps overshoot


class Block:
    """Features whose coefficients are shrunk together, such as those of one curve."""

    def __init__(
        self, features: np.ndarray, shapes: Sequence[np.ndarray], kind: str, floor: float = 0.0
    ) -> None:
        """Each of `shapes` gives the coefficients' relative variances.

        They are divided by the variance that they give the term, or by `floor` if that is more.
        """
        self.features, self.kind, self.params = features, kind, np.zeros(features.shape[1])
        squares = np.einsum("ik,ik->k", features, features) / len(features)
        self._roots = np.sqrt([shape / max(shape @ squares + 1e-12, floor) for shape in shapes])
        self.is_weighed = False

    def weigh(self, curvature: np.ndarray) -> None:
        """Diagonalise the information under each shape, so that posteriors need no solving."""
        scaled = self.features * np.sqrt(curvature)[:, None]
        self._gram, roots, self.is_weighed = scaled.T @ scaled, self._roots[:, :, None], True
        sizes, directions = np.linalg.eigh(roots * self._gram * roots.transpose(0, 2, 1))
        self._sizes, self._directions = sizes.clip(min=0), roots * directions

    def posteriors(self, slope: np.ndarray, grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log Bayes factor and the posterior mean, under each shape and variance."""
        score = (slope @ self.features + self._gram @ self.params) @ self._directions
        log_factors, shrunk = log_bayes_factors(score[:, None], self._sizes[:, None], grid[:, None])
        means = shrunk @ self._directions.transpose(0, 2, 1)
        return log_factors.sum(axis=2).ravel(), means.reshape(-1, len(self.params))

    def degrees_of_freedom(self, grid: np.ndarray) -> np.ndarray:
        """The trace of the smoother, under each shape and variance."""
        signals = self._sizes[:, None] * grid[:, None]
        return np.sum(signals / (1 + signals), axis=2).ravel()


def log_bayes_factors(
    score: np.ndarray, information: np.ndarray, variance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The log Bayes factor of a normal coefficient against zero, and its posterior mean."""
    mean = score * (variance / (1 + variance * information))
    return (mean * score - np.log1p(variance * information)) / 2, mean


class BlockFit:
    """Append to `blocks`, and `sweep` until the `index` has settled.

    `slope` and `curvature` are each row's first and negated second derivative in the index.
    """

    def __init__(
        self, data: Data, family: IndexFamily, grid: np.ndarray, start: np.ndarray | None = None
    ) -> None:
        """`grid` is of variances on the probit's scale. `start` is a guess at the index."""
        self._y, self._weights = data.y, data.weights * evidence_share(data)
        self.family = family.null_model(data.y, self._weights)
        self.grid = grid * self.family.index_variance
        self._far = 1.5 * self.family.index_variance**0.5  # a move beyond which expansions fail
        self.constant = family.constant(data.y, data.weights)
        self.index = np.full(data.n_rows, self.constant)
        self.blocks: list[Block] = []
        self.left_out: dict[str, np.ndarray] = {}  # by kind, the log factors of blocks not added
        self._log_priors: dict[str, np.ndarray] = {}
        self._df = 0.0
        self.approximate_at(self.index if start is None else start, refresh=True)

    def approximate_at(self, index: np.ndarray, refresh: bool) -> None:
        """Expand the log-likelihood to second order around `index`.

        The curvature and the family's own parameters change only on a `refresh`, which is costly.
        """
        if refresh:
            self.family = self.family.refitted(index, self._y, self._weights, self._df)
        score, information = self.family.derivatives(index, self._y)
        if refresh:
            self.curvature = self._weights * information.clip(_LEAST_CURVATURE * information.mean())
            for block in self.blocks:
                block.is_weighed = False
        self.slope = self._weights * score + self.curvature * (index - self.index)

    def sweep(self, refresh: bool = False) -> None:
        """Update each block in turn, then the constant, and then the blocks' priors."""
        evidence, before, scale = defaultdict(list), self.index.copy(), self.family.scale
        self._df = 1.0
        for block in self.blocks:
            if not block.is_weighed:
                block.weigh(self.curvature)
            log_factors, means = block.posteriors(self.slope, self.grid)
            evidence[block.kind].append(log_factors)
            shares = _shares(log_factors + self._log_priors.get(block.kind, 0.0))
            step = shares @ means - block.params
            block.params += self._move(block.features @ step) * step
            self._df += shares @ block.degrees_of_freedom(self.grid)
        shift = self.slope.sum() / (self.curvature.sum() + scale**-2)
        self.constant += self._move(np.full(len(self.index), shift)) * shift
        for kind, found in evidence.items():
            self._log_priors[kind] = _learn_prior(np.vstack([*found, *self.left_out.get(kind, ())]))
        # Where the index has moved far, the old curvature could send the next step astray.
        self.approximate_at(self.index, refresh or np.std(self.index - before) > 0.25 * scale)

    def _move(self, change: np.ndarray) -> float:
        """Move the index by a share of `change`, and return the share.

        It is halved while the rows that move far gain much less than the expansion predicts.
        """
        far, share = np.flatnonzero(abs(change) > self._far), 1.0
        if len(far):
            y, index, moves = self._y[far], self.index[far], change[far]
            before, size = self.family.log_likelihoods(index, y), self.curvature @ change**2 + 1
            while share * abs(moves).max() > self._far:
                step = share * moves
                predicted = step @ (self.slope[far] - self.curvature[far] * step / 2)
                gains = self.family.log_likelihoods(index + step, y) - before
                if predicted - self._weights[far] @ gains < share * size / 4:
                    break
                share /= 2
        self.index += share * change
        self.slope -= share * self.curvature * change
        if len(far):
            self.approximate_at(self.index, refresh=False)
        return share


def _shares(logs: np.ndarray) -> np.ndarray:
    odds = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def _learn_prior(log_factors: np.ndarray) -> np.ndarray:
    """The log prior on the grid, by EM. Two pseudo-blocks steady it: one uniform, one at zero."""
    factors, size = _shares(log_factors), log_factors.shape[1]
    prior, pseudo = np.ones(size), 1 / size + (np.arange(size) == 0)
    for _ in range(25):
        prior = pseudo + prior * (1 / (factors @ prior) @ factors)
    return np.log(prior)
