"""The sums of the rows' statistics on the left of each cut.

A statistic is one value that adds: an integer, which may hold several, or a complex number.
"""

from typing import Any

import numpy as np

from .. import lanes
from ..compiling.intrinsics import no_unrolling, unsigned
from ..compiling.jit import inlined
from ..growing.criterion import Keys
from ..growing.workspace import Sums, Workspace
from .slots import assign_slots

FEW_BYTES = 512  # of statistics, for which it is quickest to compare all pairs of rows
_FEW_BINS, _COPIES = 32, 4


@inlined
def sum_up_to_cuts(work: Workspace, keys: Keys, sums: Sums, cut_keys: np.ndarray) -> int:
    """Fill `cut_keys` and `sums.running`, and pad them. Returns the number of cuts.

    Every way to part the rows is among them, perhaps more than once. They are in order, unless
    there are no more than FEW_BYTES of them.
    """
    n_keys = keys.high - keys.low + 1
    if n_keys == 2:
        return _sum_the_lower(keys, sums, cut_keys)
    if (keys.n_rows < n_keys) & (keys.n_rows * sums.stats.itemsize <= FEW_BYTES):
        return _sum_by_pairs(keys, sums, cut_keys)
    is_sparse, bins = n_keys > 4 * keys.n_rows + lanes.WIDTH, keys
    if is_sparse:
        bins = Keys(work.slots, keys.n_rows, 0, assign_slots(work, keys) - 1)
    fill_histogram(bins, 0, sums)
    n_cuts = accumulate(sums.histogram, bins, sums.running, cut_keys)
    if is_sparse:
        fill(cut_keys, n_cuts, keys.high)  # which no trial wants, for the slots that are empty
        for i in range(keys.n_rows):
            no_unrolling()
            cut_keys[work.slots[i]] = keys.of_rows[i]
    return n_cuts


@inlined
def zeros_like(array: np.ndarray) -> Any:
    return lanes.of(array.dtype.type(0))


@inlined
def fill(array: np.ndarray, size: int, value: int) -> None:
    for start in range(0, size, lanes.WIDTH):
        no_unrolling()
        lanes.store(array, start, lanes.of(array.dtype.type(value)))


@inlined
def _sum_the_lower(keys: Keys, sums: Sums, cut_keys: np.ndarray) -> int:
    left = zeros_like(sums.stats)
    for start in range(0, keys.n_rows, lanes.WIDTH):
        no_unrolling()
        is_low = lanes.load(keys.of_rows, start) == keys.low
        left = lanes.where(is_low, left + lanes.load(sums.stats, start), left)
    lanes.store(sums.running, 0, lanes.of(lanes.total(left)))
    lanes.store(cut_keys, 0, lanes.places(keys.low))
    return 1


@inlined
def _sum_by_pairs(keys: Keys, sums: Sums, cut_keys: np.ndarray) -> int:
    """Each row's key is a cut, and gets every row that is not above it."""
    for start in range(0, keys.n_rows, 2 * lanes.WIDTH):
        middle = start + lanes.WIDTH
        these, those = lanes.load(keys.of_rows, start), lanes.load(keys.of_rows, middle)
        a = b = c = d = zeros_like(sums.stats)  # four sums, which do not wait for each other
        for i in range(0, keys.n_rows, 2):
            no_unrolling()
            a, b = _with_row(a, these, keys, sums, i), _with_row(b, these, keys, sums, i + 1)
            c, d = _with_row(c, those, keys, sums, i), _with_row(d, those, keys, sums, i + 1)
        lanes.store(sums.running, start, a + b)
        lanes.store(sums.running, middle, c + d)
        lanes.store(cut_keys, start, these)
        lanes.store(cut_keys, middle, those)
    return keys.n_rows


@inlined
def _with_row(left: Any, cuts: Any, keys: Keys, sums: Sums, i: int) -> Any:
    return lanes.where(cuts >= keys.of_rows[unsigned(i)], left + sums.stats[unsigned(i)], left)


@inlined
def fill_histogram(keys: Keys, shift: int, sums: Sums) -> None:
    """Sum the statistics by key, from the lowest. Each bin takes 2**shift keys."""
    histogram, n_bins = sums.histogram, (keys.high - keys.low >> shift) + 1
    # With few bins, additions would wait for each other, so rows take turns at copies.
    apart = _FEW_BINS * (n_bins <= _FEW_BINS and keys.n_rows > _COPIES * _FEW_BINS)
    fill(histogram, max(n_bins, _COPIES * apart), 0)
    for start in range(0, keys.n_rows, _COPIES):
        no_unrolling()
        for copy in range(_COPIES):
            place = keys.of_rows[unsigned(start + copy)] - keys.low >> shift
            lanes.add_entry(histogram, place + copy * apart, sums.stats, start + copy)
    for start in range(0, apart, lanes.WIDTH):
        merged = lanes.load(histogram, start)
        for copy in range(1, _COPIES):
            merged += lanes.load(histogram, start + copy * apart)
        lanes.store(histogram, start, merged)


@inlined
def accumulate(histogram: np.ndarray, keys: Keys, running: np.ndarray, cut_keys: np.ndarray) -> int:
    """`sum_up_to_cuts`, from a histogram that starts at the lowest key."""
    left = zeros_like(histogram)
    for start in range(0, keys.high - keys.low, lanes.WIDTH):
        no_unrolling()
        left = lanes.running_sum(lanes.load(histogram, start), left)
        lanes.store(running, start, left)
        lanes.store(cut_keys, start, lanes.places(keys.low + start))
    return keys.high - keys.low


@inlined
def halves(stats: Any) -> tuple[Any, Any]:
    """The two integers in each lane of 64 bits: the upper, and the lower."""
    return lanes.convert(stats >> 32, np.int32), lanes.convert(stats, np.int32)
