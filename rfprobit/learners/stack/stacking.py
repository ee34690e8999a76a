"""Several learners of one index, combined by non-negative weights on their out-of-fold values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isqrt
from typing import Any, NamedTuple

import numpy as np

from ...engine.threads import in_order, serial_blas
from ...families import Binary, Gaussian, IndexFamily
from ..additive.smooth import fit_smooth
from ..boosting.boosting import BinnedData, BoostingParams, TreeSum, backfit, boost, mean_of
from ..boosting.stopping import cross_boost, honest_fits
from ..data import Data
from ..folds import Folds, IndexFit, deal_folds, evidence_share, other_rows
from ..forest.binary_choice import auto_target
from ..forest.forest import Forest, grow_forest
from ..forest.regression import Regression
from ..forest.target import Target
from ..forest.tuning import AUTO, Search, tune_and_grow
from .outliers import winsorised
from .weighing import choose_weights

LEARNERS = (
    "linear",
    "splines",
    "kernel",
    "forest",
    "backfitted trees",
    "boosted trees",
    "boosted splines",
)
# [learner, part]: each learner is one fitted part, but boosted splines add trees to the splines.
_PARTS_IN = np.eye(len(LEARNERS))
_PARTS_IN[-1, LEARNERS.index("splines")] = 1

_MAX_BINS = 256
_N_TREES, _N_FOLD_TREES = 200, 60
_DEEP = BoostingParams(maxdepth=8, penalty=2.0, rsampling=0.8, rsplitting=0.7)
_SHALLOW = BoostingParams(maxdepth=3)


@dataclass(frozen=True)
class Blend:
    """An index: a constant plus a weighted sum of other indices."""

    constant: float
    parts: Sequence[tuple[float, IndexFit]]

    def index(self, x: np.ndarray, n_jobs: int = 1) -> np.ndarray:
        weighted = (weight * fit.index(x, n_jobs) for weight, fit in self.parts)
        return sum(weighted, np.full(x.shape[1], self.constant))


class Stack(NamedTuple):
    fit: Blend
    folds: Folds  # each with weights from the other folds
    weights: np.ndarray
    losses: np.ndarray  # of each learner alone, out of fold


@serial_blas()
def fit_stack(data: Data, family: IndexFamily, seed: int, n_jobs: int) -> Stack:
    """Weigh the learners by their out-of-fold indices, and apply that to their fits on all rows."""
    folds = deal_folds(data, family, seed)
    *by_fold, whole = fit_parts(data, family, folds, seed, n_jobs)
    by_part = (Folds(folds, fits) for fits in zip(*by_fold, strict=True))
    indices = np.hstack(list(in_order(lambda part: part.predict(data.x), list(by_part), n_jobs)))
    indices, weights = indices @ _PARTS_IN.T, data.weights * evidence_share(data)

    def weigh(rows: np.ndarray | slice) -> np.ndarray:
        return choose_weights(indices[rows], data.y[rows], weights[rows], family)

    blends = [
        _blend(weigh(other_rows(data, fold)), own) for fold, own in zip(folds, by_fold, strict=True)
    ]
    params = weigh(slice(None))
    losses = [family.mean_loss(index[:, None], data.y, weights) for index in indices.T]
    return Stack(_blend(params, whole), Folds(folds, blends), params[:-1], np.array(losses))


def _blend(params: np.ndarray, parts: Sequence[IndexFit]) -> Blend:
    weighted = zip(params[:-1] @ _PARTS_IN, parts, strict=True)
    return Blend(float(params[-1]), [(float(weight), fit) for weight, fit in weighted if weight])


def fit_parts(
    data: Data, family: IndexFamily, folds: Sequence[np.ndarray], seed: int, n_jobs: int
) -> list[list[IndexFit]]:
    """The parts fitted without each fold, and last on all rows."""
    forest = _tuned_forest(data, family, seed, n_jobs)

    def without(held_out: np.ndarray | None) -> list[IndexFit]:
        rows = data if held_out is None else data.on_rows(other_rows(data, held_out))
        trees, binned = forest, BinnedData(rows, family, _MAX_BINS, seed, 1)
        if held_out is not None:
            settings = replace(forest.settings, n_trees=_N_FOLD_TREES)
            trees = grow_forest(rows, binned.coded, forest.target, settings, 1)
        if isinstance(family, Gaussian):
            rows = winsorised(rows, trees.out_of_bag(rows)[:, 0])
            binned = BinnedData(rows, family, _MAX_BINS, seed, 1)
        mean = mean_of(trees.batches, trees.settings.n_trees)
        return [*fit_smooth(rows, family, seed), mean, backfit(binned)]

    whole, *by_fold = in_order(without, [None, *folds], n_jobs, "Folds")
    start, *starts = (parts[LEARNERS.index("splines")].index(data.x) for parts in (whole, *by_fold))
    binned = BinnedData(data, family, _MAX_BINS, seed, n_jobs)

    def boosters(params: BoostingParams, start: Any = None, starts: Any = None) -> list[TreeSum]:
        trial = cross_boost(binned, params, folds, None, starts, auto_penalty=True)
        whole = boost(binned, trial.params, trial.best_round()[1], offset=start)
        return [*honest_fits([trial]), whole]

    columns = [*by_fold, whole], boosters(_DEEP), boosters(_SHALLOW, start, starts)
    return [[*parts, *last] for parts, *last in zip(*columns, strict=True)]


def _tuned_forest(data: Data, family: IndexFamily, seed: int, n_jobs: int) -> Forest:
    fixed = {"n_trees": _N_TREES, "minleaf": 1, "rsampling": 1.0, "max_bins": _MAX_BINS}
    choices = {"mtry": AUTO, "minsize": AUTO, "maxdepth": [None], "maxnode": [None]}
    target: Target = Regression(len(data.x))
    mtry = max(1, len(data.x) // 3)
    if isinstance(family, Binary):
        target, mtry = auto_target(data, family.link), isqrt(len(data.x))
    search = Search(fixed | {"seed": seed}, choices, [target], mtry)
    return tune_and_grow(data, search, None, n_jobs, None)[0]
