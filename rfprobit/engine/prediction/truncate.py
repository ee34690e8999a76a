"""The loss of many smaller forests, from one deep one.

A node's random draws depend on its path alone, so a tree grown under tighter limits is exactly
the top of the deep tree with the same seed.
"""

from typing import Any

import numpy as np

from ..compiling.intrinsics import no_unrolling, unsigned
from ..compiling.jit import inlined, kernel
from ..trees import Trees
from .outputs import loss_at, output
from .walk import IN_BAG


def stopping_nodes(trees: Trees, limits: np.ndarray) -> np.ndarray:
    """For each node, the leaf that holds it under each (minsize, maxdepth, maxnode) in `limits`."""
    stops = np.empty((len(trees.nodes), len(limits)), np.uint32)
    queue = np.empty((np.diff(trees.roots).max(), 2), np.int64)
    _stopping_nodes(trees, limits, queue, np.empty(len(limits), np.int64), stops)
    return stops


@kernel
def _stopping_nodes(
    trees: Trees, limits: np.ndarray, queue: np.ndarray, n_leaves: np.ndarray, stops: np.ndarray
) -> None:
    for root in trees.roots[:-1]:
        for s in range(len(limits)):
            stops[root, s], n_leaves[s] = root, 1
        queue[0, 0], queue[0, 1] = root, 0
        head, tail = 0, 1
        while head < tail:  # breadth first, as maxnode counts
            node, depth = unsigned(queue[head, 0]), queue[head, 1]
            head += 1
            left, draws = trees.nodes[node].left, trees.draws[node]
            if left == node:
                continue
            right = left + np.uint32(1)
            for s in range(len(limits)):
                stop = stops[node, s]
                splits = (
                    (stop == node)
                    & (draws >= limits[s, 0])
                    & (depth < limits[s, 1])
                    & (n_leaves[s] < limits[s, 2])
                )
                n_leaves[s] += splits
                stops[left, s] = left if splits else stop
                stops[right, s] = right if splits else stop
            queue[tail, 0], queue[tail + 1, 0] = left, right
            queue[tail, 1] = queue[tail + 1, 1] = depth + 1
            tail += 2


@kernel
def add_truncated_losses(
    predictor: Any,
    n_outputs: int,
    loss: Any,
    stops: np.ndarray,
    leaves: np.ndarray,
    start: int,
    weights: np.ndarray,
    n_wanted: float,
    found: np.ndarray,
    totals: np.ndarray,
) -> float:
    """Add to `totals[limit, variant]` the loss that a forest `n_wanted` times as large would have.

    The predictor gives `n_outputs` numbers for each variant. A mean of few trees is noisy, which
    would count against deep ones, so the loss that their variance adds is taken off. Returns the
    weight of the rows that had the two trees which that needs. `found` is scratch space.
    """
    weight = 0.0
    for i in range(leaves.shape[1]):
        row, n_trees = unsigned(start + i), 0
        for tree in range(len(leaves)):
            found[0, unsigned(n_trees)] = leaves[tree, i]
            n_trees += leaves[tree, i] != IN_BAG
        if n_trees < 2:
            continue
        weight += weights[row]
        excess, nodes = (1 - 1 / n_wanted) / (n_trees - 1) / 2, found[1, :n_trees]
        for s in range(stops.shape[1]):
            for tree in range(n_trees):
                no_unrolling()
                nodes[tree] = stops[found[0, tree], s]
            for variant in range(totals.shape[1]):
                for k in range(n_outputs):
                    mean, variance = _moments(predictor, nodes, row, variant * n_outputs + k)
                    value, curvature = loss_at(loss, mean, row, k)
                    totals[s, variant] += weights[row] * (value - excess * curvature * variance)
    return weight


@inlined
def _moments(predictor: Any, nodes: np.ndarray, row: int, k: int) -> tuple[float, float]:
    """The mean of the nodes' k-th outputs, and their variance."""
    origin = output(
        predictor, 0, row, k
    )  # measured from a root, a distant outcome keeps its digits
    total = squares = 0.0
    for node in nodes:
        no_unrolling()
        value = output(predictor, node, row, k) - origin
        total, squares = total + value, squares + value * value
    share = 1 / len(nodes)
    return origin + total * share, squares * share - (total * share) ** 2
