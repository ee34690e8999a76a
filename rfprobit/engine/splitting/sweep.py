"""Scoring cuts for criteria whose statistics are too wide to add as one value.

The rows are put in order and move one at a time from the right child to the left, so time and
memory are linear in the rows however many classes or regressors there are.
"""

from typing import Any

import numpy as np

from .. import lanes
from ..compiling.intrinsics import no_unrolling, signed, unsigned
from ..compiling.jit import dispatched, inlined
from ..growing.criterion import Criterion, Keys, Trial, is_wanted
from ..growing.workspace import Workspace
from .running import fill
from .slots import assign_slots


@dispatched
def empty_left(criterion: Criterion, work: Workspace) -> Any:
    """Put every row on the right. Returns the running state: a tuple of numbers."""


@dispatched
def move_left(criterion: Criterion, work: Workspace, state: Any, stat: Any) -> Any:
    """Move the row whose statistic is `stat`. Returns the new state."""


@dispatched
def sweep_score(criterion: Criterion, work: Workspace, state: Any) -> Any:
    """The score of the cut between the rows that have moved and the rest."""


@inlined
def best_of_sweep(
    criterion: Criterion, work: Workspace, keys: Keys, trial: Trial
) -> tuple[float, int]:
    n_slots, slots = assign_slots(work, keys), work.slots
    # Each slot's rows form a linked list, numbered from 1.
    heads, following = work.marks, work.order
    fill(heads, n_slots, 0)
    for i in range(keys.n_rows):
        no_unrolling()
        following[i], heads[slots[i]] = heads[slots[i]], i + 1
    state, best, n_cuts = empty_left(criterion, work), -np.inf, unsigned(0)
    for slot in range(n_slots - 1):
        no_unrolling()
        row = unsigned(heads[slot])
        if row:
            key = keys.of_rows[row - unsigned(1)]
            while row:
                no_unrolling()
                row -= unsigned(1)
                state = move_left(criterion, work, state, work.sums.stats[row])
                row = unsigned(following[row])
            if is_wanted(key, trial):
                score = sweep_score(criterion, work, state)
                trial.scores[n_cuts], trial.cut_keys[n_cuts] = score, key
                best, n_cuts = score if score > best else best, n_cuts + unsigned(1)
    lanes.store(trial.scores, n_cuts, lanes.of(-np.inf))
    return best, signed(n_cuts)
