"""Columns as ranks, which is all that growing a tree needs of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .jit import kernel
from .ranking import rank
from .threads import in_order, spans, threads_worth


class Coded(NamedTuple):
    """Rank codes, each in as many bits as it needs, so that many stay in the cache."""

    words: np.ndarray  # [word, row], in uint32
    fields: np.ndarray  # for each column: its word, its lowest bit there, and its mask
    n_codes: np.ndarray
    nominal: np.ndarray  # whether the codes are unordered levels
    has_missing: np.ndarray  # whether the last code stands for NaN
    cuts: np.ndarray  # [column, code]: the threshold that separates the code from the next

    @property
    def n_rows(self) -> int:
        return self.words.shape[1]


def code_columns(x: np.ndarray, n_levels: np.ndarray, max_bins: int | None, n_jobs: int) -> Coded:
    """Code `x`, which has a column in each row. `n_levels` is 0 for columns that are ordered."""
    n_columns, n_rows = x.shape
    max_codes = min(max_bins or n_rows, n_rows)
    codes, nominal = np.empty(x.shape, np.uint32), n_levels > 0
    n_codes, has_missing = np.empty(n_columns, np.int64), np.empty(n_columns, bool)
    cuts = np.zeros((n_columns, max_codes))  # pages that a column leaves untouched take no memory

    def code(span: slice) -> None:
        rank(x[span], codes[span], cuts[span], n_codes[span])
        has_missing[span] = np.isnan(x[span].max(axis=1))
        for j in np.flatnonzero(nominal[span]) + span.start:
            codes[j], n_codes[j] = np.fmin(x[j], n_levels[j]), n_levels[j]

    tasks = spans(n_columns, max(n_jobs, x.size // 100_000))
    list(in_order(code, tasks, threads_worth(n_jobs, 10 * x.size)))
    n_codes += has_missing
    fields = _fields(n_codes)
    words = np.zeros((fields[:, 0].max(initial=0) + 1, n_rows), np.uint32)
    _pack(codes, fields, words)
    return Coded(words, fields, n_codes, nominal, has_missing, cuts)


def _fields(n_codes: np.ndarray) -> np.ndarray:
    fields, word, used = [], 0, 0
    for size in n_codes.tolist():
        if used + (n_bits := max(size - 1, 1).bit_length()) > 32:
            word, used = word + 1, 0
        fields.append((word, used, 2**n_bits - 1))
        used += n_bits
    return np.array(fields, np.uint32).reshape(-1, 3)


@kernel
def _pack(codes: np.ndarray, fields: np.ndarray, words: np.ndarray) -> None:
    for j in range(len(codes)):
        word, shift = words[fields[j, 0]], fields[j, 1]
        for row in range(len(word)):
            word[row] |= codes[j, row] << shift


def codes_of(coded: Coded, column: int) -> np.ndarray:
    word, shift, mask = coded.fields[column]
    return coded.words[word] >> shift & mask


def without_columns(coded: Coded, columns: Sequence[int]) -> Coded:
    """The same columns, but with the given ones marked constant, so that no tree splits on them."""
    n_codes = coded.n_codes.copy()
    n_codes[[j for j in columns if j < len(n_codes)]] = 1
    return coded._replace(n_codes=n_codes)
