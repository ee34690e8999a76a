"""Scoring cuts for criteria whose statistic is a pair of numbers that adds as one value.

The pair is two counts packed in an int64, or two floats in a complex number.
"""

from typing import Any

import numpy as np

from .criterion import Criterion, Workspace
from .jit import dispatched, inlined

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
def fill_histogram(work: Workspace, slots: np.ndarray, n_slots: int, first: int, last: int) -> Any:
    """Sum the statistics by slot. Returns the sum before `first`; clears all but first to last."""
    histogram = work.histogram
    for i in range(len(slots)):
        histogram[slots[i]] += work.stats[i]
    left = histogram[n_slots - 1] - histogram[n_slots - 1]
    histogram[n_slots - 1] = 0
    if first > 0 or last < n_slots - 1:
        for slot in range(n_slots - 1):
            if slot < first:
                left += histogram[slot]
            if not first <= slot < last:
                histogram[slot] = 0
    return left


@inlined
def score_every_cut(criterion: Criterion, work: Workspace, left: Any, first: int, last: int) -> Any:
    histogram, scores = work.histogram[first:last], work.scores[first:last]
    total, best = work.total[0], -np.inf
    for cut in range(len(histogram)):
        left += histogram[cut]
        histogram[cut] = 0
        score = pair_score(criterion, left, total)
        scores[cut] = score
        best = score if score > best else best
    return best


@inlined
def score_hull_cuts(criterion: Criterion, work: Workspace, left: Any, first: int, last: int) -> Any:
    """Score only the cuts near the convex hull of the running sums.

    A convex score is greatest at a corner of the hull, and a path of n sums has about log n.
    """
    histogram, scores = work.histogram[first:last], work.scores[first:last]
    running, total = work.running, work.total[0]
    upper, lower = work.hull[0], work.hull[1]
    n_cuts = len(histogram)
    step = histogram[0]
    histogram[0] = 0
    left += step
    running[0], scores[0] = left, -np.inf
    upper[0] = lower[0] = 0
    n_upper = n_lower = np.uint64(1)
    for cut in range(1, n_cuts):
        following = histogram[cut]
        histogram[cut] = 0
        # An empty slot makes no turn, and the next one is measured against the last real step.
        turn = _cross(criterion, step, following)
        upper[n_upper] = lower[n_lower] = cut - 1
        n_upper += np.uint64(turn > 0)
        n_lower += np.uint64(turn < 0)
        step = following if following != 0 else step
        left += following
        running[cut], scores[cut] = left, -np.inf
    upper[n_upper] = lower[n_lower] = n_cuts - 1
    best = -np.inf
    for side in range(2):
        chain = work.hull[side, : np.int64(n_lower if side else n_upper) + 1]
        n_corners = _thin(criterion, running, chain, 1 - 2 * side)
        for k in range(side, n_corners - side):  # the chains share their ends
            score = costly_pair_score(criterion, running[chain[k]], total)
            scores[chain[k]] = score
            best = score if score > best else best
    return best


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
        kept = np.uint64(1)
        point = running[chain[1]]
        step = point - running[chain[0]]
        for k in range(2, n_points):
            following = running[chain[k]] - point
            chain[kept] = chain[k - 1]
            kept += np.uint64(sign * _cross(criterion, step, following) >= 0)
            point, step = running[chain[k]], following
        chain[kept] = chain[n_points - 1]
        dropped = n_points - 1 - np.int64(kept)
        n_points -= dropped
        if 8 * dropped < n_points:  # another pass would cost more than it saves
            break
    return n_points
