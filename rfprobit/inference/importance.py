"""Variable importance, tree by tree."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..engine.prediction.perturb import Changes, Score, Tested, loss_increases, one_change
from ..engine.prediction.walk import is_complete
from ..engine.threads import in_order
from ..frame import ModelFrame, Permutable
from ..learners.batches import Batch
from ..learners.boosting.boosting import TreeSum
from ..learners.forest.forest import Forest
from ..sampling import SamplingDesign
from .crossfit import Importance, Learner, Predictions

_N_PARTS = 128
_MOST_COPIED = 2**31  # bytes


def _scope(covers: str) -> str:
    return f"Its standard error covers {covers}, but not refitting on a new sample."


def permutation_importance(forest: Forest, frame: ModelFrame, score: Score) -> Importance:
    """The mean rise in a tree's out-of-bag loss when each variable is permuted.

    Its variance adds that between the trees to that between random parts of the sample.
    """
    data, variables = frame.data, frame.permutables()
    n_copies = max(2, _MOST_COPIED // data.x.nbytes)  # each thread changes its own
    forest = replace(forest, n_jobs=min(forest.n_jobs, n_copies))
    plain = [v for v, variable in enumerate(variables) if variable.recompute is None]
    columns = np.array([j for v in plain for j in variables[v].columns], np.int64)
    bounds = np.cumsum([0, *(len(variables[v].columns) for v in plain)])
    places = data.sampling.shuffled(forest.settings.seed)
    rows = data.weights, (places % _N_PARTS).astype(np.uint8)

    def increases(batch: Batch, leaves: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        def under(changes: Changes, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            complete = data.complete and (changes.other is data.x or is_complete(changes.other))
            tested = Tested(data.x, data.n_splitting, complete, *rows, leaves)
            return loss_increases(batch.trees, batch.values, score, tested, changes, seeds)

        seeds = forest.settings.seeds.permutation[batch.span]
        found, weights = under(Changes(data.x, bounds, columns, columns), seeds)
        out = np.empty((len(leaves), len(variables), weights.shape[1]))
        out[:, plain] = found
        for v, (used, recompute) in enumerate(variables):
            if recompute is not None:  # through the formula, so once for the batch
                other = recompute(np.random.default_rng(seeds[0]).permutation(data.n_rows))
                out[:, [v]] = under(one_change(used, other), seeds[:0])[0]
        some = weights.any(axis=1)
        return (
            out[some].sum(axis=2) / weights[some].sum(axis=1)[:, None],
            out.sum(axis=0),
            weights.sum(axis=0),
        )

    by_tree, by_part, weights = zip(
        *forest.map_leaves(increases, data, True, len(variables), "Importance"), strict=True
    )
    mean, se = _over_trees(np.vstack(by_tree))
    shares = np.sum(weights, axis=0) / (total := np.sum(weights) or np.nan)
    parts = np.sum(by_part, axis=0) / total
    deviations = parts - parts.sum(axis=1)[:, None] * shares
    spread = list(map(SamplingDesign(len(shares)).variance, deviations))
    return Importance(
        mean,
        np.sqrt(se**2 + spread),
        _scope("the randomness of the trees and of the rows that test them"),
    )


def _over_trees(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = values.sum(axis=0) / (len(values) or np.nan)
    squares = np.sum((values - mean) ** 2, axis=0)
    return mean, np.sqrt(squares / (len(values) * (len(values) - 1) or np.nan))


def column_gains(forest: Forest | TreeSum, n_columns: int) -> np.ndarray:
    """The gain for each draw of each tree's (a row) splits on each column."""
    gains = []
    for trees in (batch.trees for batch in forest.batches):
        tree = np.repeat(np.arange(trees.n_trees), np.diff(trees.roots))
        cell = tree * n_columns + trees.nodes["column"]
        totals = np.bincount(cell, trees.gain, trees.n_trees * n_columns).reshape(-1, n_columns)
        gains.append(totals / trees.draws[trees.roots[:-1], None])
    return np.vstack(gains)


def gain_importance(trees: Forest | TreeSum, frame: ModelFrame, covers: str) -> Importance:
    """A column that reads several variables is shared equally among them."""
    n_read = np.maximum([len(column.variables) for column in frame.columns], 1)
    shares = column_gains(trees, len(n_read)) / n_read
    by_tree = np.column_stack([shares[:, own].sum(axis=1) for own in frame.readers.values()])
    return Importance(*_over_trees(by_tree), _scope(covers))


def importance_of_predictions(
    predictions: Predictions,
    frame: ModelFrame,
    losses: Callable[[np.ndarray, np.ndarray], np.ndarray],
    learner: Learner,
) -> Importance:
    """The rise in any learner's out-of-sample loss when each variable is permuted."""
    data = frame.data
    rng, before = np.random.default_rng(learner.seed), losses(predictions.outputs, data.y)
    orders = [rng.permutation(data.n_rows) for _ in range(min(1 + 10_000 // data.n_rows, 10))]

    def rise(variable: Permutable) -> tuple[float, float]:
        used, recompute = variable
        rises = -before
        for order in orders:
            values = recompute(order) if recompute else data.x[list(used)][:, order]
            rises += losses(predictions.under(dict(zip(used, values, strict=True))), data.y) / len(
                orders
            )
        mean = np.average(rises, weights=data.weights)
        return mean, np.sqrt(data.sampling.variance(data.weights * (rises - mean))) / data.n_rows

    mean, se = np.transpose(list(in_order(rise, frame.permutables(), learner.n_jobs, "Importance")))
    return Importance(mean, se, _scope("the rows that test it"))
