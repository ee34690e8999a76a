"""Histograms that a node gets from its parent, for trees that try every column in every node.

Only the smaller child's rows are read. The larger child's histograms are what is left.
"""

from typing import NamedTuple

import numpy as np

from ..coding import Coded, codes_of
from ..compiling.intrinsics import no_unrolling, unsigned
from ..compiling.jit import inlined

NOT_KEPT = -1
_WIDTH = 256 + 8  # not a power of two, or all columns would fight over the same cache lines


class Inherited(NamedTuple):
    """Kept for the ordered columns that have no missing values and at most 256 codes."""

    codes: np.ndarray  # [row, kept column]
    starts: np.ndarray  # for each column, where its histogram starts, or NOT_KEPT
    sizes: np.ndarray  # of the kept columns
    histograms: np.ndarray  # [place in the grower's queue]
    ready: np.ndarray  # likewise
    place: np.ndarray  # one entry: the open node's


class KeptColumns:
    def __init__(self, coded: Coded) -> None:
        most = np.where(coded.nominal, 2, 256)  # two levels are in order either way
        kept = (coded.n_codes > 1) & (coded.n_codes <= most) & ~coded.has_missing
        self._codes = np.empty((coded.n_rows, kept.sum()), np.uint8)
        for k, column in enumerate(np.flatnonzero(kept).tolist()):
            self._codes[:, k] = codes_of(coded, column)
        self._starts = np.where(kept, _WIDTH * (np.cumsum(kept) - 1), NOT_KEPT)
        self._sizes = coded.n_codes[kept]

    def room(self, n_places: int) -> Inherited:
        """For one grower. Memory is taken only as it is written to."""
        histograms = np.empty((n_places, _WIDTH * len(self._sizes)), np.int64)
        ready, place = np.zeros(n_places, bool), np.zeros(1, np.int64)
        return Inherited(self._codes, self._starts, self._sizes, histograms, ready, place)


@inlined
def open_histograms(inherited: Inherited, stats: np.ndarray, rows: np.ndarray, place: int) -> None:
    inherited.place[0] = place
    if not inherited.ready[place]:
        _fill(inherited, stats, rows, inherited.histograms[place])


@inlined
def hand_down_histograms(
    inherited: Inherited, stats: np.ndarray, rows: np.ndarray, smaller: int, larger: int
) -> None:
    """From the open node to its children. `rows` are the smaller's, or none to leave it for now."""
    inherited.ready[smaller] = inherited.ready[larger] = len(rows) > 0
    if len(rows) == 0:
        return
    histograms = inherited.histograms
    _fill(inherited, stats, rows, histograms[smaller])
    whole, part, rest = histograms[inherited.place[0]], histograms[smaller], histograms[larger]
    for k, size in enumerate(inherited.sizes):
        start = unsigned(k * _WIDTH)
        if larger == inherited.place[0]:  # apart, as the compiler would not trust the overlap
            for slot in range(start, start + unsigned(size)):
                rest[slot] -= part[slot]
        else:
            for slot in range(start, start + unsigned(size)):
                rest[slot] = whole[slot] - part[slot]


@inlined
def _fill(inherited: Inherited, stats: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    n_kept = len(inherited.sizes)
    for k, size in enumerate(inherited.sizes):
        for slot in range(unsigned(k * _WIDTH), unsigned(k * _WIDTH + size)):
            out[slot] = 0
    for row in rows:
        codes, stat = inherited.codes[row], stats[row]
        for k in range(0, n_kept - 3, 4):
            no_unrolling()
            for j in range(4):
                out[unsigned((k + j) * _WIDTH) + codes[unsigned(k + j)]] += stat
        for k in range(n_kept & -4, n_kept):
            no_unrolling()
            out[unsigned(k * _WIDTH) + codes[unsigned(k)]] += stat
