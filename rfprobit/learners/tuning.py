"""Choosing a forest's settings by out-of-bag loss: equation (12) of Zhang (2024).

Values that the user lists are compared on whole forests. Those left to "auto" are compared on
pilot forests, which costs less than a second fit or two.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import isnan
from typing import Any

import numpy as np

from ..engine.coding import Coded, code_columns
from .data import Data
from .forest import Forest, Settings, grow_forest, mean_over_predicted
from .pilot import Limits, Trial, run_pilot
from .target import Target

AUTO = "auto"
TUNABLE = ("mtry", *Limits._fields)


@dataclass(frozen=True)
class Search:
    """What the user asked for."""

    fixed: Mapping[str, Any]  # the Settings that are never tuned
    choices: Mapping[str, Sequence[Any] | str]  # for each of TUNABLE, values or AUTO
    targets: Sequence[Target]
    usual_mtry: int  # where the search for mtry starts


def tune_and_grow(
    data: Data, search: Search, validation: Data | None, n_jobs: int
) -> tuple[Forest, list[Trial]]:
    """The best forest, and the trials that chose it, if there was any choice."""
    coded = code_columns(data.x, data.n_levels, search.fixed["max_bins"], n_jobs)
    auto = {name for name in TUNABLE if isinstance(search.choices[name], str)}
    start = {"mtry": search.usual_mtry, "minsize": 2, "maxdepth": None, "maxnode": None}
    listed = [[start[name]] if name in auto else search.choices[name] for name in TUNABLE]
    candidates = list(product(search.targets, product(*listed)))
    trials: list[Trial] = []
    for target, values in candidates:
        settings = Settings(**search.fixed, **dict(zip(TUNABLE, values, strict=True)))
        pilots = _tune_auto(data, coded, target, settings, auto, validation, n_jobs)
        if pilots:
            settings, target, *_ = _best(pilots)
        forest = grow_forest(data, coded, target, settings, n_jobs)
        if len(candidates) == 1:
            return forest, pilots
        trials.append(measure(forest, data, validation))
        if _best(trials) is trials[-1]:
            chosen = forest
    return chosen, trials


def measure(forest: Forest, data: Data, validation: Data | None) -> Trial:
    losses = forest.target.losses
    return Trial(
        forest.settings,
        forest.target,
        mean_over_predicted(losses, forest.out_of_bag(data), data),
        validation and mean_over_predicted(losses, forest.predict(validation), validation),
    )


def _best(trials: Sequence[Trial]) -> Trial:
    return min(trials, key=lambda trial: np.inf if isnan(trial.oob_loss) else trial.oob_loss)


def _tune_auto(
    data: Data,
    coded: Coded,
    target: Target,
    settings: Settings,
    auto: set[str],
    validation: Data | None,
    n_jobs: int,
) -> list[Trial]:
    variants = target.variants(data)
    if not auto and len(variants) == 1 and variants[0] == target:
        return []
    ranges = _auto_limits(data, settings)._asdict()
    limits = Limits(*(ranges[k] if k in auto else [getattr(settings, k)] for k in Limits._fields))
    trials: list[Trial] = []

    def improves(mtry: int) -> bool:
        grower, useful = variants[len(variants) // 2], limits
        if trials:  # start from what the last pilots learnt, and grow no deeper than can pay
            best = _best(trials)
            grower = best.target
            sizes = [size for size in limits.minsize if 4 * size >= best.settings.minsize]
            useful = limits._replace(minsize=sizes)
        tried = replace(settings, mtry=mtry)
        trials.extend(run_pilot(data, coded, grower, variants, tried, useful, validation, n_jobs))
        return _best(trials).settings.mtry == mtry

    improves(settings.mtry)
    if "mtry" in auto:
        _climb(improves, settings.mtry, len(data.x))
    return trials


def _climb(improves: Callable[[int], bool], start: int, most: int) -> None:
    """Double mtry while that helps; if it never does, halve it while that helps."""
    mtry = start
    while mtry < most and improves(higher := most if 2.5 * mtry >= most else 2 * mtry):
        mtry = higher
    if mtry == start:
        while mtry > 1 and improves(mtry := (mtry + 1) // 2):
            pass


def _auto_limits(data: Data, settings: Settings) -> Limits:
    n_draws = settings.rsampling * data.n_rows
    doublings = 2 ** np.arange(40)
    return Limits(
        minsize=[2, *(int(size) for size in 5 * doublings if size <= n_draws / 4)],
        maxdepth=[2, 3, 4, 6, 8, 12, 16, None],
        maxnode=[*(int(size) for size in 4 * doublings[::2] if size < n_draws / 2), None],
    )
