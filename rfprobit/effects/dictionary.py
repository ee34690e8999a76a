"""The functions of the covariates along which a learner's bias is corrected.

Each column gives a linear term and hinges at its quantiles, or dummies if it is nominal, and the
most important columns give their products in pairs. Terms come in blocks that share a penalty.
A column with missing values is filled with its mean, and gives their indicator too.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from ..engine.threads import spans
from ..learners.data import Data

_MOST_CELLS = 2e8  # rows times terms, beyond which fewer columns get curves and products
_MOST_LINEAR, _MOST_CURVED, _MOST_PAIRED = 200, 30, 12
_FEW_COLUMNS = 5  # that get curves and products in a sample of any usual size
_FREE_LEVELS, _MOST_LEVELS = 20, 100
_PRODUCT_CLIP = 3.5  # in standard deviations, so that no outlier decides a product

_CURVE_FREEDOM = (0.3, 10.0)  # the range of a column's prior variance, in units of noise

FREE, CURVE, PRODUCT = 0, 1, 2
Terms = Callable[..., np.ndarray]  # from the values of its columns to [term, row]


class Block(NamedTuple):
    columns: tuple[int, ...]
    kind: int
    terms: Terms


class Dictionary:
    """`matrix` has a row for each term; the first is the constant."""

    def __init__(self, data: Data, importance: np.ndarray) -> None:
        self._x = data.x
        self.blocks = [
            Block((), FREE, lambda: np.ones((1, 1))),
            *_blocks(data, importance),
        ]
        sizes = [len(block.terms(*data.x[list(block.columns), :1])) for block in self.blocks]
        self.block_of = np.repeat(np.arange(len(sizes)), sizes)
        self.kinds = np.array([block.kind for block in self.blocks])
        # A row's terms lie together in memory, as sums within cells need.
        self.matrix = np.ones((data.n_rows, len(self.block_of))).T
        for rows in chunks(data.n_rows):
            self.matrix[1:, rows] = _evaluate(self.blocks[1:], data.x[:, rows], {})
        self.gram = gram(self.matrix, data.weights)

    def among(self, rows: np.ndarray, data: Data) -> "Dictionary":
        """The same terms on some of the rows, whose data are `data`."""
        part = copy(self)
        part._x, part.matrix = data.x, self.matrix.T[rows].T
        part.gram = gram(part.matrix, data.weights)
        return part

    def _blocks_reading(self, columns: Collection[int]) -> list[int]:
        return [
            b for b, block in enumerate(self.blocks) if not set(block.columns).isdisjoint(columns)
        ]

    def reading(self, columns: Collection[int]) -> np.ndarray:
        """A mask of the terms that read any of `columns`."""
        return np.isin(self.block_of, self._blocks_reading(columns))

    def terms_under(self, new: Mapping[int, np.ndarray]) -> np.ndarray:
        """The terms that read the `new` columns, when these take their new values."""
        return _evaluate([self.blocks[b] for b in self._blocks_reading(new)], self._x, new)


def chunks(n_rows: int) -> list[slice]:
    return spans(n_rows, 1 + n_rows // 2048)


def gram(matrix: np.ndarray, weights: np.ndarray) -> np.ndarray:
    parts = (matrix[:, rows] * np.sqrt(weights[rows]) for rows in chunks(len(weights)))
    return sum((part @ part.T for part in parts), np.zeros((len(matrix), len(matrix))))


def _evaluate(blocks: Sequence[Block], x: np.ndarray, new: Mapping[int, np.ndarray]) -> np.ndarray:
    parts = (block.terms(*(new.get(j, x[j]) for j in block.columns)) for block in blocks)
    return np.vstack([x[:0], *parts])


def _blocks(data: Data, importance: np.ndarray) -> list[Block]:
    n_levels = np.append(data.n_levels, np.zeros(len(data.x) - data.n_splitting, int))
    ranked = [int(j) for j in np.argsort(-importance, kind="stable") if _varies(data.x[j])]
    room = min(1.0, _MOST_CELLS / 600 / data.n_rows) ** 0.5
    # With more curves or products than this, fits chase noise and intervals come out too narrow.
    size, blocks, scores, gaps = _telling_size(data), [], {}, {}
    n_curved = min(_MOST_CURVED * room, max(_FEW_COLUMNS, size / 100))
    for place, j in enumerate(ranked[: int(min(_MOST_LINEAR * room, max(data.n_units // 8, 1)))]):
        missing = np.isnan(data.x[j])
        values = data.x[j][~missing]
        if _varies(values) and n_levels[j] > 2:
            blocks.append(_dummies(j, values))
        elif _varies(values):
            scores[j] = score = standardiser(data.x[j])
            blocks.append(Block((j,), FREE, lambda v, score=score: score(v)[None]))
            if place < n_curved and (hinges := _hinges(score(values), data.n_units)):
                blocks.append(
                    Block((j,), CURVE, lambda v, score=score, hinges=hinges: hinges(score(v)))
                )
        if missing.any():
            gaps[j] = gap = _indicator(missing)
            blocks.append(Block((j,), FREE, lambda v, gap=gap: gap(v)[None]))
    affordable = max(
        min(_FEW_COLUMNS**2, data.n_rows / (9 if gaps else 3)), size / (60 if gaps else 20)
    )
    n_paired = int(min(_MOST_PAIRED * room, affordable**0.5 + 0.5))
    for j, k in combinations(list(scores)[:n_paired], 2):
        blocks.append(Block((j, k), PRODUCT, _product(scores[j], scores[k])))
    # Where a column is missing, those related to it take over its part, so their slopes change.
    for j, k in product(list(gaps)[:n_paired], list(scores)[:n_paired]):
        if j != k:
            blocks.append(Block((j, k), PRODUCT, _product(gaps[j], scores[k])))
    return blocks


def _telling_size(data: Data) -> float:
    """The number of units, or fewer where an outcome of two values is mostly one."""
    is_low, is_high = data.y == data.y.min(), data.y == data.y.max()
    scarce = min(is_low.mean(), is_high.mean()) if (is_low | is_high).all() else 1.0
    return data.n_units * min(1.0, 4 * scarce)


def _varies(values: np.ndarray) -> bool:
    return not np.isnan(values).all() and bool((values != values[0]).any())


def standardiser(values: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """To a mean of zero and a variance of one. If `values` has gaps, gaps become zero."""
    known = values[~np.isnan(values)]
    # A power of two is divided out first, so that no sum or square leaves the range of floats.
    power, fills = np.frexp(np.abs(known).max())[1], len(known) < len(values)
    mean, sd = np.ldexp(known, -power).mean(), np.ldexp(known, -power).std()

    def score(new: np.ndarray) -> np.ndarray:
        scores = (np.ldexp(new, -power) - mean) / sd
        return np.where(np.isnan(new), 0.0, scores) if fills else scores

    return score


def _indicator(missing: np.ndarray) -> Terms:
    share, sd = missing.mean(), missing.std()
    return lambda new: (np.isnan(new) - share) / sd


def _product(first: Terms, second: Terms) -> Terms:
    def terms(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        clip = -_PRODUCT_CLIP, _PRODUCT_CLIP
        return (first(a).clip(*clip) * second(b).clip(*clip))[None]

    return terms


def _dummies(j: int, values: np.ndarray) -> Block:
    commonest = np.argsort(-np.bincount(values.astype(int)), kind="stable")
    free = len(commonest) <= _FREE_LEVELS
    levels = commonest[1:] if free else commonest[:_MOST_LEVELS]
    return Block((j,), FREE if free else CURVE, lambda new: 1.0 * (new == levels[:, None]))


def _hinges(scores: np.ndarray, n_units: int) -> Terms | None:
    """Kinks along a standardised column, made orthogonal to a line."""
    inner = scores[(scores > scores.min()) & (scores < scores.max())]
    if not len(inner):
        return None
    # Spaced evenly in a blend of rank and value, so that long tails get their share.
    n_knots, shares = int(np.clip(0.8 * n_units ** (1 / 3), 4, 16)), np.linspace(0, 1, 401)
    candidates = np.quantile(inner, shares, method="nearest")
    low, high = candidates[[1, -2]]
    blend = shares + (candidates.clip(low, high) - low) / ((high - low) or 1.0)
    wanted = blend[-1] * (np.arange(n_knots) + 0.7) / (n_knots + 0.4)
    knots = np.unique(candidates[np.searchsorted(blend, wanted)])

    def kinks(new: np.ndarray) -> np.ndarray:
        out = np.empty((len(knots) + 2, len(new)))
        out[0], out[1] = 1, new
        np.maximum(np.subtract(new, knots[:, None], out=out[2:]), 0, out=out[2:])
        return out

    raw = kinks(scores)
    squares = raw @ raw.T / len(scores)
    residualise = np.hstack([-squares[2:, :2], np.eye(len(knots))])
    spread = residualise @ squares @ residualise.T
    sd = np.sqrt(np.maximum(np.diag(spread), 1e-12))
    sizes, shapes = np.linalg.eigh(spread / np.outer(sd, sd))
    sizes, shapes = sizes[::-1], shapes[:, ::-1]
    kept = sizes > 1e-7
    mix = (
        (shapes[:, kept] / np.sqrt(sizes[kept])).T / sd @ residualise
    )  # orthonormal, smoothest first
    # A small sample cannot tell a line from an S-curve whose average slope is quite different,
    # so its intervals must allow for one. From 2,000 units on, real curves show.
    caution = np.clip((2000 / n_units - 1) / 3, 0, 1)
    variances = np.maximum(np.arange(1, len(mix) + 1), 1.25 + 0.75 * caution) ** -4.0
    mix *= np.sqrt(variances / variances.sum())[:, None]
    # Curves come nearly free of penalty where they add little noise to the average slope, as on a
    # bell-shaped column. On one with hard edges they add much, and must earn their place.
    mean_slopes = mix @ np.r_[0, 1, (scores > knots[:, None]).mean(axis=1)]
    mix *= np.sqrt(
        np.clip((0.1 + 6 * caution**2) / (mean_slopes @ mean_slopes or 1e-9), *_CURVE_FREEDOM)
    )
    return lambda new: mix @ kinks(new)
