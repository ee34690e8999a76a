"""Cross-fitting by a forest's own resamples: a row is predicted by the trees that left it out."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from .. import arguments
from ..frame import ModelFrame
from ..learners.data import Data
from ..learners.forest.forest import Forest
from .crossfit import CrossFit, Importance, PredictionErrors, Term
from .forest_errors import TreeCount, count_trees, effects_covariance, prediction_variance
from .forest_predictions import ForestPredictions
from .importance import permutation_importance
from .jackknife import METHODS


class OutOfBag(CrossFit):
    held_out_name = "OOB", "out of bag"
    error_methods = METHODS
    learner: Forest

    def __init__(self, frame: ModelFrame, forest: Forest) -> None:
        super().__init__(frame, forest.target.family, forest)
        self._tree_counts: dict[str, TreeCount] = {}

    @cached_property
    def held_out(self) -> np.ndarray:
        return self.learner.out_of_bag(self.data)

    def held_out_predictions(self) -> ForestPredictions:
        return ForestPredictions(self._first_trees, self.data, out_of_bag=True)

    def predictions(self, rows: Data) -> ForestPredictions:
        return ForestPredictions(self.learner, rows, out_of_bag=False)

    def permutation_importance(self, of_error: bool) -> Importance:
        target = self.learner.target
        score = target.error_score(self.data) if of_error else target.tree_score(self.data)
        return permutation_importance(self.learner, self.frame, score)

    def prediction_errors(
        self, x: np.ndarray | None, outputs: Sequence[int], method: str, n_trees: int | None
    ) -> PredictionErrors:
        forest, data, fitted = self.learner, self.data, self.learner.settings.n_trees
        if n_trees is None:
            count = self._tree_count(method)
        else:
            count = TreeCount(arguments.whole("n_trees", n_trees, max(fitted, 2), 10**6), False)
        rows, own = (data.x, np.arange(data.n_rows)) if x is None else (x, None)
        variance = prediction_variance(forest, data, rows, own, outputs, method, count.n_trees)
        in_mean = forest.trees_left_out(data)[:, None] if x is None else fitted
        se = np.sqrt(variance.positive + variance.between_trees / in_mean)
        return PredictionErrors(se, variance.raw, data.sampling.df, *count)

    def covariance(
        self, rows: Data, terms: Sequence[Term], n_effects: int, method: str
    ) -> tuple[np.ndarray, float]:
        n_trees = self._tree_count(method).n_trees
        if rows.n_rows > 1:  # an average over the sample is far less noisy than one prediction
            n_trees = max(self.learner.settings.n_trees, n_trees // 4)
        given = self.data, rows, self._outputs, method, n_trees, terms, n_effects
        return effects_covariance(self.learner, *given), self.data.sampling.df

    @property
    def _outputs(self) -> list[int]:
        """Those on which effects are measured."""
        return [response.output for response in self.family.responses(self.data.y)]

    @property
    def _first_trees(self) -> Forest:
        """An average over many rows needs few trees, as their noise averages out too."""
        wanted, forest = max(100, 500_000 // self.data.n_rows), self.learner
        return replace(forest, batches=[b for b in forest.batches if b.span.start < wanted])

    def _tree_count(self, method: str) -> TreeCount:
        if method not in self._tree_counts:
            self._tree_counts[method] = count_trees(self.learner, self.data, self._outputs, method)
        return self._tree_counts[method]
