"""The order of a node's rows along one column, found without sorting.

Each row gets a slot: a small integer that rises with its code, and that rows share only if their
codes are equal. The first and the last slot are occupied; others may be empty.
"""

import numpy as np

from .criterion import Criterion, Workspace, level_prior, response
from .intrinsics import (
    LANES,
    choose,
    count_ones,
    lanes_below,
    no_unrolling,
    signed,
    trailing_zeros,
    unsigned,
)
from .jit import inlined

PADDING = 2 * LANES  # that keys and slots must have past the last row
_ONE, _SIX, _LOW_SIX = unsigned(1), unsigned(6), unsigned(63)


@inlined
def assign_slots(
    keys: np.ndarray, n_rows: int, n_codes: int, slots: np.ndarray, work: Workspace
) -> int:
    """Give slots to the first `n_rows` keys, which are below `n_codes`. Returns how many."""
    if n_rows > LANES and n_codes <= 2 * n_rows:
        return _shift_to_zero(keys, n_rows, slots)
    if 8 * n_rows * (n_rows - 2 * LANES) <= n_codes:  # a bitmap of many codes is slow to scan
        return _rank_by_comparison(keys[:n_rows], slots)
    return _rank_by_bitmap(keys[:n_rows], n_codes, slots, work)


@inlined
def _rank_by_comparison(keys: np.ndarray, slots: np.ndarray) -> int:
    """A row's slot is the number of rows below it, counted a vector at a time."""
    tail = (len(keys) - 1) // LANES * LANES
    in_tail, last = ~unsigned(0) >> unsigned(64 - len(keys) + tail), unsigned(0)
    for i in range(len(keys)):
        slot = count_ones(lanes_below(keys, tail, keys[i]) & in_tail)
        for start in range(0, tail, LANES):
            no_unrolling()
            slot += count_ones(lanes_below(keys, start, keys[i]))
        slots[i] = slot
        last = choose(slot > last, slot, last)
    return signed(last) + 1


@inlined
def _shift_to_zero(keys: np.ndarray, n_rows: int, slots: np.ndarray) -> int:
    low = high = keys[0]
    padding = keys[n_rows:]
    for i in range(PADDING):  # whole vectors leave no remainder to mispredict
        padding[i] = low
    padded = (n_rows + PADDING - 1) & -PADDING
    for i in range(padded):
        low, high = min(low, keys[i]), max(high, keys[i])
    for i in range(padded):
        slots[i] = keys[i] - low
    return signed(high - low) + 1


@inlined
def _rank_by_bitmap(keys: np.ndarray, n_codes: int, slots: np.ndarray, work: Workspace) -> int:
    """Mark the codes that are present; a row's slot is the number of marks before its own."""
    words, in_use, ones_before, used = work.words, work.in_use, work.ones_before, work.order
    for i in range(len(keys)):
        no_unrolling()
        key = unsigned(keys[i])
        words[key >> _SIX] |= _ONE << (key & _LOW_SIX)
        in_use[key >> _SIX] = -1
    n_slots, n_used = unsigned(0), unsigned(0)
    for start in range(0, (n_codes >> 6) + 1, 2 * LANES):
        marks = lanes_below(in_use, start, 0)
        marks |= lanes_below(in_use, start + LANES, 0) << unsigned(LANES)
        while marks:
            word = unsigned(start) + trailing_zeros(marks)
            marks &= marks - _ONE
            ones_before[word] = n_slots
            n_slots += count_ones(words[word])
            used[n_used] = word
            n_used += _ONE
    for i in range(len(keys)):
        no_unrolling()
        key = unsigned(keys[i])
        word = key >> _SIX
        slots[i] = ones_before[word] + count_ones(words[word] & ((_ONE << (key & _LOW_SIX)) - _ONE))
    for k in range(n_used):
        no_unrolling()
        words[used[k]] = in_use[used[k]] = 0
    return signed(n_slots)


@inlined
def order_levels(
    criterion: Criterion, rows: np.ndarray, slots: np.ndarray, n_slots: int, work: Workspace
) -> int:
    """Renumber the slots of a nominal column by their mean response. Returns their number."""
    sums, means, order = work.level_sums, work.scores, work.order
    for i in range(len(rows)):
        weight, weighted = response(criterion, work, i, rows[i])
        sums[slots[i], 0] += weight
        sums[slots[i], 1] += weighted
    n_levels = 0
    for slot in range(n_slots):
        if sums[slot, 0] > 0:
            means[slot] = sums[slot, 1] / (sums[slot, 0] + level_prior(criterion))
            order[n_levels] = slot
            n_levels += 1
        sums[slot, 0] = sums[slot, 1] = 0.0
    sort_by(order[:n_levels], means)
    for position in range(n_levels):
        means[order[position]] = position
    for i in range(len(rows)):
        slots[i] = means[slots[i]]
    return n_levels


@inlined
def sort_by(order: np.ndarray, values: np.ndarray) -> None:
    """Shell sort, as numpy's sorts allocate."""
    gap = len(order)
    while gap > 1:
        gap = gap * 2 // 5 + 1 if gap > 8 else 1
        for i in range(gap, len(order)):
            moved, k = order[i], i
            while k >= gap and values[order[k - gap]] > values[moved]:
                order[k] = order[k - gap]
                k -= gap
            order[k] = moved
