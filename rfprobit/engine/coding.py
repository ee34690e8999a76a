"""Columns as ranks, which is all that growing a tree needs of them."""

from collections.abc import Iterable
from itertools import chain, pairwise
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
    max_codes, nominal = min(max_bins or n_rows, n_rows), n_levels > 0
    n_codes, has_missing = np.empty(n_columns, np.int64), np.empty(n_columns, bool)
    cuts = np.zeros((n_columns, max_codes))  # pages that are left untouched take no memory

    def code(span: slice) -> Iterable[tuple[np.ndarray, int]]:
        if nominal[span.start]:
            n_codes[span] = n_levels[span]
            codes = np.fmin(x[span], n_levels[span, None]).astype(np.uint32)
        else:
            codes = np.empty(x[span].shape, np.uint32)
            rank(x[span], codes, cuts[span], n_codes[span])
        has_missing[span] = np.isnan(x[span].max(axis=1))
        n_codes[span] += has_missing[span]
        return zip(codes, n_codes[span].tolist(), strict=True)

    # A task's columns are all nominal, or all ordered.
    starts = {span.start for span in spans(n_columns, max(n_jobs, x.size // 100_000))}
    starts.update((np.flatnonzero(np.diff(nominal)) + 1).tolist())
    tasks = [slice(*ends) for ends in pairwise([*sorted(starts), n_columns])]
    columns = chain.from_iterable(in_order(code, tasks, threads_worth(n_jobs, 10 * x.size)))
    return Coded(*_pack(columns, x.shape), n_codes, nominal, has_missing, cuts)


def _pack(
    columns: Iterable[tuple[np.ndarray, int]], shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """The words and the fields, from each column's codes and their number."""
    words, fields, word, used = np.zeros(shape, np.uint32), [], 0, 0
    for codes, n_codes in columns:
        if used + (n_bits := max(n_codes - 1, 1).bit_length()) > 32:
            word, used = word + 1, 0
        words[word] |= codes << used
        fields.append((word, used, 2**n_bits - 1))
        used += n_bits
    return words[: word + 1], np.array(fields, np.uint32).reshape(-1, 3)


def codes_of(coded: Coded, column: int) -> np.ndarray:
    word, shift, mask = coded.fields[column]
    return coded.words[word] >> shift & mask
