"""The criterion of a regression tree: the fall in the sum of squares about the mean."""

from typing import Any, NamedTuple

import numpy as np

from .. import lanes
from ..compiling.intrinsics import no_unrolling, signed
from ..compiling.jit import inlined
from ..growing.criterion import Keys, Layout, Node, Trial, counts_of
from ..growing.workspace import Workspace
from ..splitting.screen import fill_ceilings


class SumOfSquares(NamedTuple):
    """A statistic is the weight plus 1j times the weighted outcome. The one sum is the mean."""

    y: np.ndarray
    weights: np.ndarray  # or none

    def layout(self) -> Layout:
        return Layout(np.complex128, np.float64, 1, np.empty(2))  # the node's range of outcomes

    def summarise(self, work: Workspace, node: Node, sums: np.ndarray) -> tuple[int, float]:
        origin = self.y[node.rows[0]]  # measured from here, a distant outcome loses no digits
        low = high = squares = lanes.of(0.0)
        draws, totals = lanes.of(np.uint32(0)), lanes.of(0j)
        for start in range(0, len(node.rows), lanes.WIDTH):
            no_unrolling()
            counts = counts_of(node, start)
            weights = lanes.convert(counts, np.float64)
            if len(self.weights):
                weights *= lanes.gather(self.weights, node.rows, start)
            y = lanes.where(counts > 0, lanes.gather(self.y, node.rows, start) - origin, 0.0)
            stats = lanes.pair(weights, weights * y)
            lanes.store(work.sums.stats, start, stats)
            draws, totals, squares = draws + counts, totals + stats, squares + weights * y * y
            low, high = min(low, y), max(high, y)
        work.total[0] = total = lanes.total(totals)
        work.scratch[0], work.scratch[1] = lanes.least(low), lanes.most(high)
        sums[0] = origin + total.imag / total.real
        return signed(lanes.total(draws)), lanes.total(squares)

    def response(self, work: Workspace, i: int) -> tuple[float, float]:
        return work.sums.stats[i].real, work.sums.stats[i].imag

    def score_cuts(self, work: Workspace, keys: Keys, trial: Trial) -> tuple[float, int]:
        return fill_ceilings(self, work, keys, trial)

    def unsplit_score(self, work: Workspace) -> float:
        return 0.0

    def ceilings(self, work: Workspace, left: Any) -> Any:
        weight, weighted = lanes.unpair(left)
        return _fall(weight, weighted, work.total[0])

    def cut_score(self, work: Workspace, left: complex) -> float:
        return _fall(left.real, left.imag, work.total[0])

    def fineness(self) -> int:
        return 3  # as the parallelograms are wide, and the scores cheap

    def steepest_part(self, work: Workspace, stats: Any) -> Any:
        """As if each row had the node's highest outcome or its lowest."""
        (weight, weighted), low, high = lanes.unpair(stats), work.scratch[0], work.scratch[1]
        at_highest = (weighted - weight * low) * (1 / (high - low))
        return lanes.pair(at_highest, at_highest * high)


@inlined
def _fall(weight: Any, weighted: Any, total: complex) -> Any:
    excess, least = weighted - weight * (total.imag / total.real), 1e-15 * total.real
    return excess * excess * total.real / (max(weight, least) * max(total.real - weight, least))
