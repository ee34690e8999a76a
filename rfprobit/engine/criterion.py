"""What the grower asks of a splitting criterion.

A criterion is a NamedTuple of arrays and numbers with methods of the names declared here.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from .jit import dispatched


class Criterion(Protocol):
    def sizes(self) -> tuple[type, int, int]:
        """The type of a row's statistic, the sums kept for a node, and the scratch it needs."""


class Workspace(NamedTuple):
    """One thread's scratch arrays. Those that are called clean are zero between uses."""

    rows: np.ndarray  # [depth % 2]: a node's rows, in one stretch
    keys: np.ndarray  # [2]: their codes, for the column on trial and for the best so far
    slots: np.ndarray  # [2]: their order, likewise
    stats: np.ndarray  # their statistics
    total: np.ndarray  # one entry: the sum of the statistics
    histogram: np.ndarray  # clean; statistics by slot
    tally: np.ndarray  # clean; counts by slot
    running: np.ndarray  # statistics up to each cut
    hull: np.ndarray
    scores: np.ndarray
    order: np.ndarray
    words: np.ndarray  # clean; a bit for each code that is present
    top_words: np.ndarray  # clean; a bit for each word that is in use
    ones_before: np.ndarray
    level_sums: np.ndarray  # clean
    columns: np.ndarray
    swaps: np.ndarray
    pending: np.ndarray
    scratch: np.ndarray  # the criterion's own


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
def score_cuts(
    criterion: Criterion,
    work: Workspace,
    rows: np.ndarray,
    slots: np.ndarray,
    n_slots: int,
    first: int,
    last: int,
) -> Any:
    """Score cuts after the slots from `first` to before `last` into `work.scores`.

    A cut that cannot be the best may score minus infinity. Returns the best score.
    """


@dispatched
def unsplit_score(criterion: Criterion, work: Workspace) -> Any:
    """The score of leaving the node whole, from which a split's gain is measured."""
