"""The criterion of the random forest probit: the penalised likelihood of the two children."""

from typing import Any, NamedTuple

import numpy as np

from . import lanes
from .criterion import Keys, Layout, Node, Trial, keep_scores
from .entropy import likelihood_ceilings
from .intrinsics import no_unrolling, signed, unsigned
from .jit import inlined
from .likelihood import ROUGH_STEP, VALUE, Likelihood, maximise
from .running import halves, sum_up_to_cuts
from .screen import fill_ceilings, settle_ceilings
from .workspace import COUNT, COUNT_BITS, Workspace, sums_room

# Nodes with fewer events and fewer non-events than this are looked up. It is not a power of two,
# or the rows of the table would compete for the same lines of the cache.
TABLE_SIZE = 136


@inlined
def _counts(stat: int) -> tuple[int, int]:
    return stat >> 32, stat & 0xFFFFFFFF


@inlined
def _is_small(stat: int) -> bool:
    n1, n0 = _counts(stat)
    return max(n1, n0) < TABLE_SIZE


@inlined
def _position(stat: int) -> int:
    n1, n0 = _counts(stat)
    return n1 * TABLE_SIZE + n0


@inlined
def _node_score(criterion: "BinaryLikelihood", stat: int) -> float:
    if _is_small(stat):
        return criterion.table[unsigned(_position(stat))]
    n1, n0 = _counts(stat)
    return maximise(criterion.likelihood, float(n1), float(n0), ROUGH_STEP)[VALUE]


@inlined
def _best_in_table(
    table: np.ndarray, work: Workspace, keys: Keys, trial: Trial
) -> tuple[float, int]:
    """The statistics are places in the table, which add as the counts do."""
    lefts, rights, total = work.scratch.running, work.slots, _position(work.total[0])
    n_cuts, best = sum_up_to_cuts(work, keys, work.scratch, trial.cut_keys), lanes.of(-np.inf)
    if n_cuts == 1:
        score = table[lefts[0]] + table[unsigned(total - lefts[0])]
        keep_scores(trial, 0, lanes.of(score))
        return score, 1
    for start in range(0, n_cuts, lanes.WIDTH):
        no_unrolling()
        lanes.store(rights, start, total - lanes.load(lefts, start))
        scores = lanes.gather(table, lefts, start) + lanes.gather(table, rights, start)
        best = max(best, keep_scores(trial, start, scores))
    return lanes.most(best), n_cuts


class BinaryLikelihood(NamedTuple):
    """A statistic is n1 * 2**32 + n0, so that a row costs one addition. Sums are (n0, n1)."""

    y: np.ndarray  # uint8
    likelihood: Likelihood
    table: np.ndarray  # of values, flattened

    def layout(self) -> Layout:
        return Layout(np.int64, np.uint32, 2, sums_room(12 * TABLE_SIZE, np.uint32))

    def label(self, row: int) -> int:
        return self.y[row]

    def summarise(self, work: Workspace, node: Node, sums: np.ndarray) -> tuple[int, float]:
        totals = lanes.of(signed(0))
        for start in range(0, len(node.rows), lanes.WIDTH):
            no_unrolling()
            tag = lanes.where(lanes.inside(start, len(node.rows)), lanes.load(node.tags, start), 0)
            counts, is_event = tag & COUNT, tag >> COUNT_BITS > 0
            stats = lanes.convert(counts, np.int64)
            stats = lanes.where(is_event, stats << 32, stats)
            lanes.store(work.sums.stats, start, stats)
            if start < 2 * TABLE_SIZE:
                lanes.store(
                    work.scratch.stats, start, lanes.where(is_event, counts * TABLE_SIZE, counts)
                )
            totals += stats
        work.total[0] = total = lanes.total(totals)
        n1, n0 = _counts(total)
        sums[0], sums[1] = n0, n1
        return n0 + n1, float(min(n0, n1))

    def response(self, work: Workspace, i: int) -> tuple[float, float]:
        n1, n0 = _counts(work.sums.stats[i])
        return float(n0 + n1), float(n1)

    def score_cuts(self, work: Workspace, keys: Keys, trial: Trial) -> tuple[float, int]:
        if _is_small(work.total[0]):
            return _best_in_table(self.table, work, keys, trial)
        return fill_ceilings(self, work, keys, trial)

    def settle(self, work: Workspace, n_tried: int, kept: int, to_beat: float, tie: float) -> None:
        if not _is_small(work.total[0]):
            settle_ceilings(self, work, n_tried, kept, to_beat, tie)

    def unsplit_score(self, work: Workspace) -> float:
        return _node_score(self, work.total[0])

    def unpack(self, stat: int) -> tuple[int, int]:
        return _counts(stat)

    def ceilings(self, work: Workspace, left: Any) -> Any:
        (n1, n0), (events, others) = _counts(work.total[0]), halves(left)
        return likelihood_ceilings(
            self.likelihood, (events, others), (n1 - events, n0 - others), float(n1 + n0)
        )

    def cut_score(self, work: Workspace, left: int) -> float:
        return _node_score(self, left) + _node_score(self, work.total[0] - left)

    def steepest_part(self, work: Workspace, stats: Any) -> Any:
        return stats & 0xFFFFFFFF


class WeightedBinaryLikelihood(NamedTuple):
    """The same with sampling weights, which no table can hold. A statistic is n1 + 1j * n0."""

    y: np.ndarray  # uint8
    weights: np.ndarray
    likelihood: Likelihood

    def layout(self) -> Layout:
        return Layout(np.complex128, np.float64, 2)

    def label(self, row: int) -> int:
        return self.y[row]

    def summarise(self, work: Workspace, node: Node, sums: np.ndarray) -> tuple[int, float]:
        draws, totals = lanes.of(np.uint32(0)), lanes.of(0j)
        for start in range(0, len(node.rows), lanes.WIDTH):
            no_unrolling()
            tag = lanes.where(lanes.inside(start, len(node.rows)), lanes.load(node.tags, start), 0)
            counts, is_event = tag & COUNT, tag >> COUNT_BITS > 0
            weights = lanes.convert(counts, np.float64) * lanes.gather(
                self.weights, node.rows, start
            )
            stats = lanes.pair(
                lanes.where(is_event, weights, 0.0), lanes.where(is_event, 0.0, weights)
            )
            lanes.store(work.sums.stats, start, stats)
            draws, totals = draws + counts, totals + stats
        work.total[0] = total = lanes.total(totals)
        sums[0], sums[1] = total.imag, total.real
        return signed(lanes.total(draws)), min(total.real, total.imag)

    def response(self, work: Workspace, i: int) -> tuple[float, float]:
        stat = work.sums.stats[i]
        return stat.real + stat.imag, stat.real

    def score_cuts(self, work: Workspace, keys: Keys, trial: Trial) -> tuple[float, int]:
        return fill_ceilings(self, work, keys, trial)

    def settle(self, work: Workspace, n_tried: int, kept: int, to_beat: float, tie: float) -> None:
        settle_ceilings(self, work, n_tried, kept, to_beat, tie)

    def unsplit_score(self, work: Workspace) -> float:
        return _weighted_score(self.likelihood, work.total[0])

    def unpack(self, stat: complex) -> tuple[float, float]:
        return stat.real, stat.imag

    def ceilings(self, work: Workspace, left: Any) -> Any:
        total = work.total[0]
        return likelihood_ceilings(
            self.likelihood, lanes.unpair(left), lanes.unpair(total - left), total.real + total.imag
        )

    def cut_score(self, work: Workspace, left: complex) -> float:
        right = work.total[0] - left
        return _weighted_score(self.likelihood, left) + _weighted_score(self.likelihood, right)

    def steepest_part(self, work: Workspace, stats: Any) -> Any:
        return lanes.pair(lanes.unpair(stats)[0], lanes.of(0.0))


@inlined
def _weighted_score(likelihood: Likelihood, stat: complex) -> float:
    return maximise(likelihood, max(stat.real, 0.0), max(stat.imag, 0.0), ROUGH_STEP)[VALUE]
