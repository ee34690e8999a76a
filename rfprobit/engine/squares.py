"""The criterion of a regression tree: the fall in the sum of squares about the mean."""

from typing import Any, NamedTuple

import numpy as np

from .coding import Coded
from .criterion import Cuts, Layout, Workspace
from .histogram import best_of_all_cuts, fill_histogram, sum_two_values
from .intrinsics import no_unrolling


class SumOfSquares(NamedTuple):
    """A statistic is the weight plus 1j times the weighted outcome. The one sum is the mean."""

    y: np.ndarray
    weights: np.ndarray

    def layout(self) -> Layout:
        return Layout(np.complex128, np.float64, 1)

    def summarise(
        self, rows: np.ndarray, counts: np.ndarray, work: Workspace, sums: np.ndarray
    ) -> tuple[int, float]:
        origin = self.y[rows[0]]  # measured from here, a distant outcome loses no digits
        draws, total, squares = 0, 0j, 0.0
        for i in range(len(rows)):
            no_unrolling()
            row = rows[i]
            weight, y = counts[row] * self.weights[row], self.y[row] - origin
            work.stats[i] = complex(weight, weight * y)
            draws += counts[row]
            total += complex(weight, weight * y)
            squares += weight * y * y
        work.total[0] = total
        sums[0] = origin + total.imag / total.real
        return draws, squares

    def response(self, work: Workspace, i: int, row: int) -> tuple[float, float]:
        return work.stats[i].real, work.stats[i].imag

    def sum_by_code(self, coded: Coded, column: int, rows: np.ndarray, work: Workspace) -> Any:
        return sum_two_values(coded, column, rows, work)

    def best_cut(
        self, work: Workspace, rows: np.ndarray, slots: np.ndarray, cuts: Cuts
    ) -> tuple[float, int]:
        fill_histogram(work, slots, cuts)
        return best_of_all_cuts(self, work, cuts)

    def unsplit_score(self, work: Workspace) -> float:
        return 0.0

    def pair_score(self, left: Any, total: Any) -> float:
        excess = left.imag - left.real * (total.imag / total.real)
        right = max(total.real - left.real, 1e-15 * total.real)
        return excess * excess * total.real / (left.real * right)
