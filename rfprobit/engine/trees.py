"""Grown trees, as flat arrays."""

from typing import NamedTuple

import numpy as np

# A row goes to `left`, or to `left + 1` if its value is above the threshold. A leaf is its own
# left child, with an infinite threshold. Where the column is nominal, the threshold is instead
# the position in `level_sets` of the bits that mark the levels that go right.
# A missing value goes right if `missing_right` is set.
NODE = np.dtype(
    [
        ("threshold", "f8"),
        ("left", "u4"),
        ("column", "u2"),
        ("nominal", "u1"),
        ("missing_right", "u1"),
    ],
    align=True,
)
ANY_VALUE = float(np.finfo(float).max)  # the threshold that parts missing values from all others


class Trees(NamedTuple):
    """A batch of trees. Each node comes after its parent."""

    roots: np.ndarray  # tree b holds the nodes from roots[b] up to roots[b + 1]
    nodes: np.ndarray
    level_sets: np.ndarray
    draws: np.ndarray
    gain: np.ndarray  # of a node's split, in the criterion's units

    @property
    def n_trees(self) -> int:
        return len(self.roots) - 1

    @property
    def is_leaf(self) -> np.ndarray:
        return self.nodes["left"] == np.arange(len(self.nodes))

    def first(self, n_trees: int) -> "Trees":
        end = self.roots[n_trees]
        by_node = self.nodes[:end], self.level_sets, self.draws[:end], self.gain[:end]
        return Trees(self.roots[: n_trees + 1], *by_node)

    def levels(self, tree: int) -> list[np.ndarray]:
        """A tree's nodes at each depth, left to right."""
        left, levels = self.nodes["left"], [self.roots[tree : tree + 1]]
        while len(children := left[levels[-1]][left[levels[-1]] != levels[-1]]):
            levels.append((children[:, None] + np.arange(2)).ravel())
        return levels

    def right_levels(self, node: int, n_levels: int) -> np.ndarray:
        """A mask of the levels that a nominal split sends right."""
        level = np.arange(n_levels, dtype=np.uint64)
        words = self.level_sets[int(self.nodes["threshold"][node]) :][level // np.uint64(64)]
        return (words >> level % np.uint64(64)) & np.uint64(1) == 1
