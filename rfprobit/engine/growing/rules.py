"""The limits on a tree's growth, and the draw of its columns."""

from typing import NamedTuple

import numpy as np

from ..compiling.intrinsics import signed, unsigned
from ..compiling.jit import inlined
from ..resample import random_word

UNLIMITED = 2**62


class Rules(NamedTuple):
    """How a tree grows. A limit that is not wanted is UNLIMITED."""

    mtry: int
    minsize: int
    minleaf: int
    maxdepth: int
    maxnode: int
    n_allowed: int  # columns that one tree may use
    random_ties: bool = True  # otherwise the first column and the lowest cut win
    min_gain: float = -np.inf  # a node is split only if its best cut gains more


def as_limit(limit: int | None) -> int:
    return UNLIMITED if limit is None else limit


@inlined
def draw_column(columns: np.ndarray, n_drawn: int, n_columns: int, seed: np.uint64) -> int:
    """One step of a shuffle. Returns the position whose column was swapped in."""
    share = signed(random_word(seed, 2 + n_drawn) >> unsigned(32))
    here, other = unsigned(n_drawn), unsigned(n_drawn + (share * (n_columns - n_drawn) >> 32))
    columns[here], columns[other] = columns[other], columns[here]
    return signed(other)
