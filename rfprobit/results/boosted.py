"""The results of a boosted probit."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from .. import arguments
from ..arguments import names_its_arguments
from ..inference.importance import gain_importance
from ..io import boosters
from ..io.fields import Fields, Record
from ..io.indices import read_tree_sum, write_tree_sum
from ..learners.boosting.boosting import BinnedData, BoostingParams, TreeSum
from ..learners.boosting.stopping import (
    MOST_ROUNDS,
    BoostingSearch,
    Candidate,
    Validation,
    validate,
)
from ..learners.data import mean_over_predicted
from ..learners.folds import Fitted, Folds
from ..report.nodes import nodes_frame
from .folds import RefittedResults
from .readings import Choices

_TUNABLE = ("learning_rate", "maxdepth", "maxnode", "penalty")


class BoostedProbitResults(RefittedResults):
    """A fitted boosted probit. Whatever describes the estimation sample is out of fold.

    A fold's booster has the settings and the number of trees that the other folds choose.
    """

    _title = "Boosted Probit Results"
    _saved_as = "boosted probit"

    def __init__(
        self,
        model: Any,
        reading: Choices,
        booster: TreeSum,
        recipe: BoostingParams,
        search: BoostingSearch,
        monotone: Mapping[str, int],
        seed: int,
        n_jobs: int,
        validation: Validation | None = None,
    ) -> None:
        super().__init__(model, reading, Fitted(booster, seed, n_jobs))
        self._booster, self._recipe, self._search = booster, recipe, search
        self._monotone = monotone
        if validation is not None:
            self._validation = validation

    @property
    def settings(self) -> dict[str, Any]:
        """The value used for each argument. Passed to `fit`, they give this booster again.

        Its out-of-fold figures are then a little better, as they no longer allow for the choice.
        """
        recipe = {name: value for name, value in asdict(self._recipe).items() if name != "signs"}
        rest = {"max_bins": self._search.max_bins, "monotone": dict(self._monotone) or None}
        return {
            "n_trees": self._booster.n_trees,
            **recipe,
            **rest,
            "shift": self._search.shift,
            "seed": self.seed,
        }

    @property
    def tuning(self) -> pd.DataFrame:
        """Each candidate, with its out-of-fold loss at its best number of trees.

        That choice flatters these losses a little; `oob_loss` and `llf` are not flattered.
        """
        return pd.DataFrame(
            {name: getattr(recipe, name) for name in _TUNABLE}
            | {"n_trees": n_trees, "oob_loss": loss, "chosen": recipe == self._recipe}
            for recipe, n_trees, loss in self._candidates
        ).astype({"maxdepth": "Int64", "maxnode": "Int64"})

    @names_its_arguments
    def error_curve(self, data: Any = None) -> pd.DataFrame:
        """The out-of-fold loss and error by the number of trees, and those on `data` if given."""
        curves = {"oob_loss": self._curve[:, 0], "oob_error": self._curve[:, 1]}
        if data is not None:
            rows, losses = self._arrays.held_out(data), self._reading.family.losses
            curves["validation_loss"], curves["validation_error"] = np.transpose(
                [
                    (mean_over_predicted(losses, outputs, rows), self._reading.error(outputs, rows))
                    for outputs in self._booster.running_sums(rows.x)
                ]
            )
        index = pd.RangeIndex(1, self._booster.n_trees + 1, name="n_trees")
        return pd.DataFrame(curves, index, copy=True)

    @names_its_arguments
    def importance(self, kind: str = "permutation", loss: str | None = None) -> pd.DataFrame:
        """The rise in out-of-fold log loss, or error rate, when each variable is permuted.

        `kind="gain"` gives instead the gain of its splits for each row, as a mean over the trees.
        """
        if arguments.one_of("kind", kind, ("permutation", "gain")) == "permutation":
            return super().importance(kind, loss)
        arguments.one_of("loss", loss, (None,))
        gains = gain_importance(self._booster, len(self._arrays.columns), self._arrays.variables())
        return self._importance_frame(gains, "the differences between the trees")

    @names_its_arguments
    def tree(self, b: int) -> pd.DataFrame:
        """The nodes of tree `b`, counted from 0. A leaf's `value` is added to the index."""
        b = arguments.whole("b", b, 0, self._booster.n_trees - 1)
        span, trees, _, values = next(one for one in self._booster.batches if b < one.span.stop)
        columns = self._arrays.columns
        return nodes_frame(
            trees, b - span.start, columns, lambda nodes: {"value": values[nodes, 0]}
        )

    @property
    def start(self) -> float:
        """The index before the first tree."""
        return self._booster.constant

    def __repr__(self) -> str:
        return self._describe(f"{self._booster.n_trees:,} trees")

    def _write_fit(self) -> Record:
        return write_tree_sum(self._booster, self._arrays.columns) | {
            "recipe": boosters.write_recipe(self._recipe),
            "search": boosters.write_search(self._search),
            "monotone": [{"variable": name, "sign": sign} for name, sign in self._monotone.items()],
            "seed": self.seed,
            "trials": boosters.write_candidates(self._candidates),
            "error_curve": self._curve,
        }

    @classmethod
    def _read_fit(cls, model: Any, reading: Choices, fields: Fields, n_jobs: int) -> Self:
        booster, n_columns = read_tree_sum(fields, model.arrays.columns), len(model.arrays.columns)
        results = cls(
            model,
            reading,
            booster,
            boosters.read_recipe(fields.part("recipe"), n_columns),
            boosters.read_search(fields.part("search"), n_columns, booster.n_trees),
            {one.text("variable"): one.whole("sign", -1, 1) for one in fields.parts("monotone")},
            fields.whole("seed", 0, np.inf),
            n_jobs,
        )
        results._candidates = boosters.read_candidates(fields, n_columns)
        results._curve = fields.array("error_curve", "f8", booster.n_trees, 2)
        return results

    @cached_property
    def _validation(self) -> Validation:
        given = self.model.family, self._search.max_bins, self.seed, self._learner.n_jobs
        return validate(BinnedData(self._data, *given), self._search)

    @cached_property
    def _candidates(self) -> Sequence[Candidate]:
        return self._validation.candidates

    @cached_property
    def _curve(self) -> np.ndarray:
        return self._validation.curve

    @property
    def _folds(self) -> Folds:
        return self._validation.folds

    def _facts(self) -> tuple[dict[str, str], dict[str, str]]:
        (facts, fit), tried, n_trees = self._choice_facts(), self.tuning, self._booster.n_trees
        for name in _TUNABLE:
            tuned = tried[name].nunique(dropna=False) > 1
            if (value := getattr(self._recipe, name)) is not None:
                facts[name] = f"{value:g}" + " (tuned)" * tuned
        if self._search.shift:
            facts["shift"] = f"{self._search.shift:g}"
        if self._monotone:
            facts["monotone"] = ", ".join(
                f"{v} {'+' if s > 0 else '-'}" for v, s in self._monotone.items()
            )
        how = "" if self._search.n_trees else " (limit)" if n_trees == MOST_ROUNDS else " (tuned)"
        return facts, fit | {"No. Trees": f"{n_trees}{how}"}
