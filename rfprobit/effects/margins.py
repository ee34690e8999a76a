"""From a request to a table of estimates: effects, and the mean outcome along variables."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .. import arguments
from ..design import subgroup_labels
from ..errors import InputError
from ..frame import ModelFrame, with_columns
from ..inference.crossfit import CrossFit
from ..progress import counted
from .contrasts import FrameContrasts
from .debias import Debiaser
from .estimand import Estimand, Label, Population
from .estimate import Estimate
from .plugin import plug_in
from .request import Request
from .variables import UserVariable, as_typed, subgroups

_CURVE_POINTS, _SURFACE_POINTS = 20, 15
_LISTED_LEVELS = 30
DEBIASER, FIRST_DEBIASER = "riesz regression", "spline dictionary"  # as saved files name them


class EffectTable(NamedTuple):
    """The estimate is by name, point, subgroup and class, and the labels by name and point."""

    estimate: Estimate
    labels: Sequence[Label]
    levels: Sequence[tuple[Hashable, Sequence[Any]]] = ()  # of the points, and of the subgroups
    n_points: int = 1  # combinations of the values at which variables are held
    logs: bool = False  # whether it holds the logarithms of the effects
    debiaser: str = DEBIASER
    notes: Sequence[str] = ()

    def row_index(self, frame: ModelFrame, first: pd.Index | None = None) -> pd.Index:
        """`first` stands for the labels' names."""
        if first is None:
            first = pd.Index([label.name for label in self.labels[:: self.n_points]])
        levels = [*self.levels]
        levels += [(frame.outcome.name, list(frame.classes))] * (len(frame.classes) > 2)
        if not levels:
            return first
        names, values = zip(*levels, strict=True)
        return pd.MultiIndex.from_product([first, *values], names=[first.name, *names])


def listed_variables(frame: ModelFrame) -> list[str]:
    """Those with few enough levels for a summary to list."""
    return [
        name
        for name, readers in frame.readers.items()
        if all(len(frame.columns[j].levels or ()) <= _LISTED_LEVELS for j in readers)
    ]


class Margins:
    def __init__(self, fit: CrossFit) -> None:
        self._fit, self._frame = fit, fit.frame

    @cached_property
    def debiaser(self) -> Debiaser:
        return Debiaser(self._fit)

    def __reduce__(self) -> tuple[Any, ...]:
        return Margins, (self._fit,)  # the debiaser is large, and is made again when it is needed

    def variable(self, name: str) -> UserVariable:
        return UserVariable.of(self._frame, self._frame.sample.frame, name)

    def effects(self, request: Request) -> EffectTable:
        maker = FrameContrasts(self._frame, self._fit.population, request.at)
        makers = list(map(maker.holding, request.points))
        names = list(request.variables or self._frame.readers)
        steps = request.step
        for name in request.contrasts:
            maker.variable(name)
        for name in steps if isinstance(steps, Mapping) else ():
            if maker.variable(name).discrete or name in request.contrasts:
                raise InputError(
                    f"step does not apply to {name!r}, whose effect is a discrete change."
                )
        steps = steps if isinstance(steps, Mapping) else dict.fromkeys(names, steps)
        if request.is_ratio:
            return self._ratios(makers, names, request)
        estimands = []
        for name in names:
            given = name, request.contrasts.get(name), steps.get(name), request.per_log
            by_point = [one.effects(*given) for one in makers]
            estimands += [estimand for own in zip(*by_point, strict=True) for estimand in own]
        return self._table(makers[0], estimands, request, total=0.0)

    def _ratios(
        self, makers: list[FrameContrasts], names: list[str], request: Request
    ) -> EffectTable:
        of_odds = request.method == "oddsratio"
        if of_odds and not self._frame.classes:
            raise InputError('A number has no odds. Use method="ratio".')
        changes = {name: makers[0].changes(name, request.contrasts.get(name)) for name in names}
        slopes = [name for name, labels in changes.items() if not labels]
        if slopes == names or (slopes and request.variables):
            raise InputError(
                f"A ratio is for a discrete change, and {slopes[0]!r} has a slope. Give two of "
                f"its values, as in contrasts={{{slopes[0]!r}: (x0, x1)}}."
            )
        labels = [label for own in changes.values() for label in own]
        means = [mean for label in labels for one in makers for mean in one.both_means(label)]
        table = self._table(makers[0], means, request, total=1.0)
        estimate = table.estimate.log_ratios(len(table.estimate.values) // len(means), of_odds)
        notes = ["Tests are of a ratio of 1. They and the intervals use logarithms."]
        notes += [f"A ratio for {', '.join(slopes)} needs two values in contrasts."] * bool(slopes)
        return table._replace(estimate=estimate, labels=table.labels[::2], logs=True, notes=notes)

    def curve(self, name: str, grid: Any, request: Request) -> tuple[EffectTable, pd.Index]:
        """The mean outcome at each value of the grid, and those values."""
        maker = FrameContrasts(self._frame, self._fit.population)
        grid = self._grid(maker.variable(name), grid, _CURVE_POINTS)
        estimands = [maker.level(name, value) for value in grid]
        return self._table(maker, estimands, request, total=1.0), grid

    def surface(self, names: Sequence[str], grid: Any, rows: np.ndarray) -> pd.DataFrame:
        """The mean prediction for `rows`, at each pair of values of two variables."""
        fit, frame, n_classes = self._fit, self._frame, len(self._frame.classes)
        for name in grid if isinstance(grid, Mapping) else ():
            arguments.one_of("A key of grid", name, names)
        if not isinstance(grid, Mapping) and np.ndim(grid):
            allowed = "a number of points, or a dict of values by variable"
            raise arguments.refuse("grid", grid, allowed)
        grid = grid if isinstance(grid, Mapping) else dict.fromkeys(names, grid)
        grids = [self._grid(self.variable(n), grid.get(n), _SURFACE_POINTS) for n in names]
        variables, x = frame.sample.frame.iloc[rows], fit.data.x.take(rows, axis=1)
        means, found = fit.family.predictions["prob" if n_classes > 2 else "mean"], []
        for values in counted(product(*grids), "Surface", len(grids[0]) * len(grids[1])):
            columns = frame.columns_under(variables, dict(zip(names, values, strict=True)))
            outputs = fit.learner.predict(with_columns(x, columns))
            found.append(np.average(means(outputs), axis=0, weights=fit.population.weights[rows]))
        grids += [pd.Index(frame.classes, name=frame.outcome.name)] if n_classes > 2 else []
        return pd.DataFrame({"predicted": np.ravel(found)}, pd.MultiIndex.from_product(grids))

    def _grid(self, variable: UserVariable, grid: Any, usual_size: int) -> pd.Index:
        if grid is None or np.ndim(grid) == 0:
            size = usual_size if grid is None else arguments.whole("grid", grid, 2)
            grid = variable.grid(size, self._fit.population.weights)
        values = arguments.candidates("grid", grid, lambda value: variable.place(value)[0])
        return as_typed(pd.Index(values, name=variable.name))

    def _table(
        self, maker: FrameContrasts, estimands: Sequence[Estimand], request: Request, total: float
    ) -> EffectTable:
        """`total` is what the estimates for all classes sum to."""
        levels: list[tuple[Hashable, Sequence[Any]]] = [*request.listed]
        masks = [np.ones(maker.n_rows, bool)]
        if (by := request.by) is not None:
            groups = self._subgroups(by)
            name = by if isinstance(by, str) else getattr(by, "name", None) or "group"
            levels, masks = [*levels, (name, list(groups))], list(groups.values())
        population = Population(masks, request.log, request.trim)
        if request.errors:
            estimate = plug_in(self._fit, maker.rows(), estimands, population, request.errors)
        else:
            estimate = self.debiaser.estimate(estimands, population)
            if (n_classes := len(self._frame.classes)) > 2 and not request.log:
                estimate = estimate.summing_to(n_classes, total)
        labels = [estimand.label for estimand in estimands]
        reasons = {name: maker.problem(name) for name in {label.variable for label in labels}}
        size = len(estimate.values) // len(labels)
        problems = [
            reasons[labels[k // size].variable] or p for k, p in enumerate(estimate.problems)
        ]
        return EffectTable(
            replace(estimate, problems=problems), labels, levels, len(request.points)
        )

    def _subgroups(self, by: Any) -> dict[Any, np.ndarray]:
        sample = self._frame.sample
        if isinstance(by, str) and by not in self._frame.readers:
            raise arguments.refuse(
                "by", by, "a variable of the model, or a label for each row such as data['name']"
            )
        return subgroups(sample.frame[by] if isinstance(by, str) else subgroup_labels(by, sample))
