"""From a request to a table of estimates: effects, and the mean outcome along variables."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .. import arguments
from ..design import subgroup_labels
from ..engine.threads import serial_blas
from ..errors import InputError
from ..frame import ModelFrame, with_columns
from ..inference.crossfit import CrossFit
from .contrasts import FrameContrasts
from .debias import Debiaser
from .estimand import Estimand, Label, Population
from .estimate import Estimate
from .plugin import plug_in
from .request import Request
from .variables import UserVariable, as_typed, subgroups

_CURVE_POINTS, _SURFACE_POINTS = 20, 15
_LISTED_LEVELS = 30


class EffectTable(NamedTuple):
    """The estimate has an entry for each label, then each of `levels`, and then each class."""

    estimate: Estimate
    labels: Sequence[Label]
    levels: Mapping[Hashable, Sequence[Any]] = {}  # such as the subgroups, by their variable

    def row_index(self, frame: ModelFrame, first: pd.Index | None = None) -> pd.Index:
        """`first` stands for the labels' names."""
        first = pd.Index([label.name for label in self.labels]) if first is None else first
        levels = [*self.levels.items()]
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
        maker = FrameContrasts(self._frame, self._fit.population, request.at, request.atexog)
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
        estimands = [
            estimand
            for name in names
            for estimand in maker.effects(
                name, request.contrasts.get(name), steps.get(name), request.per_log
            )
        ]
        return self._table(maker, estimands, request, total=0.0)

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
        for values in product(*grids):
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
        levels, masks = {}, [np.ones(maker.n_rows, bool)]
        if (by := request.by) is not None:
            groups = self._subgroups(by)
            name = by if isinstance(by, str) else getattr(by, "name", None) or "group"
            levels, masks = {name: list(groups)}, list(groups.values())
        population = Population(masks, request.log, request.trim)
        if request.errors:
            estimate = plug_in(self._fit, maker.rows(), estimands, population, request.errors)
        else:
            with serial_blas():
                estimate = self.debiaser.estimate(estimands, population)
            if (n_classes := len(self._frame.classes)) > 2 and not request.log:
                estimate = estimate.summing_to(n_classes, total)
        return EffectTable(estimate, [estimand.label for estimand in estimands], levels)

    def _subgroups(self, by: Any) -> dict[Any, np.ndarray]:
        sample = self._frame.sample
        if isinstance(by, str) and by not in self._frame.readers:
            raise arguments.refuse(
                "by", by, "a variable of the model, or a label for each row such as data['name']"
            )
        return subgroups(sample.frame[by] if isinstance(by, str) else subgroup_labels(by, sample))
