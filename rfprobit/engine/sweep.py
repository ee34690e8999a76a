"""Scoring cuts for criteria whose statistics are too wide for a histogram.

The rows are put in order and move one at a time from the right child to the left, so time and
memory are linear in the rows however many classes or regressors there are.
"""

from typing import Any

import numpy as np

from .criterion import Criterion, Cuts, Workspace, pick
from .intrinsics import no_unrolling, unsigned
from .jit import dispatched, inlined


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
    criterion: Criterion, work: Workspace, slots: np.ndarray, cuts: Cuts
) -> tuple[float, int]:
    # Each slot's rows form a linked list, numbered from 1.
    heads, following = work.tally, work.order
    for i in range(len(slots)):
        no_unrolling()
        following[i], heads[slots[i]] = heads[slots[i]], i + 1
    state, best = empty_left(criterion, work), -np.inf
    for slot in range(cuts.last):
        no_unrolling()
        row, score = unsigned(heads[slot]), -np.inf
        if row:
            while row:
                no_unrolling()
                row -= unsigned(1)
                state = move_left(criterion, work, state, work.stats[row])
                row = unsigned(following[row])
            if slot >= cuts.first:
                score = sweep_score(criterion, work, state)
        work.scores[slot], heads[slot] = score, 0
        best = score if score > best else best
    for slot in range(cuts.last, cuts.n_slots):
        no_unrolling()
        heads[unsigned(slot)] = 0
    return best, pick(work.scores[: cuts.last], best, cuts)
