"""From the user's variables and options to the estimands that define their effects."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sized
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .. import arguments
from ..errors import InputError
from ..frame import Columns, ModelFrame
from ..learners.data import Data
from ..report.numbers import show
from .estimand import Counterfactual, Estimand, Label, Treatment
from .variables import UserVariable

_MOST_SLOPE = 1e140  # beyond this, or its inverse, a float cannot hold a slope's variance


class Contrasts(ABC):
    """Makes estimands for the rows of a sample or, unless `at` is "overall", for one point.

    A subclass says how its model reads the variables, so effects mean the same for every model.
    """

    def __init__(
        self, names: Iterable[str], y: np.ndarray, weights: np.ndarray, at: str, atexog: Any
    ) -> None:
        self.at_point, self.n_rows = at != "overall", len(y) if at == "overall" else 1
        self._y_range = np.ptp(y) or 1
        self._variables: dict[str, UserVariable] = {}
        self._treatments: dict[str, Treatment] = {}
        self.held = {
            name: self.variable(name).typical(at, weights) for name in names if self.at_point
        }
        self.held |= {name: self.variable(name).place(v)[0] for name, v in atexog.items()}

    @abstractmethod
    def _read(self, name: str) -> UserVariable: ...

    @abstractmethod
    def _columns(self, name: str, values: Any) -> Columns:
        """The model's columns that change, once the variable has `values` and others are held."""

    def variable(self, name: str) -> UserVariable:
        if name not in self._variables:
            self._variables[name] = self._read(name)
        return self._variables[name]

    def treatment(self, name: str) -> Treatment:
        if name not in self._treatments:
            variable = self.variable(name)
            places = [variable.place(self.held[name])[1]] if self.at_point else variable.places
            given = variable.columns, np.asarray(places, float), variable.discrete
            self._treatments[name] = Treatment(name, *given)
        return self._treatments[name]

    def changes(self, name: str, contrast: Any = None) -> list[Label]:
        """A variable's discrete changes; none if its effect is a slope."""
        distinct = (variable := self.variable(name)).distinct
        pairs: dict[str, Any] = {}
        if contrast is not None:
            if isinstance(contrast, str) or not isinstance(contrast, Sized) or len(contrast) != 2:
                raise arguments.refuse(f"contrasts[{name!r}]", contrast, "a pair (x0, x1)")
            pairs[name] = np.array(contrast, object)
        elif variable.categorical and len(distinct) > 1:
            pairs = {f"{name}[T.{show(v).strip()}]": (distinct[0], v) for v in distinct[1:]}
        elif variable.discrete:
            pairs[name] = (np.nan, np.nan) if distinct.empty else distinct[[0, -1]]
        return [Label(k, name, f"{show(a)} to {show(b)}", (a, b)) for k, (a, b) in pairs.items()]

    def effects(
        self, name: str, contrast: Any = None, step: Any = None, per_log: bool = False
    ) -> list[Estimand]:
        """Those of one variable. `per_log` takes a slope in the variable's logarithm."""
        changes = list(map(self.change, self.changes(name, contrast)))
        return changes or [self.slope(self.variable(name), step, per_log)]

    def set_to(self, name: str, value: Any, factor: float = 1.0) -> Counterfactual:
        value, place = self.variable(name).place(value)
        return Counterfactual(place, partial(self._columns, name, value), factor)

    def level(self, name: str, value: Any) -> Estimand:
        """The mean outcome if every row had the value."""
        label = Label(str(value), name, f"at {show(value)}")
        return Estimand(label, self.treatment(name), [self.set_to(name, value)])

    def change(self, label: Label) -> Estimand:
        name, (before, after) = label.variable, label.ends
        both = [self.set_to(name, after), self.set_to(name, before, -1.0)]
        return Estimand(label, self.treatment(name), both)

    def slope(self, variable: UserVariable, step: Any, per_log: bool) -> Estimand:
        """Between the observed values that lie `step` either side of each row's own."""
        if step is None:
            step = variable.usual_step()
        else:
            step = arguments.real("step", step, lambda v: v > 0, "above 0")
        ends = variable.window(self.numbers(variable), step)
        low, high = ((variable.numbers[end], variable.distinct.array.take(end)) for end in ends)
        return self.slope_between(variable, low, high, per_log)

    def numbers(self, variable: UserVariable) -> np.ndarray:
        """The variable's number in each row, or that at which it is held."""
        if variable.name not in self.held:
            return np.append(variable.numbers, np.nan)[variable.positions]
        return variable.as_numbers(pd.Index([self.held[variable.name]])).repeat(self.n_rows)

    @np.errstate(over="ignore")  # a slope on such a scale is left out, with its reason
    def slope_between(self, variable: UserVariable, low: Any, high: Any, per_log: bool) -> Estimand:
        """Each end is a pair: the rows' numbers there, and the same as the data hold them."""
        name, treatment = variable.name, self.treatment(variable.name)
        if per_log and variable.is_time:
            raise InputError(f"{name!r} holds dates or durations, which have no elasticity.")
        observed, widths = ~np.isnan(treatment.values), high[0] - low[0]
        step = float(np.median(widths[observed])) / 2
        size = widths if per_log else widths / self._y_range
        widths[~(observed & (size > 1 / _MOST_SLOPE) & (size < _MOST_SLOPE))] = np.nan
        factor = (self.numbers(variable) + variable.origin if per_log else 1) / widths
        both = [
            Counterfactual(numbers, partial(self._columns, name, values), sign * factor)
            for (numbers, values), sign in ((high, 1), (low, -1))
        ]
        return Estimand(Label(name, name, f"slope, step +/-{step:.3g}", step=step), treatment, both)


class FrameContrasts(Contrasts):
    """For this package's models."""

    def __init__(
        self, frame: ModelFrame, population: Data, at: str = "overall", atexog: Any = None
    ) -> None:
        self._frame, self._population, self._sample = frame, population, frame.sample.frame
        super().__init__(frame.readers, population.y, population.weights, at, atexog or {})
        for name, value in self.held.items():
            variable = self.variable(name)
            place = variable.place(value)[1]
            if not variable.discrete and not variable.numbers[0] <= place <= variable.numbers[-1]:
                low, high = map(show, variable.distinct[[0, -1]])
                raise InputError(
                    f"{name} cannot be held at {show(value)}: the data run from {low} to {high}."
                )
        self._point = pd.DataFrame({name: [value] for name, value in self.held.items()})

    def rows(self) -> Data:
        """The sample or the point, as a learner sees it."""
        if not self.at_point:
            return self._population
        x = self._frame.evaluate(self._point, range(len(self._frame.columns)))
        return Data.of(x, np.zeros(1), self._population.n_levels)

    def _read(self, name: str) -> UserVariable:
        return UserVariable.of(self._frame, self._sample, name)

    def _columns(self, name: str, values: Any) -> Columns:
        if self.at_point:
            return self._frame.columns_under(self._point, {name: values})
        return self._frame.columns_under(self._sample, self.held | {name: values})
