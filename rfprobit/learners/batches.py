"""Trees in batches, each a task for one thread, and the sum of their outputs."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..engine.prediction.outputs import add_predictions, prediction_room
from ..engine.prediction.walk import FEW_COLUMNS, is_complete
from ..engine.threads import in_order, spans, threads_worth
from ..engine.trees import Trees

# Work is counted in trees times rows.
_SMALL_BATCH = 30_000  # below this, Python's overhead shows
_LARGE_BATCH = 200_000  # above this, Ctrl-C would wait
WALK_NANOSECONDS = 15
_MAX_SPAN_ROWS = 16_384


class Batch(NamedTuple):
    span: slice  # the trees' places in the forest
    trees: Trees
    sums: np.ndarray  # of each node, if the target needs them
    values: np.ndarray


def batch_spans(n_trees: int, n_rows: int) -> list[slice]:
    """Batches do not depend on the threads, so neither do sums over them."""
    work = n_trees * n_rows
    wanted = max(min(work / _SMALL_BATCH, 16), 2 * work / _LARGE_BATCH)
    if wanted < 2:
        return spans(n_trees, 1 if 3 * work < _SMALL_BATCH else 2)
    return spans(n_trees, 2 ** int(np.log2(wanted)))


def summed_outputs(
    batches: Sequence[Batch],
    predictor: Callable[[np.ndarray, np.ndarray], Any],
    x: np.ndarray,
    n_outputs: int,
    n_jobs: int,
) -> np.ndarray:
    """The total output of the trees, for each row. `predictor` takes the nodes' values, and `x`."""
    n_rows, n_trees = x.shape[1], len(batches) * batches[0].trees.n_trees  # or about
    sums = np.zeros((n_rows, n_outputs))

    def add(span: slice) -> None:
        # A row's values lie together, unless they are too many for a walk to meet them again.
        part = np.asarray(x[:, span], order="F" if len(x) <= FEW_COLUMNS else "C")
        rest = part, sums[span], *prediction_room(part.shape[1], is_complete(part))
        for batch in batches:
            add_predictions(tuple(batch.trees), predictor(batch.values, part), *rest)

    n_threads = threads_worth(n_jobs, WALK_NANOSECONDS * n_trees * n_rows)
    n_rounds = -(-n_rows // (n_threads * _MAX_SPAN_ROWS))
    list(in_order(add, spans(n_rows, n_rounds * n_threads), n_threads, "Predictions"))
    return sums
