"""Choosing the honest tree from the pruning sequence."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from ...engine.resample import tree_seeds
from ...engine.threads import in_order
from ..data import Data
from .cart import GrownTree

Grow = Callable[[np.ndarray], GrownTree]


class Assessment(NamedTuple):
    """A tree, and the estimated risk of each subtree in its sequence."""

    tree: GrownTree
    test_risk: np.ndarray  # NaN where nothing was held out
    test_se: np.ndarray
    test: np.ndarray | None = None  # a mask of the test sample

    def choose(self, rule: float) -> int:
        """The smallest subtree within `rule` standard errors of the best."""
        risk = self.tree.sequence.risk if np.isnan(self.test_risk[0]) else self.test_risk
        slack = 1e-12 * risk[0]  # rounding must not prefer a larger tree
        best = np.argmax(risk <= risk.min() + slack)
        return int(np.argmax(risk <= risk[best] + rule * self.test_se[best] + slack))


def by_test_sample(data: Data, grow: Grow, n_learning: int, seed: int) -> Assessment:
    test = data.sampling.shuffled(seed) >= n_learning
    tree = grow(~test)
    parts = [(tree, test, tree.sequence.opens)]
    return Assessment(tree, *_held_out_risk(tree, test, parts), test)


def by_cross_validation(data: Data, grow: Grow, n_folds: int, seed: int, n_jobs: int) -> Assessment:
    fold = data.sampling.shuffled(seed) % n_folds

    def grow_without(left_out: int) -> GrownTree:
        tree = grow(fold != left_out)
        _ = tree.strengths  # cached now, so that the threads share the pruning too
        return tree

    trees = in_order(grow_without, range(-1, n_folds), n_jobs, "Folds")
    whole = next(trees)
    # Each subtree stands for the middle of the range of alphas over which it is the best.
    alpha = whole.sequence.alpha
    middles = np.append(np.inf, np.sqrt(alpha[1:]) * np.sqrt(alpha[:-1]))
    parts = ((tree, fold == k, tree.opens_at(middles)) for k, tree in enumerate(trees))
    return Assessment(whole, *_held_out_risk(whole, fold >= 0, parts))


def by_bootstrap(data: Data, grow: Grow, n_samples: int, seed: int, n_jobs: int) -> Assessment:
    """Every subtree gets the spread of the risk of the largest tree, regrown on resamples.

    That risk is measured on the original sample: on its own resample a grown-out tree has none.
    """
    everyone = np.arange(data.n_rows)

    def risk(seed: np.ndarray) -> float:
        tree = grow(data.sampling.sampler(1.0).counts(seed)[0])
        return tree.node_losses(everyone)[tree.trees.is_leaf].sum() / data.n_rows

    seeds = list(tree_seeds(seed, n_samples).sample[:, None])
    risks = list(in_order(risk, seeds, n_jobs, "Resamples"))
    whole = grow(np.ones(data.n_rows, np.uint8))
    ones = np.ones(len(whole.sequence.alpha))
    return Assessment(whole, ones * np.nan, ones * np.std(risks, ddof=1))


def _held_out_risk(
    whole: GrownTree, tested: np.ndarray, parts: Iterable[tuple[GrownTree, np.ndarray, np.ndarray]]
) -> tuple[np.ndarray, np.ndarray]:
    """Each subtree's mean error and its standard error, from (tree, held-out rows, opens)."""
    data, n_steps = whole.data, len(whole.sequence.alpha)
    score = whole.target.on_rows(data, np.flatnonzero(tested)).error_score(data)
    labels = whole.target.strata(data)
    strata = (
        [tested] if labels is None else [tested & (labels == k) for k in np.unique(labels[tested])]
    )
    sums = np.zeros((len(strata), n_steps, 3))
    for tree, held_out, opens in parts:
        for k, stratum in enumerate(strata):
            rows = np.flatnonzero(held_out & stratum)
            sums[k] += tree.subtree_losses(rows, score, opens, n_steps)
    variance = np.zeros(n_steps)
    for stratum, (total, squares, products) in zip(strata, sums.transpose(0, 2, 1), strict=True):
        weights = data.sampling.totals(data.weights * stratum)
        mean = total / weights.sum()
        variance += squares - 2 * mean * products + mean**2 * np.sum(weights**2)
    weight = data.weights[tested].sum()
    total, se = np.maximum(sums[:, :, 0].sum(axis=0), 0), np.sqrt(np.maximum(variance, 0))
    return total / weight, se / weight
