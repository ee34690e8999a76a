"""Scoring cuts for criteria whose statistic is a pair of numbers that adds as one value.

The pair is two counts packed in an int64, or two floats in a complex number.
"""

from typing import Any

import numpy as np

from .coding import Coded
from .criterion import NOT_SUMMED, Criterion, Cuts, Workspace, pick
from .intrinsics import no_unrolling, signed, unsigned
from .jit import dispatched, inlined

COPIES = 4


@dispatched
def pair_score(criterion: Criterion, left: Any, total: Any) -> Any:
    """The score of the cut that puts `left` of `total` on the left."""


@inlined
def sum_two_values(coded: Coded, column: int, rows: np.ndarray, work: Workspace) -> tuple[int, int]:
    """A `sum_by_code` for columns of two values, whose one cut is summed as they are read."""
    if coded.n_codes[column] != 2 or coded.has_missing[column]:
        return NOT_SUMMED
    codes, n_ones, ones = coded.narrow[column], 0, work.histogram[0]
    for i in range(len(rows)):
        no_unrolling()
        code = signed(codes[rows[i]])
        n_ones, ones = n_ones + code, ones + work.stats[i] * code
    varies = signed((n_ones > 0) & (n_ones < len(rows)))
    work.histogram[0] = (work.total[0] - ones) * varies
    return 0, varies


@inlined
def fill_histogram(work: Workspace, slots: np.ndarray, cuts: Cuts) -> None:
    """Sum the statistics by slot. Slots outside the cuts are merged into the first, or cleared."""
    histogram, n_slots = work.histogram, unsigned(cuts.n_slots)
    if len(slots) == 0:  # already summed by code
        return
    if len(slots) < 2 * COPIES * cuts.n_slots:
        for i in range(len(slots)):
            no_unrolling()
            histogram[slots[i]] += work.stats[i]
    else:  # additions to one slot would wait for each other, so rows take turns at copies
        for i in range(len(slots)):
            histogram[slots[i] + unsigned(i % COPIES) * n_slots] += work.stats[i]
        for copy in range(1, COPIES):
            spare = histogram[copy * cuts.n_slots :]
            for slot in range(cuts.n_slots):
                histogram[slot] += spare[slot]
                spare[slot] = 0
    histogram[unsigned(cuts.last)] = 0
    if cuts.last - cuts.first < cuts.n_slots - 1:
        for slot in range(cuts.first):
            histogram[cuts.first] += histogram[slot]
            histogram[slot] = 0
        for slot in range(cuts.last, cuts.n_slots):
            histogram[slot] = 0


@inlined
def best_of_all_cuts(criterion: Criterion, work: Workspace, cuts: Cuts) -> tuple[float, int]:
    histogram, total = work.histogram[cuts.first : cuts.last], work.total[0]
    scores, left, best = work.scores[: len(histogram)], total - total, -np.inf
    for cut in range(len(histogram)):
        no_unrolling()
        left += histogram[cut]
        histogram[cut] = 0
        score = pair_score(criterion, left, total)
        scores[cut] = score
        best = score if score > best else best
    return best, cuts.first + pick(scores, best, cuts)


@inlined
def accumulate(work: Workspace, cuts: Cuts) -> None:
    """Move the histogram to `work.running`, as the statistics up to each cut."""
    histogram, left = work.histogram[cuts.first : cuts.last], work.total[0] - work.total[0]
    for cut in range(len(histogram)):
        left += histogram[cut]
        work.running[cut], histogram[cut] = left, 0
