"""Scoring cuts for criteria whose statistic is a pair of numbers that adds as one value.

The pair is two counts packed in an int64, or two floats in a complex number.
"""

from typing import Any

import numpy as np

from .criterion import NO_CUT, Criterion, Cuts, Workspace, pick
from .intrinsics import choose, no_unrolling, signed, unsigned
from .jit import dispatched, inlined

COPIES = 4
_FEW_POINTS = 8


@dispatched
def unpack(criterion: Criterion, stat: Any) -> Any:
    """The two numbers in a statistic."""


@dispatched
def pair_score(criterion: Criterion, left: Any, total: Any) -> Any:
    """The score of the cut that puts `left` of `total` on the left, where that is cheap."""


@dispatched
def costly_pair_score(criterion: Criterion, left: Any, total: Any) -> Any:
    """The same for any node. It must be convex in `left`."""


@inlined
def fill_histogram(work: Workspace, slots: np.ndarray, cuts: Cuts) -> None:
    """Sum the statistics by slot. Slots outside the cuts are merged into the first, or cleared."""
    histogram, n_slots = work.histogram, unsigned(cuts.n_slots)
    if len(slots) < 2 * COPIES * cuts.n_slots:
        for i in range(len(slots)):
            no_unrolling()
            histogram[slots[i]] += work.stats[i]
    else:  # additions to one slot would wait for each other, so rows take turns at copies
        for i in range(len(slots)):
            histogram[slots[i] + unsigned(i % COPIES) * n_slots] += work.stats[i]
        for copy in range(1, COPIES):
            spare = histogram[copy * cuts.n_slots :]
            for slot in range(cuts.n_slots):
                histogram[slot] += spare[slot]
                spare[slot] = 0
    histogram[unsigned(cuts.last)] = 0
    if cuts.last - cuts.first < cuts.n_slots - 1:
        for slot in range(cuts.first):
            histogram[cuts.first] += histogram[slot]
            histogram[slot] = 0
        for slot in range(cuts.last, cuts.n_slots):
            histogram[slot] = 0


@inlined
def best_of_all_cuts(criterion: Criterion, work: Workspace, cuts: Cuts) -> tuple[float, int]:
    histogram, total = work.histogram[cuts.first : cuts.last], work.total[0]
    scores, left, best = work.scores[: len(histogram)], total - total, -np.inf
    for cut in range(len(histogram)):
        no_unrolling()
        left += histogram[cut]
        histogram[cut] = 0
        score = pair_score(criterion, left, total)
        scores[cut] = score
        best = score if score > best else best
    return best, cuts.first + pick(scores, best, cuts)


@inlined
def best_of_hull_cuts(criterion: Criterion, work: Workspace, cuts: Cuts) -> tuple[float, int]:
    """Score only the cuts near the convex hull of the running sums.

    A convex score is greatest at a corner of the hull, and a path of n sums has about log n.
    """
    histogram, running = work.histogram[cuts.first : cuts.last], work.running
    upper, lower, total = work.hull[0], work.hull[1], work.total[0]
    left = step = histogram[0]
    histogram[0] = 0
    upper[0] = lower[0] = 0
    n_upper = n_lower = unsigned(1)
    for cut in range(len(histogram) - 1):
        following = histogram[cut + 1]
        histogram[cut + 1] = 0
        # An empty slot makes no turn, and the next one is measured against the last real step.
        turn = _cross(criterion, step, following)
        running[cut] = left
        upper[n_upper] = lower[n_lower] = cut
        n_upper += unsigned(turn > 0)
        n_lower += unsigned(turn < 0)
        step = choose(following != 0, following, step)
        left += following
    running[len(histogram) - 1] = left
    upper[n_upper] = lower[n_lower] = len(histogram) - 1
    corners, scores, n_corners, best = work.order, work.scores, 0, -np.inf
    for side in range(2):
        chain = work.hull[side, : signed(n_lower if side else n_upper) + 1]
        n_kept = _thin(criterion, running, chain, 1 - 2 * side)
        for k in range(side, n_kept - side):  # the chains share their ends
            score = costly_pair_score(criterion, running[chain[k]], total)
            corners[n_corners], scores[n_corners] = chain[k], score
            n_corners += 1
            best = score if score > best else best
    corner = pick(scores[:n_corners], best, cuts)
    return best, NO_CUT if corner == NO_CUT else cuts.first + corners[corner]


@inlined
def _cross(criterion: Criterion, step: Any, following: Any) -> Any:
    a, b = unpack(criterion, step)
    c, d = unpack(criterion, following)
    return a * d - b * c


@inlined
def _thin(criterion: Criterion, running: np.ndarray, chain: np.ndarray, sign: int) -> int:
    """Drop, pass after pass, each point that lies inside the chord between its neighbours."""
    n_points = len(chain)
    while n_points > _FEW_POINTS:
        kept, middle = unsigned(1), chain[1]
        point = running[middle]
        step = point - running[chain[0]]
        for k in range(n_points - 2):
            no_unrolling()
            after = chain[k + 2]
            following = running[after] - point
            turn = _cross(criterion, step, following)
            chain[kept] = middle
            kept += unsigned(sign * turn >= 0)
            middle, point, step = after, running[after], following
        chain[kept] = middle
        dropped = n_points - 1 - signed(kept)
        n_points -= dropped
        if 8 * dropped < n_points:  # another pass would cost more than it saves
            break
    return n_points
