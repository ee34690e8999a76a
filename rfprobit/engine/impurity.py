"""The criteria of a classification tree: the fall in Gini impurity, or in entropy.

A statistic is the row's weight plus 1j times its class, and a node's sums are its class shares.
The node's total statistic is its weight plus 1j times its commonest class.
"""

from typing import Any, NamedTuple

import numpy as np

from .criterion import Cuts, Layout, Workspace
from .intrinsics import choose, no_unrolling, unsigned
from .jit import inlined, kernel
from .sweep import best_of_sweep, empty_left

State = tuple[float, float, float]


class Scratch(NamedTuple):
    totals: np.ndarray  # the node's weight in each class
    left: np.ndarray  # the left child's


def _layout(n_classes: int) -> Layout:
    return Layout(np.complex128, np.float64, n_classes, Scratch(*np.zeros((2, n_classes))))


def _summarise(
    self: Any, rows: np.ndarray, counts: np.ndarray, work: Workspace, sums: np.ndarray
) -> tuple[int, float]:
    totals, draws, total = work.scratch.totals, 0, 0.0
    for k in range(len(totals)):
        no_unrolling()
        totals[k] = 0.0
    for i in range(len(rows)):
        no_unrolling()
        row = rows[i]
        weight = counts[row] * self.weights[row]
        work.stats[i] = complex(weight, self.y[row])
        totals[self.y[row]] += weight
        draws += counts[row]
        total += weight
    commonest, n_present = 0, 0
    for k in range(len(totals)):
        no_unrolling()
        sums[k] = totals[k] / total
        n_present += totals[k] > 0
        commonest = k if totals[k] > totals[commonest] else commonest
    work.total[0] = complex(total, commonest)
    return draws, total if n_present > 1 else 0.0


def _response(self: Any, work: Workspace, i: int, row: int) -> tuple[float, float]:
    """Levels are ordered by their share of the node's commonest class."""
    stat = work.stats[i]
    return stat.real, stat.real * (stat.imag == work.total[0].imag)


def _best_cut(
    self: Any, work: Workspace, rows: np.ndarray, slots: np.ndarray, cuts: Cuts
) -> tuple[float, int]:
    return best_of_sweep(self, work, slots, cuts)


@inlined
def _move(work: Workspace, stat: complex) -> tuple[float, float]:
    """Move a row. Returns its class's weight on each side, before the move."""
    k = unsigned(np.int32(stat.imag))
    left = work.scratch.left[k]
    work.scratch.left[k] = left + stat.real
    return left, work.scratch.totals[k] - left


class Gini(NamedTuple):
    """The state is the left weight, and each side's sum of squared class weights."""

    y: np.ndarray  # uint16
    weights: np.ndarray
    n_classes: int

    summarise, response, best_cut = _summarise, _response, _best_cut  # type: ignore[misc]

    def layout(self) -> Layout:
        return _layout(self.n_classes)

    def empty_left(self, work: Workspace) -> State:
        squares = 0.0
        for k in range(self.n_classes):
            no_unrolling()
            squares += work.scratch.totals[k] * work.scratch.totals[k]
            work.scratch.left[k] = 0.0
        return 0.0, 0.0, squares

    def move_left(self, work: Workspace, state: State, stat: complex) -> State:
        (left, right), w = _move(work, stat), stat.real
        return state[0] + w, state[1] + w * (2 * left + w), state[2] - w * (2 * right - w)

    def sweep_score(self, work: Workspace, state: State) -> float:
        total = work.total[0].real
        left, right = state[0], max(total - state[0], 1e-8 * total)
        return (state[1] * right + state[2] * left) / (left * right)

    def unsplit_score(self, work: Workspace) -> float:
        return empty_left(self, work)[2] / work.total[0].real


class Entropy(NamedTuple):
    """The state is the left weight, and each side's sum of w log w over the classes."""

    y: np.ndarray  # uint16
    weights: np.ndarray
    n_classes: int
    table: np.ndarray  # w log w at whole numbers

    summarise, response, best_cut = _summarise, _response, _best_cut  # type: ignore[misc]

    def layout(self) -> Layout:
        return _layout(self.n_classes)

    def empty_left(self, work: Workspace) -> State:
        terms = 0.0
        for k in range(self.n_classes):
            terms += _w_log_w(self.table, work.scratch.totals[k])
            work.scratch.left[k] = 0.0
        return 0.0, 0.0, terms

    def move_left(self, work: Workspace, state: State, stat: complex) -> State:
        (left, right), w, table = _move(work, stat), stat.real, self.table
        return (
            state[0] + w,
            state[1] + (_w_log_w(table, left + w) - _w_log_w(table, left)),
            state[2] + (_w_log_w(table, right - w) - _w_log_w(table, right)),
        )

    def sweep_score(self, work: Workspace, state: State) -> float:
        right = work.total[0].real - state[0]
        return state[1] + state[2] - _w_log_w(self.table, state[0]) - _w_log_w(self.table, right)

    def unsplit_score(self, work: Workspace) -> float:
        return empty_left(self, work)[2] - _w_log_w(self.table, work.total[0].real)


@inlined
def _w_log_w(table: np.ndarray, weight: float) -> float:
    whole = int(weight)
    if whole == weight and 0 <= whole < len(table):
        return table[whole]
    return weight * np.log(weight) if weight > 0 else 0.0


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
            vote = choose(
                cost < least - 1e-13, i, vote
            )  # a tie goes to the first, despite rounding
            least = min(least, cost)
        values[node, n_classes] = vote
