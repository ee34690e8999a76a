"""One tree as a frame, in the user's names and levels."""

from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from ..design import Column
from ..engine.trees import ANY_VALUE, Trees


def breadth_first(trees: Trees, tree: int) -> tuple[np.ndarray, np.ndarray]:
    """A tree's nodes level by level, left to right, and their depths."""
    levels = trees.levels(tree)
    return np.concatenate(levels), np.repeat(np.arange(len(levels)), list(map(len, levels)))


def left_levels(trees: Trees, node: int, column: Column) -> tuple[object, ...]:
    """The levels of a categorical that a split sends left."""
    levels = column.levels or ()
    if column.nominal:
        return tuple(compress(levels, ~trees.right_levels(node, len(levels))))
    return levels[: int(trees.nodes["threshold"][node]) + 1]


def nodes_frame(
    trees: Trees,
    tree: int,
    columns: Sequence[Column],
    estimates: Callable[[np.ndarray], Mapping[str, Any]],
    numbers: np.ndarray | None = None,
) -> pd.DataFrame:
    """A row a node. The root is node 1, and the children of a leaf are 0.

    A row goes left if its value is at most `threshold`, or if it is among `left_levels`.
    Where the model keeps missing values, `missing` names the side that they take.
    `estimates` gives further columns for a list of nodes, and `numbers` may number all nodes.
    """
    order, depth = breadth_first(trees, tree)
    nodes = trees.nodes[order]
    splits = nodes["left"] != order
    number = np.arange(1, len(order) + 1) if numbers is None else numbers[order]
    left = np.zeros(len(order), np.int64)
    left[splits] = number[1::2]
    variable, levels = np.full(len(order), None), np.full(len(order), None)
    threshold = np.full(len(order), np.nan, object)
    for i in np.flatnonzero(splits):
        column, cut = columns[nodes["column"][i]], nodes["threshold"][i]
        variable[i] = column.name
        if column.levels is not None:
            levels[i] = left_levels(trees, order[i], column)
        elif cut == ANY_VALUE:
            threshold[i] = np.inf
        else:  # a float cannot hold a date, or an integer past 2**53
            threshold[i] = column.show(cut) if column.kind != "number" or column.origin else cut
    sides = np.array(["left", "right"], object)[nodes["missing_right"]]
    keeps_missing = any(column.keeps_missing for column in columns)
    frame = pd.DataFrame(
        {
            "depth": depth,
            "is_leaf": ~splits,
            "variable": variable,
            "threshold": threshold,
            "left_levels": levels,
            **({"missing": np.where(splits, sides, np.array(None))} if keeps_missing else {}),
            "left": left,
            "right": left + splits,
            "n": trees.draws[order].astype(np.int64),
            **estimates(order),
            "gain": np.where(splits, trees.gain[order].astype(np.float64), np.nan),
        },
        index=pd.Index(number, name="node"),
    )
    return frame.infer_objects()
