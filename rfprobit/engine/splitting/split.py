"""Finding a node's best split."""

from typing import Any, NamedTuple

import numpy as np

from .. import lanes
from ..coding import Coded
from ..compiling.intrinsics import choose, no_unrolling, signed, unsigned
from ..compiling.jit import inlined
from ..compiling.references import refer
from ..growing.criterion import (
    NO_KEY,
    Criterion,
    Keys,
    Node,
    Trial,
    is_summed,
    nth_buffer,
    score_cuts,
    settle,
)
from ..growing.rules import Rules, draw_column
from ..growing.workspace import (
    N_LARGE_BUFFERS,
    N_SMALL_BUFFERS,
    SMALL_BUFFER,
    SMALL_NODE,
    Workspace,
)
from ..resample import random_word
from .keys import admissible_cuts, read_keys, replace_key
from .levels import order_levels

# Scores this close, relative to the node's scale, are tied. Otherwise rounding would choose
# between equal splits, and a change of the outcome's units would change the tree.
_TIE = 1e-11

LEFT, RIGHT, NONE_MISSING = 0, 1, 2


class Split(NamedTuple):
    column: int  # -1 if the node has no admissible split
    cut: int  # the highest key on the left
    start: np.uint64  # of the buffer that holds the rows' keys
    score: float
    missing: int  # where missing values go


@inlined
def find_split(
    coded: Coded,
    criterion: Criterion,
    rules: Rules,
    work: Workspace,
    node: Node,
    scale: float,
    to_beat: float,
) -> Split:
    """Try `mtry` columns, and more for as long as none can be cut.

    A small node takes several columns through each step together, as one alone would keep the
    processor waiting. Two buffers stay free: for the best column so far, and for a second turn.
    """
    at_once = (N_SMALL_BUFFERS if len(node.rows) <= SMALL_NODE else N_LARGE_BUFFERS) - 2
    columns, tie, best, n_drawn = work.columns, _TIE * scale, -1, 0
    while n_drawn < rules.n_allowed and (n_drawn < rules.mtry or best < 0):
        n_wanted, n_read, kept = max(min(rules.mtry, rules.n_allowed), n_drawn + 1), 0, best
        while n_drawn < n_wanted and n_read < at_once:
            work.swaps[unsigned(n_drawn)] = (
                draw_column(columns, n_drawn, rules.n_allowed, node.seed)
                if rules.random_ties
                else n_drawn
            )
            column, n_drawn = signed(columns[unsigned(n_drawn)]), n_drawn + 1
            n_read = _add_candidates(coded, criterion, work, node, column, n_read, kept)
        for k in range(n_read):
            candidate = work.candidates[nth_buffer(k, kept)]
            _score(coded, criterion, rules.minleaf, work, node, candidate, to_beat, tie)
        settle(criterion, work, n_read, kept, to_beat, tie)
        for k in range(n_read):
            no_unrolling()
            buffer = nth_buffer(k, kept)
            wins = work.candidates[buffer].score > to_beat + tie
            best = choose(wins, signed(buffer), best)
            to_beat = choose(wins, work.candidates[buffer].score, to_beat)
    # Undo the shuffle, so that a node's draws depend on its path alone.
    for k in range(n_drawn - 1, -1, -1):
        no_unrolling()
        other = work.swaps[k]
        columns[k], columns[other] = columns[other], columns[k]
    if best < 0:
        return Split(-1, 0, unsigned(0), to_beat, NONE_MISSING)
    won = work.candidates[unsigned(best)]
    if is_summed(criterion, won.column):
        read_keys(coded, won.column, node, work.keys[won.start :])
    salt = signed(random_word(node.seed, -1) >> unsigned(34)) * rules.random_ties
    cut = _pick_cut(work.cut_keys[won.start :], work.scores[won.start :], won.n_cuts, tie, salt)
    return Split(won.column, cut, won.start, won.score, won.missing)


@inlined
def _add_candidates(
    coded: Coded,
    criterion: Criterion,
    work: Workspace,
    node: Node,
    column: int,
    n_read: int,
    kept: int,
) -> int:
    """Read the column into the next buffer, unless it is constant. Returns how many are in use.

    An ordered column with missing values gets two turns: they go right, and then left.
    """
    length = SMALL_BUFFER if len(node.rows) <= SMALL_NODE else work.large_buffer
    last_code, missing = coded.n_codes[unsigned(column)] - 1, NONE_MISSING
    while last_code > 0:
        buffer = nth_buffer(n_read, kept)
        candidate, start = work.candidates[buffer], buffer * unsigned(length)
        low, high = 0, last_code
        if not is_summed(criterion, column):
            low, high = read_keys(coded, column, node, work.keys[start:])
        if coded.has_missing[unsigned(column)] and high == last_code:
            missing = LEFT if missing == RIGHT else RIGHT
            if missing == LEFT:
                high = replace_key(work.keys[start:], len(node.rows), high, low)
        candidate.column, candidate.start, candidate.missing = column, start, missing
        candidate.low, candidate.high = low, high
        n_read += low < high
        if missing != RIGHT or coded.nominal[unsigned(column)]:
            break
    return n_read


@inlined
def _score(
    coded: Coded,
    criterion: Criterion,
    minleaf: int,
    work: Workspace,
    node: Node,
    candidate: Any,
    to_beat: float,
    tie: float,
) -> None:
    column, start = candidate.column, candidate.start
    cut_keys, scores = work.cut_keys[start:], work.scores[start:]
    n_rows = 0 if is_summed(criterion, column) else len(node.rows)
    keys = Keys(work.keys[start:], n_rows, candidate.low, candidate.high)
    if coded.nominal[unsigned(column)] and keys.high - keys.low > 1:
        keys = Keys(keys.of_rows, n_rows, 0, order_levels(criterion, work, keys, scores) - 1)
    first, last = keys.low, keys.high
    if minleaf > 1:
        first, last = admissible_cuts(work, keys, node, minleaf, cut_keys)
    if first < last:
        trial = refer(Trial(column, first, last, to_beat, tie, start, cut_keys, scores))
        candidate.score, candidate.n_cuts = score_cuts(criterion, work, keys, trial)
    else:
        candidate.score = -np.inf


@inlined
def _pick_cut(cut_keys: np.ndarray, scores: np.ndarray, n_cuts: int, tie: float, salt: int) -> int:
    """One of the cuts that tie for the best. The salt's bits choose, and 0 takes the lowest."""
    best, chosen = lanes.of(-np.inf), lanes.of(np.uint32(NO_KEY))
    for start in range(0, n_cuts, lanes.WIDTH):
        no_unrolling()
        best = max(best, lanes.load(scores, start))
    enough = lanes.most(best) - tie
    for start in range(0, n_cuts, lanes.WIDTH):
        no_unrolling()
        ties = lanes.load(scores, start) >= enough
        chosen = min(chosen, lanes.where(ties, lanes.load(cut_keys, start) ^ salt, NO_KEY))
    return signed(lanes.least(chosen)) ^ salt
