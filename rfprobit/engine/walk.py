"""Sending rows down trees."""

from typing import Any, NamedTuple

import numpy as np

from .intrinsics import choose, no_unrolling, signed, unsigned
from .jit import dispatched, inlined, kernel
from .trees import Trees

BLOCK = 256  # rows that descend together
IN_BAG = -1


@dispatched
def read(source: Any, column: int, row: int) -> Any:
    """The value that a row shows to a split."""


@inlined
def descend(trees: Trees, source: Any, rows: np.ndarray, at: np.ndarray) -> None:
    """Move each of `rows` from the node `at[row]` to its leaf. Overwrites `rows`.

    All rows take one step before any takes the next. Steps then do not wait for each other's
    memory loads, and no branch depends on the data.
    """
    n_moving = unsigned(len(rows))
    while n_moving:
        n_kept = unsigned(0)
        for k in range(n_moving):
            no_unrolling()
            row = rows[k]
            here = unsigned(np.uint32(at[row]))
            there = _step(trees, source, row, here)
            at[row], rows[n_kept] = there, row
            n_kept += unsigned(there != here)
        n_moving = n_kept


@inlined
def _step(trees: Trees, source: Any, row: int, here: np.uint64) -> np.uint64:
    node = trees.nodes[here]
    value = read(source, node.column, row)
    known, is_right = value == value, unsigned(value > node.threshold)
    if len(trees.level_sets):
        by_level = (node.nominal != 0) & known
        level = unsigned(signed(choose(by_level, value, 0.0)))
        start = unsigned(signed(choose(by_level, node.threshold, 0.0)))
        word = trees.level_sets[start + (level >> unsigned(6))]
        is_right = choose(by_level, word >> (level & unsigned(63)) & unsigned(1), is_right)
    return node.left + choose(known, is_right, unsigned(node.missing_right))


def find_leaves(
    trees: Trees, x: np.ndarray, rows: slice, counts: np.ndarray | None = None
) -> np.ndarray:
    """The leaf of each of `rows` (a column) in each tree; IN_BAG where `counts` has drawn it."""
    leaves = np.empty((trees.n_trees, rows.stop - rows.start), np.int32)
    counts = np.empty((0, 0), np.uint8) if counts is None else counts
    _find_leaves(trees, x, rows.start, counts, leaves, np.empty(BLOCK + 1, np.uint32))
    return leaves


class Plain(NamedTuple):
    x: np.ndarray

    def read(self, column: int, row: int) -> float:
        return self.x[column, row]


class _Offset(NamedTuple):
    x: np.ndarray
    start: np.uint64

    def read(self, column: int, row: int) -> float:
        return self.x[column, self.start + row]


@kernel
def _find_leaves(
    trees: Trees,
    x: np.ndarray,
    start: int,
    counts: np.ndarray,
    leaves: np.ndarray,
    moving: np.ndarray,
) -> None:
    source, n_rows = _Offset(x, unsigned(start)), leaves.shape[1]
    for tree in range(len(leaves)):
        root, at, n_moving = trees.roots[tree], leaves[tree], unsigned(0)
        for row in range(n_rows):
            out_of_bag = len(counts) == 0 or counts[tree, start + row] == 0
            at[row] = root if out_of_bag else IN_BAG
            moving[n_moving] = row
            n_moving += unsigned(out_of_bag)
            if n_moving == BLOCK or row == n_rows - 1:
                descend(trees, source, moving[:n_moving], at)
                n_moving = unsigned(0)
