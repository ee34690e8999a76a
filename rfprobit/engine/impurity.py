"""The criteria of a classification tree: the fall in Gini impurity, or in entropy.

A statistic is the row's weight plus 1j times its class, and a node's sums are its class shares.
The node's total statistic is its weight plus 1j times its commonest class.
"""

from typing import Any, NamedTuple

import numpy as np

from ..limits import MAX_LEVELS
from . import lanes
from .criterion import Keys, Layout, Node, Trial, keep_scores
from .intrinsics import bit_length, no_unrolling, signed, unsigned
from .jit import inlined
from .running import fill, sum_up_to_cuts
from .sweep import best_of_sweep, empty_left
from .workspace import COUNT, COUNT_BITS, Sums, Workspace, padded, sums_room

State = tuple[float, float, float]


class Scratch(NamedTuple):
    totals: np.ndarray  # the node's weight in each class
    left: np.ndarray  # the left child's
    draws: np.ndarray  # the node's, in each class
    starts: np.ndarray  # where each class's draws lie in a packed word, and where the last end
    packed: Sums


def _layout(n_rows: int, n_classes: int) -> Layout:
    totals, left, draws, starts = (padded(n_classes, kind) for kind in ("f8", "f8", "i8", "i8"))
    packed = sums_room(max(n_rows, MAX_LEVELS) + 8 * lanes.WIDTH, np.int64)
    return Layout(
        np.complex128, np.float64, n_classes, Scratch(totals, left, draws, starts, packed)
    )


def _label(self: Any, row: int) -> int:
    return self.y[row]


def _summarise(self: Any, work: Workspace, node: Node, sums: np.ndarray) -> tuple[int, float]:
    scratch, stats, n_classes = work.scratch, work.sums.stats, len(self.factors)
    totals, is_weighted = scratch.totals, len(self.weights) > 0
    fill(totals, n_classes, 0)
    fill(scratch.draws, n_classes, 0)
    for i in range(len(node.rows)):
        no_unrolling()
        k, count = unsigned(node.tags[i] >> COUNT_BITS), node.tags[i] & COUNT
        weight = count * self.factors[k]
        scratch.draws[k] += count
        if is_weighted:
            weight *= self.weights[node.rows[i]]
            totals[k] += weight
        stats[i] = complex(weight, signed(k))
    draws, total, heaviest, commonest, n_present, n_bits = 0, 0.0, 0.0, 0, 0, 0
    for k in range(n_classes):
        no_unrolling()
        if not is_weighted:
            totals[k] = scratch.draws[k] * self.factors[k]
        commonest, heaviest = k if totals[k] > heaviest else commonest, max(heaviest, totals[k])
        draws, total, n_present = (
            draws + scratch.draws[k],
            total + totals[k],
            n_present + (totals[k] > 0),
        )
        scratch.starts[k], n_bits = n_bits, n_bits + bit_length(scratch.draws[k])
    scratch.starts[n_classes] = n_bits
    for k in range(n_classes):
        no_unrolling()
        sums[k] = totals[k] / total
    work.total[0] = complex(total, commonest)
    return draws, total if n_present > 1 else 0.0


def _response(self: Any, work: Workspace, i: int) -> tuple[float, float]:
    """Levels are ordered by their share of the node's commonest class."""
    stat = work.sums.stats[i]
    return stat.real, stat.real * (stat.imag == work.total[0].imag)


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
    weights: np.ndarray  # of the rows, or none
    factors: np.ndarray  # that weigh each class

    label, summarise, response = _label, _summarise, _response  # type: ignore[misc]

    def layout(self) -> Layout:
        return _layout(len(self.y), len(self.factors))

    def open_node(self, work: Workspace, node: Node) -> float:
        if _is_packed(self, work):
            stats, starts = work.scratch.packed.stats, work.scratch.starts
            for i in range(len(node.tags)):
                no_unrolling()
                stats[i] = (
                    signed(node.tags[i] & COUNT) << starts[unsigned(node.tags[i] >> COUNT_BITS)]
                )
            lanes.store(stats, len(node.tags), lanes.of(signed(0)))
        return -np.inf

    def score_cuts(self, work: Workspace, keys: Keys, trial: Trial) -> tuple[float, int]:
        if _is_packed(self, work):
            return _best_of_packed(self.factors, work, keys, trial)
        return best_of_sweep(self, work, keys, trial)

    def empty_left(self, work: Workspace) -> State:
        squares = 0.0
        for k in range(len(self.factors)):
            no_unrolling()
            squares += work.scratch.totals[k] * work.scratch.totals[k]
            work.scratch.left[k] = 0.0
        return 0.0, 0.0, squares

    def move_left(self, work: Workspace, state: State, stat: complex) -> State:
        (left, right), w = _move(work, stat), stat.real
        return state[0] + w, state[1] + w * (2 * left + w), state[2] - w * (2 * right - w)

    def sweep_score(self, work: Workspace, state: State) -> float:
        return _gini_score(state, work.total[0].real)

    def unsplit_score(self, work: Workspace) -> float:
        return empty_left(self, work)[2] / work.total[0].real


@inlined
def _gini_score(state: Any, total: float) -> Any:
    left, right = state[0], max(total - state[0], 1e-8 * total)
    return (state[1] * right + state[2] * left) / (left * right)


@inlined
def _is_packed(criterion: Gini, work: Workspace) -> bool:
    """Whether the draws of all classes fit in one word, so that they add like one statistic."""
    return len(criterion.weights) == 0 and work.scratch.starts[len(criterion.factors)] < 64


@inlined
def _best_of_packed(
    factors: np.ndarray, work: Workspace, keys: Keys, trial: Trial
) -> tuple[float, int]:
    scratch = work.scratch
    n_cuts, best = sum_up_to_cuts(work, keys, scratch.packed, trial.cut_keys), lanes.of(-np.inf)
    for start in range(0, n_cuts, lanes.WIDTH):
        words = lanes.load(scratch.packed.running, start)
        weight = left_squares = right_squares = lanes.of(0.0)
        for k in range(len(factors)):
            no_unrolling()
            draws = (
                words >> scratch.starts[k] & (1 << scratch.starts[k + 1] - scratch.starts[k]) - 1
            )
            left = lanes.convert(lanes.convert(draws, np.int32), np.float64) * factors[k]
            right = scratch.totals[k] - left
            weight, left_squares, right_squares = (
                weight + left,
                left_squares + left * left,
                right_squares + right * right,
            )
        scores = _gini_score((weight, left_squares, right_squares), work.total[0].real)
        best = max(best, keep_scores(trial, start, scores))
    return lanes.most(best), n_cuts


class Entropy(NamedTuple):
    """The state is the left weight, and each side's sum of w log w over the classes."""

    y: np.ndarray  # uint16
    weights: np.ndarray
    factors: np.ndarray
    table: np.ndarray  # w log w at whole numbers

    label, summarise, response = _label, _summarise, _response  # type: ignore[misc]

    def layout(self) -> Layout:
        return _layout(len(self.y), len(self.factors))

    def score_cuts(self, work: Workspace, keys: Keys, trial: Trial) -> tuple[float, int]:
        return best_of_sweep(self, work, keys, trial)

    def empty_left(self, work: Workspace) -> State:
        terms = 0.0
        for k in range(len(self.factors)):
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
