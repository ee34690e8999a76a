"""A forest, with the trials that tuned it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..design import Column
from ..engine.trees import Trees
from ..learners.batches import Batch
from ..learners.forest.forest import Forest, Settings, allowed_columns
from ..learners.forest.pilot import Trial
from ..learners.forest.target import Target
from .fields import Fields, Record
from .targets import read_node_values
from .trees import read_trees, write_trees

_TUNED = ("mtry", "minsize", "maxdepth", "maxnode")
_FIXED = ("minleaf", "rsampling", "rsplitting", "max_bins", "seed")


def write_forest(forest: Forest, trials: Sequence[Trial], columns: Sequence[Column]) -> Record:
    batches = forest.batches
    sums = np.concatenate([batch.sums for batch in batches]).astype(float)
    return {
        "settings": {name: getattr(forest.settings, name) for name in _TUNED + _FIXED},
        "trees": write_trees([batch.trees for batch in batches], columns),
        "values": np.concatenate([batch.values for batch in batches]),
        "outcome_counts": sums if forest.target.keeps_sums else None,
        "trials": [
            {name: getattr(trial.settings, name) for name in _TUNED}
            | trial.target.settings
            | {"oob_loss": trial.oob_loss, "validation_loss": trial.validation_loss}
            for trial in trials
        ],
    }


def read_forest(
    fields: Fields, target: Target, columns: Sequence[Column], n_jobs: int
) -> tuple[Forest, list[Trial]]:
    trees = read_trees(fields.part("trees"), columns)
    n_nodes = sum(len(batch.nodes) for batch in trees)
    sums = fields.finite("outcome_counts", n_nodes, 2) if target.keeps_sums else np.empty((0, 1))
    batches = as_batches(trees, sums, read_node_values(fields, target, n_nodes))
    settings = _read_settings(fields.part("settings"), batches[-1].span.stop, len(columns))
    trials = [_read_trial(one, settings, target) for one in fields.parts("trials")]
    return Forest(target, settings, batches, n_jobs), trials


def as_batches(trees: Sequence[Trees], sums: np.ndarray, values: np.ndarray) -> list[Batch]:
    """`values`, and `sums` unless it is empty, have an entry for each node of all `trees`."""
    ends = np.cumsum([len(own.nodes) for own in trees[:-1]], dtype=int)
    batches, n_trees = [], 0
    for own, *by_node in zip(trees, np.split(sums, ends), np.split(values, ends), strict=True):
        batches.append(Batch(slice(n_trees, n_trees := n_trees + own.n_trees), own, *by_node))
    return batches


def _read_settings(fields: Fields, n_trees: int, n_columns: int) -> Settings:
    """Standard errors grow more trees by these, so they must be fit for the grower."""
    tuned, least_share = _read_tuned(fields), np.finfo(float).tiny
    rsplitting = fields.real("rsplitting", least_share, 1) if "rsplitting" in fields else None
    fields.whole("mtry", 1, min(n_columns, allowed_columns(n_columns, rsplitting)))
    return Settings(
        n_trees=n_trees,
        minleaf=fields.whole("minleaf", 1),
        rsampling=fields.real("rsampling", least_share, 1),
        rsplitting=rsplitting,
        max_bins=fields.optional_whole("max_bins", 2),
        seed=fields.whole("seed", 0, np.inf),
        **tuned,
    )


def _read_tuned(fields: Fields) -> dict[str, Any]:
    return {
        "mtry": fields.whole("mtry", 1),
        "minsize": fields.whole("minsize", 1),
        "maxdepth": fields.optional_whole("maxdepth"),
        "maxnode": fields.optional_whole("maxnode", 1),
    }


def _read_trial(fields: Fields, settings: Settings, target: Any) -> Trial:
    return Trial(
        replace(settings, **_read_tuned(fields)),
        replace(target, **{name: fields.real(name) for name in target.settings}),
        fields.figure("oob_loss"),
        fields.figure("validation_loss") if "validation_loss" in fields else None,
    )
