"""Splits on columns with missing values, against brute force."""

import numpy as np
import pytest
from oracles import all_splits

from rfprobit.engine.prediction.walk import find_leaves
from rfprobit.learners.cart.cart import grow_tree
from rfprobit.learners.data import Data
from rfprobit.learners.forest.forest import code_data
from rfprobit.learners.forest.regression import Regression


def grown(x, y, n_levels, minleaf=1, max_bins=None):
    data = Data.of(x, y, np.array(n_levels))
    coded, counts = code_data(data, max_bins, 1), np.ones(len(y), int)
    return grow_tree(data, coded, Regression(len(x)), 2, minleaf, counts)


def splits_with_missing(values, nominal):
    missing = np.isnan(values)
    return np.vstack([all_splits(np.where(missing, end, values), nominal) for end in (-99, 99)])


@pytest.mark.parametrize("seed", range(6))
def test_each_split_is_the_best_over_both_directions(seed):
    rng, n, minleaf = np.random.default_rng(seed), 300, 1 + 4 * (seed % 2)
    x = np.array([rng.normal(size=n), rng.integers(6, size=n), rng.integers(4, size=n), np.ones(n)])
    y = x[0] + (x[2] == 1) + rng.normal(size=n)
    gaps = rng.random(x.shape) < 0.25
    x[gaps], y = np.nan, y + rng.normal(size=4) @ gaps
    tree = grown(x, y, [0, 0, 4 * (minleaf == 1), 0], minleaf)
    inside = np.zeros((len(tree.values), n), bool)
    inside[tree.leaves, np.arange(n)] = True
    for node in range(len(inside) - 1, 0, -1):
        inside[tree.parent[node]] |= inside[node]
    assert np.array_equal(inside.sum(axis=1), tree.trees.draws)
    for node in np.flatnonzero(~tree.trees.is_leaf):
        rows = inside[node]
        masks = np.vstack(
            [
                splits_with_missing(v, k > 0)
                for v, k in zip(x[:, rows], tree.data.n_levels, strict=True)
            ]
        )
        masks = masks[np.minimum(masks.sum(axis=1), (~masks).sum(axis=1)) >= minleaf]
        sizes, sums = masks.sum(axis=1), masks @ (y[rows] - y[rows].mean())
        best = np.max(sums**2 * rows.sum() / (sizes * (rows.sum() - sizes)))
        assert tree.trees.gain[node] == pytest.approx(best, rel=1e-5)


@pytest.mark.parametrize("n_levels", [0, 2])
@pytest.mark.parametrize("common", [0, 1])
def test_without_missing_values_in_fitting_they_follow_the_larger_child(n_levels, common):
    values = np.array([common] * 7 + [1 - common] * 3, float)
    tree = grown(values[None], values, [n_levels])
    leaf = find_leaves(tree.trees, np.array([[np.nan]]))[0, 0]
    assert tree.values[leaf, 0] == common


@pytest.mark.parametrize("max_bins", [None, 4])
def test_a_split_can_part_the_missing_from_any_value(max_bins):
    values = np.r_[np.arange(20.0), np.full(5, np.nan)]
    tree = grown(
        np.array([np.full(25, np.nan), values]), np.isnan(values) * 1.0, [0, 0], 1, max_bins
    )
    leaves = find_leaves(tree.trees, np.array([[0, 0, 0], [np.nan, 1e300, -1e300]]))
    assert tree.values[leaves[0], 0].tolist() == [1, 0, 0]
