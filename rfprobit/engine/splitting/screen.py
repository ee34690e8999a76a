"""The best cut by a convex score that is too costly to work out at every cut.

Few cuts have a ceiling that reaches the best score. Of those, only the corners of their hull can
be the best.
"""

from typing import Any

import numpy as np

from .. import lanes
from ..compiling.intrinsics import choose, no_unrolling, signed, trailing_zeros, unsigned
from ..compiling.jit import dispatched, inlined
from ..growing.criterion import Keys, Trial, keep_scores, nth_buffer
from ..growing.workspace import Sums, Workspace
from .running import FEW_BYTES, sum_up_to_cuts
from .thinning import ceilings, cut_score, is_worth_thinning, thin

_FEW_POINTS = 6


@dispatched
def unpack(criterion: Any, stat: Any) -> Any:
    """The two numbers in a statistic."""


@inlined
def fill_ceilings(criterion: Any, work: Workspace, keys: Keys, trial: Trial) -> tuple[float, int]:
    """A `score_cuts` that gives ceilings."""
    stats, running = work.sums.stats, work.sums.running[trial.start :]
    if is_worth_thinning(keys):
        keys = Keys(work.thinned_keys, thin(criterion, work, keys, trial), keys.low, keys.high)
        stats = work.thinned_stats
    if keys.n_rows == 0:
        return -np.inf, 0
    n_cuts = sum_up_to_cuts(work, keys, Sums(stats, work.sums.histogram, running), trial.cut_keys)
    best = lanes.of(-np.inf)
    for start in range(0, n_cuts, lanes.WIDTH):
        no_unrolling()
        scores = ceilings(criterion, work, lanes.load(running, start))
        best = max(best, keep_scores(trial, start, scores))
    return lanes.most(best), n_cuts


@inlined
def settle_ceilings(
    criterion: Any, work: Workspace, n_tried: int, kept: int, to_beat: float, tie: float
) -> None:
    """The highest ceiling goes first, as its score rules out most of the other candidates."""
    first, highest = 0, -np.inf
    for k in range(n_tried):
        no_unrolling()
        ceiling = work.candidates[nth_buffer(k, kept)].score
        first, highest = choose(ceiling > highest, k, first), max(highest, ceiling)
    for k in range(first, first + n_tried):
        candidate = work.candidates[nth_buffer(k - n_tried * (k >= n_tried), kept)]
        may_win = candidate.score > to_beat - tie
        candidate.score = _settle(criterion, work, candidate, to_beat, tie) if may_win else -np.inf
        to_beat = max(to_beat, candidate.score)


@inlined
def _settle(criterion: Any, work: Workspace, candidate: Any, to_beat: float, tie: float) -> float:
    """The cut with the highest ceiling sets the score that the others' ceilings must reach."""
    running, scores = work.sums.running[candidate.start :], work.scores[candidate.start :]
    n_cuts, rivals = candidate.n_cuts, work.order
    places = lanes.of(np.uint32(n_cuts))
    for start in range(0, n_cuts, lanes.WIDTH):
        no_unrolling()
        is_highest = lanes.load(scores, start) == candidate.score
        places = min(places, lanes.where(is_highest, lanes.places(start), n_cuts))
    likeliest = lanes.least(places)
    best = cut_score(criterion, work, running[likeliest])
    floor = max(best, to_beat) - tie
    n_rivals = _list_rivals(running, scores, n_cuts, running[likeliest], floor, rivals)
    scores[likeliest] = best
    if n_rivals > _FEW_POINTS and n_cuts * running.itemsize > FEW_BYTES:  # and so in order
        n_rivals = _keep_corners(criterion, running, rivals[:n_rivals], work.marks)
    for k in range(n_rivals):
        scores[rivals[k]] = score = cut_score(criterion, work, running[rivals[k]])
        best = max(best, score)
    return best


@inlined
def _list_rivals(
    running: np.ndarray,
    scores: np.ndarray,
    n_cuts: int,
    known: Any,
    floor: float,
    rivals: np.ndarray,
) -> int:
    """List the cuts whose ceilings reach `floor`, without repeats, and wipe all the ceilings."""
    n_rivals, last = unsigned(0), known
    for start in range(0, n_cuts, lanes.WIDTH):
        word = lanes.as_word(lanes.load(scores, start) >= floor)
        lanes.store(scores, start, lanes.of(-np.inf))
        while word:
            cut = unsigned(start + trailing_zeros(word))
            word &= word - unsigned(1)
            rivals[n_rivals] = cut
            n_rivals += unsigned((running[cut] != known) & (running[cut] != last))
            last = running[cut]
    return signed(n_rivals)


@inlined
def _keep_corners(criterion: Any, running: np.ndarray, cuts: np.ndarray, hull: np.ndarray) -> int:
    """Andrew's monotone chain: the running sums are already in order. Returns how many stay."""
    n_corners = 0
    for back in range(2):  # along one side, and back along the other
        start = n_corners
        for k in range(len(cuts)):
            cut = cuts[len(cuts) - 1 - k if back else k]
            while n_corners > start + 1 and not _turns(
                criterion, running[hull[n_corners - 2]], running[hull[n_corners - 1]], running[cut]
            ):
                n_corners -= 1
            hull[n_corners] = cut
            n_corners += 1
        n_corners -= 1  # the other side starts there
    n_corners = min(n_corners, len(cuts))
    for k in range(n_corners):
        cuts[k] = hull[k]
    return n_corners


@inlined
def _turns(criterion: Any, first: Any, second: Any, third: Any) -> bool:
    (a1, a0), (b1, b0) = unpack(criterion, first), unpack(criterion, second)
    c1, c0 = unpack(criterion, third)
    return (b1 - a1) * (c0 - b0) > (b0 - a0) * (c1 - b1)
