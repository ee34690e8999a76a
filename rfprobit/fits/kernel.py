"""A kernel fit, which keeps its folds' coefficients."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from ..design.schema import digest
from ..families import IndexFamily
from ..frame import ModelFrame
from ..inference.out_of_fold import KernelOutOfFold
from ..io import learners
from ..io.fields import Fields, Record
from ..learners.kernel.kernel import KernelFit
from ..learners.kernel.tuning import KernelCandidate
from .base import OutOfSampleFit, SummaryRows, marked


class TunedKernel(OutOfSampleFit):
    cross_fit_type = KernelOutOfFold
    learner: KernelFit

    def __init__(
        self,
        frame: ModelFrame,
        family: IndexFamily,
        fit: KernelFit,
        trials: Sequence[KernelCandidate],
        partition: str | None = None,
    ) -> None:
        """`partition` is the digest of folds that were saved."""
        super().__init__(frame, family, fit)
        self._trials, self._partition = trials, partition

    @property
    def settings(self) -> dict[str, Any]:
        basis = self.learner.basis
        return {
            "bandwidth": basis.bandwidth,
            "relevance": basis.relevance.tolist(),
            "penalty": self.learner.penalty,
            "rank": basis.landmarks.shape[1],
            "seed": self.learner.seed,
        }

    @property
    def size(self) -> str:
        return f"bandwidth {self.learner.basis.bandwidth:.3g}"

    @property
    def tuning(self) -> pd.DataFrame:
        frame = pd.DataFrame(self._trials)
        return frame.assign(chosen=frame.oob_loss == self.learner.loss)

    def summary_rows(self) -> SummaryRows:
        settings, tried = self.settings, self.tuning
        rows = {n: marked(f"{settings[n]:.3g}", tried[n]) for n in ("bandwidth", "penalty")}
        return rows | {"rank": str(settings["rank"])}, {}

    def _cross_fit(self) -> KernelOutOfFold:
        return KernelOutOfFold(self.frame, self.target, self.learner)

    def _write(self) -> Record:
        partition = self._partition or digest(np.concatenate(self.learner.folds))
        record = vars(self.learner) | {"partition": partition, "trials": self._trials}
        return learners.kernel(self.frame).write(record)

    @classmethod
    def _read(cls, frame: ModelFrame, target: Any, fields: Fields, n_jobs: int) -> Self:
        found, folds = learners.kernel(frame).read(fields), []
        trials, partition = found.pop("trials"), found.pop("partition")
        if frame.has_rows:
            rng, rank = np.random.default_rng(found["seed"]), found["basis"].landmarks.shape[1]
            rng.choice(frame.n_rows, min(rank, frame.n_rows), replace=False)  # the landmarks' draw
            folds = frame.data.sampling.folds(len(found["fold_params"]), rng)
            same = digest(np.concatenate(folds)) == partition
            fields.require(same, "has folds that its seed does not give")
        return cls(frame, target, KernelFit(**found, folds=folds, n_jobs=n_jobs), trials, partition)
