"""The one grower: Algorithm 1 of Zhang (2024), for any criterion."""

from typing import Any

import numpy as np

from .. import lanes
from ..coding import Coded
from ..compiling.intrinsics import choose, signed, unsigned
from ..compiling.jit import inlined, kernel
from ..compiling.references import refer
from ..resample import random_word
from ..splitting.keys import partition, read_keys
from ..splitting.levels import mark_right_levels
from ..splitting.split import NONE_MISSING, RIGHT, Split, find_split
from ..trees import ANY_VALUE, Trees
from .criterion import (
    Criterion,
    Node,
    end_tree,
    hand_down,
    label,
    open_node,
    start_tree,
    summarise,
    unsplit_score,
)
from .rules import UNLIMITED, Rules, draw_column
from .workspace import COUNT_BITS, ROWS, TAGS, WORDS, Workspace

_ROUNDING = 1e-9  # in a gain, for each draw


@kernel
def grow_trees(
    coded: Coded,
    criterion: Criterion,
    rules: Rules,
    all_counts: np.ndarray,
    seeds: np.ndarray,
    work: Workspace,
    trees: Trees,
    sums: np.ndarray,
    budget: int,
) -> bool:
    """Fill `trees`, from where `work.progress` says. Returns whether all are done.

    Python cannot answer Ctrl-C during a kernel, so this one pauses after `budget` nodes' rows.
    """
    coded, criterion, work, trees = refer(coded), refer(criterion), refer(work), refer(trees)
    progress, depth_first = work.progress[0], rules.maxnode == UNLIMITED
    head, tail, n_nodes, n_words = progress.head, progress.tail, progress.n_nodes, progress.n_words
    for tree in range(progress.tree, len(seeds)):
        counts, root = all_counts[tree % len(all_counts)], trees.roots[tree]
        if head == tail:
            _allow_columns(work.columns, rules.n_allowed, seeds[tree])
            n_rows = _list_sample(coded, criterion, counts, work.sample[0])
            start_tree(criterion, work)
            _queue(work.pending[0], root, 0, n_rows, 0, seeds[tree])
            head, tail, n_nodes = 0, 1, n_nodes + 1
        while head < tail:
            if budget < 0:
                progress.tree, progress.head, progress.tail = tree, head, tail
                progress.n_nodes, progress.n_words = n_nodes, n_words
                return False
            # Both orders give the same tree unless maxnode stops it; depth first suits the cache.
            if depth_first:
                place = tail = tail - 1
            else:
                place, head = head, head + 1
            job = work.pending[place]
            at, start, stop, depth, seed = job[0], job[1], job[2], job[3], unsigned(job[4])
            sample, parted = work.sample[depth & 1], work.sample[1 - depth & 1]
            rows, tags = sample[ROWS, start:stop], sample[TAGS, start:stop]
            node = refer(Node(rows, tags, sample[WORDS:, start:stop], place, depth, seed))
            draws, scale = summarise(criterion, work, node, sums[at])
            _write_leaf(trees, at, draws)
            n_leaves = (n_nodes - root + 1) // 2
            if (
                scale == 0
                or draws < max(rules.minsize, 2 * rules.minleaf)
                or depth >= rules.maxdepth
                or n_leaves >= rules.maxnode
            ):
                continue
            to_beat, budget = open_node(criterion, work, node), budget - len(rows)
            split = find_split(coded, criterion, rules, work, node, scale, to_beat)
            gain = split.score - unsplit_score(criterion, work)
            if split.column < 0 or gain <= rules.min_gain + _ROUNDING * draws:
                continue
            keys, record = work.keys[split.start :], trees.nodes[at]
            n_left, low, high = partition(sample, parted, start, len(rows), keys, split.cut)
            record.left, trees.gain[at] = n_nodes, gain
            _write_cut(coded, split, low, high, record)
            if record.nominal:
                n_words = _write_levels(coded, work, node, split, record, trees.level_sets, n_words)
            # Depth first, the smaller child goes next, which keeps the stack short.
            left_smaller = 2 * n_left < len(rows)
            flip = signed(depth_first & left_smaller)
            left, right, middle = tail + flip, tail + 1 - flip, start + n_left
            _queue(work.pending[left], n_nodes, start, middle, depth + 1, random_word(seed, 0))
            _queue(work.pending[right], n_nodes + 1, middle, stop, depth + 1, random_word(seed, 1))
            sure = (depth + 1 < rules.maxdepth) & (n_leaves + tail - head + 2 < rules.maxnode)
            smaller = parted[ROWS, start:middle] if left_smaller else parted[ROWS, middle:stop]
            places = (left, right) if left_smaller else (right, left)
            hand_down(criterion, work, smaller[: sure * len(smaller)], places[0], places[1])
            n_nodes, tail = n_nodes + 2, tail + 2
        trees.roots[tree + 1] = n_nodes
        if n_nodes > root + 1:
            _finish_nodes(coded, trees.nodes[root:n_nodes], trees.draws)
        end_tree(criterion, work, counts, trees, tree, sums)
    progress.n_words = n_words
    return True


@inlined
def _allow_columns(columns: np.ndarray, n_allowed: int, seed: np.uint64) -> None:
    """Put first the columns that the tree may use."""
    for column in range(len(columns)):
        columns[column] = column
    if n_allowed < len(columns):
        for k in range(n_allowed):
            draw_column(columns, k, len(columns), ~seed)


@inlined
def _list_sample(coded: Coded, criterion: Criterion, counts: np.ndarray, sample: np.ndarray) -> int:
    """List the rows that were drawn, with what moves with them. Returns their number."""
    n_rows = 0
    for row in range(len(counts)):
        tag = signed(counts[row]) | signed(label(criterion, row)) << COUNT_BITS
        sample[ROWS, unsigned(n_rows)], sample[TAGS, unsigned(n_rows)] = row, tag
        n_rows += counts[row] > 0
    for word in range(len(sample) - WORDS):
        for start in range(0, n_rows, lanes.WIDTH):
            codes = lanes.gather(coded.words[word], sample[ROWS], start)
            lanes.store(sample[WORDS + word], start, codes)
    return n_rows


@inlined
def _write_leaf(trees: Trees, at: int, draws: int) -> None:
    record = trees.nodes[at]
    record.threshold, record.left, record.column = np.inf, at, 0
    record.nominal = record.missing_right = 0
    trees.draws[at], trees.gain[at] = draws, 0.0


@inlined
def _write_cut(coded: Coded, split: Split, low: int, high: int, record: Any) -> None:
    """Midway between the nearest codes on the two sides. It stays a code until the tree is done."""
    record.column = column = unsigned(split.column)
    record.nominal, record.missing_right = coded.nominal[column], split.missing
    parts_missing = (split.missing == RIGHT) & (high == coded.n_codes[column] - 1)
    record.threshold = ANY_VALUE if parts_missing else (low + high - 1) // 2


@inlined
def _write_levels(
    coded: Coded,
    work: Workspace,
    node: Node,
    split: Split,
    record: Any,
    level_sets: np.ndarray,
    n_words: int,
) -> int:
    """Add the set of levels that go right to the `n_words` in use. Returns their new number."""
    last_code, levels = coded.n_codes[split.column] - 1, work.slots
    level_set = level_sets[n_words : n_words + last_code // 64 + 1]
    read_keys(coded, split.column, node, levels)
    mark_right_levels(levels, node.tags, work.keys[split.start :], split.cut, level_set)
    record.threshold = n_words
    if split.missing != NONE_MISSING:
        record.missing_right = level_set[-1] >> unsigned(last_code & 63) & unsigned(1)
    return n_words + len(level_set)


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
        cut = coded.cuts[node.column, unsigned(choose(is_code, node.threshold, 0.0))]
        node.threshold = choose(is_code, cut, node.threshold)


@inlined
def _queue(job: np.ndarray, node: int, start: int, stop: int, depth: int, seed: np.uint64) -> None:
    job[0], job[1], job[2], job[3], job[4] = node, start, stop, depth, signed(seed)
