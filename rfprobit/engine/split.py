"""Finding a node's best split, and carrying it out."""

from typing import NamedTuple

import numpy as np

from .coding import Coded, gather_codes
from .criterion import NOT_SUMMED, Criterion, Cuts, Workspace, best_cut, sum_by_code
from .intrinsics import choose, no_unrolling, signed, unsigned
from .jit import inlined
from .resample import random_share, random_word
from .slots import assign_slots, order_levels

# Scores this close, relative to the node's scale, are tied. Otherwise rounding would choose
# between equal splits, and a change of the outcome's units would change the tree.
_TIE = 1e-11


class Rules(NamedTuple):
    """How a tree grows. A limit that is not wanted is UNLIMITED."""

    mtry: int
    minsize: int
    minleaf: int
    maxdepth: int
    maxnode: int
    n_allowed: int  # columns that one tree may use
    random_ties: bool = True  # otherwise the first column and the lowest cut win


UNLIMITED = 2**62
LEFT, RIGHT, NONE_MISSING = 0, 1, 2


class Split(NamedTuple):
    column: int  # -1 if the node has no admissible split
    slot: int  # the last on the left
    n_slots: int
    buffer: int  # which of the workspace's keys and slots are the column's
    by_code: bool  # whether the keys serve as the slots
    score: float
    missing: int  # where missing values go


@inlined
def draw_column(columns: np.ndarray, n_drawn: int, n_columns: int, seed: np.uint64) -> int:
    """One step of a shuffle. Returns the position whose column was swapped in."""
    share = signed(random_word(seed, 2 + n_drawn) >> unsigned(32))
    here, other = unsigned(n_drawn), unsigned(n_drawn + (share * (n_columns - n_drawn) >> 32))
    columns[here], columns[other] = columns[other], columns[here]
    return signed(other)


@inlined
def find_split(
    coded: Coded,
    criterion: Criterion,
    rules: Rules,
    rows: np.ndarray,
    counts: np.ndarray,
    scale: float,
    to_beat: float,
    seed: np.uint64,
    work: Workspace,
) -> Split:
    """Try `mtry` columns, and more for as long as none can be cut."""
    columns, n_rows, tie = work.columns, len(rows), _TIE * scale
    chance = random_share(seed, -1) * rules.random_ties
    best, n_drawn, missing = Split(-1, 0, 0, 1, False, to_beat, NONE_MISSING), 0, NONE_MISSING
    while True:
        # An ordered column with missing values gets two turns: they go right, and then left.
        again = missing == RIGHT and not coded.nominal[columns[unsigned(n_drawn - 1)]]
        if not again:
            if n_drawn == rules.n_allowed or (n_drawn >= rules.mtry and best.column >= 0):
                break
            work.swaps[unsigned(n_drawn)] = (
                draw_column(columns, n_drawn, rules.n_allowed, seed)
                if rules.random_ties
                else n_drawn
            )
            n_drawn += 1
        column, missing = signed(columns[unsigned(n_drawn - 1)]), NONE_MISSING
        if coded.n_codes[unsigned(column)] == 1:
            continue
        spare = signed(best.buffer == 0)
        keys, slots = work.keys[spare], work.slots[spare, :0]
        first, last = (
            sum_by_code(criterion, coded, column, rows, work) if rules.minleaf == 1 else NOT_SUMMED
        )
        n_slots = last + 1
        if last < 0:
            gather_codes(coded, column, rows, keys)
            if coded.has_missing[column]:
                missing = _place_missing(keys[:n_rows], coded.n_codes[column] - 1, again)
            n_slots = assign_slots(keys, n_rows, coded.n_codes[column], work.slots[spare], work)
            slots = work.slots[spare, :n_rows]
            if coded.nominal[column] and n_slots > 1:
                n_slots = order_levels(criterion, rows, slots, n_slots, work)
            first, last = 0, n_slots - 1
            if rules.minleaf > 1:
                first, last = _admissible_cuts(
                    rows, counts, slots, n_slots, rules.minleaf, work.tally
                )
        if first < last:
            cuts = Cuts(column, n_slots, first, last, best.score, tie, chance)
            score, slot = best_cut(criterion, work, rows, slots, cuts)
            if slot >= 0:
                best = Split(column, slot, n_slots, spare, len(slots) == 0, score, missing)
    # Undo the shuffle, so that a node's draws depend on its path alone.
    for k in range(n_drawn - 1, -1, -1):
        no_unrolling()
        other = work.swaps[k]
        columns[k], columns[other] = columns[other], columns[k]
    if best.by_code:
        gather_codes(coded, best.column, rows, work.keys[best.buffer])
    return best


@inlined
def _place_missing(keys: np.ndarray, missing_code: int, with_lowest: bool) -> int:
    """Missing values have the highest code, or are given the node's lowest. Returns their side."""
    low = high = keys[0]
    for key in keys:
        low, high = min(low, key), max(high, key)
    if with_lowest:
        for i in range(len(keys)):
            keys[i] = low if keys[i] == high else keys[i]
    return LEFT if with_lowest else RIGHT if high == missing_code else NONE_MISSING


@inlined
def _admissible_cuts(
    rows: np.ndarray,
    counts: np.ndarray,
    slots: np.ndarray,
    n_slots: int,
    minleaf: int,
    tally: np.ndarray,
) -> tuple[int, int]:
    total = 0
    for i in range(len(rows)):
        tally[slots[i]] += counts[rows[i]]
        total += counts[rows[i]]
    first, last, left = 0, 0, 0
    for slot in range(n_slots):
        left += tally[slot]
        tally[slot] = 0
        first += left < minleaf
        last += total - left >= minleaf
    return first, last


@inlined
def partition(
    rows: np.ndarray, split: Split, work: Workspace, out: np.ndarray
) -> tuple[int, int, int]:
    """Move the rows to either end of `out`, without branching.

    Returns the number on the left, and the nearest codes on the two sides.
    """
    keys, key_at = work.keys[split.buffer], work.tally
    slots = keys if split.by_code else work.slots[split.buffer]
    n_left, right_end = unsigned(0), unsigned(len(rows) - 1)
    for i in range(len(rows)):
        row, slot = rows[i], slots[i]
        goes_right = unsigned(slot > split.slot)
        out[choose(slot > split.slot, right_end, n_left)] = row
        n_left += unsigned(1) - goes_right
        right_end -= goes_right
        key_at[slot] = keys[i] + 1
    below, above = unsigned(split.slot), unsigned(split.slot + 1)
    while key_at[below] == 0:
        below -= unsigned(1)
    while key_at[above] == 0:
        above += unsigned(1)
    low, high = signed(key_at[below]) - 1, signed(key_at[above]) - 1
    for slot in range(split.n_slots):
        key_at[slot] = 0
    return signed(n_left), low, high


@inlined
def mark_right_levels(
    rows: np.ndarray, counts: np.ndarray, split: Split, work: Workspace, level_set: np.ndarray
) -> None:
    """Set a bit for each level that goes right. Those not in the node follow the larger child."""
    keys, cut, surplus = work.keys[split.buffer], split.slot, 0
    slots = keys if split.by_code else work.slots[split.buffer]
    for i in range(len(rows)):
        surplus += counts[rows[i]] * (1 if slots[i] > cut else -1)
    for word in range(len(level_set)):
        level_set[word] = 0
    for i in range(len(rows)):
        in_smaller = (slots[i] > cut) != (surplus > 0)
        level_set[keys[i] >> 6] |= unsigned(in_smaller) << unsigned(keys[i] & 63)
    if surplus > 0:
        for word in range(len(level_set)):
            level_set[word] = ~level_set[word]
