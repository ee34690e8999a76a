"""A forest's outputs for given rows when some of their columns are changed."""

from collections.abc import Iterator

import numpy as np

from ..engine.prediction.outputs import add_outputs
from ..engine.prediction.perturb import changed_leaves
from ..engine.prediction.walk import is_complete
from ..frame import Columns, with_columns
from ..learners.batches import Batch
from ..learners.data import Data
from ..learners.forest.forest import Forest, mean_outputs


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
