"""Variances from a forest's own resamples.

The jackknife-after-bootstrap and the infinitesimal jackknife (Efron 2014; Sexton and Laake 2009;
Wager, Hastie and Efron 2014), less their Monte Carlo noise, and then made positive.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from ..engine.resample import Sampler, tree_seeds
from ..engine.threads import spans

METHODS = {"jab": "jackknife-after-bootstrap", "ij": "infinitesimal jackknife"}
MAX_TREES, MAX_TREE_ROWS, LEAST_CAP = 20_000, 300_000_000, 1000
WANTED_NOISE = 0.3  # the Monte Carlo standard error of a typical variance, over that variance
_USUAL_RATIO = 0.1  # of a prediction's sampling variance to the variance between trees
_CELLS = 2**24  # in each block of the matrix product
_COUNT_BYTES = 2**28


class Resamples(NamedTuple):
    """The samples of a forest's first `n_trees` trees, which need not have been kept."""

    counts: Callable[[slice], np.ndarray]  # [tree, unit] for a span of the units
    n_trees: int
    n_units: int
    share: float  # that is drawn without replacement; 0 for the bootstrap

    def noise(self, method: str) -> float:
        """What each unit's term gains from Monte Carlo noise, in units of v / B."""
        if method == "ij":
            return (self.share * (1 - self.share) if self.share else 1 - 1 / self.n_units) / (
                1 - self.share
            ) ** 2
        left_out = 1 - self.share if self.share else (1 - 1 / self.n_units) ** self.n_units
        return (1 - left_out) / left_out


def resamples(sampler: Sampler, seed: int, n_trees: int) -> Resamples:
    seeds = tree_seeds(seed, n_trees).sample

    def counts(units: slice) -> np.ndarray:
        parts = spans(n_trees, 1 + n_trees * sampler.n_units // _CELLS)
        return np.vstack([sampler.unit_counts(seeds[part])[:, units].copy() for part in parts])

    share = 0.0 if sampler.share == 1 else sampler.n_draws / sampler.n_units
    return Resamples(counts, n_trees, sampler.n_units, share)


class Variance(NamedTuple):
    raw: np.ndarray  # the formula's value, which may be negative
    noise: np.ndarray  # its Monte Carlo standard error
    between_trees: np.ndarray  # v

    @property
    def positive(self) -> np.ndarray:
        """The mean of a normal estimate, given that the truth is not negative."""
        z = self.raw / np.where(self.noise > 0, self.noise, 1)
        return self.raw + self.noise * np.sqrt(2 / np.pi) / special.erfcx(-z / np.sqrt(2))


def jackknife(values: np.ndarray, samples: Resamples, method: str, full: bool = False) -> Variance:
    """The variance of each column's mean over the trees; with `full`, `raw` is their covariance.

    `values` is overwritten. NaN marks a tree that a column's mean leaves out.
    """
    n_trees, n_units = samples.n_trees, samples.n_units
    used = ~np.isnan(values)
    n_used = np.maximum(used.sum(axis=0), 1)
    values -= np.fmax.reduce(values, axis=0)  # so that trees which agree give exactly zero
    np.copyto(values, 0, where=~used)
    np.subtract(values, values.sum(axis=0) / n_used, out=values, where=used)
    between = np.einsum("bm,bm->m", values, values) / n_used
    squares = 0.0
    for stretch in spans(n_units, 1 + n_trees * n_units // _COUNT_BYTES):
        counts = samples.counts(stretch)
        for part in spans(counts.shape[1], 1 + counts.shape[1] * max(values.shape) // _CELLS):
            if method == "jab":
                out = counts[:, part] == 0
                scale = np.sqrt(1 - 1 / n_units) / np.maximum(out.sum(axis=0), 1)
            else:
                out, scale = counts[:, part], np.array([1 / n_trees / (1 - samples.share)])
            effects = out.T.astype(np.float64) @ values
            effects *= scale[:, None]
            squares += effects.T @ effects if full else np.einsum("im,im->m", effects, effects)
    each = samples.noise(method) / n_used
    if full:
        raw = squares - n_units * each * (values.T @ values) / n_trees
    else:
        raw = squares * (n_trees / n_used) ** 2 - n_units * each * between
    signal = np.maximum(np.diag(raw) if full else raw, 0)
    noise = np.sqrt(each * between) * np.sqrt(2 * n_units * each * between + 4 * signal)
    return Variance(raw, noise, between)


def trees_needed(trial: Variance, samples: Resamples, method: str) -> float:
    """The trees that bring the noise down to WANTED_NOISE, judged from a trial at several rows."""
    varies = trial.between_trees > 0
    if not varies.any():
        return 0.0
    between = trial.between_trees[varies]
    # The rows' errors are correlated, so pooling them gains less than their number suggests.
    noise = np.mean(trial.noise[varies] / between) / np.sqrt(min(varies.sum(), 25))
    ratio = Variance(np.mean(trial.raw[varies] / between), noise, between).positive
    if noise > _USUAL_RATIO:  # the trial tells nothing, and its noise alone would pass for variance
        ratio = np.minimum(ratio, _USUAL_RATIO)
    # Solve 2 n u^2 + 4 u = WANTED_NOISE^2 for u = (noise a unit) / (B ratio).
    u = (np.sqrt(4 + 2 * samples.n_units * WANTED_NOISE**2) - 2) / (2 * samples.n_units)
    return float(samples.noise(method) / (u * ratio))


def tree_cap(n_rows: int) -> int:
    return max(LEAST_CAP, min(MAX_TREES, MAX_TREE_ROWS // n_rows))
