"""Where rows land when some of their columns are changed.

A row can change leaf only below the first node on its path that tests a changed column, so only
those rows are walked again, and only from there.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..compiling.intrinsics import choose, no_unrolling, unsigned
from ..compiling.jit import inlined, kernel
from ..resample import random_below
from ..trees import Trees
from .outputs import row_loss
from .walk import Walkers, descend, list_out_of_bag, usual_depth, walkers

_NONE = -1


class _Scratch(NamedTuple):
    is_changed: np.ndarray  # for each column
    n_splitting: int  # later columns are regressors, whose change moves every prediction
    entry: np.ndarray  # for each node, the first node above it that tests a changed column
    rows: np.ndarray
    moved: np.ndarray
    at: np.ndarray
    walkers: Walkers


def _scratch(trees: Trees, x: np.ndarray, n_splitting: int, complete: bool) -> _Scratch:
    return _Scratch(
        is_changed=np.zeros(len(x), bool),
        n_splitting=n_splitting,
        entry=np.empty(len(trees.nodes), np.int32),
        rows=np.empty(x.shape[1] + 1, np.uint32),
        moved=np.empty(x.shape[1] + 1, np.uint32),
        at=np.empty(x.shape[1], np.int32),
        walkers=walkers(complete),
    )


@inlined
def _list_moved(
    trees: Trees, tree: int, rows: np.ndarray, leaves: np.ndarray, scratch: _Scratch
) -> int:
    """List the `rows` that meet a changed column, and count them. `scratch.at` says where."""
    entry, root = scratch.entry, trees.roots[tree]
    entry[root] = _NONE
    for here in range(unsigned(root), unsigned(trees.roots[tree + 1])):
        node = trees.nodes[here]
        splits = node.left != here
        enters = (entry[here] == _NONE) & scratch.is_changed[node.column] & splits
        below = np.int32(here) if enters else entry[here]
        entry[node.left] = entry[node.left + np.uint32(splits)] = below
    n_moved, moves_all = unsigned(0), False
    for is_changed in scratch.is_changed[scratch.n_splitting :]:
        moves_all |= is_changed
    for row in rows:
        leaf = leaves[row]
        start = entry[np.uint32(leaf)]
        scratch.at[row] = choose(start != _NONE, start, leaf)
        scratch.moved[n_moved] = row
        n_moved += unsigned((start != _NONE) | moves_all)
    return n_moved


def changed_leaves(
    trees: Trees,
    x: np.ndarray,
    n_splitting: int,
    columns: Collection[int],
    complete: bool,
    leaves: np.ndarray,
) -> np.ndarray:
    """The leaves of the rows of `x`, which had `leaves` before its `columns` were changed."""
    scratch, out = _scratch(trees, x, n_splitting, complete), leaves.copy()
    scratch.is_changed[list(columns)] = True
    _change_leaves(trees, x, scratch, out)
    return out


@kernel
def _change_leaves(trees: Trees, x: np.ndarray, scratch: _Scratch, leaves: np.ndarray) -> None:
    for tree in range(len(leaves)):
        rows = scratch.rows[: list_out_of_bag(leaves[tree], scratch.rows)]
        moved = scratch.moved[: _list_moved(trees, tree, rows, leaves[tree], scratch)]
        descend(trees, x, moved, scratch.at, scratch.walkers, usual_depth(trees, tree) // 2)
        for row in moved:
            leaves[tree, row] = scratch.at[row]


class Changes(NamedTuple):
    """Change c replaces `columns[i]` by `other[sources[i]]` for i in range(*bounds[c : c + 2])."""

    other: np.ndarray
    bounds: np.ndarray
    columns: np.ndarray
    sources: np.ndarray


def one_change(columns: Sequence[int], values: np.ndarray) -> Changes:
    return Changes(values, np.array([0, len(columns)]), np.array(columns), np.arange(len(columns)))


class Score(NamedTuple):
    """How to judge one tree's predictions."""

    predictor: Callable[[np.ndarray, np.ndarray], Any]  # from the nodes' values and the rows
    n_outputs: int
    loss: Any


class Tested(NamedTuple):
    """The rows on which changes are tried."""

    x: np.ndarray
    n_splitting: int
    complete: bool  # whether no value is missing, before a change or after
    weights: np.ndarray
    parts: np.ndarray  # within which losses are summed
    leaves: np.ndarray


def loss_increases(
    trees: Trees,
    values: np.ndarray,
    score: Score,
    tested: Tested,
    changes: Changes,
    seeds: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """How far each change raises each tree's out-of-bag loss, and the weight of those rows.

    They are [tree, change, part] and [tree, part]. With `seeds`, each tree permutes the
    replacements among its out-of-bag rows.
    """
    totals = np.zeros((trees.n_trees, int(tested.parts.max()) + 1))
    out = np.zeros((trees.n_trees, len(changes.bounds) - 1, totals.shape[1]))
    shown, donors = tested.x.copy(), np.arange(len(tested.weights), dtype=np.uint32)
    judge = score.predictor(values, shown), score.n_outputs, score.loss
    own = (
        _scratch(trees, shown, tested.n_splitting, tested.complete),
        shown,
        donors,
        np.empty(len(donors)),
    )
    _loss_increases(trees, *judge, tested, changes, seeds, *own, out, totals)
    return out, totals


@kernel
def _loss_increases(
    trees: Trees,
    predictor: Any,
    n_outputs: int,
    loss: Any,
    tested: Tested,
    changes: Changes,
    seeds: np.ndarray,
    scratch: _Scratch,
    shown: np.ndarray,
    donors: np.ndarray,
    before: np.ndarray,
    out: np.ndarray,
    totals: np.ndarray,
) -> None:
    weights, parts = tested.weights, tested.parts
    for tree, leaves in enumerate(tested.leaves):
        rows = scratch.rows[: list_out_of_bag(leaves, scratch.rows)]
        for i, row in enumerate(rows):
            totals[tree, parts[row]] += weights[row]
            before[row] = row_loss(predictor, n_outputs, loss, leaves[row], row)
            if len(seeds) > 0:
                partner = rows[random_below(seeds[tree], i, i + 1)]
                donors[row] = donors[partner]
                donors[partner] = row
        for change in range(out.shape[1]):
            first, last = changes.bounds[change], changes.bounds[change + 1]
            for column in changes.columns[first:last]:
                scratch.is_changed[column] = True
            moved = scratch.moved[: _list_moved(trees, tree, rows, leaves, scratch)]
            for i in range(first, last):
                values, other = shown[changes.columns[i]], changes.other[changes.sources[i]]
                for row in moved:
                    no_unrolling()
                    values[row] = other[donors[row]]
            descend(trees, shown, moved, scratch.at, scratch.walkers, usual_depth(trees, tree) // 2)
            for row in moved:
                after = row_loss(predictor, n_outputs, loss, scratch.at[row], row)
                out[tree, change, parts[row]] += weights[row] * (after - before[row])
            for column in changes.columns[first:last]:
                scratch.is_changed[column] = False
                for row in moved:
                    no_unrolling()
                    shown[column, row] = tested.x[column, row]
