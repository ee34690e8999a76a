"""The criterion of a tree with least squares in each leaf: the fall in the residual squares.

A node's regressors are first made orthonormal, and its outcome is replaced by the residual. That
changes neither child's residuals, and leaves small, well-scaled systems to solve at each cut: if
the left child has the Gram matrix G and the moments b, the right child has I - G and -b.
"""

from typing import Any, NamedTuple

import numpy as np

from ..compiling.intrinsics import unsigned
from ..compiling.jit import inlined
from ..growing.criterion import Keys, Layout, Node, Trial
from ..growing.workspace import COUNT, Workspace
from ..splitting.sweep import best_of_sweep

COLLINEAR = 1e-7  # a regressor is dropped if less than this share of its length is its own
_SINGULAR = 1e-11  # the same for a child, on the squared scale of the node
_PERFECT = 1e-24  # of the outcome's squares; residuals this small are rounding
_TRUSTED_DF = 20


class Scratch(NamedTuple):
    columns: np.ndarray  # [term or outcome, row], each row times the root of its weight
    roots: np.ndarray
    triangle: np.ndarray  # of the QR decomposition
    moments: np.ndarray  # the left child's: G in the lower triangle, b in the last row
    factor: np.ndarray


class LeafRegression(NamedTuple):
    """A statistic is the row's place in the node.

    A node's sums are its constant, its slopes, and the least and the most that it may predict.
    """

    y: np.ndarray
    weights: np.ndarray
    z: np.ndarray  # [regressor, row]
    constant: bool

    def layout(self) -> Layout:
        size, n_rows = len(self.z) + 2, len(self.y)
        # A row's terms lie together, as the sweep visits the rows in no order.
        scratch = Scratch(np.empty((n_rows, size)).T, np.empty(n_rows), *np.zeros((3, size, size)))
        return Layout(np.int64, np.float64, size + 1, scratch)

    def summarise(self, work: Workspace, node: Node, sums: np.ndarray) -> tuple[int, float]:
        scratch, n_rows, n_terms = work.scratch, len(node.rows), len(self.z) + 1
        # With a constant, measuring from the first row keeps the digits of distant values.
        first, draws = node.rows[0], 0
        for i in range(n_rows):
            row = node.rows[i]
            scratch.roots[i] = root = np.sqrt((node.tags[i] & COUNT) * self.weights[row])
            scratch.columns[0, i] = root * self.constant
            for j in range(len(self.z)):
                scratch.columns[j + 1, i] = root * (
                    self.z[j, row] - self.constant * self.z[j, first]
                )
            scratch.columns[n_terms, i] = root * (self.y[row] - self.constant * self.y[first])
            work.sums.stats[i] = i
            draws += node.tags[i] & COUNT
        outcome = scratch.columns[n_terms, :n_rows]
        squares = _dot(outcome, outcome)
        rank = _orthonormalise(scratch, n_terms, n_rows)
        for j in range(n_terms - 1, -1, -1):
            rest = scratch.triangle[j, n_terms]
            for k in range(j + 1, n_terms):
                rest -= scratch.triangle[j, k] * sums[k]
            sums[j] = rest / scratch.triangle[j, j] if scratch.triangle[j, j] > 0 else 0.0
        if self.constant:
            sums[0] += self.y[first]
            for j in range(len(self.z)):
                sums[0] -= sums[j + 1] * self.z[j, first]
        _bound_predictions(self, node.rows, n_rows - rank, sums)
        residual = _dot(outcome, outcome)
        return draws, residual if residual > _PERFECT * squares else 0.0

    def response(self, work: Workspace, i: int) -> tuple[float, float]:
        """Levels are ordered by their mean residual."""
        root = work.scratch.roots[i]
        return root * root, root * work.scratch.columns[len(self.z) + 1, i]

    def score_cuts(self, work: Workspace, keys: Keys, trial: Trial) -> tuple[float, int]:
        return best_of_sweep(self, work, keys, trial)

    def unsplit_score(self, work: Workspace) -> float:
        return 0.0

    def empty_left(self, work: Workspace) -> Any:
        moments = work.scratch.moments
        for j in range(len(moments)):
            for k in range(j + 1):
                moments[j, k] = 0.0
        return 0

    def move_left(self, work: Workspace, state: int, stat: int) -> int:
        scratch, i = work.scratch, unsigned(stat)
        for j in range(len(scratch.moments)):
            for k in range(j + 1):
                scratch.moments[j, k] += scratch.columns[j, i] * scratch.columns[k, i]
        return 0

    def sweep_score(self, work: Workspace, state: int) -> float:
        scratch = work.scratch
        return _explained(scratch, 0.0, 1.0) + _explained(scratch, 1.0, -1.0)


@inlined
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inlined
def _orthonormalise(scratch: Scratch, n_terms: int, n_rows: int) -> int:
    """Gram-Schmidt: collinear terms become zero and the outcome its residual. Gives the rank."""
    rank = 0
    for j in range(n_terms + 1):
        column = scratch.columns[j, :n_rows]
        length = np.sqrt(_dot(column, column))
        for k in range(j):
            earlier = scratch.columns[k, :n_rows]
            scratch.triangle[k, j] = overlap = _dot(earlier, column)
            for i in range(n_rows):
                column[i] -= overlap * earlier[i]
        if j < n_terms:
            own = np.sqrt(_dot(column, column))
            kept = own > COLLINEAR * length
            scratch.triangle[j, j], scale = (own, 1 / own) if kept else (0.0, 0.0)
            rank += kept
            for i in range(n_rows):
                column[i] *= scale
    return rank


@inlined
def _explained(scratch: Scratch, diagonal: float, sign: float) -> float:
    """b' inverse(diagonal I + sign G) b, by an LDL decomposition that skips singular directions."""
    moments, factor, n_terms = scratch.moments, scratch.factor, len(scratch.moments) - 1
    explained = 0.0
    for j in range(n_terms):
        pivot = diagonal + sign * moments[j, j]
        for k in range(j):
            pivot -= factor[j, k] * factor[k, j]
        inverse = 1 / pivot if pivot > _SINGULAR else 0.0
        for i in range(j + 1, n_terms + 1):
            entry = sign * moments[i, j]
            for k in range(j):
                entry -= factor[i, k] * factor[k, j]
            factor[i, j], factor[j, i] = entry, entry * inverse
        explained += factor[n_terms, j] * factor[j, n_terms]
    return explained


@inlined
def _bound_predictions(
    criterion: LeafRegression, rows: np.ndarray, df: int, sums: np.ndarray
) -> None:
    """A line through few or bunched rows can be arbitrarily steep, so its reach is limited."""
    low, high = np.inf, -np.inf
    for row in rows:
        fitted = sums[0]
        for j in range(len(criterion.z)):
            fitted += sums[j + 1] * criterion.z[j, row]
        low, high = min(low, fitted, criterion.y[row]), max(high, fitted, criterion.y[row])
    margin = (high - low) * min(df / _TRUSTED_DF, 1.0) / 2
    sums[-2], sums[-1] = low - margin, high + margin
