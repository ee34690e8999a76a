"""Trees as plain arrays. Kernels check no index, so each that they will follow is checked here."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ..design import Column
from ..engine.trees import ANY_VALUE, NODE, Trees
from .fields import Fields, Record

_MAX_DAYS = 10_000 * 366


def write_trees(batches: Sequence[Trees], columns: Sequence[Column]) -> Record:
    """The trees of all batches, one after another. `columns` are the splitting ones."""
    n_words = _words_by_column(columns)
    parts = [_plain_arrays(trees, n_words) for trees in batches]
    arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return {"batch_sizes": np.array([trees.n_trees for trees in batches], np.int64), **arrays}


def read_trees(fields: Fields, columns: Sequence[Column]) -> list[Trees]:
    n_nodes = len(left := fields.array("left", "u4", None))
    roots = _starts(fields, "tree_sizes", n_nodes)
    first_trees = _starts(fields, "batch_sizes", len(roots) - 1)
    splits = np.flatnonzero(left > 0)
    children = _children(fields, left, splits, roots)
    column = fields.array("column", "u2", n_nodes)[splits]
    threshold = fields.array("threshold", "f8", n_nodes)[splits]
    fields.require((column < len(columns)).all(), "splits on a column that does not exist")
    _check_cuts(fields, columns, column, threshold)

    nodes = np.zeros(n_nodes, NODE)
    nodes["left"], nodes["threshold"] = np.arange(n_nodes), np.inf
    nodes["left"][splits], nodes["column"][splits] = children, column
    nodes["threshold"][splits] = np.minimum(threshold, ANY_VALUE)
    nodes["missing_right"][splits] = fields.array("missing_right", "?", n_nodes)[splits] != 0
    n_words = _words_by_column(columns)[column]
    nominal, first_words = splits[n_words > 0], np.append(0, n_words[n_words > 0].cumsum())
    nodes["nominal"][nominal] = True
    level_sets = fields.array("right_levels", "u8", int(first_words[-1]))
    draws, gain = fields.array("draws", "u4", n_nodes), fields.array("gain", "f4", n_nodes)
    fields.require(draws.all(), "has an empty node")

    def batch(own_roots: np.ndarray) -> Trees:
        start, stop = own_roots[[0, -1]]
        first, last = np.searchsorted(nominal, [start, stop])
        own, words = nodes[start:stop], first_words[first : last + 1]
        own["left"] -= np.uint32(start)
        nodes["threshold"][nominal[first:last]] = words[:-1] - words[0]
        own_sets = level_sets[words[0] : words[-1]]
        return Trees(own_roots - start, own, own_sets, draws[start:stop], gain[start:stop])

    return [batch(roots[first : last + 1]) for first, last in pairwise(first_trees)]


def _words_by_column(columns: Sequence[Column]) -> np.ndarray:
    """The 64-bit words in which a split on each column marks its levels."""
    return np.array([c.nominal * -(-len(c.levels or ()) // 64) for c in columns], np.int64)


def _plain_arrays(trees: Trees, words_by_column: np.ndarray) -> dict[str, np.ndarray]:
    nodes, sizes, is_leaf = trees.nodes, np.diff(trees.roots), trees.is_leaf
    nominal = nodes[np.flatnonzero(is_nominal := nodes["nominal"] > 0)]
    n_words = words_by_column[nominal["column"]]
    # The engine's sets may be longer, or in another order.
    shifts = nominal["threshold"].astype(np.int64) - (n_words.cumsum() - n_words)
    threshold = np.where(is_leaf | is_nominal, 0.0, nodes["threshold"])
    threshold[threshold == ANY_VALUE] = np.inf
    return {
        "tree_sizes": sizes,
        "left": (nodes["left"] - trees.roots[:-1].astype("u4").repeat(sizes)) * ~is_leaf,
        "column": nodes["column"].astype("u2"),
        "threshold": threshold,
        "missing_right": nodes["missing_right"] > 0,
        "right_levels": trees.level_sets[shifts.repeat(n_words) + np.arange(n_words.sum())],
        "draws": trees.draws,
        "gain": trees.gain,
    }


def _starts(fields: Fields, name: str, total: int) -> np.ndarray:
    """Where each of some parts starts, and where the last ends, from their sizes."""
    sizes = fields.array(name, "i8", None)
    in_range = len(sizes) and ((sizes > 0) & (sizes <= total)).all()
    fields.require(in_range and sizes.sum() == total < 2**31, f"has {name} that do not add up")
    return np.append(0, sizes.cumsum())


def _children(
    fields: Fields, left: np.ndarray, splits: np.ndarray, roots: np.ndarray
) -> np.ndarray:
    """The left child of each split, among all nodes."""
    n_splits = np.diff(np.searchsorted(splits, roots))  # in each tree
    children = roots[:-1].repeat(n_splits) + left[splits]
    inside = (children > splits) & (children < (roots[1:] - 1).repeat(n_splits))
    fields.require(inside.all(), "has a child that is outside its tree, or before its parent")
    reached = np.zeros(len(left), bool)
    reached[roots[:-1]] = reached[children] = reached[children + 1] = True
    each_once = reached.all() and len(roots) - 1 + 2 * len(splits) == len(left)
    fields.require(each_once, "has a node with no parent, or with several")
    return children


def _check_cuts(
    fields: Fields, columns: Sequence[Column], column: np.ndarray, threshold: np.ndarray
) -> None:
    fields.require((threshold > -np.inf).all(), "has a threshold that is not a number")
    cuts = threshold < ANY_VALUE
    for j in np.flatnonzero(np.bincount(column)).tolist():
        fields.require(not columns[j].empty, "splits on a column that has no values")
        # Beyond this, a cut has no date to be shown as.
        if columns[j].kind in ("date", "duration"):
            reach = abs(threshold[cuts & (column == j)]).max(initial=0)
            fields.require(reach < _MAX_DAYS, "cuts outside the calendar")
    keeps_missing = any(one.keeps_missing for one in columns)
    fields.require(keeps_missing or cuts.all(), "splits off missing values, but keeps none")
