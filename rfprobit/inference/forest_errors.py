"""Standard errors of a forest's predictions and plug-in effects, from as many trees as they need."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..engine.outputs import tree_outputs
from ..engine.threads import spans
from ..engine.walk import find_leaves
from ..errors import InputError
from ..learners.data import Data
from ..learners.forest import Batch, Forest
from .jackknife import Resamples, Variance, jackknife, resamples, tree_cap, trees_needed

_TRIAL_TREES, _TRIAL_ROWS = 1000, 200
_MOST_VALUES = 2**26  # trees times predictions held at once


class TreeCount(NamedTuple):
    n_trees: int
    capped: bool  # whether the noise is still well above what is wanted


def forest_resamples(forest: Forest, data: Data, n_trees: int) -> Resamples:
    sampler = data.sampler(forest.settings.rsampling)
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
    samples, parts = forest_resamples(forest, data, n_trees), []
    for span in spans(x.shape[1], 1 + x.shape[1] * len(outputs) * n_trees // _MOST_VALUES):
        block = np.ascontiguousarray(x[:, span])
        values = np.empty((n_trees, block.shape[1], len(outputs)))

        def predict(
            forest: Forest,
            batch: Batch,
            span: slice = span,
            block: np.ndarray = block,
            values: np.ndarray = values,
        ) -> None:
            counts = (
                None
                if own_rows is None
                else forest.counts(data, batch.span).take(own_rows[span], axis=1)
            )
            leaves = find_leaves(batch.trees, block, slice(0, block.shape[1]), counts)
            tree_outputs(
                forest.predictor(batch, block), leaves, np.array(outputs), values[batch.span]
            )

        forest.for_each_batch(predict, data, n_trees)
        parts.append(jackknife(values.reshape(n_trees, -1), samples, method))
    fields = ([part[k] for part in parts] for k in range(len(Variance._fields)))
    return Variance(*(np.concatenate([[], *field]).reshape(-1, len(outputs)) for field in fields))
