"""Columns as ranks, which is all that growing a tree needs of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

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
    n_codes, has_missing = n_levels.astype(np.int64), np.zeros(n_columns, bool)
    cuts = np.zeros((n_columns, max_codes))  # pages that a column leaves untouched take no memory

    def code(j: int) -> np.ndarray:
        missing = np.isnan(x[j])
        has_missing[j] = missing.any()
        if n_levels[j]:
            codes = np.where(missing, n_codes[j], x[j])
        else:
            codes, n_codes[j] = rank(x[j], cuts[j])
        n_codes[j] += has_missing[j]
        return codes.astype(np.min_scalar_type(n_codes[j] - 1), copy=False)

    tasks = spans(n_columns, max(n_jobs, x.size // 200_000))
    parts = in_order(
        lambda span: [code(j) for j in range(n_columns)[span]],
        tasks,
        threads_worth(n_jobs, 10 * x.size),
    )
    words, fields = _pack([codes for part in parts for codes in part], n_codes, n_rows)
    return Coded(words, fields, n_codes, n_levels > 0, has_missing, cuts)


def _pack(
    columns: list[np.ndarray], n_codes: np.ndarray, n_rows: int
) -> tuple[np.ndarray, np.ndarray]:
    fields, word, used = [], 0, 0
    for size in n_codes.tolist():
        if used + (n_bits := max(size - 1, 1).bit_length()) > 32:
            word, used = word + 1, 0
        fields.append((word, used, 2**n_bits - 1))
        used += n_bits
    words = np.zeros((word + 1, n_rows), np.uint32)
    for codes, (word, shift, _) in zip(columns, fields, strict=True):
        words[word] |= np.left_shift(codes, shift, dtype=np.uint32)
    return words, np.array(fields, np.uint32).reshape(-1, 3)


def codes_of(coded: Coded, column: int) -> np.ndarray:
    word, shift, mask = coded.fields[column]
    return coded.words[word] >> shift & mask


def without_columns(coded: Coded, columns: Sequence[int]) -> Coded:
    """The same columns, but with the given ones marked constant, so that no tree splits on them."""
    n_codes = coded.n_codes.copy()
    n_codes[[j for j in columns if j < len(n_codes)]] = 1
    return coded._replace(n_codes=n_codes)
