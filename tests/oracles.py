"""Slow, plain versions of what the engine does, written with numpy and scipy alone."""

from functools import cache
from itertools import combinations

import numpy as np
from scipy import optimize, stats

LAWS = {"probit": stats.norm, "logit": stats.logistic, "cloglog": stats.gumbel_l}


def best_index(n1, n0, link, penalty, kind, center=0.0):
    """The maximiser of the penalised likelihood, as the root of its first-order condition."""
    law = LAWS[link]

    def slope(b):
        log_pdf = law.logpdf(b)
        return n1 * np.exp(log_pdf - law.logcdf(b)) - n0 * np.exp(log_pdf - law.logsf(b))

    if kind == "l1" and abs(slope(center)) <= penalty:
        return center
    side = np.sign(slope(center))

    def condition(b):
        return slope(b) - (2 * penalty * (b - center) if kind == "l2" else side * penalty)

    return optimize.brentq(condition, -45, 6 if link == "cloglog" else 45, xtol=1e-13)


def likelihoods(n1, n0, link, penalty, kind, center=0.0):
    """The maximised penalised likelihood of many nodes, by golden-section search."""
    log_cdf, log_sf = _logs(link)

    def value(b):
        return n1 * log_cdf(b) + n0 * log_sf(b) - penalty * abs(b - center) ** int(kind[1])

    low, high = np.full(np.shape(n1), -20.0), np.full(np.shape(n1), 20.0)
    for _ in range(62):
        a, b = high - 0.618 * (high - low), low + 0.618 * (high - low)
        rising = value(a) < value(b)
        low, high = np.where(rising, a, low), np.where(rising, high, b)
    return value((low + high) / 2)


@cache
def _logs(link):
    # The laws' own functions, without the argument checks that make them slow.
    if link == "cloglog":
        return lambda b: np.log(-np.expm1(-np.exp(b))), lambda b: -np.exp(b)
    return LAWS[link]._logcdf, LAWS[link]._logsf


def all_splits(values, nominal):
    """A mask of the rows on the left, for every way to split a column."""
    distinct = np.unique(values)
    if not nominal:
        return values <= distinct[:-1, None]
    subsets = [s for size in range(1, len(distinct)) for s in combinations(distinct, size)]
    return np.array([np.isin(values, s) for s in subsets], bool).reshape(-1, len(values))


def rows_in_nodes(tree, data):
    """A mask of the rows of `data` in each node of a tree's frame."""
    masks = {1: np.ones(len(data), bool)}
    for node, row in tree[~tree.is_leaf].iterrows():
        values = data[row.variable[2:-1] if row.variable.startswith("C(") else row.variable]
        by_level = isinstance(row.left_levels, tuple)
        left = (values.isin(row.left_levels) if by_level else values <= row.threshold).to_numpy()
        masks[row.left], masks[row.right] = masks[node] & left, masks[node] & ~left
    return masks


def tree_values(tree, data, column="value"):
    """What a tree's frame predicts for each row."""
    masks, values = rows_in_nodes(tree, data), np.full(len(data), np.nan)
    for node in tree.index[tree.is_leaf]:
        values[masks[node]] = tree.loc[node, column]
    return values


def in_bag(results):
    """The count of each row (a column) in each tree's sample."""
    settings = results._fit.learner.settings
    counts = results._frame.data.sampling.sampler(settings.rsampling).counts(settings.seeds.sample)
    return counts.astype(float)
