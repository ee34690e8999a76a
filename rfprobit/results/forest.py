"""What the results of every forest share."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .. import arguments
from ..arguments import names_its_arguments
from ..design import Sample
from ..inference import importance as importances
from ..learners.data import Data
from ..learners.forest import Batch, Forest, mean_over_predicted
from ..learners.pilot import Trial
from ..learners.tuning import TUNABLE, best_trial, measure
from ..report.nodes import nodes_frame
from .arrays import held_out_data, new_rows, on_all_rows, sample_data, user_variables

if TYPE_CHECKING:
    from ..report.tables import Summary


class ForestResults:
    """A fitted forest. Whatever describes the estimation sample is out of bag."""

    _title: str
    _loss_name: str

    def __init__(
        self, model: Any, forest: Forest, trials: Sequence[Trial], validation: Data | None
    ) -> None:
        self.model = model
        self._sample: Sample = model.sample
        self._data = sample_data(model.sample)
        self._forest = forest
        self._trials = trials or ([measure(forest, self._data, validation)] if validation else [])

    @property
    def nobs(self) -> int:
        """The number of rows in the estimation sample."""
        return self._data.n_rows

    @property
    def seed(self) -> int:
        """The seed that gives this fit again."""
        return self._forest.settings.seed

    @property
    def settings(self) -> dict[str, Any]:
        """The value used for each argument. Passed to `fit`, they give this forest again."""
        return asdict(self._forest.settings) | self._forest.target.settings

    @property
    def oob_loss(self) -> float:
        """The mean out-of-bag loss, by which tuning chooses."""
        return mean_over_predicted(self._forest.target.losses, self._oob, self._data)

    @property
    def oob_error(self) -> float:
        """The out-of-bag share of wrong classes, or root mean squared error."""
        return self._error(self._oob, self._data)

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
            samples["validation"] = held_out_data(self._sample, data)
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
        variables = list(user_variables(self._sample).values())
        if kind == "gain":
            by_tree = importances.gain_importance(self._forest, len(self._data.x), variables)
        else:
            score = self._decision_score()
            by_tree = importances.permutation_importance(self._forest, self._data, variables, score)
        return self._importance_frame(by_tree)

    @names_its_arguments
    def tree(self, b: int) -> pd.DataFrame:
        """The nodes of tree `b`, counted from 0, in breadth-first order."""
        b = arguments.whole("b", b, 0, self._forest.settings.n_trees - 1)
        batch = next(batch for batch in self._forest.batches if b < batch.span.stop)
        columns = self._sample.design.columns
        return nodes_frame(batch.trees, b - batch.span.start, columns, self._node_columns(batch))

    def summary(self) -> "Summary":
        """The settings and the out-of-bag fit, over a row for each variable."""
        from ..report import tables  # statsmodels is slow to import, and only this needs it

        rows = [
            [str(name), tables.number(row.importance), tables.number(row.se), f"{row.relative:.3f}"]
            for name, row in self._importance.iterrows()
        ]
        facts, fit = self._facts()
        if self._sample.n_missing:
            fit = {**fit, "Dropped (missing)": str(self._sample.n_missing)}
        notes = [
            f"OOB: out of bag. Importance is the rise in a tree's OOB {self._loss_name} when the "
            "variable is permuted; its standard error covers the randomness of the trees."
        ]
        if n_unseen := int(np.isnan(self._oob[:, 0]).sum()):
            notes.append(f"OOB figures leave out {n_unseen:,} rows that every tree drew.")
        top = tables.facts_table(
            self._title,
            {"Dep. Variable": self._sample.outcome.name, **facts, **self._setting_facts()},
            {"No. Observations": str(self.nobs), **fit, **self._sampling_facts()},
        )
        header = ["", "importance", "std err", "relative"]
        return tables.Summary([top, tables.Table(rows, header)], notes)

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: {self.model.formula or self._sample.outcome.name}, "
            f"{self.nobs:,} rows, {self._forest.settings.n_trees:,} trees, seed {self.seed}>"
        )

    @cached_property
    def _oob(self) -> np.ndarray:
        return self._forest.out_of_bag(self._data)

    @cached_property
    def _importance(self) -> pd.DataFrame:
        variables = list(user_variables(self._sample).values())
        score = importances.own_score(self._forest, self._data)
        return self._importance_frame(
            importances.permutation_importance(self._forest, self._data, variables, score)
        )

    def _importance_frame(self, by_tree: np.ndarray) -> pd.DataFrame:
        trees = pd.DataFrame(by_tree, columns=list(user_variables(self._sample)))
        mean = trees.mean()
        relative = mean / mean.max() if mean.max() > 0 else mean * np.nan
        return pd.DataFrame({"importance": mean, "se": trees.sem(), "relative": relative})

    def _outputs(self, exog: Any) -> tuple[np.ndarray, pd.Index]:
        """The forest's outputs on each row of `exog`, or out of bag, with NaN for none."""
        if exog is None:
            return self._oob.copy(), self._sample.index
        rows, complete, index = new_rows(self._sample, exog)
        return on_all_rows(self._forest.predict(rows), complete), index

    def _curves(self, data: Data, out_of_bag: bool) -> tuple[list[float], list[float]]:
        losses, errors = [], []
        for outputs in self._forest.running_means(data, out_of_bag):
            losses.append(mean_over_predicted(self._forest.target.losses, outputs, data))
            errors.append(self._error(outputs, data))
        return losses, errors

    def _setting_facts(self) -> dict[str, str]:
        """The settings that matter, with those that tuning chose marked."""
        shown = {name: self.settings.get(name) for name in (*TUNABLE, "penalty")}
        tried = self.tuning.nunique(dropna=False)
        facts = {
            name: ("None" if value is None else f"{value:g}") + " (tuned)" * int(tried[name] > 1)
            for name, value in shown.items()
            if value is not None or tried.get(name, 0) > 1
        }
        settings = self._forest.settings
        if settings.minleaf > 1:
            facts["minleaf"] = str(settings.minleaf)
        if settings.max_bins:
            facts["max_bins"] = str(settings.max_bins)
        return facts

    def _sampling_facts(self) -> dict[str, str]:
        settings = self._forest.settings
        sampling = "bootstrap" if settings.rsampling == 1 else f"{settings.rsampling:g} subsample"
        return {"No. Trees": str(settings.n_trees), "Sampling": sampling, "Seed": str(self.seed)}

    def _error(self, outputs: np.ndarray, data: Data) -> float:
        raise NotImplementedError

    def _decision_score(self) -> importances.Score:
        raise NotImplementedError

    def _node_columns(self, batch: Batch) -> dict[str, np.ndarray]:
        raise NotImplementedError

    def _facts(self) -> tuple[dict[str, str], dict[str, str]]:
        """The summary's rows on the model, and on its fit."""
        raise NotImplementedError
