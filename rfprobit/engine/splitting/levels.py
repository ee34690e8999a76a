"""Splitting on a nominal column: its levels are put in order, and then cut like numbers."""

import numpy as np

from ...limits import MAX_LEVELS
from .. import lanes
from ..compiling.intrinsics import no_unrolling, signed, unsigned
from ..compiling.jit import inlined
from ..growing.criterion import Criterion, Keys, level_prior, response
from ..growing.workspace import COUNT, Workspace
from ..ranking import sort_by
from .slots import count_those_below

_LEVEL_BITS = MAX_LEVELS.bit_length()
_FEW_LEVELS = 1000  # for which comparing all pairs is quicker than sorting


@inlined
def order_levels(criterion: Criterion, work: Workspace, keys: Keys, means: np.ndarray) -> int:
    """Replace each level by its place in the order of mean responses. Returns how many."""
    levels, sums, present, n_levels = keys.of_rows, work.level_sums, work.order, 0
    for i in range(keys.n_rows):
        no_unrolling()
        (weight, weighted), level = response(criterion, work, i), levels[i]
        present[unsigned(n_levels)] = level
        n_levels += sums[level, 0] == 0
        sums[level, 0] += max(weight, 1e-300)
        sums[level, 1] += weighted
    for k, level in enumerate(present[:n_levels]):
        mean = np.float64(sums[level, 1] / (sums[level, 0] + level_prior(criterion)))
        # The level's own number goes in the last bits, so that no two tie.
        means[k] = signed(mean.view(np.int64) & -(1 << _LEVEL_BITS) | level).view(np.float64)
        sums[level, 0] = sums[level, 1] = 0.0
    places, place_of = work.marks, work.slots
    _find_places(means, n_levels, places, place_of)
    for k in range(n_levels):
        place_of[present[k]] = places[k]
    for i in range(keys.n_rows):
        no_unrolling()
        levels[i] = place_of[levels[i]]
    lanes.store(levels, keys.n_rows, lanes.of(levels[0]))
    return n_levels


@inlined
def _find_places(values: np.ndarray, n_values: int, places: np.ndarray, order: np.ndarray) -> None:
    if n_values <= _FEW_LEVELS:
        count_those_below(values, n_values, places)
        return
    for k in range(n_values):
        order[k] = k
    sort_by(order[:n_values], values)
    for place in range(n_values):
        places[order[place]] = place


@inlined
def mark_right_levels(
    levels: np.ndarray, tags: np.ndarray, keys: np.ndarray, cut: int, level_set: np.ndarray
) -> None:
    """Set a bit for each level that goes right. Those not in the node follow the larger child."""
    surplus = 0
    for i in range(len(tags)):
        surplus += (tags[i] & COUNT) * (1 if keys[i] > cut else -1)
    for word in range(len(level_set)):
        level_set[word] = 0
    for i in range(len(tags)):
        in_smaller = (keys[i] > cut) != (surplus > 0)
        level_set[levels[i] >> 6] |= unsigned(in_smaller) << unsigned(levels[i] & 63)
    if surplus > 0:
        for word in range(len(level_set)):
            level_set[word] = ~level_set[word]
