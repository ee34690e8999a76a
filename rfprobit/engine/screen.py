"""The best cut by a penalised likelihood that is too costly to maximise at every cut.

An entropy with imaginary rows bounds it from above, closely, and runs on vectors. Few cuts pass
that screen. The likelihood is convex in the running sums, so of those only the corners of their
hull can be the best.
"""

from typing import Any

import numpy as np

from .criterion import NO_CUT, Cuts, Workspace, pick
from .histogram import accumulate
from .intrinsics import LANES, lanes_below, signed, trailing_zeros, unsigned
from .jit import dispatched, fused, inlined

single: Any = np.float32

_FEW_POINTS = 6
_ROUNDING = 4e-6  # of the bound, for each row
_TINY = single(1e-20)


@dispatched
def unpack(criterion: Any, stat: Any) -> Any:
    """The events and the non-events in a statistic."""


@dispatched
def costly_pair_score(criterion: Any, left: Any, total: Any) -> Any:
    """The score of the cut that puts `left` of `total` on the left."""


@inlined
def best_of_screened_cuts(criterion: Any, work: Workspace, cuts: Cuts) -> tuple[float, int]:
    accumulate(work, cuts)
    running, total = work.running[: cuts.last - cuts.first], work.total[0]
    least, bound = _fill_entropies(criterion, work, len(running)), criterion.likelihood
    n1, n0 = unpack(criterion, total)
    size = n1 + n0 + 2 * (bound.bound_events + bound.bound_others)
    ceiling = 2 * bound.bound_offset + cuts.tie + _ROUNDING * size + 1e-4
    if ceiling - np.int32(least).view(single) < cuts.to_beat:
        return -np.inf, NO_CUT
    # The cut with the highest bound sets the score that the others' bounds must reach.
    passed, scores = work.order, work.scores
    _list_below(work.entropies, running, least, passed)
    likeliest, its_score = passed[0], costly_pair_score(criterion, running[passed[0]], total)
    most = single(ceiling - max(its_score, cuts.to_beat)).view(np.int32)
    n_passed, best = _list_below(work.entropies, running, most, passed), -np.inf
    if n_passed > _FEW_POINTS:
        n_passed = _keep_corners(criterion, running, passed[:n_passed], work.hull)
    for k, cut in enumerate(passed[:n_passed]):
        scores[k] = (
            its_score if cut == likeliest else costly_pair_score(criterion, running[cut], total)
        )
        best = max(best, scores[k])
    k = pick(scores[:n_passed], best, cuts)
    return best, NO_CUT if k == NO_CUT else cuts.first + passed[k]


@inlined
def _fill_entropies(criterion: Any, work: Workspace, n_cuts: int) -> Any:
    """As the bits of floats, which order them as they are positive. Returns the least."""
    more_events, more_others = criterion.likelihood.bound_events, criterion.likelihood.bound_others
    events, others, padding = work.singles[0], work.singles[1], work.running[n_cuts - 1 :]
    last, padded = padding[0], (n_cuts + LANES - 1) & -LANES
    for k in range(LANES):  # whole vectors leave no remainder to mispredict
        padding[k] = last
    for cut in range(padded):  # apart, so that the next loop has single floats alone
        n1, n0 = unpack(criterion, work.running[cut])
        events[cut] = single(n1) + single(more_events)
        others[cut] = single(n0) + single(more_others)
    n1, n0 = unpack(criterion, work.total[0])
    all_events, all_others = single(n1 + 2 * more_events), single(n0 + 2 * more_others)
    least = np.int32(2**31 - 1)
    for cut in range(padded):
        entropy = _entropy(events[cut], others[cut])
        entropy += _entropy(abs(all_events - events[cut]) + _TINY, abs(all_others - others[cut]))
        work.entropies[cut] = bits = single(abs(entropy)).view(np.int32)
        least = min(least, bits)
    return least


@fused
def _entropy(a: Any, b: Any) -> Any:
    share = single(1) / (a + b)
    return a * _log(a * share) + b * _log(b * share)


@fused
def _log(value: Any) -> Any:
    """Within 3e-7, without a call: the exponent, and a polynomial from 0.707 to 1.414."""
    bits = single(value).view(np.int32)
    exponent = np.int32(np.int32(bits - 0x3F3504F3) >> 23)
    t = np.int32(bits - np.int32(exponent << 23)).view(single) - single(1)
    series = single(0.1182697) * t + single(-0.1890124)
    series = (series * t + single(0.2060456)) * t + single(-0.2488142)
    series = ((series * t + single(0.3330331)) * t + single(-0.5000196)) * t + single(1.0000032)
    return series * t + single(exponent) * single(0.6931472)


@inlined
def _list_below(entropies: np.ndarray, running: np.ndarray, most: int, out: np.ndarray) -> int:
    """List the cuts with at most that entropy, but not those that follow an empty slot."""
    n_listed = 0
    for start in range(0, len(running), LANES):
        marks = lanes_below(entropies, start, np.int32(most + 1))
        while marks:
            cut = start + signed(trailing_zeros(marks))
            marks &= marks - unsigned(1)
            if cut < len(running) and (n_listed == 0 or running[cut] != running[out[n_listed - 1]]):
                out[n_listed] = cut
                n_listed += 1
    return n_listed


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
