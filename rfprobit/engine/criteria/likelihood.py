"""The penalised likelihood of one node, maximised over its index.

A node with n1 events and n0 non-events has the likelihood n1 log F(b) + n0 log(1 - F(b)), less
the penalty l2 (b - centre)^2 + l1 |b - centre|. Compiled code reads both logarithms from
piecewise polynomials that agree with them to rounding error: that is several times faster than
the special functions, and one compilation serves every link.
"""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from ..compiling.jit import inlined, kernel
from ..links import LINKS, Link

INDEX, VALUE = 0, 1
MIN_PENALTY = 1e-12
ROUGH_STEP = 2e-3  # close enough where only the VALUE is wanted
_REACH = 50.0  # no optimum lies further out, given MIN_PENALTY
_PIECES_PER_UNIT = 64
_DEGREE = 5
_N_STARTS = 2048


class Likelihood(NamedTuple):
    pieces: np.ndarray  # [piece, outcome, power]
    starts: np.ndarray  # quantiles of F, from which the search for an optimum sets out
    l2: float
    l1: float
    center: float
    prior_events: float  # imaginary rows that act much as the penalty does
    prior_size: float
    # The optimum is at most the offset plus the unpenalised one of a node with these rows added.
    bound_events: float
    bound_others: float
    bound_offset: float


@cache
def link_pieces(link: str) -> np.ndarray:
    """Polynomials through log(1 - F) and log F at the Chebyshev points of each piece."""
    middles = (np.arange(2 * _REACH * _PIECES_PER_UNIT) + 0.5) / _PIECES_PER_UNIT - _REACH
    points = np.polynomial.chebyshev.chebpts1(_DEGREE + 1) / 2
    index = middles[:, None] + points / _PIECES_PER_UNIT
    logs = np.stack([LINKS[link].log_sf(index), LINKS[link].log_cdf(index)], axis=1)
    level = logs[..., :1]  # taken out first, so that the slopes keep their digits
    pieces = np.einsum("ijk,lk->ijl", logs - level, np.linalg.inv(np.vander(points)[:, ::-1]))
    pieces[..., :1] += level
    return np.ascontiguousarray(pieces * float(_PIECES_PER_UNIT) ** np.arange(_DEGREE + 1))


@cache
def _starts(link: str) -> np.ndarray:
    return LINKS[link].quantile(np.clip(np.linspace(0, 1, _N_STARTS + 1), 1e-4, 1 - 1e-4))


@lru_cache(maxsize=256)
def penalised_likelihood(link: str, penalty: float, kind: str, center: float) -> Likelihood:
    law, at = LINKS[link], np.array(center)
    information = np.exp(2 * law.log_pdf(at) - law.log_cdf(at) - law.log_sf(at))
    size = float(2 * penalty / information if kind == "l2" else penalty)
    l2, l1 = (penalty, 0.0) if kind == "l2" else (0.0, penalty)
    events, bound = size * float(law.cdf(at)), _bounding_rows(law, l2, l1, center)
    return Likelihood(link_pieces(link), _starts(link), l2, l1, center, events, size, *bound)


def _bounding_rows(law: Link, l2: float, l1: float, center: float) -> tuple[float, float, float]:
    """The most imaginary rows, in the centre's shares, whose loss is nowhere above the penalty."""
    low, high = law.quantile(np.array([1e-12, 1 - 1e-12]))  # further out, a penalty is negligible
    index = np.linspace(low, high, 1000)
    penalty, share = (
        l2 * (index - center) ** 2 + l1 * abs(index - center),
        law.cdf(np.array(center)),
    )
    loss = -share * law.log_cdf(index) - (1 - share) * law.log_sf(index)
    excess = loss - (entropy := entr(share) + entr(1 - share))
    size = 0.99 * np.min(penalty / excess.clip(min=1e-9))
    return float(size * share + 1e-9), float(size * (1 - share) + 1e-9), float(size * entropy)


@lru_cache(maxsize=32)
def small_node_table(key: tuple[str, float, str, float], size: int, part: int) -> np.ndarray:
    """The INDEX or the VALUE of the optimum at [n1, n0], for counts below `size`."""
    counts = np.indices((size, size), np.float64).reshape(2, -1)[::-1].T.copy()
    return solve(penalised_likelihood(*key), counts, part).reshape(size, size)


def solve(
    node: Likelihood, sums: np.ndarray, part: int, table: np.ndarray | None = None
) -> np.ndarray:
    """The INDEX or the VALUE of the optimum for each (n0, n1), from `table` where it reaches."""
    out = np.empty(len(sums))
    table = np.empty((0, 0)) if table is None else table
    _solve(node, sums, part, table, out)
    return out


@inlined
def log_likelihood(pieces: np.ndarray, n1: float, n0: float, index: float) -> tuple[float, ...]:
    """The unpenalised likelihood at `index`, and its first three derivatives."""
    piece = min(max(int((index + _REACH) * _PIECES_PER_UNIT), 0), len(pieces) - 1)
    t = index + (_REACH - (piece + 0.5) / _PIECES_PER_UNIT)
    no, yes = pieces[piece, 0], pieces[piece, 1]
    c0, c1, c2 = n0 * no[0] + n1 * yes[0], n0 * no[1] + n1 * yes[1], n0 * no[2] + n1 * yes[2]
    c3, c4, c5 = n0 * no[3] + n1 * yes[3], n0 * no[4] + n1 * yes[4], n0 * no[5] + n1 * yes[5]
    tt = t * t
    value = c0 + t * c1 + tt * (c2 + t * c3 + tt * (c4 + t * c5))
    slope = c1 + t * 2 * c2 + tt * (3 * c3 + t * 4 * c4 + tt * 5 * c5)
    curvature = 2 * c2 + t * 6 * c3 + tt * (12 * c4 + t * 20 * c5)
    return value, slope, curvature, 6 * c3 + t * 24 * c4


@inlined
def maximise(node: Likelihood, n1: float, n0: float, last_step: float) -> tuple[float, float]:
    """The best index and the penalised likelihood there, by Chebyshev's method.

    It ends on a step shorter than `last_step`, which leaves an error of about that cubed in
    the index, and its fourth power a row in the likelihood.
    """
    pull = 0.0
    if node.l1 > 0:
        value, slope, _, _ = log_likelihood(node.pieces, n1, n0, node.center)
        if abs(slope) <= node.l1:
            return node.center, value
        pull = node.l1 if slope > 0 else -node.l1
    position = (n1 + node.prior_events) / (n1 + n0 + node.prior_size) * _N_STARTS
    below = min(max(int(position), 0), _N_STARTS - 1)
    index = node.starts[below] + (position - below) * (node.starts[below + 1] - node.starts[below])
    value = 0.0
    for _ in range(500):
        value, slope, curvature, third = log_likelihood(node.pieces, n1, n0, index)
        distance = index - node.center
        slope -= 2 * node.l2 * distance + pull
        flatness = 1 / abs(2 * node.l2 - curvature)
        step = slope * flatness
        value += step * (slope / 2 + third * (1 / 6) * step * step)
        value -= distance * (node.l2 * distance + pull)
        index += min(max(step, -0.5), 0.5) * max(1 + min(third * flatness * step / 2, 0.5), 0.5)
        if abs(step) < last_step:
            break
    return index, value


@kernel
def _solve(
    node: Likelihood, sums: np.ndarray, part: int, table: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(sums)):
        n0, n1 = float(sums[i, 0]), float(sums[i, 1])
        if max(n0, n1) < len(table):
            out[i] = table[int(n1), int(n0)]
        else:
            out[i] = maximise(node, n1, n0, 2e-5 if part == INDEX else ROUGH_STEP)[part]
