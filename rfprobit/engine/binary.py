"""The criterion of the random forest probit: the penalised likelihood of the two children."""

from typing import Any, NamedTuple

import numpy as np

from .coding import Coded
from .criterion import Cuts, Layout, Workspace
from .histogram import best_of_all_cuts, fill_histogram, sum_two_values
from .intrinsics import no_unrolling, signed, unsigned
from .jit import inlined
from .likelihood import ROUGH_STEP, VALUE, Likelihood, maximise
from .screen import best_of_screened_cuts

TABLE_SIZE = 128  # nodes with fewer events and fewer non-events than this are looked up


@inlined
def _counts(stat: int) -> tuple[int, int]:
    return stat >> 32, stat & 0xFFFFFFFF


@inlined
def _is_small(stat: int) -> bool:
    n1, n0 = _counts(stat)
    return max(n1, n0) < TABLE_SIZE


@inlined
def _position(stat: int) -> np.uint64:
    n1, n0 = _counts(stat)
    return unsigned(n1 * TABLE_SIZE + n0)


@inlined
def _node_score(criterion: "BinaryLikelihood", stat: int) -> float:
    if _is_small(stat):
        return criterion.table[_position(stat)]
    n1, n0 = _counts(stat)
    return maximise(criterion.likelihood, float(n1), float(n0), ROUGH_STEP)[VALUE]


class BinaryLikelihood(NamedTuple):
    """A statistic is n1 * 2**32 + n0, so that a row costs one addition. Sums are (n0, n1)."""

    y: np.ndarray  # uint8
    likelihood: Likelihood
    table: np.ndarray  # of values, flattened

    def layout(self) -> Layout:
        return Layout(np.int64, np.uint32, 2)

    def summarise(
        self, rows: np.ndarray, counts: np.ndarray, work: Workspace, sums: np.ndarray
    ) -> tuple[int, float]:
        total = 0
        for i in range(len(rows)):
            no_unrolling()
            stat = signed(counts[rows[i]]) << (32 * self.y[rows[i]])
            work.stats[i] = stat
            total += stat
        work.total[0] = total
        n1, n0 = _counts(total)
        sums[0], sums[1] = n0, n1
        return n0 + n1, float(min(n0, n1))

    def response(self, work: Workspace, i: int, row: int) -> tuple[float, float]:
        n1, n0 = _counts(work.stats[i])
        return float(n0 + n1), float(n1)

    def sum_by_code(self, coded: Coded, column: int, rows: np.ndarray, work: Workspace) -> Any:
        return sum_two_values(coded, column, rows, work)

    def best_cut(
        self, work: Workspace, rows: np.ndarray, slots: np.ndarray, cuts: Cuts
    ) -> tuple[float, int]:
        fill_histogram(work, slots, cuts)
        if _is_small(work.total[0]):
            return best_of_all_cuts(self, work, cuts)
        return best_of_screened_cuts(self, work, cuts)

    def unsplit_score(self, work: Workspace) -> float:
        return _node_score(self, work.total[0])

    def unpack(self, stat: int) -> Any:
        return np.int32(stat >> 32), np.int32(stat)

    def pair_score(self, left: int, total: int) -> float:
        position = _position(left)
        return self.table[position] + self.table[_position(total) - position]

    def costly_pair_score(self, left: int, total: int) -> float:
        return _node_score(self, left) + _node_score(self, total - left)


class WeightedBinaryLikelihood(NamedTuple):
    """The same with sampling weights, which no table can hold. A statistic is n1 + 1j * n0."""

    y: np.ndarray  # uint8
    weights: np.ndarray
    likelihood: Likelihood

    def layout(self) -> Layout:
        return Layout(np.complex128, np.float64, 2)

    def summarise(
        self, rows: np.ndarray, counts: np.ndarray, work: Workspace, sums: np.ndarray
    ) -> tuple[int, float]:
        draws, total = 0, 0j
        for i in range(len(rows)):
            no_unrolling()
            row = rows[i]
            weight = counts[row] * self.weights[row]
            work.stats[i] = complex(weight * self.y[row], weight * (1 - self.y[row]))
            draws += counts[row]
            total += work.stats[i]
        work.total[0] = total
        sums[0], sums[1] = total.imag, total.real
        return draws, min(total.real, total.imag)

    def response(self, work: Workspace, i: int, row: int) -> tuple[float, float]:
        return work.stats[i].real + work.stats[i].imag, work.stats[i].real

    def sum_by_code(self, coded: Coded, column: int, rows: np.ndarray, work: Workspace) -> Any:
        return sum_two_values(coded, column, rows, work)

    def best_cut(
        self, work: Workspace, rows: np.ndarray, slots: np.ndarray, cuts: Cuts
    ) -> tuple[float, int]:
        fill_histogram(work, slots, cuts)
        return best_of_screened_cuts(self, work, cuts)

    def unsplit_score(self, work: Workspace) -> float:
        return _weighted_score(self.likelihood, work.total[0])

    def unpack(self, stat: complex) -> Any:
        return stat.real, stat.imag

    def costly_pair_score(self, left: complex, total: complex) -> float:
        return _weighted_score(self.likelihood, left) + _weighted_score(
            self.likelihood, total - left
        )


@inlined
def _weighted_score(likelihood: Likelihood, stat: complex) -> float:
    return maximise(likelihood, max(stat.real, 0.0), max(stat.imag, 0.0), ROUGH_STEP)[VALUE]
