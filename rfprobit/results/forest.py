"""What the results of every forest share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .. import arguments
from ..arguments import names_its_arguments
from ..engine.perturb import Score
from ..inference import importance as importances
from ..learners.data import Data
from ..learners.forest import Forest, mean_over_predicted
from ..learners.pilot import Trial
from ..learners.tuning import TUNABLE, best_trial, measure
from ..report.nodes import nodes_frame
from ..report.numbers import fixed, number
from .base import Results
from .readings import Reading

if TYPE_CHECKING:
    from ..report.tables import Summary


class ForestResults(Results):
    """A fitted forest. Whatever describes the estimation sample is out of bag."""

    _title: str

    def __init__(
        self,
        model: Any,
        reading: Reading,
        forest: Forest,
        trials: Sequence[Trial],
        validation: Data | None,
    ) -> None:
        super().__init__(model, reading, forest)
        self._trials = trials or ([measure(forest, self._data, validation)] if validation else [])

    @property
    def settings(self) -> dict[str, Any]:
        """The value used for each argument. Passed to `fit`, they give this forest again."""
        return asdict(self._forest.settings) | self._forest.target.settings

    @property
    def oob_loss(self) -> float:
        """The mean out-of-bag loss, by which tuning chooses."""
        return mean_over_predicted(self._forest.target.losses, self._fitted, self._data)

    @property
    def oob_error(self) -> float:
        """The out-of-bag share of wrong classes, or root mean squared error."""
        return self._reading.error(self._fitted, self._data)

    @property
    def tuning(self) -> pd.DataFrame:
        """Each candidate and its out-of-bag loss; `chosen` marks the one that was used."""
        forest = self._forest
        trials = self._trials or [Trial(forest.settings, forest.target, self.oob_loss, None)]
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

    @names_its_arguments
    def error_curve(self, data: Any = None) -> pd.DataFrame:
        """The out-of-bag loss and error by the number of trees, and those on `data` if given."""
        samples = {"oob": self._data}
        if data is not None:
            samples["validation"] = self._arrays.held_out(data)
        curves = {}
        for name, rows in samples.items():
            curves[f"{name}_loss"], curves[f"{name}_error"] = self._curves(rows, name == "oob")
        n_trees = self._forest.settings.n_trees
        return pd.DataFrame(curves, index=pd.RangeIndex(1, n_trees + 1, name="n_trees"))

    @names_its_arguments
    def importance(self, kind: str = "permutation", loss: str | None = None) -> pd.DataFrame:
        """The importance of each variable, as a mean over the trees.

        Parameters
        ----------
        kind : {"permutation", "gain"}
            The rise in a tree's out-of-bag loss when the variable is permuted, or the gain of
            its splits for each draw.
        loss : {None, "error"}
            For permutation: the model's own loss, or the error of each tree's decisions.

        Returns
        -------
        DataFrame
            `importance`; `se`, its standard error from the randomness of the trees; and
            `relative`, scaled so that the largest is 1.
        """
        arguments.one_of("kind", kind, ("permutation", "gain"))
        arguments.one_of("loss", loss, (None, "error") if kind == "permutation" else (None,))
        if kind == "permutation" and loss is None:
            return self._importance.copy()
        if kind == "permutation":
            return self._permutation_importance(self._forest.target.error_score(self._data))
        gains = importances.gain_importance(
            self._forest, len(self._data.x), self._arrays.variables()
        )
        return self._importance_frame(gains)

    @names_its_arguments
    def tree(self, b: int) -> pd.DataFrame:
        """The nodes of tree `b`, counted from 0, in breadth-first order."""
        b = arguments.whole("b", b, 0, self._forest.settings.n_trees - 1)
        batch = next(batch for batch in self._forest.batches if b < batch.span.stop)

        def estimates(nodes: np.ndarray) -> dict[str, Any]:
            sums = batch.sums[nodes] if len(batch.sums) else batch.sums
            return self._reading.node_columns(batch.values[nodes], sums)

        return nodes_frame(batch.trees, b - batch.span.start, self._arrays.columns, estimates)

    def summary(self) -> "Summary":
        """The settings and the out-of-bag fit, over a row for each variable."""
        from ..report import tables  # statsmodels is slow to import, and only this needs it

        rows = [
            [str(name), number(row.importance), number(row.se), fixed(row.relative)]
            for name, row in self._importance.iterrows()
        ]
        facts, fit = self._facts()
        notes = [
            f"OOB: out of bag. Importance is the rise in a tree's OOB {self._reading.loss_name} "
            "when the variable is permuted; its standard error covers the randomness of the trees."
        ]
        if n_unseen := int(np.isnan(self._fitted[:, 0]).sum()):
            notes.append(f"OOB figures leave out {n_unseen:,} rows that every tree drew.")
        top = tables.facts_table(
            self._title,
            {"Dep. Variable": self._sample.outcome.name, **facts, **self._setting_facts()},
            {**self._sample_facts(), **fit, **self._sampling_facts()},
        )
        header = ["", "importance", "std err", "relative"]
        return tables.Summary([top, tables.Table(rows, header)], notes)

    def __repr__(self) -> str:
        return self._describe(f"{self._forest.settings.n_trees:,} trees")

    @cached_property
    def _fitted(self) -> np.ndarray:
        return self._forest.out_of_bag(self._data)

    @cached_property
    def _importance(self) -> pd.DataFrame:
        return self._permutation_importance(self._forest.target.loss_score(self._data))

    def _permutation_importance(self, score: Score) -> pd.DataFrame:
        variables = self._arrays.variables()
        return self._importance_frame(
            importances.permutation_importance(self._forest, self._data, variables, score)
        )

    def _importance_frame(self, by_tree: np.ndarray) -> pd.DataFrame:
        trees = pd.DataFrame(by_tree, columns=list(self._arrays.readers))
        mean = trees.mean()
        relative = mean / mean.max() if mean.max() > 0 else mean * np.nan
        return pd.DataFrame({"importance": mean, "se": trees.sem(), "relative": relative})

    def _curves(self, data: Data, out_of_bag: bool) -> tuple[list[float], list[float]]:
        losses, errors = [], []
        for outputs in self._forest.running_means(data, out_of_bag):
            losses.append(mean_over_predicted(self._forest.target.losses, outputs, data))
            errors.append(self._reading.error(outputs, data))
        return losses, errors

    def _varies(self, name: str) -> bool:
        return self.tuning[name].nunique(dropna=False) > 1

    def _setting_facts(self) -> dict[str, str]:
        """The settings that matter, with those that tuning chose marked."""
        settings = self._forest.settings
        facts = {
            name: str(value) + " (tuned)" * self._varies(name)
            for name in TUNABLE
            if (value := getattr(settings, name)) is not None or self._varies(name)
        }
        if settings.minleaf > 1:
            facts["minleaf"] = str(settings.minleaf)
        if settings.rsplitting:
            facts["rsplitting"] = f"{settings.rsplitting:g}"
        if settings.max_bins:
            facts["max_bins"] = str(settings.max_bins)
        return facts

    def _sampling_facts(self) -> dict[str, str]:
        settings = self._forest.settings
        sampling = "bootstrap" if settings.rsampling == 1 else f"{settings.rsampling:g} subsample"
        return {"No. Trees": str(settings.n_trees), "Sampling": sampling, "Seed": str(self.seed)}

    @abstractmethod
    def _facts(self) -> tuple[dict[str, str], dict[str, str]]:
        """The summary's rows on the model, and on its fit."""
