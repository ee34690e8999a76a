"""The one grower: Algorithm 1 of Zhang (2024), for any criterion."""

import numpy as np

from .coding import Coded, cut_value
from .criterion import (
    Criterion,
    Layout,
    Workspace,
    end_tree,
    hand_down,
    open_node,
    start_tree,
    summarise,
    unsplit_score,
)
from .histogram import COPIES
from .intrinsics import LANES, choose, signed, unsigned
from .jit import inlined, kernel
from .resample import random_word
from .slots import PADDING
from .split import (
    NONE_MISSING,
    RIGHT,
    UNLIMITED,
    Rules,
    draw_column,
    find_split,
    mark_right_levels,
    partition,
)
from .threads import interruptibly
from .trees import ANY_VALUE, NODE, Trees

_LONG_TREE = 1_000_000  # rows times drawn columns times sums


class Grower:
    """Grows batches of trees, for one thread at a time: it keeps its scratch space."""

    def __init__(self, coded: Coded, criterion: Criterion, rules: Rules) -> None:
        self._given, self._layout = (coded, criterion, rules), criterion.layout()
        self._work = _workspace(coded, rules, coded.x.shape[1], self._layout)
        self._make_room(0)

    def _make_room(self, n_trees: int) -> None:
        coded, _, rules = self._given
        self._room = _room(coded, rules, n_trees, coded.x.shape[1])
        shape = len(self._room.nodes), self._layout.n_sums
        self._sums: np.ndarray = np.empty(shape, self._layout.sums_type)

    def __call__(self, counts: np.ndarray, seeds: np.ndarray) -> tuple[Trees, np.ndarray]:
        """A tree for each seed, on the samples in the rows of `counts`; and the nodes' sums."""
        if self._room.n_trees < (n_trees := len(seeds)):
            self._make_room(n_trees)
        given = *self._given, counts, seeds, self._work, self._room, self._sums
        is_long = counts.shape[1] * self._given[2].mtry * self._layout.n_sums > _LONG_TREE
        n_words = interruptibly(_grow_trees, *given) if is_long else _grow_trees(*given)
        n_nodes = self._room.roots[n_trees]
        used = (n_trees + 1, n_nodes, n_words, n_nodes, n_nodes)
        trees = Trees(*(array[:size].copy() for array, size in zip(self._room, used, strict=True)))
        return trees, self._sums[:n_nodes].copy()


def queue_length(rules: Rules, n_rows: int) -> int:
    """The most places that a tree's waiting nodes need."""
    return 64 if rules.maxnode == UNLIMITED else 2 * min(n_rows, rules.maxnode)


def _room(coded: Coded, rules: Rules, n_trees: int, n_rows: int) -> Trees:
    """Room for the largest possible trees. Memory is taken only as it is written to."""
    n_nodes = n_trees * 2 * min(n_rows, rules.maxnode, 2 ** min(rules.maxdepth, 32))
    level_words = (int(coded.n_codes[coded.nominal].max(initial=0)) + 63) // 64
    return Trees(
        roots=np.zeros(n_trees + 1, np.int64),
        nodes=np.empty(n_nodes, NODE),
        level_sets=np.empty(n_nodes // 2 * level_words, np.uint64),
        draws=np.empty(n_nodes, np.uint32),
        gain=np.empty(n_nodes, np.float32),
    )


def _workspace(coded: Coded, rules: Rules, n_rows: int, layout: Layout) -> Workspace:
    stat_type = layout.stat_type
    n_codes = int(coded.n_codes.max(initial=1))
    n_slots = max(n_codes, 2 * LANES) + 4
    n_words = n_codes // 64 + 1
    return Workspace(
        rows=np.empty((2, n_rows + 1), np.uint32),
        keys=np.empty((2, n_rows + PADDING), np.uint32),
        slots=np.empty((2, n_rows + PADDING), np.uint32),
        stats=np.empty(n_rows, stat_type),
        total=np.empty(1, stat_type),
        histogram=np.zeros(max(n_slots, min(COPIES * n_slots, n_rows)), stat_type),
        tally=np.zeros(n_slots, np.uint32),
        running=np.empty(n_slots + LANES, stat_type),
        singles=np.empty((2, n_slots + LANES), np.float32),
        entropies=np.zeros(n_slots + LANES, np.int32),
        hull=np.empty(2 * n_slots, np.uint32),
        scores=np.empty(n_slots),
        order=np.empty(max(n_rows, n_slots), np.uint32),
        words=np.zeros(n_words, np.uint64),
        in_use=np.zeros(n_words + 2 * LANES, np.int8),
        ones_before=np.empty(n_words, np.uint32),
        level_sums=np.zeros((n_slots if coded.nominal.any() else 0, 2)),
        columns=np.empty(len(coded.n_codes), np.uint16),
        swaps=np.empty(len(coded.n_codes), np.uint16),
        pending=np.empty((queue_length(rules, n_rows), 5), np.int64),
        scratch=layout.scratch,
    )


@kernel
def _grow_trees(
    coded: Coded,
    criterion: Criterion,
    rules: Rules,
    all_counts: np.ndarray,
    seeds: np.ndarray,
    work: Workspace,
    trees: Trees,
    sums: np.ndarray,
) -> int:
    """Fill `trees`. Returns the number of words used in `trees.level_sets`."""
    n_nodes, n_words, depth_first = 0, 0, rules.maxnode == UNLIMITED
    for tree in range(len(seeds)):
        counts, root = all_counts[tree % len(all_counts)], n_nodes
        n_rows = _draw_tree(counts, rules, seeds[tree], work)
        start_tree(criterion, work)
        _queue(work.pending[0], root, 0, n_rows, 0, seeds[tree])
        head, tail, n_nodes = 0, 1, n_nodes + 1
        while head < tail:
            # Both orders give the same tree unless maxnode stops it; depth first suits the cache.
            if depth_first:
                place = tail = tail - 1
            else:
                place, head = head, head + 1
            job = work.pending[place]
            at, start, stop, depth, seed = job[0], job[1], job[2], job[3], unsigned(job[4])
            rows, node = work.rows[depth & 1, start:stop], trees.nodes[at]
            draws, scale = summarise(criterion, rows, counts, work, sums[at])
            node.threshold, node.left, node.column, node.nominal = np.inf, at, 0, 0
            node.missing_right = 0
            trees.draws[at], trees.gain[at] = draws, 0.0
            n_leaves = (n_nodes - root + 1) // 2
            if (
                scale == 0
                or draws < max(rules.minsize, 2 * rules.minleaf)
                or depth >= rules.maxdepth
                or n_leaves >= rules.maxnode
            ):
                continue
            to_beat = open_node(criterion, work, rows, place, depth, seed)
            split = find_split(coded, criterion, rules, rows, counts, scale, to_beat, seed, work)
            if split.column < 0:
                continue
            column = unsigned(split.column)
            parted = work.rows[1 - depth & 1, start:stop]
            n_left, low, high = partition(rows, split, work, parted)
            node.left, node.column, node.nominal = n_nodes, column, coded.nominal[column]
            trees.gain[at] = split.score - unsplit_score(criterion, work)
            node.missing_right, last_code = split.missing, coded.n_codes[column] - 1
            if coded.nominal[column]:
                node.threshold = n_words
                level_set = trees.level_sets[n_words : n_words + (coded.n_codes[column] + 63) // 64]
                mark_right_levels(rows, counts, split, work, level_set)
                n_words += len(level_set)
                if split.missing != NONE_MISSING:
                    node.missing_right = level_set[-1] >> unsigned(last_code & 63) & unsigned(1)
            else:
                parts_missing = (split.missing == RIGHT) & (high == last_code)
                node.threshold = ANY_VALUE if parts_missing else (low + high - 1) // 2
            middle = start + n_left
            # Depth first, the smaller child goes next, which keeps the stack short.
            left_smaller = 2 * n_left < len(rows)
            flip = signed(depth_first & left_smaller)
            left, right = work.pending[tail + flip], work.pending[tail + 1 - flip]
            _queue(left, n_nodes, start, middle, depth + 1, random_word(seed, 0))
            _queue(right, n_nodes + 1, middle, stop, depth + 1, random_word(seed, 1))
            smaller = parted[:n_left] if left_smaller else parted[n_left:]
            sure = (depth + 1 < rules.maxdepth) & (n_leaves + tail - head + 2 < rules.maxnode)
            order = signed(depth_first | (not left_smaller))
            hand_down(
                criterion, work, smaller[: sure * len(smaller)], tail + order, tail + 1 - order
            )
            n_nodes, tail = n_nodes + 2, tail + 2
        trees.roots[tree + 1] = n_nodes
        if n_nodes > root + 1:
            _finish_nodes(coded, trees.nodes[root:n_nodes], trees.draws)
        end_tree(criterion, work, counts, trees, tree, sums)
    return n_words


@inlined
def _draw_tree(counts: np.ndarray, rules: Rules, seed: np.uint64, work: Workspace) -> int:
    """List the rows that were drawn, and put first the columns that the tree may use."""
    n_columns = len(work.columns)
    for column in range(n_columns):
        work.columns[column] = column
    if rules.n_allowed < n_columns:
        for k in range(rules.n_allowed):
            draw_column(work.columns, k, n_columns, ~seed)
    n_rows = 0
    for row in range(len(counts)):
        work.rows[0, unsigned(n_rows)] = row
        n_rows += counts[row] > 0
    return n_rows


@inlined
def _finish_nodes(coded: Coded, nodes: np.ndarray, draws: np.ndarray) -> None:
    """Turn codes into values, for all nodes at once, so that the cache misses overlap.

    Where a node had no missing values, they will follow its larger child.
    """
    for node in nodes:
        unknown = node.missing_right == NONE_MISSING
        larger_right = draws[node.left + np.uint32(unknown)] > draws[node.left]
        node.missing_right = node.missing_right & 1 | larger_right
        is_code = (node.threshold < ANY_VALUE) & (node.nominal == 0)
        cut = cut_value(coded, node.column, unsigned(choose(is_code, node.threshold, 0.0)))
        node.threshold = choose(is_code, cut, node.threshold)


@inlined
def _queue(job: np.ndarray, node: int, start: int, stop: int, depth: int, seed: np.uint64) -> None:
    job[0], job[1], job[2], job[3], job[4] = node, start, stop, depth, signed(seed)
