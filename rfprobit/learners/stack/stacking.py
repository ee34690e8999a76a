"""Several learners of one index, combined by non-negative weights on their out-of-fold values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isqrt
from typing import Any, NamedTuple

import numpy as np

from ...engine.links import LINKS
from ...engine.threads import in_order, serial_blas
from ..additive.smooth import fit_smooth
from ..boosting.boosting import Problem, Recipe, TreeSum, backfit, boost, mean_of
from ..boosting.stopping import best_of, cross_boost, honest_fits
from ..data import Data
from ..folds import Folds, IndexFit, deal_folds, evidence_share, other_rows
from ..forest.binary_choice import auto_target
from ..forest.forest import Forest, grow_forest
from ..forest.tuning import AUTO, Search, tune_and_grow
from .weighing import Indices

# The simplest comes first. The last learner is the splines plus the last part.
LEARNERS = (
    "linear",
    "splines",
    "kernel",
    "forest",
    "backfitted trees",
    "boosted trees",
    "boosted splines",
)
_PARTS_IN = np.eye(len(LEARNERS))
_PARTS_IN[-1, LEARNERS.index("splines")] = 1

_MAX_BINS = 256
_N_TREES, _N_FOLD_TREES = 200, 60
_DEEP = Recipe(maxdepth=8, penalty=2.0, rsampling=0.8, rsplitting=0.7)
_SHALLOW = Recipe(maxdepth=3)


@dataclass(frozen=True)
class Blend:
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
def fit_stack(data: Data, link: str, seed: int, n_jobs: int) -> Stack:
    folds = deal_folds(data, seed)
    *by_fold, whole = fit_parts(data, link, folds, seed, n_jobs)
    by_part = (Folds(folds, fits) for fits in zip(*by_fold, strict=True))
    indices = np.hstack(list(in_order(lambda part: part.predict(data.x), list(by_part), n_jobs)))
    indices, weights = indices @ _PARTS_IN.T, data.weights * evidence_share(data)
    rows = Indices(np.column_stack([indices, np.ones(data.n_rows)]), data.y, weights, LINKS[link])
    blends = [
        _blend(rows.on_rows(other_rows(data, fold)).choose_weights(), own)
        for fold, own in zip(folds, by_fold, strict=True)
    ]
    params = rows.choose_weights()
    losses = [np.average(LINKS[link].losses(z, data.y), weights=weights) for z in indices.T]
    return Stack(_blend(params, whole), Folds(folds, blends), params[:-1], np.array(losses))


def _blend(params: np.ndarray, parts: Sequence[IndexFit]) -> Blend:
    weighted = zip(params[:-1] @ _PARTS_IN, parts, strict=True)
    return Blend(float(params[-1]), [(float(weight), fit) for weight, fit in weighted if weight])


def fit_parts(
    data: Data, link: str, folds: Sequence[np.ndarray], seed: int, n_jobs: int
) -> list[list[IndexFit]]:
    """The parts fitted without each fold, and last on all rows."""
    forest = _tuned_forest(data, link, seed, n_jobs)

    def without(held_out: np.ndarray | None) -> list[IndexFit]:
        rows = data if held_out is None else data.on_rows(other_rows(data, held_out))
        trees, problem = forest, Problem(rows, link, _MAX_BINS, seed, 1)
        if held_out is not None:
            settings = replace(forest.settings, n_trees=_N_FOLD_TREES)
            trees = grow_forest(rows, problem.coded, forest.target, settings, 1)
        mean = mean_of(trees.batches, trees.settings.n_trees)
        return [*fit_smooth(rows, link, seed), mean, backfit(problem)]

    whole, *by_fold = in_order(without, [None, *folds], n_jobs, "Folds")
    start, *starts = (parts[LEARNERS.index("splines")].index(data.x) for parts in (whole, *by_fold))
    problem = Problem(data, link, _MAX_BINS, seed, n_jobs)

    def boosters(recipe: Recipe, start: Any = None, starts: Any = None) -> list[TreeSum]:
        trials = [cross_boost(problem, recipe, folds, None, starts)]
        return [*honest_fits(trials), boost(problem, recipe, best_of(trials)[1], offset=start)]

    columns = [*by_fold, whole], boosters(_DEEP), boosters(_SHALLOW, start, starts)
    return [[*parts, *last] for parts, *last in zip(*columns, strict=True)]


def _tuned_forest(data: Data, link: str, seed: int, n_jobs: int) -> Forest:
    fixed = {"n_trees": _N_TREES, "minleaf": 1, "rsampling": 1.0, "max_bins": _MAX_BINS}
    choices = {"mtry": AUTO, "minsize": AUTO, "maxdepth": [None], "maxnode": [None]}
    search = Search(fixed | {"seed": seed}, choices, [auto_target(data, link)], isqrt(len(data.x)))
    return tune_and_grow(data, search, None, n_jobs, None)[0]
