"""Several learners of one index, combined by non-negative weights on their out-of-fold values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isqrt
from typing import NamedTuple

import numpy as np

from ..engine.links import LINKS, Link, curve
from ..engine.threads import in_order, serial_blas
from .binary_choice import auto_target
from .boosting import Problem, Recipe, backfit, boost, mean_of
from .data import Data
from .folds import Folds, IndexFit, deal_folds, evidence_share, other_rows
from .forest import Forest, code_data, grow_forest
from .smooth import fit_smooth
from .stopping import best_of, cross_boost, honest_fits
from .tuning import AUTO, Search, tune_and_grow

# The simplest comes first. The last learner is the splines plus the last part.
LEARNERS = ("linear", "splines", "kernel", "forest", "backfitted trees", "boosted splines")
_PARTS_IN = np.eye(len(LEARNERS))
_PARTS_IN[-1, LEARNERS.index("splines")] = 1

_MAX_BINS = 256
_N_TREES, _N_FOLD_TREES = 200, 60
_BOOSTER = Recipe(maxdepth=3)
_EVENNESS = 5.0  # a penalty on unequal weights, as the learners are much alike
_PRICE = 1.0  # in log-likelihood, of each learner but the simplest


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

    def combined(rows: np.ndarray, parts: Sequence[IndexFit]) -> tuple[Blend, np.ndarray]:
        *found, constant = choose_weights(indices[rows], data.y[rows], weights[rows], LINKS[link])
        on_parts = zip(np.array(found) @ _PARTS_IN, parts, strict=True)
        return Blend(float(constant), [(float(w), fit) for w, fit in on_parts if w]), np.array(
            found
        )

    blends = [
        combined(other_rows(data, r), parts)[0] for r, parts in zip(folds, by_fold, strict=True)
    ]
    fit, found = combined(np.arange(data.n_rows), whole)
    losses = [np.average(LINKS[link].losses(z, data.y), weights=data.weights) for z in indices.T]
    return Stack(fit, Folds(folds, blends), found, np.array(losses))


def fit_parts(
    data: Data, link: str, folds: Sequence[np.ndarray], seed: int, n_jobs: int
) -> list[list[IndexFit]]:
    """The parts fitted without each fold, and last on all rows."""
    forest = _tuned_forest(data, link, seed, n_jobs)

    def without(held_out: np.ndarray | None) -> list[IndexFit]:
        rows = data if held_out is None else data.on_rows(other_rows(data, held_out))
        trees = forest
        if held_out is not None:
            settings = replace(forest.settings, n_trees=_N_FOLD_TREES)
            trees = grow_forest(rows, code_data(rows, _MAX_BINS, 1), forest.target, settings, 1)
        mean = mean_of(trees.batches, trees.settings.n_trees)
        return [
            *fit_smooth(rows, link, seed),
            mean,
            backfit(Problem(rows, link, _MAX_BINS, seed, 1)),
        ]

    whole, *by_fold = in_order(without, [None, *folds], n_jobs)
    start, *starts = (parts[LEARNERS.index("splines")].index(data.x) for parts in (whole, *by_fold))
    problem = Problem(data, link, _MAX_BINS, seed, n_jobs)
    trials = [cross_boost(problem, _BOOSTER, folds, None, starts)]
    boosters = [*honest_fits(trials), boost(problem, _BOOSTER, best_of(trials)[1], offset=start)]
    return [[*parts, last] for parts, last in zip([*by_fold, whole], boosters, strict=True)]


def _tuned_forest(data: Data, link: str, seed: int, n_jobs: int) -> Forest:
    fixed = {"n_trees": _N_TREES, "minleaf": 1, "rsampling": 1.0, "max_bins": _MAX_BINS}
    choices = {"mtry": AUTO, "minsize": AUTO, "maxdepth": [None], "maxnode": [None]}
    search = Search(fixed | {"seed": seed}, choices, [auto_target(data, link)], isqrt(len(data.x)))
    return tune_and_grow(data, search, None, n_jobs, None)[0]


def choose_weights(
    indices: np.ndarray, y: np.ndarray, weights: np.ndarray, link: Link
) -> np.ndarray:
    """A weight for each column of `indices`, and a constant. Those that do not pay are dropped."""
    n_learners = indices.shape[1]
    features = np.column_stack([indices, np.ones(len(y))])

    def fit(kept: list[int]) -> tuple[float, list[int], np.ndarray]:
        params = np.zeros(n_learners + 1)
        params[[*kept, -1]] = _maximise(features[:, [*kept, -1]], y, weights, link)
        kept = [k for k in kept if params[k] > 0]
        return (
            weights @ link.losses(features @ params, y) + _PRICE * np.count_nonzero(kept),
            kept,
            params,
        )

    best = fit(list(range(n_learners)))
    while len(best[1]) > 1:
        fewer = min((fit([k for k in best[1] if k != out]) for out in best[1]), key=lambda f: f[0])
        if fewer[0] > best[0]:
            break
        best = fewer
    return best[2]


def _maximise(features: np.ndarray, y: np.ndarray, weights: np.ndarray, link: Link) -> np.ndarray:
    """Fisher scoring from equal weights, each step a least squares problem with bounds."""
    from scipy.optimize import lsq_linear  # slow to import

    n_learners = features.shape[1] - 1
    params = even = np.append(np.full(n_learners, 1 / n_learners), 0.0)
    # A weak pull on the weights' sum and on the constant keeps separated data finite.
    penalty = np.diag(np.append(np.full(n_learners, _EVENNESS), 1.0))
    penalty[:-1, :-1] -= (_EVENNESS - n_learners * 4) / n_learners
    lowest = np.append(np.zeros(n_learners), -np.inf)
    for _ in range(4):
        at = curve(link, features @ params)
        information = features.T @ (features * (weights * at.slope * at.gain)[:, None]) + penalty
        score = (weights * at.gain * (y - at.mean)) @ features - penalty @ (params - even)
        root = np.linalg.cholesky(information)
        goal = root.T @ params + np.linalg.solve(root, score)
        params = lsq_linear(root.T, goal, (lowest, np.inf), "bvls").x
    return np.where(abs(params) > 1e-9, params, 0.0)
