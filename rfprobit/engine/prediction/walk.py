"""Sending rows down trees."""

from typing import Any, NamedTuple

import numpy as np

from ..compiling.intrinsics import choose, no_unrolling, signed, unsigned
from ..compiling.jit import inlined, kernel
from ..trees import Trees

IN_BAG = -1
FEW_COLUMNS = 64
BLOCK = 64  # walkers that descend together, whose rows then stay in the first cache
_WIDE_BLOCK = 256  # with more columns they cannot, and longer runs of each are read quicker
_UNROLLED = 4
_ENTRIES, _ROWS, _NODES = 0, 1, 2


class Walkers(NamedTuple):
    """Scratch space for the rows that are on their way."""

    state: np.ndarray  # the entry, the row and the node of each
    complete: bool  # whether it is known that no value is missing
    row_mask: int  # the bits of an entry that are its row; the others may tell trees apart


def walkers(complete: bool = False, row_bits: int = 32) -> Walkers:
    return Walkers(np.empty((3, _WIDE_BLOCK + _UNROLLED), np.uint32), complete, 2**row_bits - 1)


@inlined
def descend(
    trees: Trees, x: np.ndarray, entries: np.ndarray, at: np.ndarray, own: Walkers, depth: int
) -> None:
    """Move the row of each entry from the node `at[entry]` to its leaf, about `depth` below.

    The walkers of a block all take one step before any takes the next. Steps then do not wait for
    each other's memory loads, and no branch depends on the data. After some steps, those that have
    arrived make way for others.
    """
    moving, rows, nodes = own.state[_ENTRIES], own.state[_ROWS], own.state[_NODES]
    block, n_moving, n_started = BLOCK if len(x) <= FEW_COLUMNS else _WIDE_BLOCK, 0, 0
    n_steps = max(min(depth, 6), depth // 2 + 1)
    while n_moving or n_started < len(entries):
        joining = entries[n_started : n_started + block - n_moving]
        for entry in joining:
            no_unrolling()
            k, n_moving = unsigned(n_moving), n_moving + 1
            moving[k], rows[k], nodes[k] = entry, entry & own.row_mask, at[entry]
        n_started += len(joining)
        for k in range(n_moving, n_moving + _UNROLLED):
            rows[k], nodes[k] = rows[0], nodes[0]
        for _ in range(n_steps):
            _step(trees, x, rows, nodes, n_moving, own.complete)
        n_kept = unsigned(0)
        for k in range(n_moving):
            no_unrolling()
            entry, node = moving[k], nodes[k]
            at[entry], moving[n_kept], nodes[n_kept] = node, entry, node
            rows[n_kept] = entry & own.row_mask
            n_kept += unsigned(trees.nodes[node].left != node)
        n_moving = signed(n_kept)


@inlined
def _step(
    trees: Trees, x: np.ndarray, rows: np.ndarray, nodes: np.ndarray, n_moving: int, complete: bool
) -> None:
    if complete and len(trees.level_sets) == 0:
        for start in range(0, n_moving, _UNROLLED):
            no_unrolling()
            for offset in range(_UNROLLED):
                k = unsigned(start + offset)
                node = trees.nodes[nodes[k]]
                nodes[k] = node.left + (x[node.column, rows[k]] > node.threshold)
        return
    for k in range(n_moving):
        no_unrolling()
        node = trees.nodes[nodes[k]]
        nodes[k] = node.left + _goes_right(trees, node, x[node.column, rows[k]])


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
def list_out_of_bag(leaves: np.ndarray, rows: np.ndarray) -> int:
    """List the rows that are not IN_BAG, and count them. `rows` needs one spare place."""
    n_rows = 0
    for row in range(len(leaves)):
        rows[unsigned(n_rows)] = row
        n_rows += leaves[row] != IN_BAG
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
            n_rows = list_out_of_bag(at, rows)
        descend(trees, x, rows[:n_rows], at, own, usual_depth(trees, tree))
