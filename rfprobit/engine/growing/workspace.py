"""The memory in which one thread grows trees."""

from itertools import count
from typing import Any, NamedTuple

import numpy as np

from .. import lanes
from ..coding import Coded

ROWS, TAGS, WORDS = 0, 1, 2  # the parts of the sample
COUNT_BITS = 8  # a row's tag is its count in the sample, and above that the criterion's label
COUNT = 2**COUNT_BITS - 1

# Each column on trial has a buffer: a stretch of the keys, the cuts' keys and their scores.
SMALL_NODE, SMALL_BUFFER, N_SMALL_BUFFERS, N_LARGE_BUFFERS = 128, 39 * lanes.WIDTH, 8, 3
MOST_BIN_BITS = 12
_CANDIDATE = np.dtype(
    [(name, "i8") for name in ("column", "low", "high", "missing", "n_cuts")]
    + [("start", "u8"), ("score", "f8")]
)
_PROGRESS = np.dtype([(name, "i8") for name in ("tree", "head", "tail", "n_nodes", "n_words")])

_LINE, _PAGE = 64, 4096  # bytes
_PADDING = 2 * lanes.WIDTH
_arrays_made = count()


class Sums(NamedTuple):
    """Room to sum one kind of statistic."""

    stats: np.ndarray  # of the node's rows, and zero in the padding
    histogram: np.ndarray
    running: np.ndarray  # up to each cut


class Workspace(NamedTuple):
    """Arrays that are called clean are zero between uses."""

    # [depth % 2, part]: a node's rows in one stretch, their tags, and perhaps their codes' words
    sample: np.ndarray
    total: np.ndarray  # one entry: the sum of the node's statistics
    sums: Sums  # of the criterion's statistics
    draws: Sums  # of the rows' counts
    candidates: np.ndarray  # what is known of the column in each buffer
    large_buffer: int  # its length
    keys: np.ndarray
    cut_keys: np.ndarray  # the highest key on the left of each cut
    scores: np.ndarray
    thinned_keys: np.ndarray
    thinned_stats: np.ndarray
    slots: np.ndarray
    order: np.ndarray
    marks: np.ndarray
    bitmap: np.ndarray  # clean; a bit for each key that is present
    in_use: np.ndarray  # clean; -1 for each of its words that has a bit set
    ones_before: np.ndarray
    level_sums: np.ndarray  # clean
    columns: np.ndarray
    swaps: np.ndarray
    pending: np.ndarray
    progress: np.ndarray  # one entry: where the grower goes on after a pause
    scratch: Any  # the criterion's own


def padded(size: int, dtype: Any) -> np.ndarray:
    """Zeros for lanes to work in. Memory is taken only as it is written to.

    They start on a line of the cache, so that lanes do not straddle two; and each array at another
    place in a page, as small nodes use only the first entries, which would compete for few lines.
    """
    length = (size + _PADDING) * np.dtype(dtype).itemsize
    memory = np.zeros(length + _PAGE, np.uint8)
    start = (next(_arrays_made) * 5 * _LINE - memory.ctypes.data) % _PAGE
    return memory[start : start + length].view(dtype)


def sums_room(size: int, stat_type: type) -> Sums:
    return Sums(*(padded(size, stat_type) for _ in Sums._fields))


def workspace(
    coded: Coded, stat_type: type, n_carried: int, n_pending: int, scratch: Any
) -> Workspace:
    """`n_carried` words of the codes move with the rows."""
    n_codes = int(coded.n_codes.max(initial=1))
    size = max(coded.n_rows, n_codes) + min(n_codes, 2**MOST_BIN_BITS) + 8 * lanes.WIDTH
    size -= size % lanes.WIDTH
    buffers = max(N_SMALL_BUFFERS * SMALL_BUFFER, N_LARGE_BUFFERS * size)
    sample = padded(2 * (WORDS + n_carried) * size, np.uint32)[:-_PADDING]
    return Workspace(
        sample=sample.reshape(2, -1, size),
        total=np.empty(1, stat_type),
        sums=sums_room(size, stat_type)._replace(running=padded(buffers, stat_type)),
        draws=sums_room(size, np.uint32),
        candidates=np.empty(N_SMALL_BUFFERS, _CANDIDATE),
        large_buffer=size,
        keys=padded(buffers, np.uint32),
        cut_keys=padded(buffers, np.uint32),
        scores=padded(buffers, float),
        thinned_keys=padded(size, np.uint32),
        thinned_stats=padded(size, stat_type),
        slots=padded(size, np.uint32),
        order=padded(size, np.uint32),
        marks=padded(2 * size, np.uint32),
        bitmap=np.zeros(n_codes // 64 + 1, np.uint64),
        in_use=padded(n_codes // 64 + 64, np.int8),
        ones_before=np.empty(n_codes // 64 + 1, np.uint32),
        level_sums=np.zeros((int(coded.n_codes[coded.nominal].max(initial=0)), 2)),
        columns=np.empty(len(coded.n_codes), np.uint16),
        swaps=np.empty(len(coded.n_codes), np.uint16),
        pending=np.empty((n_pending, 5), np.int64),
        progress=np.zeros(1, _PROGRESS),
        scratch=scratch,
    )
