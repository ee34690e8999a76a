"""A forest, whose figures are out of bag."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Self

import numpy as np
import pandas as pd

from .. import arguments
from ..frame import ModelFrame
from ..inference.crossfit import Importance
from ..inference.importance import gain_importance
from ..inference.out_of_bag import OutOfBag
from ..io import learners
from ..io.fields import Fields, Record
from ..learners.data import Data
from ..learners.forest.binary_choice import BinaryChoice
from ..learners.forest.forest import Forest
from ..learners.forest.pilot import Trial
from ..learners.forest.tuning import TUNABLE, best_trial, measure
from ..report.nodes import nodes_frame
from .base import SummaryRows, TreeSequence, marked
from .nodes import node_estimates

_PROBIT_SETTINGS = ("penalty_type", "penalty_center", "shift", "min_gain")


class ForestFit(TreeSequence):
    cross_fit_type = OutOfBag
    learner: Forest

    def __init__(
        self,
        frame: ModelFrame,
        forest: Forest,
        trials: Sequence[Trial],
        validation: Data | None = None,
    ) -> None:
        super().__init__(frame, forest.target, forest)
        self._trials = trials or ([measure(forest, frame.data, validation)] if validation else [])

    @property
    def settings(self) -> dict[str, Any]:
        settings = asdict(self.learner.settings) | self.target.settings
        if isinstance(self.target, BinaryChoice):
            del settings["rsplitting"]
            settings |= {name: getattr(self.target, name) for name in _PROBIT_SETTINGS}
        return settings

    @property
    def size(self) -> str:
        return f"{self.learner.settings.n_trees:,} trees"

    @property
    def tuning(self) -> pd.DataFrame:
        trials = self._trials or [
            Trial(self.learner.settings, self.target, self.accuracy.statistics["oob_loss"], None)
        ]
        frame = pd.DataFrame(
            {name: getattr(trial.settings, name) for name in TUNABLE}
            | trial.target.settings
            | {"oob_loss": trial.oob_loss}
            for trial in trials
        ).astype({"maxdepth": "Int64", "maxnode": "Int64"})
        if trials[0].validation_loss is not None:
            frame["validation_loss"] = [trial.validation_loss for trial in trials]
        best = best_trial(trials)
        return frame.assign(chosen=[trial is best for trial in trials])

    def summary_rows(self) -> SummaryRows:
        settings, target, tried = self.learner.settings, self.target, self.tuning
        rows = {name: marked(str(getattr(settings, name)), tried[name]) for name in TUNABLE}
        rows = {name: text for name, text in rows.items() if text != "None"}
        usual = {"minleaf": 1, "rsplitting": None, "max_bins": None}
        rows |= {name: f"{v:g}" for name in usual if (v := getattr(settings, name)) != usual[name]}
        if isinstance(target, BinaryChoice):
            penalties = pd.Series(target.penalty_range or tried.penalty)
            rows["penalty"] = marked(
                f"{target.penalty_type.upper()}, {target.penalty:g}", penalties
            )
            rows |= {
                name: f"{v:g}" for name in _PROBIT_SETTINGS[1:] if (v := getattr(target, name))
            }
        sampling = "bootstrap" if settings.rsampling == 1 else f"{settings.rsampling:g} subsample"
        return rows, {"No. Trees": str(settings.n_trees), "Sampling": sampling}

    def tree(self, b: int) -> pd.DataFrame:
        b = arguments.whole("b", b, 0, self.learner.settings.n_trees - 1)
        span, trees, sums, values = next(one for one in self.learner.batches if b < one.span.stop)

        def estimates(nodes: np.ndarray) -> dict[str, Any]:
            events = {"events": sums[nodes, 1].astype(float)} if self.target.keeps_sums else {}
            return events | node_estimates(self.frame, self.family, values[nodes])

        return nodes_frame(trees, b - span.start, self.frame.columns, estimates)

    def gain_importance(self) -> Importance:
        return gain_importance(self.learner, self.frame, "the randomness of the trees")

    def error_curve(self, rows: Data | None) -> np.ndarray:
        data = rows or self.frame.data
        return self._curve(self.learner.running_means(data, rows is None), data)

    def _cross_fit(self) -> OutOfBag:
        return OutOfBag(self.frame, self.learner)

    def _write(self) -> Record:
        layout = learners.forest(self.frame, self.target, self.learner.n_jobs)
        return layout.write(learners.TunedForest(self.learner, self._trials))

    @classmethod
    def _read(cls, frame: ModelFrame, target: Any, fields: Fields, n_jobs: int) -> Self:
        return cls(frame, *learners.forest(frame, target, n_jobs).read(fields))
