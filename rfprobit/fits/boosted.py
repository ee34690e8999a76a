"""A booster. A fold's booster has the settings and the rounds that the other folds choose."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, Self

import numpy as np
import pandas as pd

from .. import arguments
from ..families import IndexFamily
from ..frame import ModelFrame
from ..inference.crossfit import Importance
from ..inference.importance import gain_importance
from ..inference.out_of_fold import OutOfFold
from ..io import learners
from ..io.fields import Fields, Record
from ..learners.boosting.boosting import BinnedData, BoostingParams, TreeSum
from ..learners.boosting.stopping import (
    MOST_ROUNDS,
    BoostingSearch,
    Candidate,
    Validation,
    validate,
)
from ..learners.data import Data
from ..learners.folds import Fitted
from ..report.nodes import nodes_frame
from .base import SummaryRows, TreeSequence, marked

_TUNABLE = ("learning_rate", "maxdepth", "maxnode", "penalty")


class BoostedFit(TreeSequence):
    """Without a `validation`, the folds are boosted when something first needs them."""

    cross_fit_type = OutOfFold

    def __init__(
        self,
        frame: ModelFrame,
        family: IndexFamily,
        fit: TreeSum,
        params: BoostingParams,
        search: BoostingSearch,
        monotone: Mapping[str, int],
        seed: int,
        n_jobs: int,
        validation: Validation | None = None,
        saved_trials: tuple[Sequence[Candidate], np.ndarray] | None = None,
    ) -> None:
        super().__init__(frame, family, Fitted(fit, seed, n_jobs))
        self.booster, self._params, self._search, self._monotone = fit, params, search, monotone
        self._validation, self._saved_trials = validation, saved_trials

    @property
    def settings(self) -> dict[str, Any]:
        params = {name: value for name, value in asdict(self._params).items() if name != "signs"}
        return {
            "n_trees": self.booster.n_trees,
            **params,
            "max_bins": self._search.max_bins,
            "monotone": dict(self._monotone) or None,
            "shift": self._search.shift,
            "seed": self.learner.seed,
        }

    @property
    def size(self) -> str:
        return f"{self.booster.n_trees:,} trees"

    @property
    def tuning(self) -> pd.DataFrame:
        return pd.DataFrame(
            {name: getattr(params, name) for name in _TUNABLE}
            | {"n_trees": n_trees, "oob_loss": loss, "chosen": params == self._params}
            for params, n_trees, loss in self._trials()[0]
        ).astype({"maxdepth": "Int64", "maxnode": "Int64"})

    def summary_rows(self) -> SummaryRows:
        tried, n_trees = self.tuning, self.booster.n_trees
        values = {name: getattr(self._params, name) for name in _TUNABLE}
        rows = {name: marked(f"{v:g}", tried[name]) for name, v in values.items() if v is not None}
        if self._search.shift:
            rows["shift"] = f"{self._search.shift:g}"
        if signs := [f"{name} {'+' if s > 0 else '-'}" for name, s in self._monotone.items()]:
            rows["monotone"] = ", ".join(signs)
        how = "" if self._search.n_trees else " (limit)" if n_trees == MOST_ROUNDS else " (tuned)"
        return rows, {"No. Trees": f"{n_trees}{how}"}

    def tree(self, b: int) -> pd.DataFrame:
        b = arguments.whole("b", b, 0, self.booster.n_trees - 1)
        span, trees, _, values = next(one for one in self.booster.batches if b < one.span.stop)
        columns = self.frame.columns
        return nodes_frame(trees, b - span.start, columns, lambda own: {"value": values[own, 0]})

    def gain_importance(self) -> Importance:
        return gain_importance(self.booster, self.frame, "the differences between the trees")

    def error_curve(self, rows: Data | None) -> np.ndarray:
        return self._curve(self.booster.running_sums(rows.x), rows) if rows else self._trials()[1]

    def _validated(self) -> Validation:
        if self._validation is None:
            given = self.target, self._search.max_bins, self.learner.seed, self.learner.n_jobs
            self._validation = validate(BinnedData(self.frame.data, *given), self._search)
        return self._validation

    def _trials(self) -> tuple[Sequence[Candidate], np.ndarray]:
        return self._saved_trials or (self._validated().candidates, self._validated().curve)

    def _cross_fit(self) -> OutOfFold:
        return OutOfFold(self.frame, self.target, self.learner, self._validated().folds)

    def _write(self) -> Record:
        trials, curve = self._trials()
        record = {"fit": self.booster, "params": self._params, "search": self._search}
        record |= {"monotone": self._monotone, "seed": self.learner.seed}
        return learners.booster(self.frame).write(record | {"trials": trials, "error_curve": curve})

    @classmethod
    def _read(cls, frame: ModelFrame, target: Any, fields: Fields, n_jobs: int) -> Self:
        found = learners.booster(frame).read(fields)
        trials = found.pop("trials"), found.pop("error_curve")
        fields.require(len(trials[1]) == found["fit"].n_trees, "has an error curve of other trees")
        return cls(frame, target, **found, n_jobs=n_jobs, saved_trials=trials)
