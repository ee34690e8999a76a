"""The spline basis: the functions of one column from which smooth indices are made.

A numeric column is mapped to its *place* in [0, 1], the mean of its rank and its value, so that
outliers do not stretch the scale. The curves are cosines of the place, linear between knots.
"""

from typing import NamedTuple

import numpy as np

from ...engine.prediction.interpolate import Lookup
from ..data import Data

_MOST_KNOTS, _MOST_WAVES, _MOST_LEVELS = 64, 20, 60
_TAIL = 0.002  # the share of rows at each end whose values are clipped in finding places


class Shapes(NamedTuple):
    """One column's basis. Every function has a mean of zero in the sample."""

    line: Lookup  # what a linear model would use: the standardised value, or dummies
    curves: Lookup  # from the smoothest to the roughest; or dummies, from the commonest
    ordered: bool

    def variances(self, decay: float) -> np.ndarray:
        """The relative prior variance of each of `curves`."""
        return np.arange(1.0, 1 + self.curves.table.shape[1]) ** (-decay * self.ordered)


def shapes_of(data: Data, column: int) -> Shapes:
    values = data.x[column]
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if data.n_levels[column]:
        shares = np.zeros(data.n_levels[column] + 1)
        shares[distinct.astype(int)], shares[-1] = counts, len(values) - counts.sum()
        levels = np.argsort(-shares, kind="stable")[: min(np.count_nonzero(shares), _MOST_LEVELS)]
        table = (np.arange(len(shares))[:, None] == levels) - shares[levels] / len(values)
        dummies = Lookup(column, np.arange(len(shares) - 1.0), np.ascontiguousarray(table))
        return Shapes(dummies, dummies, False)
    if len(distinct) < 2:
        knots, unit, places = np.zeros(1), np.zeros(1), np.zeros(1)
    else:
        knots, unit, places = knots_of(distinct, counts)
    waves = np.cos(np.pi * places[:, None] * np.arange(2, min(_MOST_WAVES + 1, len(knots))))
    line, curves = (_orthonormal(data, column, knots, t) for t in (unit, np.c_[places, waves]))
    if (n_missing := len(values) - counts.sum()) > 0:
        is_missing = (np.arange(len(knots) + 1) == len(knots)) - n_missing / len(values)
        line = line._replace(table=np.ascontiguousarray(np.c_[line.table, 2 * is_missing]))
    return Shapes(line, curves, True)


def knots_of(distinct: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The knots; the same on [0, 1]; and their places, in a blend of rank and value."""
    ranks = (counts.cumsum() - counts / 2) / counts.sum()
    scaled = distinct / abs(distinct).max()
    unit = (scaled - scaled[0]) / (np.ptp(scaled) or 1.0)
    inner = unit.clip(*np.interp([_TAIL, 1 - _TAIL], ranks, unit))
    places = ranks + (inner - inner[0]) / (np.ptp(inner) or 1.0)
    places = (places - places[0]) / np.ptp(places)
    n_knots = min(_MOST_KNOTS, max(counts.sum() // 4, 2))
    evenly = np.unique(np.searchsorted(places, np.linspace(0, 1, n_knots)))
    kept = evenly if len(distinct) > n_knots else slice(None)
    return distinct[kept], unit[kept], places[kept]


def _orthonormal(data: Data, column: int, knots: np.ndarray, heights: np.ndarray) -> Lookup:
    """Gram-Schmidt on the rows that have a value. Every function is zero on the others."""
    table = np.column_stack([np.ones(len(knots)), heights])
    table = np.vstack([table, np.zeros(table.shape[1])])
    raw = Lookup(column, knots, np.ascontiguousarray(table))
    on_rows = raw.at(data.x)
    squares = on_rows.T @ on_rows / max(on_rows[:, 0].sum(), 1)
    # Without the ridge, a curve that is near zero on most rows would become huge on the rest.
    ridge = np.r_[1e-12, 1e-12, np.full(len(squares) - 2, 0.01)]
    return raw.times(np.linalg.inv(np.linalg.cholesky(squares + np.diag(ridge))).T[:, 1:])


def strongest_first(data: Data) -> list[int]:
    """The columns, by how much of the outcome their deciles or levels explain alone."""
    residuals = data.weights * (data.y - np.average(data.y, weights=data.weights))

    def strength(column: int) -> float:
        values = np.nan_to_num(data.x[column], nan=np.inf, posinf=np.inf)
        cuts = np.sort(values)[len(values) * np.arange(1, 10) // 10]
        cells = values if data.n_levels[column] else np.searchsorted(cuts, values)
        cells = np.unique(cells, return_inverse=True)[1]
        sums, squares = np.bincount(cells, residuals), np.bincount(cells, data.weights**2)
        explained = np.sum(sums**2 / squares) / (residuals @ residuals / squares.sum() or 1.0)
        return (explained - len(sums) + 1) / len(sums) ** 0.5 if len(sums) > 1 else -np.inf

    return sorted(range(len(data.x)), key=strength, reverse=True)
