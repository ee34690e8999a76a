"""The criterion of a classification tree that lowers the entropy."""

from typing import NamedTuple

import numpy as np

from ..compiling.jit import inlined
from ..growing.criterion import Keys, Layout, Trial
from ..growing.workspace import Workspace
from ..splitting.sweep import best_of_sweep, empty_left
from . import classes
from .classes import State, move


class Entropy(NamedTuple):
    """The state is the left weight, and each side's sum of w log w over the classes."""

    y: np.ndarray  # uint16
    weights: np.ndarray
    factors: np.ndarray
    table: np.ndarray  # w log w at whole numbers

    label, summarise, response = classes.METHODS  # type: ignore[misc]

    def layout(self) -> Layout:
        return classes.layout(len(self.y), len(self.factors))

    def score_cuts(self, work: Workspace, keys: Keys, trial: Trial) -> tuple[float, int]:
        return best_of_sweep(self, work, keys, trial)

    def empty_left(self, work: Workspace) -> State:
        terms = 0.0
        for k in range(len(self.factors)):
            terms += _w_log_w(self.table, work.scratch.totals[k])
            work.scratch.left[k] = 0.0
        return 0.0, 0.0, terms

    def move_left(self, work: Workspace, state: State, stat: complex) -> State:
        (left, right), w, table = move(work, stat), stat.real, self.table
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
