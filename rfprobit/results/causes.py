"""From the user's variables and options to the comparisons that define their effects."""

from collections.abc import Hashable, Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .. import arguments
from ..design.values import is_huge
from ..errors import InputError
from ..inference.estimands import Cause, Columns, Comparison, Setting
from ..learners.data import Data
from ..report.numbers import show
from .arrays import Arrays

STEP = 0.125  # either way, in units of the variable's spread
_MOST_SLOPE = 1e140  # beyond this, or its inverse, a float cannot hold a slope's variance
_DAY = pd.Timedelta(days=1)


@dataclass(frozen=True, eq=False)
class UserVariable:
    """A variable's distinct values in order, and each row's position among them, or -1."""

    name: str
    distinct: pd.Index
    positions: np.ndarray
    categorical: bool

    @classmethod
    def of(cls, arrays: Arrays, frame: pd.DataFrame, name: str) -> "UserVariable":
        if name not in arrays.readers:
            raise arguments.refuse(
                "A variable", name, f"one of the model's: {', '.join(arrays.readers)}"
            )
        values = frame[name]
        for j in arrays.readers[name]:
            column = arrays.columns[j]
            if column.is_variable and column.levels is not None:
                positions = np.nan_to_num(arrays.data.x[j], nan=-1).astype(np.int64)
                return cls(name, pd.Index(column.levels), positions, True)
        positions, distinct = pd.factorize(values, sort=True)
        return cls(name, pd.Index(distinct), positions, values.dtype.kind not in "fiubmM")

    @property
    def discrete(self) -> bool:
        return self.categorical or len(self.distinct) <= 2

    @cached_property
    def origin(self) -> int:
        """What is taken off integers that are too large for a float to tell apart."""
        return int(self.distinct[0]) if is_huge(self.distinct) else 0

    @cached_property
    def numbers(self) -> np.ndarray:
        return self._as_numbers(self.distinct)

    @property
    def places(self) -> np.ndarray:
        """Each row's number or the position of its level, and NaN where it is missing."""
        own = np.arange(len(self.distinct)) if self.discrete else self.numbers
        return np.append(own, np.nan)[self.positions]

    def shares(self, weights: np.ndarray) -> np.ndarray:
        """Of each distinct value, among the rows that have one."""
        totals = np.bincount(self.positions + 1, weights)[1:]
        return totals / totals.sum()

    def _as_numbers(self, values: pd.Index) -> np.ndarray:
        """Dates and durations count in days, from the first."""
        if self.distinct.dtype.kind in "mM":
            return np.asarray((values - self.distinct[0]) / _DAY, np.float64)
        return np.asarray(
            values.astype(object) - self.origin if self.origin else values, np.float64
        )

    def place(self, value: Any) -> tuple[Any, float]:
        """A user's value: as the data hold it, and as a level's position or a number."""
        if self.distinct.empty:
            return np.nan, 0
        if self.discrete:
            places = {level: k for k, level in enumerate(self.distinct)}
            if isinstance(value, Hashable) and value in places:
                return self.distinct[places[value]], places[value]
            raise arguments.refuse(
                f"A value of {self.name}", value, f"one of {self.distinct.tolist()[:12]}"
            )
        if self.distinct.dtype.kind in "mM":
            try:
                moment = pd.Index([value]).astype(self.distinct.dtype)
            except (TypeError, ValueError):
                raise arguments.refuse(
                    f"A value of {self.name}", value, "a date or a duration"
                ) from None
            return moment[0], self._as_numbers(moment)[0]
        number = arguments.real(f"A value of {self.name}", value, lambda _: True, "a number")
        return (int(value), float(int(value) - self.origin)) if self.origin else (number, number)

    def usual_step(self) -> float:
        """From the quartiles, unless most rows share one value: outliers must not widen it."""
        positions = self.positions[self.positions >= 0]
        counts = np.bincount(positions)
        first, second = np.argsort(-counts, kind="stable")[:2]
        others = len(positions) - counts[first] - counts[second]
        if others < min(len(positions) / 10, counts[second]):  # nearly two values, so span them
            return abs(float(self.numbers[first]) - float(self.numbers[second]))
        power = np.frexp(np.abs(self.numbers).max())[1]  # taken out, so that nothing overflows
        numbers = np.ldexp(self.numbers[positions], -power)
        spread = np.subtract(*np.quantile(numbers, [0.75, 0.25])) / 1.349
        return float(np.ldexp(STEP * (min(spread, numbers.std()) or numbers.std()), power))

    def grid(self, size: int, weights: np.ndarray) -> pd.Index:
        """All the levels, or about `size` quantiles."""
        if self.distinct.empty:
            raise InputError(f"{self.name!r} is missing in every row of the sample.")
        if self.discrete or len(self.distinct) <= size:
            return self.distinct
        below = self.shares(weights).cumsum()
        return self.distinct[np.unique(np.searchsorted(below, np.linspace(0.025, 0.975, size)))]

    def window(self, numbers: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the nearest observed values at least `step` below and above.

        Ending on observed values keeps a window in range, and never narrower than their gaps.
        """
        reach, last = step * (1 - 1e-9), len(self.numbers) - 1
        low = (
            np.searchsorted(
                self.numbers, np.minimum(numbers - reach, np.nextafter(numbers, -np.inf)), "right"
            )
            - 1
        )
        high = np.searchsorted(
            self.numbers, np.maximum(numbers + reach, np.nextafter(numbers, np.inf))
        )
        return low.clip(0, last - 1), high.clip(1, last)


class Comparisons:
    """Makes comparisons for the rows of `frame`: the sample, or a single point."""

    def __init__(
        self, arrays: Arrays, population: Data, at: str, atexog: Mapping[str, Any] | None
    ) -> None:
        self._arrays, self._sample_frame = arrays, arrays.sample.frame
        self._population = population
        self._variables: dict[str, UserVariable] = {}
        if not isinstance(atexog or {}, Mapping):
            raise arguments.refuse("atexog", atexog, "a dict of values by variable")
        self._fixed = {name: self.variable(name).place(v) for name, v in (atexog or {}).items()}
        self.frame = self._sample_frame
        if at != "overall":
            self._fixed = {name: self._typical(name, at) for name in arrays.readers} | self._fixed
            self.frame = pd.DataFrame({name: [value] for name, (value, _) in self._fixed.items()})
        for name, (value, place) in self._fixed.items():
            variable = self.variable(name)
            if not variable.discrete and not variable.numbers[0] <= place <= variable.numbers[-1]:
                low, high = map(show, variable.distinct[[0, -1]])
                raise InputError(
                    f"{name} cannot be held at {show(value)}: the data run from {low} to {high}."
                )

    def variable(self, name: str) -> UserVariable:
        if name not in self._variables:
            self._variables[name] = UserVariable.of(self._arrays, self._sample_frame, name)
        return self._variables[name]

    def _typical(self, name: str, at: str) -> tuple[Any, float]:
        """A discrete variable takes its commonest value, as trees know no value in between."""
        variable = self.variable(name)
        if variable.distinct.empty:
            return variable.place(np.nan)
        shares = variable.shares(self._population.weights)
        if variable.discrete:
            return variable.place(variable.distinct[0 if at == "zero" else shares.argmax()])
        if at == "median":
            return variable.place(variable.distinct[np.searchsorted(shares.cumsum(), 0.5)])
        number = (
            np.clip(shares @ variable.numbers, *variable.numbers[[0, -1]]) if at == "mean" else 0.0
        )
        if variable.origin and at == "mean":
            return variable.place(variable.origin + round(number))
        if variable.distinct.dtype.kind in "mM":
            # In the variable's own unit, as nanoseconds reach back only to 1677.
            tick = pd.Timedelta(np.timedelta64(1, variable.distinct.unit))
            return variable.place(variable.distinct[0] + tick * round(number * (_DAY / tick)))
        return variable.place(number)

    def rows(self) -> Data:
        """The rows of `frame`, as a learner sees them."""
        data = self._population
        if self.frame is self._sample_frame:
            return data
        return Data.of(
            self._arrays.evaluate(self.frame, range(len(data.x))), np.zeros(1), data.n_levels
        )

    @np.errstate(over="ignore")  # a slope on such a scale is left out, with its reason
    def describe(
        self, name: str, contrast: Any, step: Any, times_value: bool
    ) -> list[tuple[dict[str, Any], Comparison]]:
        """The comparisons that make a variable's effects, each with its row of the table."""
        variable, row = self.variable(name), {"label": name, "variable": name, "step": np.nan}
        if contrast is not None:
            if isinstance(contrast, str) or not isinstance(contrast, Sized) or len(contrast) != 2:
                raise arguments.refuse(f"contrasts[{name!r}]", contrast, "a pair (x0, x1)")
            pairs = {name: tuple(np.array(contrast, object))}
        elif variable.categorical and len(variable.distinct) > 1:
            base, *others = variable.distinct
            pairs = {f"{name}[T.{show(level)}]": (base, level) for level in others}
        elif variable.distinct.empty:
            pairs = {name: (np.nan, np.nan)}
        elif variable.discrete:
            pairs = {name: tuple(variable.distinct[[0, -1]])}
        else:
            step = (
                variable.usual_step()
                if step is None
                else arguments.real("step", step, lambda v: v > 0, "above 0")
            )
            comparison = self.slope(name, step, times_value)
            widths = np.subtract(comparison[0].value, comparison[1].value)
            step = float(np.median(widths[~np.isnan(self._places(name))])) / 2
            return [(row | {"change": f"slope, step +/-{step:.3g}", "step": step}, comparison)]
        return [
            (
                row | {"label": label, "change": f"{show(before)} to {show(after)}"},
                self.change(name, before, after),
            )
            for label, (before, after) in pairs.items()
        ]

    def cause(self, name: str, comparisons: Sequence[Comparison]) -> Cause:
        discrete = self.variable(name).discrete
        return Cause(self._arrays.readers[name], self._places(name), discrete, comparisons)

    def _places(self, name: str) -> np.ndarray:
        """The variable's place in each row of `frame`."""
        if self.frame is self._sample_frame:
            return self.variable(name).places
        return np.array([self._fixed[name][1]], np.float64)

    def at(self, name: str, value: Any, factor: float = 1.0) -> Setting:
        value, place = self.variable(name).place(value)
        return Setting(place, lambda: self._columns(name, value), factor)

    def change(self, name: str, before: Any, after: Any) -> Comparison:
        return [self.at(name, after), self.at(name, before, -1.0)]

    def slope(self, name: str, step: float, times_value: bool) -> Comparison:
        variable = self.variable(name)
        if times_value and variable.distinct.dtype.kind in "mM":
            raise InputError(f"{name!r} holds dates or durations, which have no elasticity.")
        numbers = self._places(name)
        missing = np.isnan(numbers)
        if name in self._fixed:
            numbers = np.full(len(self.frame), self._fixed[name][1])
        low, high = variable.window(numbers, step)
        widths = variable.numbers[high] - variable.numbers[low]
        size = widths if times_value else widths / (np.ptp(self._population.y) or 1)
        has_slope = ~missing & (size > 1 / _MOST_SLOPE) & (size < _MOST_SLOPE)
        widths[~has_slope] = np.nan
        factor = (numbers + variable.origin if times_value else 1) / widths

        def setting(end: np.ndarray, factor: np.ndarray) -> Setting:
            return Setting(
                variable.numbers[end],
                lambda: self._columns(name, variable.distinct.array.take(end)),
                factor,
            )

        return [setting(high, factor), setting(low, -factor)]

    def _columns(self, name: str, values: Any) -> Columns:
        # A single point already holds its fixed values.
        fixed = self._fixed if self.frame is self._sample_frame else {}
        changed = {other: value for other, (value, _) in fixed.items()} | {name: values}
        columns = sorted({j for other in changed for j in self._arrays.readers[other]})
        needed = {v for j in columns for v in self._arrays.columns[j].variables} - changed.keys()
        cells = {v: self.frame[v].array for v in needed} | changed
        frame = pd.DataFrame(cells, index=pd.RangeIndex(len(self.frame)), copy=False)
        return dict(zip(columns, self._arrays.evaluate(frame, columns), strict=True))


def as_typed(values: pd.Index) -> pd.Index:
    """Whole numbers as integers, though the matrix holds them as floats."""
    whole = values.dtype.kind == "f" and ((values % 1 == 0) & (abs(values) < 2**53)).all()
    return values.astype(np.int64) if whole else values
