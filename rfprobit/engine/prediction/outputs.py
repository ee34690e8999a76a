"""What a node predicts for a row, and the loss of that prediction."""

from typing import Any, NamedTuple

import numpy as np

from ..compiling.intrinsics import no_unrolling, prefetch
from ..compiling.jit import dispatched, inlined, kernel
from ..criteria.likelihood import log_likelihood
from ..trees import Trees
from .walk import BLOCK, IN_BAG, Walkers, descend, usual_depth, walkers

_NODES_PER_LINE = 4  # of the cache


@dispatched
def output(predictor: Any, node: int, row: int, k: int) -> Any:
    """The k-th number that `node` predicts for `row`."""


class Constants(NamedTuple):
    values: np.ndarray  # [node, k]

    def output(self, node: int, row: int, k: int) -> float:
        return self.values[node, k]


class Lines(NamedTuple):
    """For the sums of a LeafRegression."""

    values: np.ndarray
    x: np.ndarray
    first_regressor: int  # its place among the columns

    def output(self, node: int, row: int, k: int) -> float:
        values = self.values[node]
        fitted = values[0]
        for j in range(len(values) - 3):
            fitted += values[j + 1] * self.x[self.first_regressor + j, row]
        return min(max(fitted, values[-2]), values[-1])


class SharesAndVotes(NamedTuple):
    """Each class's probability, and then for each class whether the node votes for it."""

    values: np.ndarray  # the probabilities, and then the position of the class voted for

    def output(self, node: int, row: int, k: int) -> float:
        n_classes = self.values.shape[1] - 1
        if k < n_classes:
            return self.values[node, k]
        return 1.0 * (self.values[node, n_classes] == k - n_classes)


@kernel
def add_outputs(predictor: Any, leaves: np.ndarray, sums: np.ndarray, n_trees: np.ndarray) -> None:
    """Add each tree's outputs to `sums[row]`, and count it."""
    for tree in range(len(leaves)):
        for row, leaf in enumerate(leaves[tree]):
            n_trees[row] += leaf != IN_BAG
        _add_tree(predictor, leaves[tree], sums)


def prediction_room(n_rows: int, complete: bool) -> tuple[np.ndarray, np.ndarray, tuple[Any, ...]]:
    """The last arguments of `add_predictions`. Few rows descend several trees at once."""
    row_bits = (n_rows - 1).bit_length()
    entries = np.arange(max(BLOCK, 2**row_bits), dtype=np.uint32).reshape(-1, 2**row_bits)
    return (
        entries[:, :n_rows].ravel(),
        np.empty(entries.shape, np.int32),
        tuple(walkers(complete, row_bits)),
    )


@kernel
def add_predictions(
    of_trees: tuple[Any, ...],
    predictor: Any,
    x: np.ndarray,
    sums: np.ndarray,
    entries: np.ndarray,
    at: np.ndarray,
    of_walkers: tuple[Any, ...],
) -> None:
    """Add each tree's outputs for all rows to `sums`, without keeping their leaves.

    numba takes plain tuples much quicker than named ones, which shows when there are few rows.
    """
    trees, own = Trees(*of_trees), Walkers(*of_walkers)
    n_rows, n_trees = len(sums), len(trees.roots) - 1
    for first in range(0, n_trees, len(at)):
        n_together = min(len(at), n_trees - first)
        for k in range(n_together):
            for row in range(n_rows):
                at[k, row] = trees.roots[first + k]
        start, stop = trees.roots[first], trees.roots[first + n_together]
        if 100 * n_rows * n_together > stop - start:  # reading all in order is then the quicker
            for node in range(start, stop, _NODES_PER_LINE):
                prefetch(trees.nodes, node)
        descend(trees, x, entries[: n_together * n_rows], at.flat, own, usual_depth(trees, first))
        for k in range(n_together):
            _add_tree(predictor, at[k, :n_rows], sums)


@inlined
def _add_tree(predictor: Any, leaves: np.ndarray, sums: np.ndarray) -> None:
    for k in range(sums.shape[1]):
        for row in range(len(leaves)):
            no_unrolling()
            leaf, used = np.uint32(max(leaves[row], 0)), leaves[row] != IN_BAG
            sums[row, k] += used * output(predictor, leaf, row, k)


@kernel
def tree_outputs(predictor: Any, leaves: np.ndarray, wanted: np.ndarray, out: np.ndarray) -> None:
    """Put the `wanted` outputs in `out[tree, row]`, or NaN where the row is in the bag."""
    for tree in range(len(leaves)):
        for row in range(leaves.shape[1]):
            leaf = leaves[tree, row]
            for k in range(len(wanted)):
                value = output(predictor, np.uint32(max(leaf, 0)), row, wanted[k])
                out[tree, row, k] = np.nan if leaf == IN_BAG else value


@dispatched
def loss_at(loss: Any, value: float, row: int, k: int) -> Any:
    """The loss of `value` as the row's k-th output, and its second derivative."""


@inlined
def row_loss(predictor: Any, n_outputs: int, loss: Any, node: int, row: int) -> float:
    total = 0.0
    for k in range(n_outputs):
        total += loss_at(loss, output(predictor, np.uint32(node), row, k), row, k)[0]
    return total


class SquaredError(NamedTuple):
    y: np.ndarray

    def loss_at(self, value: float, row: int, k: int) -> tuple[float, float]:
        return (value - self.y[row]) * (value - self.y[row]), 2.0


class Brier(NamedTuple):
    y: np.ndarray
    scale: np.ndarray  # for each true class

    def loss_at(self, value: float, row: int, k: int) -> tuple[float, float]:
        miss, scale = value - (self.y[row] == k), self.scale[int(self.y[row])]
        return scale * miss * miss, 2 * scale


class LogLoss(NamedTuple):
    y: np.ndarray
    pieces: np.ndarray

    def loss_at(self, value: float, row: int, k: int) -> tuple[float, float]:
        derivatives = log_likelihood(self.pieces, self.y[row], 1 - self.y[row], value)
        return -derivatives[0], -derivatives[2]


class DecisionCost(NamedTuple):
    """For outputs that are a class's position."""

    y: np.ndarray
    costs: np.ndarray  # [predicted, true]

    def loss_at(self, value: float, row: int, k: int) -> tuple[float, float]:
        return self.costs[int(value), int(self.y[row])], 0.0


class NodeLosses(NamedTuple):
    """A predictor whose output is already the loss, worked out once for each node and class."""

    losses: np.ndarray
    y: np.ndarray  # uint8

    def output(self, node: int, row: int, k: int) -> float:
        return self.losses[node, self.y[row]]


@kernel
def fill_node_losses(pieces: np.ndarray, values: np.ndarray, losses: np.ndarray) -> None:
    for node in range(len(values)):
        for y in range(2):
            losses[node, y] = -log_likelihood(pieces, y, 1 - y, values[node, 0])[0]


class AsItIs(NamedTuple):
    """The loss that goes with NodeLosses."""

    curvature: float = 0.0

    def loss_at(self, value: float, row: int, k: int) -> tuple[float, float]:
        return value, self.curvature
