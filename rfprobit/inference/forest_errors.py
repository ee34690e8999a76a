"""Standard errors of a forest's predictions and plug-in effects, from enough trees."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..engine.prediction.outputs import tree_outputs
from ..engine.prediction.walk import find_leaves, is_complete
from ..engine.threads import spans
from ..errors import InputError
from ..learners.batches import Batch
from ..learners.data import Data
from ..learners.forest.forest import Forest
from .crossfit import Term
from .forest_predictions import Changed
from .jackknife import Resamples, Variance, jackknife, resamples, tree_cap, trees_needed

_TRIAL_TREES, _TRIAL_ROWS = 1000, 200
_MOST_VALUES = 2**26  # trees times predictions held at once


class TreeCount(NamedTuple):
    n_trees: int
    capped: bool  # whether the noise is still well above what is wanted


def forest_resamples(forest: Forest, data: Data, n_trees: int) -> Resamples:
    sampler = data.sampling.sampler(forest.settings.rsampling)
    if sampler.share < 1 and sampler.n_draws == sampler.n_units:
        raise InputError(
            "Every tree drew the whole sample. Standard errors need a smaller rsampling."
        )
    return resamples(sampler, forest.settings.seed, n_trees)


def count_trees(forest: Forest, data: Data, outputs: Sequence[int], method: str) -> TreeCount:
    """How many trees the standard errors need. It depends on the fit alone."""
    rng = np.random.default_rng(forest.settings.seed)
    rows = np.sort(rng.choice(data.n_rows, min(_TRIAL_ROWS, data.n_rows), replace=False))
    fitted, cap = forest.settings.n_trees, tree_cap(data.n_rows)
    n_trial = max(fitted, min(_TRIAL_TREES, cap // 4))
    trial = prediction_variance(
        forest, data, data.x.take(rows, axis=1), rows, outputs, method, n_trial
    )
    needed = trees_needed(trial, forest_resamples(forest, data, n_trial), method)
    n_trees = max(n_trial, int(min(needed, cap)))
    return TreeCount(n_trees, needed > 2 * n_trees)


def prediction_variance(
    forest: Forest,
    data: Data,
    x: np.ndarray,
    own_rows: np.ndarray | None,
    outputs: Sequence[int],
    method: str,
    n_trees: int,
) -> Variance:
    """The variance of `outputs` for each row of `x`, as [row, output].

    If these are the sample's `own_rows`, each uses only the trees that left it out.
    """
    samples, complete = forest_resamples(forest, data, n_trees), is_complete(x)

    def variance_of(span: slice) -> Variance:
        block = np.ascontiguousarray(x[:, span])
        values = np.empty((n_trees, block.shape[1], len(outputs)))

        def predict(forest: Forest, batch: Batch) -> None:
            counts = None
            if own_rows is not None:
                counts = forest.counts(data, batch.span).take(own_rows[span], axis=1)
            leaves = find_leaves(batch.trees, block, counts, complete)
            predictor = forest.predictor(batch, block)
            tree_outputs(predictor, leaves, np.array(outputs), values[batch.span])

        forest.for_each_batch(predict, data, n_trees)
        return jackknife(values.reshape(n_trees, -1), samples, method)

    n_blocks = 1 + x.shape[1] * len(outputs) * n_trees // _MOST_VALUES
    parts = list(map(variance_of, spans(x.shape[1], n_blocks)))
    fields = ([part[k] for part in parts] for k in range(len(Variance._fields)))
    return Variance(*(np.concatenate([[], *field]).reshape(-1, len(outputs)) for field in fields))


def effects_covariance(
    forest: Forest,
    data: Data,
    rows: Data,
    outputs: Sequence[int],
    method: str,
    n_trees: int,
    terms: Sequence[Term],
    n_effects: int,
) -> np.ndarray:
    """The jackknife of each tree's linearised part in plug-in effects over `rows`."""
    by_tree = np.zeros((n_trees, n_effects))

    @np.errstate(invalid="ignore")
    def linearise(forest: Forest, batch: Batch) -> None:
        leaves = find_leaves(batch.trees, rows.x, complete=rows.complete)
        found = np.empty((*leaves.shape, len(outputs)))
        for columns, effects, weights in terms:
            tree_outputs(
                *Changed(rows, columns).in_batch(forest, batch, leaves), np.array(outputs), found
            )
            by_tree[batch.span, effects] += np.einsum("bik,gik->bgk", found, weights).reshape(
                len(found), -1
            )

    forest.for_each_batch(linearise, data, n_trees)
    by_tree = np.nan_to_num(by_tree, posinf=0, neginf=0)  # such effects are not reported
    own_noise = np.atleast_2d(np.cov(by_tree.T, ddof=0)) / forest.settings.n_trees
    variance = jackknife(by_tree, forest_resamples(forest, data, n_trees), method, full=True)
    return _positive(variance) + own_noise


def _positive(variance: Variance) -> np.ndarray:
    """Positive variances, with the nearest correlations that a covariance matrix can have."""
    diagonal = variance._replace(raw=np.diag(variance.raw)).positive
    sd = np.sqrt(diagonal)
    correlation = np.nan_to_num(variance.raw / np.maximum(np.outer(sd, sd), 1e-300))
    np.fill_diagonal(correlation, 1)
    eigenvalues, vectors = np.linalg.eigh(correlation)
    correlation = vectors * np.maximum(eigenvalues, 1e-3) @ vectors.T
    sd /= np.sqrt(np.diag(correlation))
    return correlation * np.outer(sd, sd)
