"""Trees in batches, each a task for one thread, and the sum of their outputs."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..engine.outputs import add_predictions
from ..engine.threads import in_order, spans, threads_worth
from ..engine.trees import Trees
from ..engine.walk import is_complete, walkers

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
    predictor: Callable[[Batch, np.ndarray], Any],
    x: np.ndarray,
    n_outputs: int,
    n_jobs: int,
) -> np.ndarray:
    """The total output of the trees, for each row."""
    n_rows, n_trees = x.shape[1], sum(len(batch.trees.roots) - 1 for batch in batches)
    sums = np.zeros((n_rows, n_outputs))

    def add(span: slice) -> None:
        part, own_sums = np.ascontiguousarray(x[:, span]), sums[span]
        rows, at = np.arange(len(own_sums), dtype=np.uint32), np.empty(len(own_sums), np.int32)
        own = walkers(is_complete(part))
        for batch in batches:
            add_predictions(batch.trees, predictor(batch, part), part, own_sums, rows, at, own)

    n_threads = threads_worth(n_jobs, WALK_NANOSECONDS * n_trees * n_rows)
    n_rounds = -(-n_rows // (n_threads * _MAX_SPAN_ROWS))
    list(in_order(add, spans(n_rows, n_rounds * n_threads), n_threads, "Predictions"))
    return sums
