"""Choosing a forest's settings by out-of-bag loss: equation (12) of Zhang (2024).

Values that the user lists are compared on whole forests. Those left to "auto" are compared on
pilot forests, which costs less than a second fit or two.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from math import isnan
from operator import attrgetter
from typing import Any

import numpy as np

from ...engine.coding import Coded
from ..data import Data
from ..search import line_search
from .ahead import compiling_ahead
from .forest import Forest, Settings, allowed_columns, code_data, grow_forest
from .pilot import FEW_ROWS, Limits, Trial, run_pilot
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
    data: Data, search: Search, validation: Data | None, n_jobs: int, executor: Executor | None
) -> tuple[Forest, list[Trial]]:
    """The best forest, and the trials that chose it, if there was any choice."""
    with compiling_ahead(n_jobs):
        return _best_forest(data, search, validation, n_jobs, executor)


def _best_forest(
    data: Data, search: Search, validation: Data | None, n_jobs: int, executor: Executor | None
) -> tuple[Forest, list[Trial]]:
    coded = code_data(data, search.fixed["max_bins"], n_jobs)
    auto = {name for name in TUNABLE if isinstance(search.choices[name], str)}
    start = {"mtry": search.usual_mtry, "minsize": 2, "maxdepth": None, "maxnode": None}
    listed = [[start[name]] if name in auto else search.choices[name] for name in TUNABLE]
    candidates = list(product(search.targets, product(*listed)))
    trials: list[Trial] = []
    for target, values in candidates:
        settings = Settings(**search.fixed, **dict(zip(TUNABLE, values, strict=True)))
        pilots = _tune_auto(data, coded, target, settings, auto, validation, n_jobs)
        if pilots:
            settings, target, *_ = best_trial(pilots)
        forest = grow_forest(data, coded, target, settings, n_jobs, executor)
        forest = forest.with_target(target.calibrated(partial(forest.out_of_bag, data), data))
        if len(candidates) == 1:
            return forest, pilots
        trials.append(measure(forest, data, validation))
        if best_trial(trials) is trials[-1]:
            chosen = forest
    return chosen, trials


def measure(forest: Forest, data: Data, validation: Data | None) -> Trial:
    def loss(outputs: np.ndarray, rows: Data) -> float:
        return forest.target.family.mean_loss(outputs, rows.y, rows.weights)

    held_out = loss(forest.predict(validation.x), validation) if validation else None
    return Trial(forest.settings, forest.target, loss(forest.out_of_bag(data), data), held_out)


def best_trial(trials: Sequence[Trial]) -> Trial:
    return min(trials, key=lambda trial: np.inf if isnan(trial.oob_loss) else trial.oob_loss)


class _AutoSearch:
    """A walk through mtry and the target's variants. Each step is one pilot forest."""

    def __init__(
        self, pilot: Callable[..., list[Trial]], settings: Settings, limits: Limits
    ) -> None:
        self._pilot, self._settings, self._limits = pilot, settings, limits
        self.trials: list[Trial] = []
        self._hints: dict[tuple[int, Target], list[Trial]] = {}

    def visit(self, mtry: int, target: Target | None = None) -> Trial:
        """Try a point, by default with the best target so far, and return the best trial yet."""
        limits = self._limits
        if self.trials:
            best = best_trial(self.trials)
            target = target or best.target
            # Leaves far smaller than the best so far are slow to grow, and seldom win.
            sizes = [size for size in limits.minsize if 3 * size >= best.settings.minsize]
            limits = limits._replace(minsize=sizes)
        assert target is not None
        if (mtry, target) not in self._hints:
            found = self._pilot(target, replace(self._settings, mtry=mtry), limits)
            self._hints[mtry, target] = found
            self.trials += [trial for trial in found if trial.target == target]
        return best_trial(self.trials)

    def follow_hints(self, least_gain: float) -> None:
        """Move to the variant that looks best, for as long as its own trees bear that out."""
        while True:
            best = best_trial(self.trials)
            hint = best_trial(self._hints[best.settings.mtry, best.target])
            worthwhile = hint.oob_loss < (1 - least_gain) * best.oob_loss
            if not worthwhile or self.visit(best.settings.mtry, hint.target) is best:
                return


def _tune_auto(
    data: Data,
    coded: Coded,
    target: Target,
    settings: Settings,
    auto: set[str],
    validation: Data | None,
    n_jobs: int,
) -> list[Trial]:
    if not auto and len(target.variants()) == 1:
        return []
    ranges = _auto_limits(data, settings, len(target.variants()) > 1)._asdict()
    limits = Limits(*(ranges[k] if k in auto else [getattr(settings, k)] for k in Limits._fields))
    pilot = partial(run_pilot, data, coded, validation=validation, n_jobs=n_jobs)
    search = _AutoSearch(pilot, settings, limits)
    least_gain = max(2e-4, 3 / data.n_units)  # a smaller share of the loss is lost in the noise
    search.visit(settings.mtry, target)
    search.follow_hints(least_gain)
    if "mtry" in auto:
        start, most = settings.mtry, allowed_columns(data.n_splitting, settings.rsplitting)
        steps = _doublings(start, most), _halvings(start)
        line_search(search.visit, attrgetter("oob_loss"), start, *steps)
        search.follow_hints(least_gain)
    return search.trials


def _doublings(mtry: int, most: int) -> Iterator[int]:
    while mtry < most:
        yield (mtry := most if 2.5 * mtry >= most else 2 * mtry)


def _halvings(mtry: int) -> Iterator[int]:
    while mtry > 1:
        yield (mtry := (mtry + 1) // 2)


def _auto_limits(data: Data, settings: Settings, has_penalty: bool) -> Limits:
    n_draws = settings.rsampling * data.n_rows
    largest = n_draws / 4
    if has_penalty and n_draws < FEW_ROWS:
        # The loss is then too noisy to choose both, and the penalty is the gentler way to smooth.
        largest = max(10, largest * (n_draws / FEW_ROWS) ** 2)
    doublings = 2 ** np.arange(40)
    return Limits(
        minsize=[2, *(int(size) for size in 5 * doublings if size <= largest)],
        maxdepth=[2, 3, 4, 6, 8, 12, 16, None],
        maxnode=[*(int(size) for size in 4 * doublings[::2] if size < n_draws / 2), None],
    )
