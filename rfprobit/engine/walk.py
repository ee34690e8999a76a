"""Sending rows down trees."""

from typing import Any, NamedTuple

import numpy as np

from .intrinsics import choose, no_unrolling, signed, unsigned
from .jit import inlined, kernel
from .trees import Trees

IN_BAG = -1
_BLOCK = 256  # rows that descend together
_STEPS = 4  # between looks at which have arrived


class Walkers(NamedTuple):
    """Scratch space for the rows that are on their way."""

    rows: np.ndarray
    nodes: np.ndarray
    complete: bool  # whether it is known that no value is missing


def walkers(complete: bool = False) -> Walkers:
    return Walkers(np.empty(_BLOCK, np.uint32), np.empty(_BLOCK, np.uint32), complete)


@inlined
def descend(
    trees: Trees, x: np.ndarray, rows: np.ndarray, at: np.ndarray, own: Walkers, first_steps: int
) -> None:
    """Move each of `rows` from the node `at[row]` to its leaf, about `first_steps` below.

    The rows of a block all take one step before any takes the next. Steps then do not wait for
    each other's memory loads, and no branch depends on the data.
    """
    for start in range(0, len(rows), _BLOCK):
        block, n_steps = rows[start : start + _BLOCK], first_steps
        for k in range(len(block)):
            own.rows[k], own.nodes[k] = block[k], at[block[k]]
        n_moving = unsigned(len(block))
        while n_moving:
            for _ in range(n_steps):
                _step(trees, x, own, n_moving)
            n_kept = unsigned(0)
            for k in range(n_moving):
                no_unrolling()
                row, node = own.rows[k], own.nodes[k]
                at[row], own.rows[n_kept], own.nodes[n_kept] = node, row, node
                n_kept += unsigned(trees.nodes[node].left != node)
            n_moving, n_steps = n_kept, _STEPS


@inlined
def _step(trees: Trees, x: np.ndarray, own: Walkers, n_moving: np.uint64) -> None:
    if own.complete and len(trees.level_sets) == 0:
        for k in range(n_moving):
            no_unrolling()
            node = trees.nodes[own.nodes[k]]
            own.nodes[k] = node.left + (x[node.column, own.rows[k]] > node.threshold)
        return
    for k in range(n_moving):
        no_unrolling()
        node = trees.nodes[own.nodes[k]]
        own.nodes[k] = node.left + _goes_right(trees, node, x[node.column, own.rows[k]])


@inlined
def _goes_right(trees: Trees, node: Any, value: float) -> np.uint64:
    known, is_right = value == value, unsigned(value > node.threshold)
    if len(trees.level_sets):
        by_level = (node.nominal != 0) & known
        level = unsigned(signed(choose(by_level, value, 0.0)))
        start = unsigned(signed(choose(by_level, node.threshold, 0.0)))
        word = trees.level_sets[start + (level >> unsigned(6))]
        is_right = choose(by_level, word >> (level & unsigned(63)) & unsigned(1), is_right)
    return choose(known, is_right, unsigned(node.missing_right))


@inlined
def usual_depth(trees: Trees, tree: int) -> int:
    """That of a balanced tree of the same size."""
    return int(np.log2(trees.roots[tree + 1] - trees.roots[tree]))


@inlined
def list_zeros(counts: np.ndarray, rows: np.ndarray) -> int:
    """List the rows that were not drawn, and count them. `rows` needs one spare place."""
    n_rows = 0
    for row in range(len(counts)):
        rows[unsigned(n_rows)] = row
        n_rows += counts[row] == 0
    return n_rows


def is_complete(x: np.ndarray) -> bool:
    return not np.isnan(x.max(initial=0))


def find_leaves(
    trees: Trees, x: np.ndarray, counts: np.ndarray | None = None, complete: bool = False
) -> np.ndarray:
    """The leaf of each row (a column) in each tree; IN_BAG where `counts` has drawn it.

    The walk is quicker if `x` is known to be `complete`.
    """
    leaves = np.empty((trees.n_trees, x.shape[1]), np.int32)
    counts = np.empty((0, 0), np.uint8) if counts is None else counts
    rows = np.arange(x.shape[1] + 1, dtype=np.uint32)
    _find_leaves(trees, x, counts, leaves, rows, walkers(complete))
    return leaves


@kernel
def _find_leaves(
    trees: Trees,
    x: np.ndarray,
    counts: np.ndarray,
    leaves: np.ndarray,
    rows: np.ndarray,
    own: Walkers,
) -> None:
    for tree in range(len(leaves)):
        root, at, n_rows = trees.roots[tree], leaves[tree], leaves.shape[1]
        for row in range(n_rows):
            at[row] = root if len(counts) == 0 or counts[tree, row] == 0 else IN_BAG
        if len(counts):
            n_rows = list_zeros(counts[tree], rows)
        descend(trees, x, rows[:n_rows], at, own, usual_depth(trees, tree))
