"""The one grower: Algorithm 1 of Zhang (2024), for any criterion."""

from typing import Any

import numpy as np

from .coding import Coded, cut_value
from .criterion import (
    Criterion,
    Workspace,
    end_tree,
    hand_down,
    open_node,
    start_tree,
    summarise,
    unsplit_score,
)
from .intrinsics import choose, signed, unsigned
from .jit import inlined, kernel
from .resample import random_word
from .split import (
    NONE_MISSING,
    RIGHT,
    UNLIMITED,
    Rules,
    Split,
    draw_column,
    find_split,
    mark_right_levels,
    partition,
)
from .trees import ANY_VALUE, Trees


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
            parted = work.rows[1 - depth & 1, start:stop]
            n_left, low, high = partition(rows, split, work, parted)
            node.left, trees.gain[at] = n_nodes, split.score - unsplit_score(criterion, work)
            _write_cut(coded, split, low, high, node)
            if node.nominal:
                level_set = trees.level_sets[
                    n_words : n_words + (coded.n_codes[node.column] + 63) // 64
                ]
                mark_right_levels(rows, counts, split, work, level_set)
                _write_levels(coded, n_words, level_set, node)
                n_words += len(level_set)
            # Depth first, the smaller child goes next, which keeps the stack short.
            left_smaller = 2 * n_left < len(rows)
            flip = signed(depth_first & left_smaller)
            left, right, middle = tail + flip, tail + 1 - flip, start + n_left
            _queue(work.pending[left], n_nodes, start, middle, depth + 1, random_word(seed, 0))
            _queue(work.pending[right], n_nodes + 1, middle, stop, depth + 1, random_word(seed, 1))
            sure = (depth + 1 < rules.maxdepth) & (n_leaves + tail - head + 2 < rules.maxnode)
            smaller = parted[:n_left] if left_smaller else parted[n_left:]
            places = (left, right) if left_smaller else (right, left)
            hand_down(criterion, work, smaller[: sure * len(smaller)], places[0], places[1])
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
def _write_cut(coded: Coded, split: Split, low: int, high: int, node: Any) -> None:
    """Midway between the nearest codes on the two sides. It stays a code until the tree is done."""
    column = unsigned(split.column)
    node.column, node.nominal, node.missing_right = column, coded.nominal[column], split.missing
    parts_missing = (split.missing == RIGHT) & (high == coded.n_codes[column] - 1)
    node.threshold = ANY_VALUE if parts_missing else (low + high - 1) // 2


@inlined
def _write_levels(coded: Coded, start: int, level_set: np.ndarray, node: Any) -> None:
    node.threshold, missing_code = start, unsigned(coded.n_codes[node.column] - 1)
    if node.missing_right != NONE_MISSING:
        node.missing_right = level_set[-1] >> (missing_code & unsigned(63)) & unsigned(1)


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
