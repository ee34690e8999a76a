"""From the user's variables and options to the estimands that define their effects."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sized
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from .. import arguments
from ..errors import InputError
from ..frame import Columns, ModelFrame
from ..learners.data import Data
from ..report.numbers import show
from .dummies import find_rivals
from .estimand import Counterfactual, Estimand, Label, Treatment
from .variables import UserVariable

_MOST_SLOPE = 1e140  # beyond this, or its inverse, a float cannot hold a slope's variance


class Contrasts(ABC):
    """Makes estimands for the rows of a sample or, unless `at` is "overall", for one point.

    A subclass says how its model reads the variables, so effects mean the same for every model.
    """

    def __init__(
        self,
        sample: pd.DataFrame,
        y: np.ndarray,
        weights: np.ndarray,
        at: str,
        clusters: np.ndarray | None = None,
    ) -> None:
        self.at_point, self.n_rows = at != "overall", len(y) if at == "overall" else 1
        self._sample, self._clusters, self._y_range = sample, clusters, np.ptp(y) or 1
        # These are shared with the copies that `holding` makes.
        self._variables: dict[str, UserVariable] = {}
        self._treatments: dict[str, Treatment] = {}
        self._rivals: dict[str, list[str]] = {}
        self.held = {n: self.variable(n).typical(at, weights) for n in sample if self.at_point}

    @abstractmethod
    def _read(self, name: str) -> UserVariable: ...

    @abstractmethod
    def _columns(self, changed: Mapping[str, Any]) -> Columns:
        """The model's columns that change, once some variables have these values."""

    def holding(self, values: Mapping[str, Any]) -> Self:
        """The same, with variables held at `values`. A dummy held at 1 puts its rivals at 0."""
        other, values = copy(self), {n: self.variable(n).place(v)[0] for n, v in values.items()}
        for name, value in values.items():
            if self.rivals(name) and value == 1:
                other.held = other.held | self._rivals_at_zero(name)
        other.held = other.held | values
        return other

    def variable(self, name: str) -> UserVariable:
        if name not in self._variables:
            self._variables[name] = self._read(name)
        return self._variables[name]

    def rivals(self, name: str) -> list[str]:
        """The dummies that mark other groups than this one does, and so are never 1 with it."""
        if name not in self._rivals and self.variable(name).is_dummy:
            few = self._sample.head(1000).nunique() <= 2  # which spares reading most others
            dummies = [v for v in map(self.variable, few.index[few]) if v.is_dummy]
            found = find_rivals(np.array([v.places for v in dummies]), self._clusters)
            for dummy, rivals in zip(dummies, found, strict=True):
                self._rivals[dummy.name] = [dummies[k].name for k in rivals]
        return self._rivals.get(name, [])

    def problem(self, name: str) -> str:
        """Why no model could identify the variable's effects, if that is so."""
        complete = self.rivals(name) and not (self._groups(name) == 0).any()
        return "a complete set of dummies has no base group; leave one out" if complete else ""

    def treatment(self, name: str) -> Treatment:
        if name not in self._treatments:
            places, discrete = self._groups(name), self.variable(name).discrete
            if self.problem(name):  # every level must have rows, though the estimate is dropped
                places = self.variable(name).places
            places = np.fmin.reduce(places)[None] if self.at_point else places  # NaN if never seen
            columns = {j for one in (name, *self.rivals(name)) for j in self.variable(one).columns}
            self._treatments[name] = Treatment(name, sorted(columns), places, discrete)
        return self._treatments[name]

    def _groups(self, name: str) -> np.ndarray:
        """Each row's number or level. A dummy has the level 2 where one of its rivals is 1."""
        places = self.variable(name).places
        for rival in self.rivals(name):
            places[(self.variable(rival).positions == 1) & (places == 0)] = 2
        return places

    def _rivals_at_zero(self, name: str) -> dict[str, Any]:
        return {rival: self.variable(rival).distinct[0] for rival in self.rivals(name)}

    def _columns_at(self, name: str, values: Any) -> Columns:
        return self._columns(self.held | self._rivals_at_zero(name) | {name: values})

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
        others, remark = "", ""
        if rivals := self.rivals(name):
            others = f", with {', '.join(rivals) if len(rivals) < 4 else 'its rivals'} at 0"
            names = ", ".join(one for one in self._sample if one in (name, *rivals))
            remark = f"{names} are exclusive: each is compared with the rows that are in none."
        return [
            Label(label, name, f"{show(a)} to {show(b)}{others}", (a, b), remark=remark)
            for label, (a, b) in pairs.items()
        ]

    def effects(
        self, name: str, contrast: Any = None, step: Any = None, per_log: bool = False
    ) -> list[Estimand]:
        """Those of one variable. `per_log` takes a slope in the variable's logarithm."""
        changes = list(map(self.change, self.changes(name, contrast)))
        return changes or [self.slope(self.variable(name), step, per_log)]

    def set_to(self, name: str, value: Any, factor: float = 1.0) -> Counterfactual:
        value, place = self.variable(name).place(value)
        return Counterfactual(place, partial(self._columns_at, name, value), factor)

    def level(self, name: str, value: Any) -> Estimand:
        """The mean outcome if every row had the value."""
        label = Label(str(value), name, f"at {show(value)}")
        return Estimand(label, self.treatment(name), [self.set_to(name, value)])

    def change(self, label: Label) -> Estimand:
        name, (before, after) = label.variable, label.ends
        both = [self.set_to(name, after), self.set_to(name, before, -1.0)]
        return Estimand(label, self.treatment(name), both)

    def both_means(self, label: Label) -> list[Estimand]:
        """The mean outcome before and after a change. Both name both ends, to share their rows."""
        name, treatment = label.variable, self.treatment(label.variable)
        return [
            Estimand(label, treatment, list(map(partial(self.set_to, name), label.ends, factors)))
            for factors in ((1.0, 0.0), (0.0, 1.0))
        ]

    def slope(self, variable: UserVariable, step: Any, per_log: bool) -> Estimand:
        """Between the observed values that lie `step` either side of each row's own."""
        numbers = self.numbers(variable)
        if step is None:
            ends = variable.window(numbers, variable.usual_steps(numbers, per_log))
            ends = variable.past_sparse_values(numbers, *ends)
        else:
            ends = variable.window(
                numbers, arguments.real("step", step, lambda v: v > 0, "above 0")
            )
        low, high = ((variable.numbers[end], variable.distinct.array.take(end)) for end in ends)
        slope = self.slope_between(variable, low, high, per_log)
        counts = np.bincount(variable.positions + 1)[1:]
        if variable.name in self.held or (share := counts.max() / counts.sum()) <= 0.5:
            return slope
        row = np.argmax(variable.positions == counts.argmax())
        start, stop = (_short(variable.distinct[end[row]]) for end in ends)
        remark = (
            f"{variable.name} is {_short(variable.distinct[counts.argmax()])} in {share:.0%} of "
            f"the rows. Their slope is the change from {start} to {stop}, for each unit."
        )
        change = f"slope, mostly {start} to {stop}"
        return slope._replace(label=slope.label._replace(change=change, remark=remark))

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
            Counterfactual(numbers, partial(self._columns_at, name, values), sign * factor)
            for (numbers, values), sign in ((high, 1), (low, -1))
        ]
        return Estimand(Label(name, name, f"slope, step +/-{step:.3g}", step=step), treatment, both)


def _short(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else show(value)


class FrameContrasts(Contrasts):
    """For this package's models."""

    def __init__(self, frame: ModelFrame, population: Data, at: str = "overall") -> None:
        self._frame, self._population = frame, population
        given = population.y, population.weights, at, population.sampling.clusters
        super().__init__(frame.sample.frame, *given)

    def holding(self, values: Mapping[str, Any]) -> Self:
        other = super().holding(values)
        for name, value in other.held.items():
            variable = self.variable(name)
            place = variable.place(value)[1]
            if not variable.discrete and not variable.numbers[0] <= place <= variable.numbers[-1]:
                low, high = map(show, variable.distinct[[0, -1]])
                raise InputError(
                    f"{name} cannot be held at {show(value)}: the data run from {low} to {high}."
                )
        return other

    @property
    def _point(self) -> pd.DataFrame:
        return pd.DataFrame({name: [value] for name, value in self.held.items()})

    def rows(self) -> Data:
        """The sample or the point, as a learner sees it."""
        if not self.at_point:
            return self._population
        x = self._frame.evaluate(self._point, range(len(self._frame.columns)))
        return Data.of(x, np.zeros(1), self._population.n_levels)

    def _read(self, name: str) -> UserVariable:
        return UserVariable.of(self._frame, self._sample, name)

    def _columns(self, changed: Mapping[str, Any]) -> Columns:
        return self._frame.columns_under(self._point if self.at_point else self._sample, changed)
