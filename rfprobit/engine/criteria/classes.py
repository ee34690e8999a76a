"""What the criteria of a classification tree share.

A statistic is the row's weight plus 1j times its class, and a node's sums are its class shares.
The node's total statistic is its weight plus 1j times its commonest class.
"""

from typing import Any, NamedTuple

import numpy as np

from ...limits import MAX_LEVELS
from .. import lanes
from ..compiling.intrinsics import bit_length, no_unrolling, signed, unsigned
from ..compiling.jit import inlined
from ..growing.criterion import Layout, Node
from ..growing.workspace import COUNT, COUNT_BITS, Sums, Workspace, padded, sums_room
from ..splitting.running import fill

State = tuple[float, float, float]


class Scratch(NamedTuple):
    totals: np.ndarray  # the node's weight in each class
    left: np.ndarray  # the left child's
    draws: np.ndarray  # the node's, in each class
    starts: np.ndarray  # where each class's draws lie in a packed word, and where the last end
    packed: Sums


def layout(n_rows: int, n_classes: int) -> Layout:
    totals, left, draws, starts = (padded(n_classes, kind) for kind in ("f8", "f8", "i8", "i8"))
    packed = sums_room(max(n_rows, MAX_LEVELS) + 8 * lanes.WIDTH, np.int64)
    scratch = Scratch(totals, left, draws, starts, packed)
    return Layout(np.complex128, np.float64, n_classes, scratch)


def _label(self: Any, row: int) -> int:
    return self.y[row]


def _summarise(self: Any, work: Workspace, node: Node, sums: np.ndarray) -> tuple[int, float]:
    scratch, stats, n_classes = work.scratch, work.sums.stats, len(self.factors)
    totals, is_weighted = scratch.totals, len(self.weights) > 0
    fill(totals, n_classes, 0)
    fill(scratch.draws, n_classes, 0)
    for i in range(len(node.rows)):
        no_unrolling()
        k, count = unsigned(node.tags[i] >> COUNT_BITS), node.tags[i] & COUNT
        weight = count * self.factors[k]
        scratch.draws[k] += count
        if is_weighted:
            weight *= self.weights[node.rows[i]]
            totals[k] += weight
        stats[i] = complex(weight, signed(k))
    draws, total, commonest, n_present, n_bits = 0, 0.0, 0, 0, 0
    for k in range(n_classes):
        no_unrolling()
        if not is_weighted:
            totals[k] = scratch.draws[k] * self.factors[k]
        draws, total = draws + scratch.draws[k], total + totals[k]
        n_present += totals[k] > 0
        n_bits += bit_length(scratch.draws[k])
        scratch.starts[k + 1] = n_bits
    for k in range(n_classes):
        no_unrolling()
        sums[k] = totals[k] / total
        commonest = k if totals[k] > totals[commonest] else commonest
    work.total[0] = complex(total, commonest)
    return draws, total if n_present > 1 else 0.0


def _response(self: Any, work: Workspace, i: int) -> tuple[float, float]:
    """Levels are ordered by their share of the node's commonest class."""
    stat = work.sums.stats[i]
    return stat.real, stat.real * (stat.imag == work.total[0].imag)


METHODS = _label, _summarise, _response


@inlined
def move(work: Workspace, stat: complex) -> tuple[float, float]:
    """Move a row. Returns its class's weight on each side, before the move."""
    k = unsigned(np.int32(stat.imag))
    left = work.scratch.left[k]
    work.scratch.left[k] = left + stat.real
    return left, work.scratch.totals[k] - left
