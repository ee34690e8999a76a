"""What the grower asks of a splitting criterion.

A criterion is a NamedTuple of arrays and numbers with methods of the names declared here.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from .. import lanes
from ..compiling.intrinsics import unsigned
from ..compiling.jit import dispatched, inlined
from ..trees import Trees
from .workspace import COUNT, Workspace

NO_KEY = 2**31 - 1  # above every key


class Layout(NamedTuple):
    stat_type: type  # of a row's statistic
    sums_type: type  # of the sums that are kept for each node
    n_sums: int
    scratch: Any = ()  # fresh arrays for one thread
    reads_columns: bool = True  # false if most are `is_summed`


class Criterion(Protocol):
    def layout(self) -> Layout: ...


class Node(NamedTuple):
    rows: np.ndarray
    tags: np.ndarray
    words: np.ndarray  # [word]: the rows' codes, if they move with them
    place: int  # in the grower's queue
    depth: int
    seed: np.uint64


class Keys(NamedTuple):
    """A node's rows along one column. A cut sends left those with keys up to its own."""

    of_rows: np.ndarray  # and the first row's again in the padding
    n_rows: int
    low: int
    high: int


class Trial(NamedTuple):
    """The cuts of a column that are wanted, from the key `first` to before `last`."""

    column: int
    first: int
    last: int
    to_beat: float  # the best score so far
    tie: float  # scores this close are equal
    start: np.uint64  # of the column's buffer, which the two arrays are
    cut_keys: np.ndarray
    scores: np.ndarray


@inlined
def counts_of(node: Node, start: int) -> Any:
    """Lanes of how often the rows from `start` were drawn, with zero in the padding."""
    return lanes.where(lanes.inside(start, len(node.tags)), lanes.load(node.tags, start) & COUNT, 0)


@inlined
def nth_buffer(n: int, kept: int) -> np.uint64:
    """Passing over the one that is kept for the best column so far, if that is not -1."""
    return unsigned(n) + unsigned(unsigned(n) >= unsigned(kept))


@inlined
def is_wanted(cut_keys: Any, trial: Trial) -> Any:
    return (cut_keys >= trial.first) & (cut_keys < trial.last)


@inlined
def keep_scores(trial: Trial, start: int, scores: Any) -> Any:
    """Store the lanes of scores from the cut `start`. Returns them as they are stored."""
    scores = lanes.where(is_wanted(lanes.load(trial.cut_keys, start), trial), scores, -np.inf)
    lanes.store(trial.scores, start, scores)
    return scores


@dispatched
def label(criterion: Criterion, row: int) -> Any:
    """A small number that travels with the row, in its tag."""
    return 0


@dispatched
def summarise(criterion: Criterion, work: Workspace, node: Node, sums: np.ndarray) -> Any:
    """Fill `work.total` and the node's `sums`; and here or in `open_node`, `work.sums.stats`.

    Returns the node's draws and the scale of its scores, which is zero if it is pure.
    """


@dispatched
def open_node(criterion: Criterion, work: Workspace, node: Node) -> Any:
    """Get ready to split the node. Returns the score to beat."""
    return -np.inf


@dispatched
def response(criterion: Criterion, work: Workspace, i: int) -> Any:
    """The weight of the node's i-th row, and that times the score by which levels are ordered."""


@dispatched
def score_cuts(criterion: Criterion, work: Workspace, keys: Keys, trial: Trial) -> Any:
    """Fill the trial's `cut_keys` and `scores`, and pad them. Returns the best, and how many.

    Cuts that are not wanted score minus infinity. Those that cannot win may be left out.
    """


@dispatched
def settle(
    criterion: Criterion, work: Workspace, n_tried: int, kept: int, to_beat: float, tie: float
) -> Any:
    """If `score_cuts` gave the candidates only ceilings, replace those by the scores."""
    return None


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
def is_summed(criterion: Criterion, column: int) -> Any:
    """Whether the open node's sums by that column are at hand, so that its keys need no rows.

    `minleaf` must then be 1.
    """
    return False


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
