"""Scoring many settings at once from one small, deep pilot forest."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from ...engine.coding import Coded
from ...engine.growing.rules import as_limit
from ...engine.prediction.truncate import add_truncated_losses, stopping_nodes
from ...engine.prediction.walk import IN_BAG
from ...engine.threads import in_order, spans
from ..batches import Batch
from ..data import Data
from .forest import Forest, Settings, grow_forest
from .target import Target

FEW_ROWS = 400
_SPAN_ROWS = 2000


class Trial(NamedTuple):
    settings: Settings
    target: Target
    oob_loss: float
    validation_loss: float | None


class Limits(NamedTuple):
    """The values to try of the settings that only say where a tree stops."""

    minsize: Sequence[int]
    maxdepth: Sequence[int | None]
    maxnode: Sequence[int | None]


def pilot_size(n_trees: int, data: Data) -> int:
    """A seventh of the forest, or less where many rows keep the loss steady anyway."""
    if data.n_rows < FEW_ROWS:  # where trees cost little, and the loss is noisy enough already
        return max(8, min(n_trees, 150))
    return max(8, min(n_trees // 7, max(24, 200_000 // data.n_units)))


def run_pilot(
    data: Data,
    coded: Coded,
    target: Target,
    settings: Settings,
    limits: Limits,
    validation: Data | None,
    n_jobs: int,
) -> list[Trial]:
    """The loss that the whole forest would have, for each of the limits and each variant.

    The variants only revalue the leaves of `target`'s trees, so their losses are a rough guide.
    """
    variants = target.variants()
    deepest = replace(
        settings,
        n_trees=pilot_size(settings.n_trees, data),
        minsize=min(limits.minsize),
        maxdepth=max(limits.maxdepth, key=as_limit),
        # Which nodes fit in a budget depends on the other limits, so it is applied afterwards.
        maxnode=limits.maxnode[0] if all(len(values) == 1 for values in limits) else None,
    )
    pilot = grow_forest(data, coded, target, deepest, n_jobs, label="Tuning")
    stops = list(product(*limits))
    bounds = np.array([[as_limit(limit) for limit in stop] for stop in stops])
    n_wanted = settings.n_trees / deepest.n_trees
    oob = _losses(pilot, variants, bounds, n_wanted, data, out_of_bag=True)
    held_out = _losses(pilot, variants, bounds, n_wanted, validation, False) if validation else None
    trials = []
    for s, (minsize, maxdepth, maxnode) in enumerate(stops):
        tried = replace(settings, minsize=minsize, maxdepth=maxdepth, maxnode=maxnode)
        for v, variant in enumerate(variants):
            trials.append(
                Trial(tried, variant, oob[s][v], None if held_out is None else held_out[s][v])
            )
    return trials


def _losses(
    pilot: Forest,
    variants: Sequence[Target],
    bounds: np.ndarray,
    n_wanted: float,
    data: Data,
    out_of_bag: bool,
) -> list[list[float]]:
    # The batches are joined into one table of nodes, so that a row can visit every tree in turn.
    ends = np.cumsum([len(batch.values) for batch in pilot.batches])
    starts = dict(zip((batch.span.start for batch in pilot.batches), [0, *ends], strict=False))
    width = pilot.batches[0].values.shape[1]
    values = np.empty((ends[-1], len(variants), width))
    stops = np.empty((ends[-1], len(bounds)), np.uint32)
    leaves = np.empty((pilot.settings.n_trees, data.n_rows), np.int32)

    def join(batch: Batch, found: np.ndarray) -> None:
        start = int(starts[batch.span.start])
        nodes = slice(start, start + len(batch.values))
        for v, variant in enumerate(variants):
            same = variant == pilot.target
            values[nodes, v] = batch.values if same else variant.node_values(batch.sums)
        np.add(stopping_nodes(batch.trees, bounds), start, out=stops[nodes])
        np.add(found, start * (found != IN_BAG), out=leaves[batch.span], casting="unsafe")

    list(pilot.map_leaves(join, data, out_of_bag, 1.5, "Tuning"))
    score, weights = pilot.target.loss_score(data), data.weights
    predictor = score.predictor(values.reshape(len(values), -1), data.x)

    def total(rows: slice) -> tuple[np.ndarray, float]:
        nodes = np.empty((2, len(leaves)), np.uint32)
        totals = np.zeros((len(bounds), len(variants)))
        found = np.ascontiguousarray(leaves[:, rows])
        arguments = (stops, found, rows.start, weights, n_wanted, nodes, totals)
        return totals, add_truncated_losses(predictor, score.n_outputs, score.loss, *arguments)

    tasks = spans(data.n_rows, 2 * min(data.n_rows // _SPAN_ROWS, 32))
    totals, weight = zip(*in_order(total, tasks, pilot.threads_for(data.n_rows, 2)), strict=True)
    return (np.sum(totals, axis=0) / (sum(weight) or np.nan)).tolist()
