"""Columns as ranks, which is all that growing a tree needs of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .intrinsics import no_unrolling, unsigned
from .jit import inlined, kernel
from .threads import in_order, spans, threads_worth


class Coded(NamedTuple):
    """Rank codes. Each column uses the narrowest of three views of the same memory."""

    narrow: np.ndarray  # uint8
    medium: np.ndarray  # uint16
    wide: np.ndarray  # uint32
    n_codes: np.ndarray
    nominal: np.ndarray  # whether the codes are unordered levels
    has_missing: np.ndarray  # whether the last code stands for NaN
    x: np.ndarray
    lowest: np.ndarray  # [column, code]: a row with the code's lowest value
    highest: np.ndarray  # the same array, unless codes are bins


def code_columns(x: np.ndarray, n_levels: np.ndarray, max_bins: int | None, n_jobs: int) -> Coded:
    """Code `x`, which has a column in each row. `n_levels` is 0 for columns that are ordered."""
    n_columns, n_rows = x.shape
    max_codes = min(max_bins or n_rows, n_rows)
    # Pages that a narrow column leaves untouched take no memory.
    wide = np.empty((n_columns, n_rows + 7), np.uint32)
    lowest = np.zeros((n_columns, max_codes + 1), np.uint32)
    coded = Coded(
        wide.view(np.uint8),
        wide.view(np.uint16),
        wide,
        n_levels.astype(np.int64),
        n_levels > 0,
        np.zeros(n_columns, bool),
        x,
        lowest,
        lowest if max_codes == n_rows else lowest.copy(),
    )

    def code(columns: slice) -> None:
        for j in range(columns.start, columns.stop):
            missing = np.isnan(x[j])
            n_missing = np.count_nonzero(missing)
            if coded.nominal[j]:
                codes = x[j].copy()
            else:
                codes = np.empty(n_rows, np.uint32)
                order = np.fmin(x[j], np.inf).argsort() if n_missing else x[j].argsort()
                ends = coded.lowest[j], coded.highest[j]
                coded.n_codes[j] = _rank(x[j], order[: n_rows - n_missing], codes, *ends)
            if n_missing:
                codes[missing], coded.has_missing[j] = coded.n_codes[j], True
                coded.n_codes[j] += 1
            coded[_width(coded.n_codes[j])][j, :n_rows] = codes

    tasks = spans(n_columns, max(n_jobs, x.size // 200_000))
    list(in_order(code, tasks, threads_worth(n_jobs, 15 * x.size)))
    return coded


@inlined
def _width(n_codes: int) -> int:
    return int(n_codes > 1 << 8) + int(n_codes > 1 << 16)


@kernel
def _rank(
    values: np.ndarray,
    order: np.ndarray,
    codes: np.ndarray,
    lowest: np.ndarray,
    highest: np.ndarray,
) -> int:
    """Give each distinct value a code or, if there are too many, bins of about equal count."""
    n_rows, max_codes = len(order), len(lowest) - 1
    distinct_left = 1
    for i in range(1, n_rows):
        distinct_left += values[order[i]] != values[order[i - 1]]
    code, bin_start, i = 0, 0, 0
    while i < n_rows:
        value = values[order[i]]
        end = i + 1
        while end < n_rows and values[order[end]] == value:
            end += 1
        codes_left = max_codes - 1 - code
        # Measuring to the middle of the run gives a heap of equal values a bin of its own.
        full = ((i + end) / 2 - bin_start) * (codes_left + 1) > n_rows - bin_start
        if i > 0 and codes_left > 0 and (full or distinct_left <= codes_left):
            highest[code], lowest[code + 1] = order[i - 1], order[i]
            code, bin_start = code + 1, i
        for k in range(i, end):
            codes[order[k]] = code
        distinct_left -= 1
        i = end
    return code + (n_rows > 0)


@inlined
def cut_value(coded: Coded, column: int, code: np.uint64) -> float:
    """The threshold that separates `code` from the next."""
    below = coded.x[column, coded.highest[column, code]]
    above = coded.x[column, coded.lowest[column, code + unsigned(1)]]
    middle = below / 2 + above / 2
    return middle if (below <= middle) & (middle < above) else below


@inlined
def gather_codes(coded: Coded, column: int, rows: np.ndarray, keys: np.ndarray) -> None:
    """Copy the codes of `rows` into `keys`."""
    width = _width(coded.n_codes[column])
    if width == 0:
        _gather(coded.narrow[column], rows, keys)
    elif width == 1:
        _gather(coded.medium[column], rows, keys)
    else:
        _gather(coded.wide[column], rows, keys)


@inlined
def _gather(codes: np.ndarray, rows: np.ndarray, keys: np.ndarray) -> None:
    for i in range(len(rows)):
        no_unrolling()
        keys[i] = codes[rows[i]]


def without_columns(coded: Coded, columns: Sequence[int]) -> Coded:
    """The same columns, but with the given ones marked constant, so that no tree splits on them."""
    n_codes = coded.n_codes.copy()
    n_codes[[j for j in columns if j < len(n_codes)]] = 1
    return coded._replace(n_codes=n_codes)
