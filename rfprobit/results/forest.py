"""What the results of every forest share."""

import warnings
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
from ..inference.counterfactual import ForestPredictions, enough_trees
from ..inference.estimands import Cause, Estimates, Population
from ..inference.forest_errors import TreeCount, count_trees, prediction_variance
from ..inference.jackknife import METHODS
from ..inference.plugin import plug_in
from ..learners.data import Data
from ..learners.forest import Forest, mean_over_predicted
from ..learners.pilot import Trial
from ..learners.tuning import TUNABLE, best_trial, measure
from ..report.nodes import nodes_frame
from ..report.numbers import fixed, number
from .arrays import on_all_rows
from .effects import Effects
from .prediction import Predicted
from .readings import Reading
from .with_effects import ResultsWithEffects

if TYPE_CHECKING:
    from ..report.tables import Summary

_LISTED_LEVELS = 30


class ForestResults(ResultsWithEffects):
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
        self._tree_counts: dict[str, TreeCount] = {}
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
            `importance`; `se`, whose scope is in `attrs["note"]`; and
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
        return self._importance_frame(gains, "the randomness of the trees")

    @names_its_arguments
    def tree(self, b: int) -> pd.DataFrame:
        """The nodes of tree `b`, counted from 0, in breadth-first order."""
        b = arguments.whole("b", b, 0, self._forest.settings.n_trees - 1)
        batch = next(batch for batch in self._forest.batches if b < batch.span.stop)

        def estimates(nodes: np.ndarray) -> dict[str, Any]:
            sums = batch.sums[nodes] if len(batch.sums) else batch.sums
            return self._reading.node_columns(batch.values[nodes], sums)

        return nodes_frame(batch.trees, b - batch.span.start, self._arrays.columns, estimates)

    @names_its_arguments
    def get_prediction(
        self,
        exog: Any = None,
        which: str | None = None,
        se: str = "jab",
        n_trees: int | None = None,
    ) -> Predicted:
        """Predictions with standard errors; without `exog`, out of bag for the sample.

        Parameters
        ----------
        exog : DataFrame or array_like, optional
        which : {"mean", "linear", "prob"}
            As in `predict`. The default is "mean", or "prob" with more than two classes.
        se : {"jab", "ij"}
            The jackknife-after-bootstrap, or the infinitesimal jackknife.
        n_trees : int, optional
            The trees to use. By default as many as the errors need are grown, and not kept.
        """
        arguments.one_of("se", se, METHODS)
        kinds = self._reading.interval_kinds
        which = arguments.one_of("which", which or next(iter(kinds)), kinds)
        outputs, link = kinds[which]
        forest, data, fitted = self._forest, self._data, self._forest.settings.n_trees
        count = (
            self._tree_count(se)
            if n_trees is None
            else TreeCount(arguments.whole("n_trees", n_trees, max(fitted, 2), 10**6), False)
        )
        if exog is None:
            x, rows, index = data.x, np.arange(data.n_rows), self._sample.index
            means, complete = self._fitted.copy(), np.ones(data.n_rows, bool)
            in_mean = sum(forest.map_leaves(lambda _, found: (found >= 0).sum(axis=0), data, True))
            n_fitted = np.where(in_mean, in_mean, np.nan)[:, None]
        else:
            (x, complete, index), rows = self._arrays.new_rows(exog), None
            means, n_fitted = on_all_rows(forest.predict(x), complete), np.array(fitted)
        variance = prediction_variance(forest, data, x, rows, outputs, se, count.n_trees)
        errors = np.sqrt(variance.positive + variance.between_trees / n_fitted)
        result = Predicted(
            self._reading.predict(means, index, which),
            on_all_rows(variance.raw, complete),
            se,
            *count,
            means[:, outputs],
            on_all_rows(errors, complete),
            link,
            self._sample.outcome.classes is not None and which != "linear",
            self._df,
        )
        if count.capped:
            warnings.warn(result.note, stacklevel=3)
        return result

    @names_its_arguments
    def summary(self, effects: bool = True, alpha: float = 0.05) -> "Summary":
        """The settings and the out-of-bag fit, over each variable's importance and effects."""
        from ..report import tables  # statsmodels is slow to import, and only this needs it

        facts, fit = self._facts()
        top = tables.facts_table(
            self._title,
            {"Dep. Variable": self._sample.outcome.name, **facts, **self._setting_facts()},
            {**self._sample_facts(), **fit, **self._sampling_facts()},
        )
        meaning = (
            f"the rise in a tree's OOB {self._reading.loss_name} when the variable is permuted"
        )
        if arguments.flag("effects", effects):
            header, rows, notes = self._effect_rows(alpha)
            notes.insert(
                0, f"OOB: out of bag. imp.: importance, {meaning}, relative to the largest."
            )
        else:
            header = ["", "importance", "std err", "relative"]
            rows = [
                [name, number(mean), number(se), fixed(relative)]
                for name, mean, se, relative in self._importance.itertuples()
            ]
            notes = [f"OOB: out of bag. Importance is {meaning}. {self._importance.attrs['note']}"]
        if n_unseen := int(np.isnan(self._fitted[:, 0]).sum()):
            notes.append(f"OOB figures leave out {n_unseen:,} rows that every tree drew.")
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
        found = importances.permutation_importance(self._forest, self._data, variables, score)
        return self._importance_frame(
            found, "the randomness of the trees and of the rows that test them"
        )

    def _importance_frame(self, found: importances.Importance, covers: str) -> pd.DataFrame:
        largest = found.mean.max() if found.mean.max() > 0 else np.nan
        columns = {"importance": found.mean, "se": found.se, "relative": found.mean / largest}
        frame = pd.DataFrame(columns, index=list(self._arrays.readers))
        frame.attrs["note"] = (
            f"Its standard error covers {covers}, but not refitting on a new sample."
        )
        return frame

    @cached_property
    def _summary_effects(self) -> Effects | None:
        """Those of every variable that has few enough levels to list."""
        columns = self._arrays.columns
        names = [
            name
            for name, readers in self._arrays.readers.items()
            if all(len(columns[j].levels or ()) <= _LISTED_LEVELS for j in readers)
        ]
        return self.get_margeff(variables=names) if names else None

    def _effect_rows(self, alpha: float) -> tuple[list[str], list[list[str]], list[str]]:
        effects = self._summary_effects
        header, cells = effects.table(alpha) if effects else ([], [])
        listed: dict[str, list[list[str]]] = {name: [] for name in self._arrays.readers}
        for name, label, row in (
            zip(effects.details.variable, effects.labels, cells, strict=True) if effects else ()
        ):
            listed[name].append([label, *row, ""])
        notes = effects.notes if effects else []
        if unlisted := [name for name, own in listed.items() if not own]:
            notes.append(
                f"For the effects of the many levels of {', '.join(unlisted)}, use get_margeff."
            )
        rows = []
        for name, own in listed.items():
            own = own or [[name, *[""] * len(header), ""]]
            own[0][-1] = fixed(self._importance.relative[name], 2)
            rows += own
        return ["", *header, "imp."], rows, notes

    def _tree_count(self, method: str) -> TreeCount:
        if method not in self._tree_counts:
            outputs = [response.output for response in self._reading.responses(self._data.y)]
            self._tree_counts[method] = count_trees(self._forest, self._data, outputs, method)
        return self._tree_counts[method]

    def _out_of_sample(self) -> ForestPredictions:
        return ForestPredictions(enough_trees(self._forest, self.nobs), self._data, out_of_bag=True)

    @property
    def _column_importance(self) -> np.ndarray:
        gains = importances.column_gains(
            enough_trees(self._forest, self.nobs), len(self._data.x)
        ).mean(axis=0)
        gains[self._data.n_splitting :] = np.inf
        return gains

    def _plug_in(
        self, rows: Data, causes: list[Cause], population: Population, jackknife: str
    ) -> Estimates:
        responses, n_trees = (
            self._reading.responses(self._data.y),
            self._tree_count(jackknife).n_trees,
        )
        if rows is self._data:  # an average over the sample is far less noisy than one prediction
            n_trees = max(self._forest.settings.n_trees, n_trees // 4)
        return plug_in(
            self._forest, self._data, rows, responses, causes, population, jackknife, n_trees
        )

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
