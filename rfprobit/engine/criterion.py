"""What the grower asks of a splitting criterion.

A criterion is a NamedTuple of arrays and numbers with methods of the names declared here.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from .coding import Coded
from .intrinsics import choose, signed, unsigned
from .jit import dispatched, inlined
from .trees import Trees

NO_CUT = -(2**40)  # negative, even after a slot is added to it
NOT_SUMMED = 0, -1


class Layout(NamedTuple):
    stat_type: type  # of a row's statistic
    sums_type: type  # of the sums that are kept for each node
    n_sums: int
    scratch: Any = ()  # fresh arrays for one thread


class Criterion(Protocol):
    def layout(self) -> Layout: ...


class Workspace(NamedTuple):
    """One thread's scratch arrays. Those that are called clean are zero between uses."""

    rows: np.ndarray  # [depth % 2]: a node's rows, in one stretch
    keys: np.ndarray  # [2]: their codes, for the column on trial and for the best so far
    slots: np.ndarray  # [2]: their order, likewise
    stats: np.ndarray  # their statistics
    total: np.ndarray  # one entry: the sum of the statistics
    histogram: np.ndarray  # clean; statistics by slot
    tally: np.ndarray  # clean; an integer for each slot
    running: np.ndarray  # statistics up to each cut
    singles: np.ndarray  # [2]: the same, as single floats
    entropies: np.ndarray  # of each cut
    hull: np.ndarray
    scores: np.ndarray
    order: np.ndarray
    words: np.ndarray  # clean; a bit for each code that is present
    in_use: np.ndarray  # clean; -1 for each word that has a bit set
    ones_before: np.ndarray
    level_sums: np.ndarray  # clean
    columns: np.ndarray
    swaps: np.ndarray
    pending: np.ndarray
    scratch: Any  # the criterion's own


@dispatched
def summarise(
    criterion: Criterion, rows: np.ndarray, counts: np.ndarray, work: Workspace, sums: np.ndarray
) -> Any:
    """Fill `work.stats`, `work.total` and the node's `sums`.

    Returns the node's draws and the scale of its scores, which is zero if it is pure.
    """


@dispatched
def response(criterion: Criterion, work: Workspace, i: int, row: int) -> Any:
    """The weight of the node's i-th row, and that times the score by which levels are ordered."""


@dispatched
def sum_by_code(
    criterion: Criterion, coded: Coded, column: int, rows: np.ndarray, work: Workspace
) -> Any:
    """Sum the statistics by the column's codes, if that is quicker than giving the rows slots.

    Returns the first code and the last, or NOT_SUMMED. `best_cut` then gets no slots.
    """
    return NOT_SUMMED


class Cuts(NamedTuple):
    """The cuts of one column: after each slot from `first` to before `last`."""

    column: int
    n_slots: int
    first: int
    last: int
    to_beat: float  # the best score so far
    tie: float  # scores this close are equal
    chance: float  # in [0, 1), to choose among ties; 0 takes the lowest cut


@dispatched
def best_cut(
    criterion: Criterion, work: Workspace, rows: np.ndarray, slots: np.ndarray, cuts: Cuts
) -> Any:
    """The best score, and its cut; or NO_CUT if that is no better than `cuts.to_beat`."""


@inlined
def pick(scores: np.ndarray, best: float, cuts: Cuts) -> int:
    """The position of a score that ties with `best`, searching from a random one."""
    if not best > cuts.to_beat + cuts.tie:
        return NO_CUT
    position, end = unsigned(cuts.chance * len(scores)), unsigned(len(scores))
    while scores[position] < best - cuts.tie:
        position += unsigned(1)
        position = choose(position < end, position, unsigned(0))
    return signed(position)


@dispatched
def unsplit_score(criterion: Criterion, work: Workspace) -> Any:
    """The score of leaving the node whole, from which a split's gain is measured."""


# The rest is for criteria that carry something from node to node, or from tree to tree.


@dispatched
def start_tree(criterion: Criterion, work: Workspace) -> Any:
    return None


@dispatched
def end_tree(
    criterion: Criterion,
    work: Workspace,
    counts: np.ndarray,
    trees: Trees,
    tree: int,
    sums: np.ndarray,
) -> Any:
    return None


@dispatched
def open_node(
    criterion: Criterion, work: Workspace, rows: np.ndarray, place: int, depth: int, seed: np.uint64
) -> Any:
    """Get ready to split the node at that place in the queue. Returns the score to beat."""
    return -np.inf


@dispatched
def hand_down(
    criterion: Criterion, work: Workspace, rows: np.ndarray, smaller: int, larger: int
) -> Any:
    """The children are at these places. `rows` are the smaller's, if it is sure to be tried."""
    return None


@dispatched
def level_prior(criterion: Criterion) -> Any:
    """A weight that is added to each level's when levels are ordered."""
    return 0.0
