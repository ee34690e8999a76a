"""What the nodes of a classification tree predict."""

import numpy as np

from ..compiling.intrinsics import choose
from ..compiling.jit import kernel


@kernel
def probabilities_and_votes(
    shares: np.ndarray, stakes: np.ndarray, costs: np.ndarray, values: np.ndarray
) -> None:
    """Undo the `stakes` in each node's class shares, and put its cheapest class last.

    `costs` has a largest entry of 1, or is empty if all mistakes cost the same.
    """
    n_classes = len(stakes)
    for node in range(len(shares)):
        total = 0.0
        for k in range(n_classes):
            values[node, k] = shares[node, k] / stakes[k]
            total += values[node, k]
        for k in range(n_classes):
            values[node, k] /= total
        least, vote = np.inf, 0
        for i in range(n_classes):
            cost = 0.0 if len(costs) else -values[node, i]
            for k in range(len(costs)):
                cost += costs[i, k] * values[node, k]
            vote = choose(cost < least - 1e-13, i, vote)  # the first of a tie, despite rounding
            least = min(least, cost)
        values[node, n_classes] = vote
