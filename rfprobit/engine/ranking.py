"""The ranks of a column's values, or their bins."""

import numpy as np

from .compiling.intrinsics import bit_length, choose, signed, unsigned
from .compiling.jit import inlined, kernel

_SIGN, _MISSING = unsigned(2**63), unsigned(2**64 - 1)


def rank(x: np.ndarray, codes: np.ndarray, cuts: np.ndarray, n_codes: np.ndarray) -> None:
    """Fill the other arrays, for each column of `x`, which is a row of them all.

    `cuts` gets the thresholds between the codes, and its width limits their number. NaN gets the
    code after the last.
    """
    # numpy sorts integers several times as fast as it finds the order of floats.
    entries = np.empty(x.shape, np.uint64)
    _make_entries(x, entries)
    entries.sort()
    order, is_new = np.empty(x.shape[1], np.uint32), np.empty(x.shape[1], bool)
    _read_entries(x, entries, order, is_new, codes, cuts, n_codes)


@kernel
def _make_entries(x: np.ndarray, entries: np.ndarray) -> None:
    """An entry is a value's first bits, such that they rise with it, and then its row."""
    row_bits = unsigned(bit_length(x.shape[1]))
    for j, values in enumerate(x):
        # Measured from one of them, values that are close together differ in their first bits.
        origin, size = 0.0, np.inf
        for value in (values[0], values[len(values) // 2], values[-1]):
            if abs(value) < size:
                origin, size = value, abs(value)
        for row in range(len(values)):
            bits = np.float64(values[row] - origin + 0.0).view(np.uint64)
            bits ^= unsigned(signed(bits) >> 63) | _SIGN
            entry = bits >> row_bits << row_bits | unsigned(row)
            entries[j, row] = _MISSING if np.isnan(values[row]) else entry


@kernel
def _read_entries(
    x: np.ndarray,
    entries: np.ndarray,
    order: np.ndarray,
    is_new: np.ndarray,
    codes: np.ndarray,
    cuts: np.ndarray,
    n_codes: np.ndarray,
) -> None:
    for j in range(len(x)):
        n_known = x.shape[1]
        while n_known and entries[j, n_known - 1] == _MISSING:
            n_known -= 1
        _finish_order(x[j], entries[j], order[:n_known], is_new)
        n_codes[j] = _give_codes(x[j], order[:n_known], is_new[:n_known], codes[j], cuts[j])


@inlined
def _finish_order(
    values: np.ndarray, entries: np.ndarray, order: np.ndarray, is_new: np.ndarray
) -> None:
    """Sort the rows whose values begin alike, and mark those that exceed the one before."""
    row_bits, start = unsigned(bit_length(len(values))), 0
    for i in range(len(order)):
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


@inlined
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
