"""The best cut of nodes of every size and spread, which the engine finds in different ways."""

from functools import cache

import numpy as np
import pytest
from oracles import likelihoods
from scipy.special import xlogy

from rfprobit.engine.coding import code_columns
from rfprobit.engine.growing.grower import Grower
from rfprobit.engine.growing.rules import UNLIMITED, Rules
from rfprobit.families import Binary, Multiclass
from rfprobit.learners.data import Data
from rfprobit.learners.forest.binary_choice import BinaryChoice
from rfprobit.learners.forest.classification import Classification
from rfprobit.learners.forest.regression import Regression

N_ROWS = 6000
SIZES = [2, 3, 15, 16, 17, 32, 33, 64, 65, 127, 128, 129, 161, 270, 700, 4000]
PROBIT = ("probit", 0.5, "l2", -0.3)


@cache
def columns():
    rng = np.random.default_rng(0)
    smooth = rng.normal(size=(4, N_ROWS))
    return np.array(
        [
            smooth[0],
            np.where(rng.random(N_ROWS) < 0.6, smooth[1].round(), smooth[1]),  # heaps
            (smooth[2] * 30).round(),
            np.where(rng.random(N_ROWS) < 0.2, np.nan, smooth[3]),
            rng.integers(0, 7, N_ROWS),
            rng.integers(0, 2, N_ROWS),
        ]
    )


def probit(sums):
    return likelihoods(sums[:, 1], sums[:, 0], *PROBIT)


def squares(sums):
    return sums[:, 1] ** 2 / sums[:, 0]


def gini(sums):
    return (sums**2).sum(axis=1) / sums.sum(axis=1)


def entropy(sums):
    return xlogy(sums, sums / sums.sum(axis=1, keepdims=True)).sum(axis=1)


def problem(score, n_classes, rng):
    """The outcome, the target, and what each row adds to the sums that `score` takes."""
    latent = (
        rng.normal(size=N_ROWS) + np.sin(2 * np.nan_to_num(columns())).T @ rng.normal(size=6) / 4
    )
    if score is squares:
        y = np.exp(latent)
        return y, Regression(6), np.c_[np.ones(N_ROWS), y]
    y = np.digitize(latent, np.quantile(latent, np.sort(rng.uniform(0.1, 0.95, n_classes - 1))))
    if score is probit:
        return 1.0 * y, BinaryChoice(Binary(PROBIT[0]), *PROBIT[1:]), np.eye(2)[y]
    factors = rng.uniform(0.5, 2, n_classes)
    target = Classification(score.__name__, Multiclass(1 - np.eye(n_classes), None, factors))
    return 1.0 * y, target, np.diag(factors)[y]


def left_sums(values, parts, counts, minleaf):
    """Of every admissible cut, with the missing values on either side."""
    for missing in {-np.inf, np.inf} if np.isnan(values).any() else {0}:
        order = np.argsort(filled := np.where(np.isnan(values), missing, values))
        draws = np.cumsum(counts[order])[:-1]
        differs = filled[order][1:] > filled[order][:-1]
        admissible = differs & (np.minimum(draws, counts.sum() - draws) >= minleaf)
        yield np.cumsum(parts[order], axis=0)[:-1][admissible]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("minleaf", [1, 7])
@pytest.mark.parametrize(
    ("score", "n_classes"), [(probit, 2), (squares, 0), (gini, 4), (gini, 25), (entropy, 3)]
)
def test_the_root_gets_the_best_cut(score, n_classes, minleaf, weighted):
    rng, n_checked = np.random.default_rng([n_classes, minleaf, weighted]), 0
    y, target, each = problem(score, n_classes, rng)
    weights = rng.lognormal(size=N_ROWS) if weighted else None
    for used in [[0], [1], [2], [3], [4], [5], range(6)]:
        data = Data.of(columns()[used], y, np.zeros(len(used), int), weights)
        rules = Rules(len(used), 2, minleaf, 1, UNLIMITED, len(used))
        grow = Grower(code_columns(data.x, data.n_levels, None, 1), target.criterion(data), rules)
        for size in rng.choice(SIZES, 6, replace=False) if score is probit else SIZES:
            rows, counts = rng.choice(N_ROWS, size, replace=False), np.zeros((1, N_ROWS), np.uint8)
            counts[0, rows] = drawn = rng.integers(1, 3, size)
            trees, _ = grow(counts, rng.integers(2**63, size=1).astype(np.uint64))
            parts, x = each[rows] * (drawn * data.weights[rows])[:, None], data.x[:, rows]
            lefts = np.vstack([s for values in x for s in left_sums(values, parts, drawn, minleaf)])
            assert (len(trees.nodes) > 1) == (len(lefts) > 0 and np.ptp(y[rows]) > 0)
            if len(trees.nodes) > 1:
                root = trees.nodes[0]
                values = x[root["column"]]
                right = np.where(
                    np.isnan(values), root["missing_right"], values > root["threshold"]
                )
                assert trees.draws[2] == drawn @ right
                lefts = np.vstack([(1 - right) @ parts, lefts])
                scores = score(lefts) + score((parts.sum(axis=0) - lefts).clip(min=0))
                assert scores[0] == pytest.approx(scores.max(), abs=1e-7)
                n_checked += 1
    assert n_checked > 20


@pytest.mark.parametrize("n_levels", [3, 40, 1500])
def test_levels_are_cut_in_the_order_of_their_means(n_levels):
    rng = np.random.default_rng(n_levels)
    levels, y = rng.permutation(N_ROWS) % n_levels, rng.normal(size=N_ROWS)
    data = Data.of(1.0 * levels[None], y, np.array([n_levels]))
    coded, rules = code_columns(data.x, data.n_levels, None, 1), Rules(1, 2, 1, 1, UNLIMITED, 1)
    grow = Grower(coded, Regression(1).criterion(data), rules)
    trees, _ = grow(np.ones((1, N_ROWS), np.uint8), np.ones(1, np.uint64))
    sums = np.c_[np.bincount(levels), np.bincount(levels, y)]
    order = np.argsort(sums[:, 1] / sums[:, 0])
    lefts = np.cumsum(sums[order], axis=0)[:-1]
    best = np.argmax(squares(lefts) + squares(sums.sum(axis=0) - lefts))
    assert set(np.flatnonzero(trees.right_levels(0, n_levels))) == set(order[best + 1 :])
