"""What the results of every forest share."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from .. import arguments
from ..arguments import names_its_arguments
from ..engine.prediction.perturb import Score
from ..inference import importance as importances
from ..inference.counterfactual import ForestPredictions, enough_trees
from ..inference.estimands import Cause, Estimates, Population
from ..inference.forest_errors import (
    TreeCount,
    count_trees,
    effects_covariance,
    prediction_variance,
)
from ..inference.jackknife import METHODS
from ..inference.plugin import plug_in
from ..io.fields import Fields, Record
from ..io.forests import read_forest, write_forest
from ..learners.data import Data, mean_over_predicted
from ..learners.forest.forest import Forest
from ..learners.forest.pilot import Trial
from ..learners.forest.tuning import TUNABLE, best_trial, measure
from ..progress import long_call
from ..report.nodes import nodes_frame
from .arrays import on_all_rows
from .out_of_sample import OutOfSampleResults
from .prediction import Predicted
from .readings import Reading


class ForestResults(OutOfSampleResults):
    """A fitted forest. Whatever describes the estimation sample is out of bag."""

    _plug_in_errors = METHODS

    def __init__(
        self,
        model: Any,
        reading: Reading,
        forest: Forest,
        trials: Sequence[Trial],
        validation: Data | None,
    ) -> None:
        super().__init__(model, reading, forest)
        self._forest = forest
        self._tree_counts: dict[str, TreeCount] = {}
        self._trials = trials or ([measure(forest, self._data, validation)] if validation else [])

    @property
    def settings(self) -> dict[str, Any]:
        """The value used for each argument. Passed to `fit`, they give this forest again."""
        return asdict(self._forest.settings) | self._forest.target.settings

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
    @long_call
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
    @long_call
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
            self._forest, len(self._arrays.columns), self._arrays.variables()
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
    @long_call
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
        fitted = self._forest.settings.n_trees
        if n_trees is None:
            count = self._tree_count(se)
        else:
            count = TreeCount(arguments.whole("n_trees", n_trees, max(fitted, 2), 10**6), False)
        x, complete, index, means = self._predict(exog)
        given = self._forest, self._data, x, np.arange(self.nobs) if exog is None else None
        variance = prediction_variance(*given, outputs, se, count.n_trees)
        in_mean = self._forest.trees_left_out(self._data)[:, None] if exog is None else fitted
        errors = np.sqrt(variance.positive + variance.between_trees / in_mean)
        note = (
            f"Standard errors by the {METHODS[se]} on {count.n_trees:,} trees. Intervals are for "
            "the forest's expected prediction: they leave out its smoothing bias."
        )
        if count.capped:
            note += " The cap on trees was reached, so they are conservative."
            warnings.warn(note, stacklevel=4)
        is_probability = self._sample.outcome.classes is not None and which != "linear"
        spread = means[:, outputs], on_all_rows(errors, complete), link, is_probability, self._df
        predicted = self._reading.predict(means, index, which)
        return Predicted(predicted, note, on_all_rows(variance.raw, complete), *spread, *count)

    def __repr__(self) -> str:
        return self._describe(f"{self._forest.settings.n_trees:,} trees")

    def _write_fit(self) -> Record:
        return write_forest(self._forest, self._trials, self._sample.design.columns)

    @classmethod
    def _read_fit(cls, model: Any, reading: Reading, fields: Fields, n_jobs: int) -> Self:
        columns = model.arrays.sample.design.columns
        return cls(model, reading, *read_forest(fields, reading.target, columns, n_jobs), None)

    @cached_property
    def _fitted(self) -> np.ndarray:
        return self._forest.out_of_bag(self._data)

    @cached_property
    def _importance(self) -> pd.DataFrame:
        return self._permutation_importance(self._forest.target.tree_score(self._data))

    def _permutation_importance(self, score: Score) -> pd.DataFrame:
        variables = self._arrays.variables()
        found = importances.permutation_importance(self._forest, self._data, variables, score)
        return self._importance_frame(
            found, "the randomness of the trees and of the rows that test them"
        )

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
        self, rows: Data, causes: list[Cause], population: Population, method: str
    ) -> Estimates:
        forest, responses = self._forest, self._reading.responses(self._data.y)
        n_trees = self._tree_count(method).n_trees
        if rows.n_rows > 1:  # an average over the sample is far less noisy than one prediction
            n_trees = max(forest.settings.n_trees, n_trees // 4)
        outputs = [response.output for response in responses]
        covariance = partial(effects_covariance, forest, self._data, rows, outputs, method, n_trees)
        predictions = ForestPredictions(forest, rows, out_of_bag=False)
        return plug_in(predictions, covariance, rows, responses, causes, population)

    def _curves(self, data: Data, out_of_bag: bool) -> tuple[list[float], list[float]]:
        losses, errors = [], []
        for outputs in self._forest.running_means(data, out_of_bag):
            losses.append(mean_over_predicted(self._reading.family.losses, outputs, data))
            errors.append(self._reading.error(outputs, data))
        return losses, errors

    def _varies(self, name: str) -> bool:
        return self.tuning[name].nunique(dropna=False) > 1

    def _with_forest_facts(
        self, model: dict[str, str], fit: dict[str, str]
    ) -> tuple[dict[str, str], dict[str, str]]:
        """Adds the settings that matter, with those that tuning chose marked."""
        settings = self._forest.settings
        tuned = {
            name: str(value) + " (tuned)" * self._varies(name)
            for name in TUNABLE
            if (value := getattr(settings, name)) is not None or self._varies(name)
        }
        usual = {"minleaf": 1, "rsplitting": None, "max_bins": None}
        others = {name: f"{v:g}" for name in usual if (v := getattr(settings, name)) != usual[name]}
        sampling = "bootstrap" if settings.rsampling == 1 else f"{settings.rsampling:g} subsample"
        return model | tuned | others, fit | {
            "No. Trees": str(settings.n_trees),
            "Sampling": sampling,
        }
