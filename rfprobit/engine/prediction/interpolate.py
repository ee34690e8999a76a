"""Functions of one column that are straight between knots, and flat outside them."""

from typing import NamedTuple

import numpy as np

from ..compiling.intrinsics import choose, unsigned
from ..compiling.jit import kernel


class Lookup(NamedTuple):
    column: int
    knots: np.ndarray  # rising
    table: np.ndarray  # [knot, function], with one more row for a missing value

    def at(self, x: np.ndarray) -> np.ndarray:
        """[row, function], for `x` with a column in each row."""
        out = np.empty((x.shape[1], self.table.shape[1]))
        _interpolate(self.knots, self.table, x[self.column], out)
        return out

    def times(self, matrix: np.ndarray) -> "Lookup":
        """Linear combinations of the functions."""
        return self._replace(table=self.table @ matrix)


@kernel
def _interpolate(knots: np.ndarray, table: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    last = unsigned(len(knots) - 1)
    for row, value in enumerate(values):
        below, n_left = unsigned(0), unsigned(len(knots))
        while n_left > 1:
            half = n_left >> unsigned(1)
            below, n_left = choose(knots[below + half] <= value, below + half, below), n_left - half
        above, share = min(below + unsigned(1), last), 0.0
        if value != value:
            below = last + unsigned(1)
        elif knots[below] < value < knots[above]:  # halved, so that no difference overflows
            share = (value / 2 - knots[below] / 2) / max(
                knots[above] / 2 - knots[below] / 2, 5e-324
            )
        for k in range(out.shape[1]):
            out[row, k] = table[below, k] + share * (table[above, k] - table[below, k])
