"""The criterion of the random forest probit: the penalised likelihood of the two children."""

from typing import Any, NamedTuple

import numpy as np

from .. import lanes
from ..compiling.intrinsics import no_unrolling, signed, unsigned
from ..compiling.jit import inlined
from ..growing.criterion import Keys, Layout, Node, Trial, counts_of, keep_scores
from ..growing.workspace import COUNT_BITS, Workspace, sums_room
from ..splitting.running import halves, sum_up_to_cuts
from ..splitting.screen import fill_ceilings, settle_ceilings
from .ceiling import likelihood_ceilings
from .likelihood import ROUGH_STEP, VALUE, Likelihood, maximise


def table_size(n_rows: int) -> int:
    """Nodes with fewer events and fewer non-events than this are looked up.

    A larger table takes longer to fill. A power of two would make its rows compete for the cache.
    """
    return 136 if n_rows < 2000 else 392


@inlined
def _drawn(node: Node, start: int) -> tuple[Any, Any]:
    """Lanes of the rows' counts, and marks for the events."""
    return counts_of(node, start), lanes.load(node.tags, start) >> COUNT_BITS > 0


@inlined
def _packed_counts(node: Node, start: int) -> Any:
    counts, is_event = _drawn(node, start)
    counts64 = lanes.convert(counts, np.int64)
    return lanes.where(is_event, counts64 << 32, counts64)


@inlined
def _counts(stat: int) -> tuple[int, int]:
    return stat >> 32, stat & 0xFFFFFFFF


@inlined
def _is_small(stat: int, size: int) -> bool:
    n1, n0 = _counts(stat)
    return max(n1, n0) < size


@inlined
def _position(stat: int, size: int) -> int:
    n1, n0 = _counts(stat)
    return n1 * size + n0


@inlined
def _node_score(criterion: "BinaryLikelihood", stat: int) -> float:
    if _is_small(stat, criterion.size):
        return criterion.table[unsigned(_position(stat, criterion.size))]
    n1, n0 = _counts(stat)
    return maximise(criterion.likelihood, float(n1), float(n0), ROUGH_STEP)[VALUE]


@inlined
def _best_in_table(
    criterion: "BinaryLikelihood", work: Workspace, keys: Keys, trial: Trial
) -> tuple[float, int]:
    """The statistics are places in the table, which add as the counts do."""
    table, total = criterion.table, _position(work.total[0], criterion.size)
    lefts, rights = work.scratch.running, work.slots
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
    size: int  # of its sides

    def layout(self) -> Layout:
        return Layout(np.int64, np.uint32, 2, sums_room(12 * self.size, np.uint32))

    def label(self, row: int) -> int:
        return self.y[row]

    def summarise(self, work: Workspace, node: Node, sums: np.ndarray) -> tuple[int, float]:
        totals = lanes.of(signed(0))
        for start in range(0, len(node.rows), lanes.WIDTH):
            no_unrolling()
            totals += _packed_counts(node, start)
        work.total[0] = total = lanes.total(totals)
        n1, n0 = _counts(total)
        sums[0], sums[1] = n0, n1
        return n0 + n1, float(min(n0, n1))

    def open_node(self, work: Workspace, node: Node) -> float:
        is_small = _is_small(work.total[0], self.size)
        for start in range(0, len(node.rows), lanes.WIDTH):
            no_unrolling()
            lanes.store(work.sums.stats, start, _packed_counts(node, start))
            if is_small:
                counts, is_event = _drawn(node, start)
                places = lanes.where(is_event, counts * self.size, counts)
                lanes.store(work.scratch.stats, start, places)
        return -np.inf

    def response(self, work: Workspace, i: int) -> tuple[float, float]:
        n1, n0 = _counts(work.sums.stats[i])
        return float(n0 + n1), float(n1)

    def score_cuts(self, work: Workspace, keys: Keys, trial: Trial) -> tuple[float, int]:
        if _is_small(work.total[0], self.size):
            return _best_in_table(self, work, keys, trial)
        return fill_ceilings(self, work, keys, trial)

    def settle(self, work: Workspace, n_tried: int, kept: int, to_beat: float, tie: float) -> None:
        if not _is_small(work.total[0], self.size):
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
            counts, is_event = _drawn(node, start)
            weights = lanes.gather(self.weights, node.rows, start)
            weights *= lanes.convert(counts, np.float64)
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
