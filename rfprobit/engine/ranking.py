"""The ranks of a column's values, or their bins."""

import numpy as np

from .intrinsics import bit_length, choose, signed, unsigned
from .jit import inlined, kernel

_SIGN = unsigned(2**63)


def rank(values: np.ndarray, cuts: np.ndarray) -> tuple[np.ndarray, int]:
    """The codes, and how many there are: at most `len(cuts)`. NaN gets that number as its code.

    `cuts` is given the thresholds between them.
    """
    # numpy sorts integers several times as fast as it finds the order of floats.
    entries, codes = np.empty(len(values), np.uint64), np.empty(len(values), np.uint32)
    entries = entries[: _list_known(values, entries)]
    entries.sort()
    order, is_new = np.empty(len(entries), np.uint32), np.empty(len(entries), bool)
    _finish_order(values, entries, order, is_new)
    return codes, _give_codes(values, order, is_new, codes, cuts)


@kernel
def _list_known(values: np.ndarray, entries: np.ndarray) -> int:
    """An entry is a value's first bits, such that they rise with it, and then its row."""
    # Measured from one of them, values that are close together still differ in their first bits.
    origin = 1e300
    for value in (values[0], values[len(values) // 2], values[-1]):
        origin = value if abs(value) < abs(origin) else origin
    origin *= origin != 1e300
    n_known, row_bits = 0, unsigned(bit_length(len(values)))
    for row, value in enumerate(values):
        bits = np.float64(value - origin + 0.0).view(np.uint64)
        bits ^= unsigned(signed(bits) >> 63) | _SIGN
        entries[unsigned(n_known)] = bits >> row_bits << row_bits | unsigned(row)
        n_known += value == value
    return n_known


@kernel
def _finish_order(
    values: np.ndarray, entries: np.ndarray, order: np.ndarray, is_new: np.ndarray
) -> None:
    """Sort the rows whose values begin alike, and mark those that exceed the one before."""
    row_bits, start = unsigned(bit_length(len(values))), 0
    for i in range(len(entries)):
        order[i] = entries[i] & (unsigned(1) << row_bits) - unsigned(1)
        is_new[i] = i == 0 or (entries[i] ^ entries[i - 1]) >> row_bits > 0
    for end in range(1, len(order) + 1):
        if end == len(order) or is_new[end]:
            if end - start > 1 and _varies(values, order[start:end]):
                sort_by(order[start:end], values)
                for i in range(start + 1, end):
                    is_new[i] = values[order[i]] != values[order[i - 1]]
            start = end


@inlined
def _varies(values: np.ndarray, rows: np.ndarray) -> bool:
    varies = False
    for row in rows:
        varies |= values[row] != values[rows[0]]
    return varies


@kernel
def _give_codes(
    values: np.ndarray, order: np.ndarray, is_new: np.ndarray, codes: np.ndarray, cuts: np.ndarray
) -> int:
    """Give each distinct value a code or, if there are too many, bins of about equal count."""
    n_rows, max_codes, distinct_left = len(order), len(cuts), 0
    for i in range(n_rows):
        distinct_left += is_new[i]
    n_codes = min(distinct_left, max_codes)
    if n_rows < len(codes):
        for row in range(len(codes)):
            codes[row] = n_codes
    if distinct_left > max_codes:
        _merge_into_bins(is_new, distinct_left, max_codes)
    code = -1
    for i in range(n_rows):
        code += is_new[i]
        codes[order[i]] = code
    code = 0
    for i in range(1, n_rows):
        if is_new[i]:
            cuts[code] = _between(values[order[i - 1]], values[order[i]])
            code += 1
    return n_codes


@inlined
def _merge_into_bins(is_new: np.ndarray, distinct_left: int, n_bins: int) -> None:
    n_rows, bins_left, bin_start, start = len(is_new), n_bins - 1, 0, 0
    for end in range(1, n_rows + 1):
        if end == n_rows or is_new[end]:
            # Measuring to the middle of the run gives a heap of equal values a bin of its own.
            full = (start + end - 2 * bin_start) * (bins_left + 1) > 2 * (n_rows - bin_start)
            if start > 0 and bins_left > 0 and (full or distinct_left <= bins_left):
                bins_left, bin_start = bins_left - 1, start
            else:
                is_new[start] = start == 0
            start, distinct_left = end, distinct_left - 1


@inlined
def _between(below: float, above: float) -> float:
    middle = below / 2 + above / 2
    return choose((below <= middle) & (middle < above), middle, below)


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
