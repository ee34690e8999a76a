"""A learner's outputs for given rows when some of their columns are changed."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ..engine.prediction.outputs import add_outputs
from ..engine.prediction.perturb import changed_leaves
from ..engine.prediction.walk import is_complete
from ..learners.batches import Batch
from ..learners.data import Data
from ..learners.forest.forest import Forest, mean_outputs
from .estimands import Columns


def with_columns(x: np.ndarray, columns: Columns) -> np.ndarray:
    changed = x.copy()
    for column, values in columns.items():
        changed[column] = values
    return changed


class PredictionsOf:
    """For any learner: it predicts the changed rows afresh."""

    def __init__(self, predict: Callable[[np.ndarray], np.ndarray], x: np.ndarray) -> None:
        self._predict, self._x = predict, x
        self.outputs = predict(x)

    def under(self, columns: Columns) -> np.ndarray:
        return self._predict(with_columns(self._x, columns))


class Changed:
    """Rows with some of their columns changed."""

    def __init__(self, data: Data, columns: Columns) -> None:
        self._x = with_columns(data.x, columns)
        complete = data.complete and all(map(is_complete, columns.values()))
        self._given = data.n_splitting, list(columns), complete

    def in_batch(
        self, forest: Forest, batch: Batch, leaves: np.ndarray
    ) -> tuple[object, np.ndarray]:
        """The batch's predictor, and the new leaves of rows that had `leaves`."""
        found = changed_leaves(batch.trees, self._x, *self._given, leaves)
        return forest.predictor(batch, self._x), found


class ForestPredictions:
    def __init__(self, forest: Forest, data: Data, out_of_bag: bool) -> None:
        self._forest, self._data = forest, data
        self._leaves = list(forest.map_leaves(lambda _, found: found, data, out_of_bag))
        self.outputs = self._mean(
            (forest.predictor(batch, data.x), leaves) for batch, leaves in self._batches()
        )

    def under(self, columns: Columns) -> np.ndarray:
        changed = Changed(self._data, columns)
        return self._mean(changed.in_batch(self._forest, *found) for found in self._batches())

    def _batches(self) -> Iterator[tuple[Batch, np.ndarray]]:
        return zip(self._forest.batches, self._leaves, strict=True)

    def _mean(self, found: Iterator[tuple[object, np.ndarray]]) -> np.ndarray:
        sums, n_trees = self._forest.empty_sums(self._data.n_rows)
        for predictor, leaves in found:
            add_outputs(predictor, leaves, sums, n_trees)
        return mean_outputs(sums, n_trees)


def enough_trees(forest: Forest, n_rows: int) -> Forest:
    """The first trees: an average over many rows needs few, as their noise averages out too."""
    wanted = max(100, 500_000 // n_rows)
    return replace(forest, batches=[batch for batch in forest.batches if batch.span.start < wanted])
