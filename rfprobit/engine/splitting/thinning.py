"""Setting aside the stretches of a column that cannot hold a large node's best cut.

The keys are put in coarse bins. However a bin's rows are ordered, the running sums stay within a
parallelogram, and a convex score is highest at one of its corners. Most bins fall short, even
there, of the best cut between bins, and each stretch of those is replaced by one row.
"""

from typing import Any, NamedTuple

import numpy as np

from .. import lanes
from ..compiling.intrinsics import bit_length, no_unrolling, signed, trailing_zeros, unsigned
from ..compiling.jit import dispatched, inlined
from ..growing.criterion import Keys, Trial, is_wanted
from ..growing.workspace import MOST_BIN_BITS, SMALL_NODE, Workspace
from .running import fill_histogram, zeros_like

_GROUP_BITS = 5  # bins form 32 groups, whose marks fit in a lane


@dispatched
def ceilings(criterion: Any, work: Workspace, left: Any) -> Any:
    """Lanes that are no lower than the scores of the cuts with these sums on their left."""


@dispatched
def cut_score(criterion: Any, work: Workspace, left: Any) -> Any:
    """The score of the one cut that has this sum on its left."""


@dispatched
def steepest_part(criterion: Any, work: Workspace, stats: Any) -> Any:
    """One side of the parallelogram of bins with these sums. The other side is the rest."""


@dispatched
def fineness(criterion: Any) -> Any:
    """There are about 2 to this power times the root of the rows as many bins."""
    return 2


class _Bins(NamedTuple):
    n_bins: int
    low: int  # the first key
    shift: int  # a bin takes 2**shift keys
    group_shift: int  # and a group that power of bins
    before: np.ndarray  # the sum up to each


@inlined
def is_worth_thinning(keys: Keys) -> bool:
    return keys.high - keys.low >= 256 and keys.n_rows > SMALL_NODE


@inlined
def thin(criterion: Any, work: Workspace, keys: Keys, trial: Trial) -> int:
    """Fill `work.thinned_keys` and `thinned_stats` with fewer rows that have the same best cut.

    Returns their number, which is zero if no cut can win.
    """
    bits = min(bit_length(keys.n_rows) // 2 + fineness(criterion), MOST_BIN_BITS)
    shift = max(bit_length(keys.high - keys.low) - bits, 0)
    n_bins = (keys.high - keys.low >> shift) + 1
    bins = _Bins(n_bins, keys.low, shift, bits - _GROUP_BITS, work.sums.running[trial.start :])
    fill_histogram(keys, shift, work.sums)
    floor = _try_between_bins(criterion, work, bins, trial) - trial.tie
    n_merged, groups = _merge_hopeless_bins(criterion, work, bins, trial.scores, floor)
    return _add_hopeful_rows(work, keys, bins, n_merged, groups) if groups else 0


@inlined
def _try_between_bins(criterion: Any, work: Workspace, bins: _Bins, trial: Trial) -> float:
    """Fill `bins.before`, and `trial.scores` with its ceilings. Returns a score that is reached."""
    after, best, places = zeros_like(bins.before), lanes.of(-np.inf), lanes.places(0)
    lanes.store(work.sums.histogram, bins.n_bins, after)
    for start in range(0, bins.n_bins + 1, lanes.WIDTH):
        no_unrolling()
        stats, here = lanes.load(work.sums.histogram, start), lanes.places(start)
        after = lanes.running_sum(stats, after)
        scores = ceilings(criterion, work, after - stats)
        lanes.store(bins.before, start, after - stats)
        lanes.store(trial.scores, start, scores)
        better = (scores > best) & is_wanted((here << bins.shift) + (bins.low - 1), trial)
        best, places = lanes.where(better, scores, best), lanes.where(better, here, places)
    highest = lanes.most(best)
    if highest <= trial.to_beat:
        return trial.to_beat
    place = lanes.least(lanes.where(best == highest, places, bins.n_bins))
    return max(trial.to_beat, cut_score(criterion, work, bins.before[place]))


@inlined
def _merge_hopeless_bins(
    criterion: Any, work: Workspace, bins: _Bins, between: np.ndarray, floor: float
) -> tuple[int, int]:
    """Mark the bins that may reach `floor`, and make a row of each stretch of others before one.

    Returns the number of those rows, and a bit for each group that has a marked bin.
    """
    n_merged, n_passed, groups = unsigned(0), unsigned(0), 0
    for start in range(0, bins.n_bins, lanes.WIDTH):
        before, stats = lanes.load(bins.before, start), lanes.load(work.sums.histogram, start)
        part = steepest_part(criterion, work, stats)
        highest = max(lanes.load(between, start), lanes.load(between, start + 1))
        highest = max(highest, ceilings(criterion, work, before + part))
        highest = max(highest, ceilings(criterion, work, before + (stats - part)))
        hopeful = (highest >= floor) & lanes.inside(start, bins.n_bins)
        lanes.store(work.marks, start, lanes.where(hopeful, lanes.of(np.uint32(1)), 0))
        word = lanes.as_word(hopeful)
        while word:
            here = start + trailing_zeros(word)
            word &= word - unsigned(1)
            work.thinned_keys[n_merged] = bins.low + (here << bins.shift) - 1
            work.thinned_stats[n_merged] = bins.before[unsigned(here)] - bins.before[n_passed]
            n_merged += unsigned(unsigned(here) > n_passed)
            n_passed, groups = unsigned(here + 1), groups | 1 << (here >> bins.group_shift)
    return signed(n_merged), groups


@inlined
def _add_hopeful_rows(work: Workspace, keys: Keys, bins: _Bins, n_merged: int, groups: int) -> int:
    """List the rows of the marked groups, on lanes, and of those keep the marked bins'."""
    n_listed, n_kept = 0, unsigned(n_merged)
    for start in range(0, keys.n_rows, lanes.WIDTH):
        no_unrolling()
        group = lanes.load(keys.of_rows, start) - bins.low >> bins.shift + bins.group_shift
        hopeful = (groups >> group & 1 > 0) & lanes.inside(start, keys.n_rows)
        lanes.store_marked(work.order, n_listed, lanes.places(start), hopeful)
        n_listed += lanes.count(hopeful)
    for k in range(n_listed):
        no_unrolling()
        key, stat = keys.of_rows[work.order[k]], work.sums.stats[work.order[k]]
        work.thinned_keys[n_kept], work.thinned_stats[n_kept] = key, stat
        n_kept += work.marks[unsigned(key - bins.low >> bins.shift)]
    lanes.store(work.thinned_keys, n_kept, lanes.of(work.thinned_keys[0]))
    lanes.store(work.thinned_stats, n_kept, zeros_like(work.thinned_stats))
    return signed(n_kept)
