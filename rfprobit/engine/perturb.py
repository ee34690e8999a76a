"""Where rows land when some of their columns are replaced.

A row can change leaf only below the first node on its path that tests a replaced column, so only
those rows are walked again, and only from there.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .intrinsics import choose, unsigned
from .jit import inlined, kernel
from .outputs import row_loss
from .resample import random_below
from .trees import Trees
from .walk import BLOCK, IN_BAG, descend

KEPT = -1


class Replaced(NamedTuple):
    x: np.ndarray
    other: np.ndarray
    source: np.ndarray  # for each column, the row of `other` that replaces it, or KEPT
    donor: np.ndarray  # for each row, the row whose replacement it gets
    n_splitting: int  # later columns are regressors, whose change moves every prediction

    def read(self, column: int, row: int) -> float:
        source = self.source[column]
        own, given = self.x[column, row], self.other[np.uint32(max(source, 0)), self.donor[row]]
        return choose(source == KEPT, own, given)


class _Scratch(NamedTuple):
    entry: np.ndarray  # for each node, the first node above it that tests a replaced column
    rows: np.ndarray
    changed: np.ndarray
    moving: np.ndarray
    at: np.ndarray
    before: np.ndarray


@inlined
def _walk_again(
    trees: Trees,
    tree: int,
    replaced: Replaced,
    rows: np.ndarray,
    leaves: np.ndarray,
    scratch: _Scratch,
) -> int:
    """Count the `rows` that meet a replaced column; see `scratch.changed` and `scratch.at`."""
    entry, root = scratch.entry, trees.roots[tree]
    entry[root] = KEPT
    for here in range(unsigned(root), unsigned(trees.roots[tree + 1])):
        node = trees.nodes[here]
        splits = node.left != here
        enters = (entry[here] == KEPT) & (replaced.source[node.column] != KEPT) & splits
        below = np.int32(here) if enters else entry[here]
        entry[node.left] = entry[node.left + np.uint32(splits)] = below
    n_changed, moves_all = unsigned(0), False
    for source in replaced.source[replaced.n_splitting :]:
        moves_all |= source != KEPT
    for row in rows:
        leaf = leaves[row]
        start = entry[np.uint32(leaf)]
        scratch.at[row] = choose(start != KEPT, start, leaf)
        scratch.changed[n_changed] = row
        n_changed += unsigned((start != KEPT) | moves_all)
    changed = scratch.changed[:n_changed]
    for start in range(0, len(changed), BLOCK):
        block = changed[start : start + BLOCK]
        for k in range(len(block)):
            scratch.moving[k] = block[k]
        descend(trees, replaced, scratch.moving[: len(block)], scratch.at)
    return len(changed)


def _scratch(trees: Trees, n_rows: int) -> _Scratch:
    return _Scratch(
        entry=np.empty(len(trees.nodes), np.int32),
        rows=np.empty(n_rows + 1, np.uint32),
        changed=np.empty(n_rows + 1, np.uint32),
        moving=np.empty(BLOCK, np.uint32),
        at=np.empty(n_rows, np.int32),
        before=np.empty(n_rows),
    )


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

    predictor: Callable[[np.ndarray, Any], Any]  # from the nodes' values and the rows' source
    n_outputs: int
    loss: Any


def replaceable(x: np.ndarray, n_splitting: int, changes: Changes) -> Replaced:
    """`x` with no change made yet, and each row as its own donor."""
    source, donor = np.full(len(x), KEPT, np.int32), np.arange(x.shape[1], dtype=np.uint32)
    return Replaced(x, changes.other, source, donor, n_splitting)


def loss_increases(
    trees: Trees,
    values: np.ndarray,
    score: Score,
    replaced: Replaced,
    weights: np.ndarray,
    parts: np.ndarray,
    leaves: np.ndarray,
    changes: Changes,
    seeds: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """How far each change raises each tree's out-of-bag loss, and the weight of those rows.

    Both are summed within the `parts` of the rows: [tree, change, part] and [tree, part]. With
    `seeds`, each tree permutes the replacements among its out-of-bag rows.
    """
    totals = np.zeros((trees.n_trees, int(parts.max()) + 1))
    out = np.zeros((trees.n_trees, len(changes.bounds) - 1, totals.shape[1]))
    judge = score.predictor(values, replaced), score.n_outputs, score.loss
    rows, scratch = (weights, parts, leaves), _scratch(trees, len(weights))
    _loss_increases(trees, *judge, replaced, *rows, changes, seeds, scratch, out, totals)
    return out, totals


def changed_leaves(
    trees: Trees, replaced: Replaced, leaves: np.ndarray, changes: Changes
) -> np.ndarray:
    """The rows' leaves under the first change, which stays made in `replaced`."""
    replaced.source[changes.columns] = changes.sources
    out = leaves.copy()
    _change_leaves(trees, replaced, _scratch(trees, leaves.shape[1]), out)
    return out


@kernel
def _change_leaves(trees: Trees, replaced: Replaced, scratch: _Scratch, leaves: np.ndarray) -> None:
    for tree in range(len(leaves)):
        rows = scratch.rows[: _list_rows(leaves[tree], scratch.rows)]
        n_changed = _walk_again(trees, tree, replaced, rows, leaves[tree], scratch)
        for row in scratch.changed[:n_changed]:
            leaves[tree, row] = scratch.at[row]


@inlined
def _list_rows(leaves: np.ndarray, rows: np.ndarray) -> int:
    """List the rows that are not in the bag, and count them."""
    n_rows = 0
    for row in range(len(leaves)):
        rows[unsigned(n_rows)] = row
        n_rows += leaves[row] != IN_BAG
    return n_rows


@inlined
def _set_change(replaced: Replaced, changes: Changes, change: int, on: bool) -> None:
    for i in range(changes.bounds[change], changes.bounds[change + 1]):
        replaced.source[changes.columns[i]] = changes.sources[i] if on else KEPT


@kernel
def _loss_increases(
    trees: Trees,
    predictor: Any,
    n_outputs: int,
    loss: Any,
    replaced: Replaced,
    weights: np.ndarray,
    parts: np.ndarray,
    leaves: np.ndarray,
    changes: Changes,
    seeds: np.ndarray,
    scratch: _Scratch,
    out: np.ndarray,
    totals: np.ndarray,
) -> None:
    for tree in range(len(leaves)):
        n_rows = _list_rows(leaves[tree], scratch.rows)
        rows, donor = scratch.rows[:n_rows], replaced.donor
        for i in range(n_rows):
            row = rows[i]
            totals[tree, parts[row]] += weights[row]
            scratch.before[row] = row_loss(predictor, n_outputs, loss, leaves[tree, row], row)
            if len(seeds) > 0:
                partner = rows[random_below(seeds[tree], i, i + 1)]
                donor[row] = donor[partner]
                donor[partner] = row
        for change in range(out.shape[1]):
            _set_change(replaced, changes, change, True)
            n_changed = _walk_again(trees, tree, replaced, rows, leaves[tree], scratch)
            for row in scratch.changed[:n_changed]:
                after = row_loss(predictor, n_outputs, loss, scratch.at[row], row)
                out[tree, change, parts[row]] += weights[row] * (after - scratch.before[row])
            _set_change(replaced, changes, change, False)
