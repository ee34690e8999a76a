"""A stack. A fold's learners are combined with the weights that the other folds choose."""

from typing import Any, Self

import numpy as np
import pandas as pd

from ..families import IndexFamily
from ..frame import ModelFrame
from ..inference.out_of_fold import OutOfFold
from ..io import learners
from ..io.fields import Fields, Record
from ..learners.folds import Fitted, Folds
from ..learners.stack.stacking import Blend, fit_stack
from .base import OutOfSampleFit, SummaryRows


class StackedFit(OutOfSampleFit):
    """Without `folds`, they are fitted again when something first needs them."""

    cross_fit_type = OutOfFold

    def __init__(
        self,
        frame: ModelFrame,
        family: IndexFamily,
        blend: Blend,
        learners: pd.DataFrame,
        seed: int,
        n_jobs: int,
        folds: Folds | None = None,
    ) -> None:
        """`learners` has each one's `weight` and `oob_loss`, by its name."""
        super().__init__(frame, family, Fitted(blend, seed, n_jobs))
        self._blend, self.learners, self._folds = blend, learners, folds

    @property
    def settings(self) -> dict[str, Any]:
        return {"seed": self.learner.seed}

    @property
    def size(self) -> str:
        return f"{np.count_nonzero(self.learners.weight)} of {len(self.learners)} learners"

    @property
    def tuning(self) -> pd.DataFrame:
        return self.learners.assign(chosen=self.learners.weight > 0).reset_index()

    def summary_rows(self) -> SummaryRows:
        return {}, {}

    def _cross_fit(self) -> OutOfFold:
        given = self.frame.data, self.target, self.learner.seed, self.learner.n_jobs
        return OutOfFold(
            self.frame, self.target, self.learner, self._folds or fit_stack(*given).folds
        )

    def _write(self) -> Record:
        rows = self.learners.reset_index(names="name").to_dict("records")
        record = {"blend": self._blend, "learners": rows, "seed": self.learner.seed}
        return learners.stack(self.frame).write(record)

    @classmethod
    def _read(cls, frame: ModelFrame, target: Any, fields: Fields, n_jobs: int) -> Self:
        found = learners.stack(frame).read(fields)
        table = pd.DataFrame(found["learners"]).set_index("name").rename_axis("learner")
        return cls(frame, target, found["blend"], table, found["seed"], n_jobs)
