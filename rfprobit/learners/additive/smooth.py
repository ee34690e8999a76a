"""Smooth indices: a line; curves in single columns and in pairs; and a Gaussian kernel."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...engine.prediction.interpolate import Lookup
from ...families import IndexFamily
from ..data import Data
from ..kernel.kernel import Basis, KernelIndex, draw_landmarks
from .blocks import Block, BlockFit, log_bayes_factors
from .shapes import Shapes, shapes_of, strongest_first

_MOST_CELLS = 6e7  # rows times features; past this, a random part of the rows is used
_MOST_LINES, _MOST_CURVES = 300, 50
_PAIR_WIDTH, _PAIRS_AT_ONCE = 6, 10  # curves of each column in a pair; pairs added in one step
# The prior variance of the k-th curve is proportional to k to the minus one of these powers.
_CURVE_DECAYS, _PAIR_DECAYS = (2.0, 4.0), (2.0, 3.5)
_GRID = np.r_[0, np.geomspace(3e-4, 3, 13)]  # the prior variances of one term
_WIDE_GRID = np.r_[0, np.geomspace(0.003, 300, 21)]  # and of a whole index
_NEGLIGIBLE = 0.003  # a pair is dropped if its spread is below this share of the error's
# A product's variance is 1 if its columns are independent. Where they hardly vary together it is
# near 0, and scaling it up to 1 would make the term explode on new rows in which they do.
_PAIR_FLOOR = 0.1
_RANK, _BANDWIDTHS = 200, (0.7, 1.4)


@dataclass(frozen=True)
class Splines:
    """A constant plus terms. A term multiplies its lookups, function by function, and sums."""

    constant: float
    terms: Sequence[Sequence[Lookup]]

    def index(self, x: np.ndarray, n_jobs: int = 1) -> np.ndarray:
        return sum((_term_at(term, x) for term in self.terms), np.full(x.shape[1], self.constant))


def _term_at(term: Sequence[Lookup], x: np.ndarray) -> np.ndarray:
    return np.einsum(",".join(["ik"] * len(term)) + "->i", *(lookup.at(x) for lookup in term))


@dataclass(frozen=True)
class WarpedKernel:
    """A kernel index of the columns' places, in which no outlier stands apart."""

    places: Sequence[Lookup]
    kernel: KernelIndex

    def index(self, x: np.ndarray, n_jobs: int = 1) -> np.ndarray:
        return self.kernel.index(_stacked(self.places, x).T)


def _stacked(lookups: Sequence[Lookup], x: np.ndarray) -> np.ndarray:
    return np.hstack([lookup.at(x) for lookup in lookups])


class SmoothFits(NamedTuple):
    linear: Splines
    splines: Splines
    kernel: WarpedKernel


def fit_smooth(data: Data, family: IndexFamily, seed: int) -> SmoothFits:
    rng, n_columns = np.random.default_rng(seed), len(data.x)

    def affordable_rows(n_features: int) -> Data:
        n_rows = int(_MOST_CELLS / n_features)
        if data.n_rows <= n_rows:
            return data
        return data.on_rows(np.sort(rng.choice(data.n_rows, n_rows, replace=False)))

    rows = affordable_rows(800 + 21 * min(n_columns, _MOST_CURVES))
    columns = strongest_first(rows)[:_MOST_LINES] if n_columns > _MOST_CURVES else range(n_columns)
    shapes = [shapes_of(rows, column) for column in columns]
    lines = [shape.line for shape in shapes]
    n_slopes = sum(line.table.shape[1] for line in lines)
    linear = _fit_linear(affordable_rows(n_slopes), family, lines)
    splines = _fit_splines(rows, family, shapes)
    return SmoothFits(linear, splines, _fit_kernel(rows, family, shapes, splines, rng))


def _fit_linear(data: Data, family: IndexFamily, lines: Sequence[Lookup]) -> Splines:
    fit, features = BlockFit(data, family, _WIDE_GRID), _stacked(lines, data.x)
    fit.blocks.append(block := Block(features, [np.ones(features.shape[1])], "all"))
    for sweep in range(8):
        fit.sweep(refresh=sweep < 3)
    params = np.split(block.params, np.cumsum([line.table.shape[1] for line in lines]))
    return Splines(
        fit.constant, [[a.times(b[:, None])] for a, b in zip(lines, params, strict=False)]
    )


def _fit_splines(data: Data, family: IndexFamily, shapes: Sequence[Shapes]) -> Splines:
    fit, singles = BlockFit(data, family, _GRID), []

    def add(lookup: Lookup, variances: Sequence[np.ndarray], kind: str) -> None:
        fit.blocks.append(Block(lookup.at(data.x), variances, kind))
        singles.append(lookup)

    for k, shape in enumerate(shapes):
        add(shape.line, [np.ones(shape.line.table.shape[1])], "line" if shape.ordered else "levels")
        if shape.ordered and len(shape.curves.knots) > 2 and k < _MOST_CURVES:
            # The first curve is nearly the line again, so it gets no more than the second.
            variances = [shape.variances(decay).clip(max=2**-decay) for decay in _CURVE_DECAYS]
            add(shape.curves, variances, "curve")
    pairs = _Pairs(data, shapes[:_MOST_CURVES])
    for sweep in range(12):
        if sweep in (3, 6):
            pairs.add_likeliest(fit)
        fit.sweep(refresh=sweep in (1, 5))
    terms = [
        [a.times(block.params[:, None])] for a, block in zip(singles, fit.blocks, strict=False)
    ]
    return Splines(fit.constant, terms + pairs.terms(_NEGLIGIBLE * fit.family.scale))


class _Pairs:
    """Products of two columns' smoothest curves, less what either column does alone."""

    def __init__(self, data: Data, shapes: Sequence[Shapes]) -> None:
        self._lookups = [_with_one(shape.curves) for shape in shapes]
        self._values = np.stack([lookup.at(data.x) for lookup in self._lookups], axis=1)
        self._variances = np.zeros((len(_PAIR_DECAYS), len(shapes), _PAIR_WIDTH))
        for k, shape in enumerate(shapes):
            own = np.array([shape.variances(decay)[:_PAIR_WIDTH] for decay in _PAIR_DECAYS])
            self._variances[:, k, : own.shape[1]] = own
        squares = np.mean(self._values[:, :, 1:] ** 2, axis=0)
        self._variances /= np.sum(self._variances * squares, axis=2, keepdims=True) + 1e-12
        self._untried = np.transpose(np.triu_indices(len(shapes), 1))
        self._added: list[tuple[int, int, np.ndarray, Block]] = []

    def add_likeliest(self, fit: BlockFit) -> None:
        """Screen every untried pair by its Bayes factor, taking its products as uncorrelated."""
        n_rows, n_columns, _ = self._values.shape
        flat, (first, second) = self._values[:, :, 1:].reshape(n_rows, -1), self._untried.T
        score, information = (
            (a.T @ (a * b[:, None])).reshape(2 * (n_columns, _PAIR_WIDTH))[first, :, second, :]
            for a, b in ((flat, fit.slope), (flat**2, fit.curvature))
        )
        shapes = self._variances[:, first, :, None] * self._variances[:, second, None, :]
        by_variance = [log_bayes_factors(score, information, v * shapes)[0] for v in fit.grid]
        size = len(shapes) * len(fit.grid)
        log_factors = np.sum(by_variance, axis=(3, 4)).T.reshape(len(first), size)
        order = np.argsort(-np.logaddexp.reduce(log_factors, axis=1), kind="stable")
        for pair in order[:_PAIRS_AT_ONCE]:
            self._add(fit, first[pair], second[pair], shapes[:, pair].reshape(len(shapes), -1))
        self._untried = self._untried[order[_PAIRS_AT_ONCE:]]
        fit.left_out["pair"] = log_factors[order[_PAIRS_AT_ONCE:]]

    def _add(self, fit: BlockFit, a: int, b: int, shapes: np.ndarray) -> None:
        """Add the block of columns a and b, with their main effects partialled out."""
        products = np.einsum("ij,ik->ijk", self._values[:, a], self._values[:, b])
        products = products.reshape(len(products), -1)
        joint = np.indices(2 * (_PAIR_WIDTH + 1,)).all(axis=0).ravel()
        used = shapes[0] > 0
        mix = np.eye(len(joint))[:, joint][:, used]
        weights = fit.curvature * fit.family.scale**2
        moments = (products[:, ~joint] * weights[:, None]).T @ products
        ridged = moments[:, ~joint] + np.eye(len(moments))
        mix[~joint] = -np.linalg.solve(ridged, moments @ mix)
        fit.blocks.append(Block(products @ mix, list(shapes[:, used]), "pair", _PAIR_FLOOR))
        self._added.append((a, b, mix, fit.blocks[-1]))

    def terms(self, least_spread: float) -> list[list[Lookup]]:
        return [
            [
                self._lookups[a].times((mix @ block.params).reshape(_PAIR_WIDTH + 1, -1)),
                self._lookups[b],
            ]
            for a, b, mix, block in self._added
            if np.std(block.features @ block.params) > least_spread
        ]


def _with_one(curves: Lookup) -> Lookup:
    """The constant and the smoothest curves, padded with zeros."""
    table = curves.table @ np.eye(curves.table.shape[1], _PAIR_WIDTH + 1, 1)
    table[:, 0] = 1
    return curves._replace(table=table)


def _fit_kernel(
    data: Data,
    family: IndexFamily,
    shapes: Sequence[Shapes],
    splines: Splines,
    rng: np.random.Generator,
) -> WarpedKernel:
    """The kernel is narrowest along the columns that matter most to `splines`."""
    floor = 1e-12 * family.null_model(data.y, data.weights).scale ** 2
    shapes, variances = shapes[:_MOST_CURVES], np.full(len(data.x), floor)
    for term in splines.terms:
        variances[[lookup.column for lookup in term]] += np.var(_term_at(term, data.x))
    relevance = (variances / variances.max())[[shape.line.column for shape in shapes]] ** 0.25
    places, nominal = list(map(_place, shapes)), np.array([not shape.ordered for shape in shapes])
    x, start = _stacked(places, data.x).T, splines.index(data.x)
    landmarks = draw_landmarks(x, 1 / relevance, nominal, _RANK, rng)

    def begin(bandwidth: float) -> tuple[float, Basis, np.ndarray, BlockFit]:
        basis = Basis(landmarks, np.ones(len(x)), nominal, relevance, bandwidth)
        fit, features = BlockFit(data, family, _WIDE_GRID, start), basis.features(x)[:, 1:]
        means = np.average(features, axis=0, weights=fit.curvature)
        fit.blocks.append(block := Block(features - means, [np.ones(len(means))], "kernel"))
        block.weigh(fit.curvature)
        return block.posteriors(fit.slope, fit.grid)[0].max(), basis, means, fit

    tried = (begin(float(width * np.linalg.norm(relevance))) for width in _BANDWIDTHS)
    _, basis, means, fit = max(tried, key=lambda found: found[0])
    for _ in range(4):
        fit.sweep()
    params = fit.blocks[0].params
    return WarpedKernel(places, KernelIndex(basis, np.r_[fit.constant - means @ params, params]))


def _place(shape: Shapes) -> Lookup:
    table = shape.curves.table
    positions = table[:, :1] if shape.ordered else np.arange(float(len(table)))[:, None]
    return shape.curves._replace(table=positions.copy())
