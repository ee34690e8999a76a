"""The criterion of a classification tree that lowers the Gini impurity."""

from typing import Any, NamedTuple

import numpy as np

from .. import lanes
from ..compiling.intrinsics import no_unrolling, signed, unsigned
from ..compiling.jit import inlined
from ..growing.criterion import Keys, Layout, Node, Trial, keep_scores
from ..growing.workspace import COUNT, COUNT_BITS, Workspace
from ..splitting.running import sum_up_to_cuts
from ..splitting.sweep import best_of_sweep, empty_left
from . import classes
from .classes import State, move


class Gini(NamedTuple):
    """The state is the left weight, and each side's sum of squared class weights."""

    y: np.ndarray  # uint16
    weights: np.ndarray  # of the rows, or none
    factors: np.ndarray  # that weigh each class

    label, summarise, response = classes.METHODS  # type: ignore[misc]

    def layout(self) -> Layout:
        return classes.layout(len(self.y), len(self.factors))

    def open_node(self, work: Workspace, node: Node) -> float:
        if _is_packed(self, work):
            stats, starts = work.scratch.packed.stats, work.scratch.starts
            for i in range(len(node.tags)):
                no_unrolling()
                tag = signed(node.tags[i])
                stats[i] = (tag & COUNT) << starts[unsigned(tag >> COUNT_BITS)]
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
        (left, right), w = move(work, stat), stat.real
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
            first, n_bits = scratch.starts[k], scratch.starts[k + 1] - scratch.starts[k]
            draws = lanes.convert(words >> first, np.int32) & (1 << n_bits) - 1
            left = lanes.convert(draws, np.float64) * factors[k]
            right = scratch.totals[k] - left
            weight += left
            left_squares += left * left
            right_squares += right * right
        scores = _gini_score((weight, left_squares, right_squares), work.total[0].real)
        best = max(best, keep_scores(trial, start, scores))
    return lanes.most(best), n_cuts
