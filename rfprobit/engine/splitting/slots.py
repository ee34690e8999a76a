"""The order of a node's rows along one column, found without sorting.

Each row gets a slot: a small integer that rises with its key, and that rows share only if their
keys are equal. The first and the last slot are occupied; others may be empty.
"""

import numpy as np

from .. import lanes
from ..compiling.intrinsics import count_ones, no_unrolling, signed, trailing_zeros, unsigned
from ..compiling.jit import inlined
from ..growing.criterion import Keys
from ..growing.workspace import Workspace

_ONE, _SIX, _LOW_SIX = unsigned(1), unsigned(6), unsigned(63)
_FEW_ROWS = 160  # for which comparing all pairs is quicker than a bitmap


@inlined
def assign_slots(work: Workspace, keys: Keys) -> int:
    """Fill `work.slots`, and pad them. Returns how many slots there are."""
    if keys.high - keys.low < 2 * keys.n_rows:
        for start in range(0, keys.n_rows, lanes.WIDTH):
            no_unrolling()
            lanes.store(work.slots, start, lanes.load(keys.of_rows, start) - keys.low)
        return keys.high - keys.low + 1
    if keys.n_rows <= _FEW_ROWS:
        return count_those_below(keys.of_rows, keys.n_rows, work.slots)
    return _rank_by_bitmap(work, keys)


@inlined
def count_those_below(values: np.ndarray, n_values: int, out: np.ndarray) -> int:
    """For each value, how many are below it. Returns one more than the most."""
    most = lanes.of(np.uint32(0))
    for start in range(0, n_values, lanes.WIDTH):
        own, count = lanes.load(values, start), lanes.of(np.uint32(0))
        other = count  # two counts, which do not wait for each other
        for k in range(0, n_values - 1, 2):
            no_unrolling()
            count = lanes.where(own > values[unsigned(k)], count + 1, count)
            other = lanes.where(own > values[unsigned(k + 1)], other + 1, other)
        count += other
        count = lanes.where(own > values[unsigned(n_values - 1)], count + n_values % 2, count)
        lanes.store(out, start, count)
        most = max(most, count)
    return signed(lanes.most(most)) + 1


@inlined
def _rank_by_bitmap(work: Workspace, keys: Keys) -> int:
    """Mark the keys that are present; a row's slot is the number of marks before its own."""
    words, in_use, ones_before, used = work.bitmap, work.in_use, work.ones_before, work.order
    for i in range(keys.n_rows):
        no_unrolling()
        key = unsigned(keys.of_rows[i])
        words[key >> _SIX] |= _ONE << (key & _LOW_SIX)
        in_use[key >> _SIX] = -1
    n_slots, n_used = 0, unsigned(0)
    for start in range(keys.low >> 6, (keys.high >> 6) + 1, 64):
        marks = unsigned(0)
        for part in range(0, 64, lanes.WIDTH):
            marks |= lanes.as_word(lanes.load(in_use, start + part) < 0) << unsigned(part)
        while marks:
            word = unsigned(start + trailing_zeros(marks))
            marks &= marks - _ONE
            ones_before[word] = n_slots
            n_slots += count_ones(words[word])
            used[n_used] = word
            n_used += _ONE
    for i in range(keys.n_rows):
        no_unrolling()
        key = unsigned(keys.of_rows[i])
        word, below = key >> _SIX, (_ONE << (key & _LOW_SIX)) - _ONE
        work.slots[i] = ones_before[word] + count_ones(words[word] & below)
    lanes.store(work.slots, keys.n_rows, lanes.of(work.slots[0]))
    for k in range(n_used):
        no_unrolling()
        words[used[k]] = in_use[used[k]] = 0
    return n_slots
