"""A row's loss and its derivatives in the index, for every family by one compiled code.

Discrete outcomes look them up in a table with a part for each class. Least squares has no table.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ..compiling.intrinsics import unsigned
from ..compiling.jit import inlined
from ..links import LINKS

_N_POINTS = 2048


class Derivatives(NamedTuple):
    """The loss, and the slope and the curvature of the log-likelihood, on a grid."""

    table: np.ndarray  # [outcome, point, which], flattened
    lowest: float
    points_per_unit: float
    median: float  # the index above which the event is the likelier


LEAST_SQUARES = Derivatives(np.empty(0), 0.0, 0.0, 0.0)


@cache
def derivatives_of(link: str) -> Derivatives:
    law = LINKS[link]
    low, median, high = law.quantile(np.array([1e-12, 0.5, 1 - 1e-12]))
    index, step = np.linspace(low, high, _N_POINTS, retstep=True)
    log_pdf, logs = law.log_pdf(index), np.array([law.log_sf(index), law.log_cdf(index)])
    slopes = np.exp(log_pdf - logs) * [[-1], [1]]
    curvatures = -np.gradient(slopes, step, axis=1, edge_order=2)
    table = np.stack([-logs, slopes, curvatures.clip(min=0)], axis=2)
    return Derivatives(table.ravel(), low, 1 / step, median)


@inlined
def is_least_squares(derivatives: Derivatives) -> bool:
    return len(derivatives.table) == 0


@inlined
def miss(derivatives: Derivatives, y: float, index: float) -> float:
    """The squared error of a number, or 1 for a wrong class."""
    predicted = index if is_least_squares(derivatives) else 1.0 * (index > derivatives.median)
    return (y - predicted) ** 2


@inlined
def look_up(derivatives: Derivatives, y: float, index: float) -> tuple[float, float, float]:
    """The loss, the slope and the curvature; for least squares, at an error variance of one."""
    if is_least_squares(derivatives):
        return (y - index) ** 2, y - index, 1.0
    position = (index - derivatives.lowest) * derivatives.points_per_unit
    position = min(max(position, 0.0), _N_POINTS - 1.001)
    point = np.int32(position)
    given = derivatives.table, 3 * (np.int32(y) * _N_POINTS + point), position - point
    return _between(*given, 0), _between(*given, 1), _between(*given, 2)


@inlined
def _between(table: np.ndarray, start: int, share: float, which: int) -> float:
    below = table[unsigned(start + which)]
    return below + share * (table[unsigned(start + which + 3)] - below)
