"""The order of a node's rows along one column, found without sorting.

Each row gets a slot: a small integer that rises with its code, and that rows share only if their
codes are equal. The first and the last slot are occupied; others may be empty.
"""

import numpy as np

from .bits import LANES, count_ones, lanes_below, trailing_zeros
from .criterion import Criterion, Workspace, response
from .jit import inlined

SLOTS_PER_ROW = 2
_ONE, _SIX, _LOW_SIX = np.uint64(1), np.uint64(6), np.uint64(63)


@inlined
def assign_slots(keys: np.ndarray, low: int, high: int, slots: np.ndarray, work: Workspace) -> int:
    """Give slots to `keys`, which range from `low` to `high`. Returns the number of slots."""
    n_rows = len(keys)
    if n_rows <= LANES:
        in_node = (_ONE << np.uint64(n_rows)) - _ONE
        for i in range(n_rows):
            slots[i] = count_ones(lanes_below(keys, keys[i]) & in_node)
        return np.int64(count_ones(lanes_below(keys, np.uint32(high)) & in_node)) + 1
    if high - low < SLOTS_PER_ROW * n_rows:
        for i in range(n_rows):
            slots[i] = keys[i] - low
        return high - low + 1
    return _rank_by_bitmap(keys, low, high, slots, work)


@inlined
def _rank_by_bitmap(
    keys: np.ndarray, low: int, high: int, slots: np.ndarray, work: Workspace
) -> int:
    """Mark the codes that are present; a row's slot is the number of marks before its own."""
    words, top_words, ones_before, used = work.words, work.top_words, work.ones_before, work.order
    for i in range(len(keys)):
        key = np.uint64(keys[i])
        word = key >> _SIX
        words[word] |= _ONE << (key & _LOW_SIX)
        top_words[word >> _SIX] |= _ONE << (word & _LOW_SIX)
    n_slots, n_used = np.uint64(0), np.uint64(0)
    for top in range(low >> 12, (high >> 12) + 1):
        marks = top_words[top]
        top_words[top] = 0
        while marks:
            word = (np.uint64(top) << _SIX) + trailing_zeros(marks)
            marks &= marks - _ONE
            ones_before[word] = n_slots
            n_slots += count_ones(words[word])
            used[n_used] = word
            n_used += _ONE
    for i in range(len(keys)):
        key = np.uint64(keys[i])
        word = key >> _SIX
        slots[i] = ones_before[word] + count_ones(words[word] & ((_ONE << (key & _LOW_SIX)) - _ONE))
    for k in range(n_used):
        words[used[k]] = 0
    return np.int64(n_slots)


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
            means[slot] = sums[slot, 1] / sums[slot, 0]
            order[n_levels] = slot
            n_levels += 1
        sums[slot, 0] = sums[slot, 1] = 0.0
    _sort_by(order[:n_levels], means)
    for position in range(n_levels):
        means[order[position]] = position
    for i in range(len(rows)):
        slots[i] = means[slots[i]]
    return n_levels


@inlined
def _sort_by(order: np.ndarray, values: np.ndarray) -> None:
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
