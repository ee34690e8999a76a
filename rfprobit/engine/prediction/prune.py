"""Weakest-link pruning, and the losses of every subtree that it gives."""

from typing import Any, NamedTuple

import numpy as np

from ..compiling.jit import inlined, kernel
from ..ranking import sort_by
from .outputs import row_loss

_NONE = -1
_ROUNDING = 1e-12


class _Heaps(NamedTuple):
    """Skew heaps of links. A link is a node, with the descendants that are pruned when it is."""

    gain: np.ndarray
    size: np.ndarray
    children: np.ndarray  # [link, 2], in its heap
    top: np.ndarray  # of the heap of all links at or under a node


def link_strengths(left: np.ndarray, risk: np.ndarray) -> np.ndarray:
    """For each node, the cost of a leaf from which on the best subtree does not split it.

    Going up the tree, a node absorbs the links under it that are stronger than its own, as they
    cannot outlast it. Merging heaps makes that O(nodes log nodes) whatever the tree's shape.
    """
    n = len(left)
    heaps = _Heaps(np.zeros(n), np.ones(n), np.full((n, 2), _NONE), np.full(n, _NONE))
    strengths = np.zeros(n)
    _link_strengths(left, risk, heaps, strengths)
    return strengths


@kernel
def _link_strengths(
    left: np.ndarray, risk: np.ndarray, heaps: _Heaps, strength: np.ndarray
) -> None:
    gain, size = heaps.gain, heaps.size
    for node in range(len(left) - 1, -1, -1):
        child = left[node]
        if child == node:
            continue
        fall = risk[node] - risk[child] - risk[child + 1]
        gain[node] = fall if fall > _ROUNDING * risk[node] else 0.0
        top = _merge(heaps, strength, heaps.top[child], heaps.top[child + 1])
        while top != _NONE and strength[top] * size[node] >= gain[node]:
            gain[node] += gain[top]
            size[node] += size[top]
            top = _merge(heaps, strength, heaps.children[top, 0], heaps.children[top, 1])
        strength[node] = gain[node] / size[node]
        heaps.children[node, 0], heaps.top[node] = top, node
    for node in range(len(left)):
        if left[node] != node:
            for child in range(left[node], left[node] + 2):
                strength[child] = min(strength[child], strength[node])


@inlined
def _merge(heaps: _Heaps, strength: np.ndarray, a: int, b: int) -> int:
    top, last = _NONE, _NONE
    while a != _NONE or b != _NONE:
        if a == _NONE or (b != _NONE and strength[b] > strength[a]):
            a, b = b, a
        if last == _NONE:
            top = a
        else:
            heaps.children[last, 0] = a
        if b == _NONE:
            break
        last, a = a, heaps.children[a, 1]
        heaps.children[last, 1] = heaps.children[last, 0]
    return top


class Scored(NamedTuple):
    """One tree, and rows on which to measure it."""

    parent: np.ndarray  # the root is its own
    predictor: Any
    n_outputs: int
    loss: Any
    leaves: np.ndarray  # of every row in the data
    weights: np.ndarray
    rows: np.ndarray


@inlined
def _loss(scored: Scored, node: int, row: int) -> float:
    return scored.weights[row] * row_loss(
        scored.predictor, scored.n_outputs, scored.loss, node, row
    )


@kernel
def add_node_losses(scored: Scored, totals: np.ndarray) -> None:
    """Add the loss that each node would have on its rows, were it a leaf."""
    for row in scored.rows:
        node, below = scored.leaves[row], _NONE
        while node != below:
            totals[node] += _loss(scored, node, row)
            node, below = scored.parent[node], node


def subtree_losses(
    scored: Scored, units: np.ndarray, opens: np.ndarray, n_steps: int
) -> np.ndarray:
    """The sums over units of L, L squared and L times W, for each subtree from the root on.

    L is a unit's loss and W its weight. `units` labels `scored.rows`, and must be sorted. A node
    is split in the subtrees from `opens[node]` on.
    """
    changes = np.zeros((n_steps + 1, 3))
    touched, seen = np.empty(n_steps + 2, np.int64), np.zeros(n_steps + 1, np.bool_)
    descending = -np.arange(n_steps + 1)  # the order in which a climb meets the steps
    _loss_changes(scored, units, opens, np.zeros(n_steps + 1), touched, seen, descending, changes)
    return np.cumsum(changes[:-1], axis=0)


@kernel
def _loss_changes(
    scored: Scored,
    units: np.ndarray,
    opens: np.ndarray,
    change: np.ndarray,
    touched: np.ndarray,
    seen: np.ndarray,
    descending: np.ndarray,
    totals: np.ndarray,
) -> None:
    n_touched, weight = 0, 0.0
    for i in range(len(units)):
        row = scored.rows[i]
        weight += scored.weights[row]
        node = scored.leaves[row]
        loss = _loss(scored, node, row)
        while True:
            parent = scored.parent[node]
            step, above = (
                (opens[parent], _loss(scored, parent, row)) if parent != node else (0, 0.0)
            )
            change[step] += loss - above
            touched[n_touched] = step
            n_touched += not seen[step]
            seen[step] = True
            if parent == node:
                break
            node, loss = parent, above
        if i + 1 < len(units) and units[i + 1] == units[i]:
            continue
        sort_by(touched[:n_touched], descending)
        before = 0.0
        for step in touched[:n_touched][::-1]:
            after = before + change[step]
            totals[step, 0] += after - before
            totals[step, 1] += after * after - before * before
            totals[step, 2] += (after - before) * weight
            before, change[step], seen[step] = after, 0.0, False
        n_touched, weight = 0, 0.0
