"""A penalised binary choice model on a Gaussian kernel, after Yan (2023).

The index is a constant plus a function in the kernel's Hilbert space, whose squared norm is
penalised. It is expanded on landmark points (the Nystrom basis), so that time and
memory are linear in the rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...engine.threads import in_order, spans, threads_worth
from ...families import IndexFamily
from ...limits import require_memory
from ..data import Data
from ..folds import Folds
from ..scoring import LinearIndex, maximise, newton_steps

N_FOLDS = 10
_SMALL_MOVE, _SETTLED = 0.04, 0.005  # changes in a fold's loss, as shares of it
_CELLS = 500_000  # of the kernel matrix, worked on at once


@dataclass(frozen=True, eq=False)
class Basis:
    """A constant, and functions that are orthonormal in the kernel's space."""

    landmarks: np.ndarray  # [column, landmark]
    scale: np.ndarray  # each column's spread
    nominal: np.ndarray
    relevance: np.ndarray  # divides the bandwidth, column by column
    bandwidth: float

    def kernel(self, x: np.ndarray) -> np.ndarray:
        """[row, landmark]. Two levels are as far apart as two random values of a number."""
        numeric = ~self.nominal
        origin = self.landmarks[numeric, :1]
        scale = (self.scale / self.relevance)[numeric, None] * self.bandwidth
        a, b = (x[numeric] - origin) / scale, (self.landmarks[numeric] - origin) / scale
        exponent = a.T @ b
        exponent -= np.einsum("ji,ji->i", a, a)[:, None] / 2
        exponent -= np.einsum("ji,ji->i", b, b) / 2
        for j in np.flatnonzero(self.nominal):
            apart = (self.relevance[j] / self.bandwidth) ** 2
            exponent -= (x[j][:, None] != self.landmarks[j]) * apart
        return np.exp(np.minimum(exponent, 0, out=exponent), out=exponent)

    @cached_property
    def rotation(self) -> np.ndarray:
        """From the kernel's columns to the basis, without directions that are lost in rounding."""
        sizes, directions = np.linalg.eigh(self.kernel(self.landmarks))
        kept = sizes > 1e-11 * sizes[-1]
        return directions[:, kept] / np.sqrt(sizes[kept])

    def features(self, x: np.ndarray) -> np.ndarray:
        out = np.ones((x.shape[1], 1 + self.rotation.shape[1]))
        for rows in self.chunks(x.shape[1]):
            out[rows, 1:] = self.kernel(x[:, rows]) @ self.rotation
        return out

    def index(self, x: np.ndarray, params: np.ndarray) -> np.ndarray:
        heights = self.rotation @ params[1:]
        parts = [self.kernel(x[:, rows]) @ heights for rows in self.chunks(x.shape[1])]
        return params[0] + np.concatenate([np.empty(0), *parts])

    def chunks(self, n_rows: int) -> list[slice]:
        return spans(n_rows, 1 + n_rows * self.landmarks.shape[1] // _CELLS)


def draw_landmarks(
    x: np.ndarray, scale: np.ndarray, nominal: np.ndarray, rank: int, rng: np.random.Generator
) -> np.ndarray:
    """Random rows, each moved towards or away from its nearest neighbour.

    The landmarks then lie among the data, but a saved model reveals no row's values.
    """
    rows = x[:, rng.choice(x.shape[1], min(rank, x.shape[1]), replace=False)]
    near = Basis(rows, scale, nominal, np.ones(len(x)), len(x) ** 0.5).kernel(rows)
    np.fill_diagonal(near, -1)
    own = np.arange(min(rank, 2 * x.shape[1]))
    share = rng.spawn(1)[0].uniform(0.2, 0.5, len(own)) * np.where(own < len(near), 1, -1)
    own %= len(near)
    steps = rows[:, near.argmax(axis=1)[own]] / 2 - rows[:, own] / 2
    return np.ascontiguousarray(rows[:, own] + 2 * share * ~nominal[:, None] * steps)


@dataclass(frozen=True, eq=False)
class KernelIndex:
    basis: Basis
    params: np.ndarray

    def index(self, x: np.ndarray, n_jobs: int = 1) -> np.ndarray:
        return self.basis.index(x, self.params)


@dataclass(frozen=True, eq=False)
class KernelFit:
    basis: Basis
    penalty: float
    params: np.ndarray
    information: np.ndarray  # with the penalty's
    folds: Sequence[np.ndarray]  # the rows of each
    fold_params: np.ndarray  # without each fold
    loss: float  # out of fold
    seed: int
    n_jobs: int

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.basis.index(x, self.params)[:, None]

    def out_of_fold(self, x: np.ndarray) -> np.ndarray:
        """The index of the sample's rows, perhaps changed, each from the fit without its fold."""
        fits = [KernelIndex(self.basis, params) for params in self.fold_params]
        return Folds(self.folds, fits).predict(x)


class KernelProblem:
    """One sample, with its landmarks and its folds of whole clusters."""

    def __init__(self, data: Data, family: IndexFamily, rank: int, seed: int, n_jobs: int) -> None:
        self._data, self._family, self._seed, self._n_jobs = data, family, seed, n_jobs
        require_memory(8.0 * rank * data.n_rows, f"A kernel of rank {rank:,}", "Lower the rank.")
        self.n_scarce = np.count_nonzero(family.scarce_rows(data.y))
        rng = np.random.default_rng(seed)
        self._scale = np.array([_spread(values) for values in data.x])
        self._landmarks = draw_landmarks(data.x, self._scale, data.n_levels > 0, rank, rng)
        self._rows = data.sampling.folds(N_FOLDS, rng)
        self._threads = threads_worth(n_jobs, data.n_rows * self._landmarks.shape[1] ** 2 / 100)

    def at_bandwidth(self, relevance: np.ndarray, bandwidth: float) -> Callable[[float], KernelFit]:
        """A function from the penalty to its fit. Each fit starts from the one before."""
        data = self._data
        basis = Basis(self._landmarks, self._scale, data.n_levels > 0, relevance, bandwidth)
        params = np.zeros(1 + basis.rotation.shape[1])
        params[0] = self._family.constant(data.y, data.weights)

        def fold(rows: np.ndarray) -> LinearIndex:
            features = basis.features(data.x[:, rows])
            return LinearIndex(features, data.y[rows], data.weights[rows], self._family)

        folds = list(in_order(fold, self._rows, self._threads))

        def fit(penalty: float) -> KernelFit:
            nonlocal params
            found = self._fit(basis, folds, penalty, params)
            params = found.params
            return found

        return fit

    def _fit(
        self, basis: Basis, folds: Sequence[LinearIndex], penalty: float, start: np.ndarray
    ) -> KernelFit:
        ridge = np.diag(np.append(1e-6, np.full(len(start) - 1, 2 * penalty)))
        params, informations = maximise(folds, ridge, start, n_jobs=self._threads)
        information = np.sum(informations, axis=0) + ridge

        def without(k: int) -> np.ndarray:
            """A few Newton steps from the whole fit usually settle. If not, fit afresh."""
            rest, solve = [*folds[:k], *folds[k + 1 :]], newton_steps(information - informations[k])
            moved = params - solve(folds[k].score(params), params)
            before, now = folds[k].loss(params), folds[k].loss(moved)
            if now - before < _SMALL_MOVE * before:
                return moved
            for _ in range(3):
                score = sum(fold.score(moved) for fold in rest) - ridge @ moved
                moved = moved + solve(score, moved)
                before, now = now, folds[k].loss(moved)
                if abs(now - before) < _SETTLED * now:
                    return moved
            return maximise(rest, ridge, params)[0]

        fold_params = np.array(list(in_order(without, range(len(folds)), self._threads, "Tuning")))
        loss = sum(map(LinearIndex.loss, folds, fold_params)) / self._data.n_rows
        by_fold = self._rows, fold_params, loss
        return KernelFit(basis, penalty, params, information, *by_fold, self._seed, self._n_jobs)


def _spread(values: np.ndarray) -> float:
    """The standard deviation without the outer hundredths, so that no outlier flattens the rest."""
    for kept in (values.clip(*np.quantile(values, [0.01, 0.99], method="nearest")), values):
        if span := np.ptp(kept):
            return float((kept / span).std() * span)
    return 1.0
