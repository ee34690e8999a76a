"""Variable importance, tree by tree."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..engine.perturb import Changes, Score, loss_increases, replaceable
from ..learners.data import Data
from ..learners.forest import Batch, Forest


class Variable(NamedTuple):
    """One of the user's variables, as the trees see it."""

    columns: Sequence[int]
    # Where a column also reads other variables: the columns' values once this one is reordered.
    recompute: Callable[[np.ndarray], np.ndarray] | None = None


def permutation_importance(
    forest: Forest, data: Data, variables: Sequence[Variable], score: Score
) -> np.ndarray:
    """The rise in each tree's out-of-bag loss (a row) when each variable is permuted."""
    plain = [v for v, variable in enumerate(variables) if variable.recompute is None]
    columns = np.array([j for v in plain for j in variables[v].columns], np.int64)
    bounds = np.cumsum([0, *(len(variables[v].columns) for v in plain)])
    weights, all_seeds = data.weights, forest.settings.seeds.permutation

    def increases(batch: Batch, leaves: np.ndarray) -> np.ndarray:
        def under(changes: Changes, seeds: np.ndarray) -> np.ndarray:
            replaced = replaceable(data.x, data.n_splitting, changes)
            return loss_increases(
                batch.trees, batch.values, score, replaced, weights, leaves, changes, seeds
            )

        seeds, out = all_seeds[batch.span], np.empty((len(leaves), len(variables)))
        out[:, plain] = under(Changes(data.x, bounds, columns, columns), seeds)
        for v, (used, recompute) in enumerate(variables):
            if recompute is not None:  # through the formula, so once for the batch
                other = recompute(np.random.default_rng(seeds[0]).permutation(data.n_rows))
                places = np.array([0, len(used)]), np.array(used), np.arange(len(used))
                out[:, [v]] = under(Changes(other, *places), seeds[:0])
        return out

    return np.vstack(list(forest.map_leaves(increases, data, True, passes=len(variables))))


def gain_importance(forest: Forest, n_columns: int, variables: Sequence[Variable]) -> np.ndarray:
    """The gain a draw of each tree's (a row) splits on each variable.

    A column that reads several variables is shared equally among them.
    """
    gains = []
    for trees in (batch.trees for batch in forest.batches):
        tree = np.repeat(np.arange(trees.n_trees), np.diff(trees.roots))
        cell = tree * n_columns + trees.nodes["column"]
        totals = np.bincount(cell, trees.gain, trees.n_trees * n_columns).reshape(-1, n_columns)
        gains.append(totals / trees.draws[trees.roots[:-1], None])
    readers = np.bincount([j for v in variables for j in v.columns], minlength=n_columns)
    shares = np.vstack(gains) / np.maximum(readers, 1)
    return np.column_stack([shares[:, list(v.columns)].sum(axis=1) for v in variables])
