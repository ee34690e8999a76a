"""A kernel fit, with the trials that tuned it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..design.outline import digest
from ..learners.data import Data
from ..learners.kernel.kernel import Basis, KernelFit
from ..learners.kernel.tuning import KernelCandidate
from .fields import Fields, Record


@dataclass(frozen=True, eq=False)
class _SavedFit(KernelFit):
    partition: str  # a digest of each row's fold


def write_kernel(fit: KernelFit, trials: Sequence[KernelCandidate]) -> Record:
    return {
        **write_basis(fit.basis),
        "penalty": float(fit.penalty),
        "params": fit.params,
        "information": fit.information,
        "fold_params": fit.fold_params,
        "loss": float(fit.loss),
        "seed": fit.seed,
        "partition": fit.partition if isinstance(fit, _SavedFit) else _digest(fit.folds),
        "trials": [
            {name: float(getattr(trial, name)) for name in ("bandwidth", "penalty", "oob_loss")}
            for trial in trials
        ],
    }


def read_kernel(
    fields: Fields, data: Data, has_rows: bool, n_jobs: int
) -> tuple[KernelFit, list[KernelCandidate]]:
    basis, seed = read_basis(fields, data.n_levels > 0), fields.whole("seed", 0, np.inf)
    size, partition = 1 + basis.rotation.shape[1], fields.text("partition")
    fold_params = fields.finite("fold_params", None, size)
    fields.require(len(fold_params) > 1, "has fewer than two folds")
    folds = _folds(data, seed, basis.landmarks.shape[1], len(fold_params)) if has_rows else []
    fields.require(
        not folds or _digest(folds) == partition, "has folds that its seed does not give"
    )
    fit = _SavedFit(
        basis=basis,
        penalty=fields.real("penalty", 0),
        params=fields.finite("params", size),
        information=fields.finite("information", size, size),
        folds=folds,
        fold_params=fold_params,
        loss=fields.figure("loss"),
        seed=seed,
        n_jobs=n_jobs,
        partition=partition,
    )
    trials = [
        KernelCandidate(one.real("bandwidth"), one.real("penalty"), one.figure("oob_loss"))
        for one in fields.parts("trials")
    ]
    fields.require(trials, "has no trials")
    return fit, trials


def write_basis(basis: Basis) -> Record:
    return {
        "landmarks": basis.landmarks,
        "scale": basis.scale,
        "relevance": basis.relevance,
        "bandwidth": float(basis.bandwidth),
        # Eigenvectors are not the same on every machine, and the coefficients are on these.
        "rotation": basis.rotation,
    }


def read_basis(fields: Fields, nominal: np.ndarray) -> Basis:
    landmarks, bandwidth = fields.finite("landmarks", len(nominal), None), fields.real("bandwidth")
    scale, relevance = (fields.finite(name, len(nominal)) for name in ("scale", "relevance"))
    positive = min(landmarks.size, bandwidth, scale.min(), relevance.min()) > 0
    fields.require(positive, "has no landmarks, or a scale that is not positive")
    basis = Basis(landmarks, scale, nominal, relevance, bandwidth)
    vars(basis)["rotation"] = fields.finite("rotation", landmarks.shape[1], None)
    return basis


def _folds(data: Data, seed: int, rank: int, n_folds: int) -> list[np.ndarray]:
    rng = np.random.default_rng(seed)
    rng.choice(data.n_rows, min(rank, data.n_rows), replace=False)  # the landmarks come first
    return data.sampling.folds(n_folds, rng)


def _digest(folds: Sequence[np.ndarray]) -> str:
    return digest(np.concatenate(folds))
