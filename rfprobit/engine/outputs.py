"""What a node predicts for a row, and the loss of that prediction."""

from typing import Any, NamedTuple

import numpy as np

from .intrinsics import unsigned
from .jit import dispatched, kernel
from .likelihood import log_likelihood
from .walk import IN_BAG


@dispatched
def output(predictor: Any, node: int, row: int, k: int) -> Any:
    """The k-th number that `node` predicts for `row`."""


class Constants(NamedTuple):
    values: np.ndarray  # [node, k]

    def output(self, node: int, row: int, k: int) -> float:
        return self.values[node, k]


@kernel
def add_outputs(
    predictor: Any, leaves: np.ndarray, start: int, sums: np.ndarray, n_trees: np.ndarray
) -> None:
    """Add each tree's outputs to `sums[row]`, and count it, for the rows from `start` on."""
    for tree in range(len(leaves)):
        for i in range(leaves.shape[1]):
            leaf, row = leaves[tree, i], unsigned(start + i)
            used = leaf != IN_BAG
            n_trees[row] += used
            for k in range(sums.shape[1]):
                sums[row, k] += used * output(predictor, np.uint32(max(leaf, 0)), row, k)


@dispatched
def loss_at(loss: Any, value: float, row: int, k: int) -> Any:
    """The loss of `value` as the row's k-th output, and its second derivative."""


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
