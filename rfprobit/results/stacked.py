"""The results of a stacked probit."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from ..arguments import names_its_arguments
from ..io.fields import Fields, Record
from ..io.indices import read_blend, write_blend
from ..learners.folds import Fitted, Folds
from ..learners.stack.stacking import Blend, fit_stack
from ..report.numbers import fixed
from .folds import RefittedResults
from .readings import Choices

if TYPE_CHECKING:
    from ..report.tables import Summary


class StackedProbitResults(RefittedResults):
    """A fitted stacked probit. Whatever describes the estimation sample is out of fold.

    A fold's learners are combined with the weights that the other folds choose.
    """

    _title = "Stacked Probit Results"
    _saved_as = "stacked probit"

    def __init__(
        self,
        model: Any,
        reading: Choices,
        blend: Blend,
        learners: pd.DataFrame,
        seed: int,
        n_jobs: int,
        folds: Folds | None = None,
    ) -> None:
        super().__init__(model, reading, Fitted(blend, seed, n_jobs))
        self._blend, self._learners = blend, learners
        if folds is not None:
            self._folds = folds

    @property
    def settings(self) -> dict[str, Any]:
        """The value used for each argument."""
        return {"seed": self.seed}

    @property
    def weights(self) -> pd.Series:
        """Each learner's weight in the index. They are not negative, and need not sum to one."""
        return self._learners.weight.copy()

    @property
    def tuning(self) -> pd.DataFrame:
        """Each learner's weight, and its out-of-fold loss alone; `chosen` marks those in use."""
        return self._learners.assign(chosen=self.weights > 0).reset_index()

    @names_its_arguments
    def summary(self, effects: bool = True, alpha: float = 0.05) -> "Summary":
        """The out-of-fold fit, each learner's part in it, and each variable's effects."""
        from ..report.tables import Table  # statsmodels is slow to import

        summary = super().summary(effects, alpha)
        rows = [[name, fixed(w), fixed(loss, 4)] for name, w, loss in self._learners.itertuples()]
        rows.append(["stack", fixed(self.weights.sum()), fixed(self.oob_loss, 4)])
        summary.tables.append(Table(rows, ["learner", "weight", "log loss (OOF)"]))
        return summary

    def __repr__(self) -> str:
        return self._describe(f"{np.count_nonzero(self.weights)} of {len(self.weights)} learners")

    def _write_fit(self) -> Record:
        learners = [
            {"name": name, "weight": weight, "oob_loss": loss}
            for name, weight, loss in self._learners.itertuples()
        ]
        blend = write_blend(self._blend, self._arrays.columns)
        return blend | {"learners": learners, "seed": self.seed}

    @classmethod
    def _read_fit(cls, model: Any, reading: Choices, fields: Fields, n_jobs: int) -> Self:
        saved = fields.parts("learners")
        learners = pd.DataFrame(
            [(one.real("weight"), one.figure("oob_loss")) for one in saved],
            pd.Index([one.text("name") for one in saved], name="learner"),
            ["weight", "oob_loss"],
        )
        blend, seed = read_blend(fields, model.arrays.columns), fields.whole("seed", 0, np.inf)
        return cls(model, reading, blend, learners, seed, n_jobs)

    @cached_property
    def _folds(self) -> Folds:
        return fit_stack(self._data, self.model.family, self.seed, self._learner.n_jobs).folds

    def _facts(self) -> tuple[dict[str, str], dict[str, str]]:
        return self._choice_facts()
