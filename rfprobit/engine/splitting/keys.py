"""Passes over a node's keys: reading them, limiting their cuts, and parting the rows by one."""

import numpy as np

from .. import lanes
from ..coding import Coded
from ..compiling.intrinsics import no_unrolling, signed, unsigned
from ..compiling.jit import inlined
from ..growing.criterion import NO_KEY, Keys, Node, counts_of
from ..growing.workspace import Workspace
from .running import sum_up_to_cuts


@inlined
def read_keys(coded: Coded, column: int, node: Node, keys: np.ndarray) -> tuple[int, int]:
    """Copy the rows' codes into `keys`, and pad them. Returns the lowest and the highest."""
    field = coded.fields[unsigned(column)]
    word, shift, mask = field[0], field[1], field[2]
    low = first = lanes.of(np.uint32(NO_KEY))
    high = lanes.of(np.uint32(0))
    for start in range(0, len(node.rows), lanes.WIDTH):
        no_unrolling()
        if len(node.words):
            codes = lanes.load(node.words[word], start) >> shift & mask
        else:
            codes = lanes.gather(coded.words[word], node.rows, start) >> shift & mask
        first = first if start else lanes.first(codes)
        codes = lanes.where(lanes.inside(start, len(node.rows)), codes, first)
        lanes.store(keys, start, codes)
        low, high = min(low, codes), max(high, codes)
    if mask == 1:
        return signed(lanes.as_word(low == 0) == 0), signed(lanes.as_word(high > 0) > 0)
    return signed(lanes.least(low)), signed(lanes.most(high))


@inlined
def replace_key(keys: np.ndarray, n_rows: int, old: int, new: int) -> int:
    """Returns the highest key that is left."""
    high = lanes.of(np.uint32(0))
    for start in range(0, n_rows, lanes.WIDTH):
        no_unrolling()
        replaced = lanes.where(lanes.load(keys, start) == old, new, lanes.load(keys, start))
        lanes.store(keys, start, replaced)
        high = max(high, replaced)
    return signed(lanes.most(high))


@inlined
def admissible_cuts(
    work: Workspace, keys: Keys, node: Node, minleaf: int, cut_keys: np.ndarray
) -> tuple[int, int]:
    """The first cut with `minleaf` draws on its left, and the first without them on its right."""
    draws = lanes.of(np.uint32(0))
    for start in range(0, keys.n_rows, lanes.WIDTH):
        no_unrolling()
        counts = counts_of(node, start)
        lanes.store(work.draws.stats, start, counts)
        draws += counts
    first = last = lanes.of(np.uint32(keys.high))
    most = signed(lanes.total(draws)) - minleaf
    for start in range(0, sum_up_to_cuts(work, keys, work.draws, cut_keys), lanes.WIDTH):
        no_unrolling()
        left, cuts = lanes.load(work.draws.running, start), lanes.load(cut_keys, start)
        first = min(first, lanes.where(left >= minleaf, cuts, NO_KEY))
        last = min(last, lanes.where(left > most, cuts, NO_KEY))
    return signed(lanes.least(first)), signed(lanes.least(last))


@inlined
def partition(
    parent: np.ndarray, children: np.ndarray, begin: int, n_rows: int, keys: np.ndarray, cut: int
) -> tuple[int, int, int]:
    """Copy a stretch of each part of the sample, with the rows whose keys are up to `cut` first.

    Returns the number of those, and the nearest keys on the two sides.
    """
    below, above, n_left = lanes.of(np.uint32(0)), lanes.of(np.uint32(NO_KEY)), 0
    for start in range(0, n_rows, lanes.WIDTH):
        no_unrolling()
        key = lanes.load(keys, start)
        below = max(below, lanes.where(key <= cut, key, 0))
        above = min(above, lanes.where(key <= cut, NO_KEY, key))
        n_left += lanes.count((key <= cut) & lanes.inside(start, n_rows))
    left_end, right_end = begin, begin + n_left
    for start in range(0, n_rows, lanes.WIDTH):
        no_unrolling()
        left = (lanes.load(keys, start) <= cut) & lanes.inside(start, n_rows)
        right = left ^ lanes.inside(start, n_rows)
        for part in range(len(parent)):
            no_unrolling()
            entries = lanes.load(parent[part], begin + start)
            lanes.store_marked(children[part], left_end, entries, left)
            lanes.store_marked(children[part], right_end, entries, right)
        left_end, right_end = left_end + lanes.count(left), right_end + lanes.count(right)
    return n_left, signed(lanes.most(below)), signed(lanes.least(above))
