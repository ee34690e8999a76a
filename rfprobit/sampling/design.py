"""Independent rows or clusters, with or without sampling weights."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..engine.resample import Sampler


@dataclass(frozen=True, eq=False)
class SamplingDesign:
    """The independent *units* are the clusters, or else the rows.

    Scores are arrays whose last axis runs over the rows. They already include the weights.
    """

    n_rows: int
    given_weights: np.ndarray | None = None  # with a mean of one
    clusters: np.ndarray | None = None  # each row's, numbered from 0

    @cached_property
    def weights(self) -> np.ndarray:
        return np.ones(self.n_rows) if self.given_weights is None else self.given_weights

    @cached_property
    def n_units(self) -> int:
        return self.n_rows if self.clusters is None else int(self.clusters.max(initial=-1)) + 1

    @property
    def units(self) -> np.ndarray:
        """Each row's unit."""
        return np.arange(self.n_rows) if self.clusters is None else self.clusters

    @property
    def units_name(self) -> str:
        return "rows" if self.clusters is None else "clusters"

    @property
    def df(self) -> float:
        """The degrees of freedom of `covariance`. Without clusters, tests use the normal."""
        return np.inf if self.clusters is None else self.n_units - 1

    def totals(self, scores: np.ndarray) -> np.ndarray:
        """The scores summed within each unit."""
        if self.clusters is None:
            return scores
        sums = [np.bincount(self.clusters, one) for one in scores.reshape(-1, self.n_rows)]
        return np.reshape(sums, (*scores.shape[:-1], self.n_units))

    def covariance(self, scores: np.ndarray, n_params: int = 1) -> np.ndarray:
        """The covariance of the sums of centred `scores`, given as [statistic, row].

        The small-sample factor is Stata's, G / (G - 1) * (n - 1) / (n - k), for G units and n
        rows. k is 1 for a mean, and the number of coefficients for least squares. One unit gives
        NaN.
        """
        totals, n_units, n_rows = self.totals(scores), self.n_units, self.n_rows
        factor = n_units * (n_rows - 1) / ((n_units - 1) * (n_rows - n_params) or np.nan)
        return factor * (totals @ totals.T)

    def variance(self, scores: np.ndarray) -> float:
        """`covariance` for one statistic."""
        return float(self.covariance(scores[None])[0, 0])

    def design_effect(self, residuals: np.ndarray) -> float:
        """How many times noisier a weighted, clustered mean is than one of independent rows."""
        weighted = self.weights * residuals
        plain = weighted @ residuals
        return max(1.0, np.sum(self.totals(weighted) ** 2) / plain) if plain > 0 else 1.0

    def shuffled(self, seed: int | np.random.Generator) -> np.ndarray:
        """For each row, its unit's place in a random order. Saved files rely on this draw."""
        return np.random.default_rng(seed).permutation(self.n_units)[self.units]

    def folds(
        self, n_folds: int, seed: int | np.random.Generator, spread: np.ndarray | None = None
    ) -> list[np.ndarray]:
        """The rows of each fold, which holds whole units. Saved files rely on this draw.

        `spread` is a mask of units that are dealt evenly among the folds.
        """
        places = np.random.default_rng(seed).permutation(self.n_units)
        if spread is not None:
            places = np.argsort(np.lexsort([places, spread]))
        fold = (places % n_folds)[self.units]
        return [np.flatnonzero(fold == k) for k in range(min(n_folds, self.n_units))]

    def sampler(self, share: float) -> Sampler:
        """Draws the counts of each tree's resample: the bootstrap, or that share of the units."""
        return Sampler(self.n_units, share, self.clusters)

    def on_rows(self, rows: np.ndarray) -> Self:
        """The design of the rows at these positions. Their weights are not scaled again."""
        weights, clusters = self.given_weights, self.clusters
        return replace(
            self,
            n_rows=len(rows),
            given_weights=None if weights is None else weights[rows],
            clusters=None
            if clusters is None
            else np.unique(clusters[rows], return_inverse=True)[1],
        )

    def with_weights(self, weights: np.ndarray | None) -> Self:
        return replace(self, given_weights=weights)
