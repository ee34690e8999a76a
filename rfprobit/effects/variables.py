"""One of the user's variables: its values, its typical value, and the steps of its slopes."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .. import arguments
from ..design.values import is_huge
from ..errors import InputError
from ..frame import ModelFrame

STEP = 0.125  # either way, in units of the variable's spread
# A skewed variable's slope looks no further than this share of each value either way. The slope of
# its logarithm is then too steep by a third of this share's square, or 0.13%.
RELATIVE_STEP = 1 / 16
_SKEWED = 2.0  # the ninth decile's distance from the median, over the first's
_DAY = pd.Timedelta(days=1)


@dataclass(frozen=True, eq=False)
class UserVariable:
    """A variable's distinct values in order, and each row's position among them, or -1."""

    name: str
    distinct: pd.Index
    positions: np.ndarray
    categorical: bool
    columns: Sequence[int] = ()  # the learner's columns that read it

    @classmethod
    def of(cls, frame: ModelFrame, variables: pd.DataFrame, name: str) -> "UserVariable":
        if (readers := frame.readers.get(name)) is None:
            known = f"one of the model's: {', '.join(frame.readers)}"
            raise arguments.refuse("A variable", name, known)
        for j in readers:
            if (column := frame.columns[j]).is_variable and column.levels is not None:
                positions = np.nan_to_num(frame.data.x[j], nan=-1).astype(np.int64)
                return cls(name, pd.Index(column.levels), positions, True, readers)
        positions, distinct = pd.factorize(values := variables[name], sort=True)
        return cls(name, pd.Index(distinct), positions, values.dtype.kind not in "fiubmM", readers)

    @property
    def is_time(self) -> bool:
        return self.distinct.dtype.kind in "mM"

    @property
    def discrete(self) -> bool:
        return self.categorical or len(self.distinct) <= 2

    @property
    def is_dummy(self) -> bool:
        return len(self.distinct) == 2 and self.distinct.tolist() == [0, 1]

    @cached_property
    def origin(self) -> int:
        """What is taken off integers that are too large for a float to tell apart."""
        return int(self.distinct[0]) if is_huge(self.distinct) else 0

    @cached_property
    def numbers(self) -> np.ndarray:
        return self.as_numbers(self.distinct)

    @property
    def places(self) -> np.ndarray:
        """Each row's number or the position of its level, and NaN where it is missing."""
        own = np.arange(len(self.distinct)) if self.discrete else self.numbers
        return np.append(own, np.nan)[self.positions]

    def shares(self, weights: np.ndarray) -> np.ndarray:
        """Of each distinct value, among the rows that have one."""
        totals = np.bincount(self.positions + 1, weights)[1:]
        return totals / totals.sum()

    def as_numbers(self, values: pd.Index) -> np.ndarray:
        """Dates and durations count in days, from the first."""
        if self.is_time:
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
        if self.is_time:
            try:
                moment = pd.Index([value]).astype(self.distinct.dtype)
            except (TypeError, ValueError):
                raise arguments.refuse(
                    f"A value of {self.name}", value, "a date or a duration"
                ) from None
            return moment[0], self.as_numbers(moment)[0]
        number = arguments.real(f"A value of {self.name}", value, lambda _: True, "a number")
        return (int(value), float(int(value) - self.origin)) if self.origin else (number, number)

    def typical(self, at: str, weights: np.ndarray) -> Any:
        """A discrete variable takes its commonest value, as trees know no value in between."""
        if self.distinct.empty:
            return np.nan
        shares = self.shares(weights)
        if self.discrete:
            return self.distinct[0 if at == "zero" else shares.argmax()]
        if at == "median":
            return self.place(self.distinct[np.searchsorted(shares.cumsum(), 0.5)])[0]
        number = np.clip(shares @ self.numbers, *self.numbers[[0, -1]]) if at == "mean" else 0.0
        if self.is_time:  # in the variable's own unit, as nanoseconds reach back only to 1677
            tick = pd.Timedelta(np.timedelta64(1, self.distinct.unit))
            return self.distinct[0] + tick * round(number * (_DAY / tick))
        return self.origin + round(number) if self.origin and at == "mean" else number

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

    def usual_steps(self, numbers: np.ndarray, per_log: bool) -> np.ndarray | float:
        """How far a slope looks from each of `numbers`: less where a skewed variable is small.

        Rows at zero keep the usual step, as the next value may be next to nothing.
        """
        step = self.usual_step()
        if self.is_time or self.origin or self.numbers[0] < 0:
            return step
        positive = self.numbers[self.positions[self.positions >= (self.numbers[0] == 0)]]
        low, median, high = np.quantile(positive, [0.1, 0.5, 0.9], method="nearest")
        if not per_log and (high - median) / _SKEWED <= median - low:
            return step
        return np.where(numbers > 0, np.minimum(step, RELATIVE_STEP * numbers), step)

    def grid(self, size: int, weights: np.ndarray) -> pd.Index:
        """All the levels, or about `size` quantiles."""
        if self.distinct.empty:
            raise InputError(f"{self.name!r} is missing in every row of the sample.")
        if self.discrete or len(self.distinct) <= size:
            return self.distinct
        below = self.shares(weights).cumsum()
        return self.distinct[np.unique(np.searchsorted(below, np.linspace(0.025, 0.975, size)))]

    def window(
        self, numbers: np.ndarray, step: np.ndarray | float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the nearest observed values at least `step` below and above.

        Ending on observed values keeps a window in range, and never narrower than their gaps.
        """
        reach, last = step * (1 - 1e-9), len(self.numbers) - 1
        with np.errstate(over="ignore"):  # an infinite end is clipped below like any other
            start = np.minimum(numbers - reach, np.nextafter(numbers, -np.inf))
            stop = np.maximum(numbers + reach, np.nextafter(numbers, np.inf))
        low, high = self.numbers.searchsorted(start, "right") - 1, self.numbers.searchsorted(stop)
        return low.clip(0, last - 1), high.clip(1, last)

    def past_sparse_values(
        self, numbers: np.ndarray, low: np.ndarray, high: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Windows widened, so that the slope of a heap of rows never rests on a few beside it.

        Each side spans a tenth as many rows as share the value, or half of those on that side.
        """
        counts, own = np.bincount(self.positions + 1)[1:], self.numbers.searchsorted(numbers)
        own, upto = own.clip(max=len(counts) - 1), counts.cumsum()
        wanted = np.where(self.numbers[own] == numbers, counts[own] // 10, 0)
        below, above = upto[own] - counts[own], upto[-1] - upto[own]
        lowest = upto.searchsorted(below - np.minimum(wanted, below // 2), "right")
        highest = upto.searchsorted(upto[own] + np.minimum(wanted, above // 2))
        return np.minimum(low, lowest), np.maximum(high, highest)


def as_typed(values: pd.Index) -> pd.Index:
    """Whole numbers as integers, though the matrix holds them as floats."""
    whole = values.dtype.kind == "f" and ((values % 1 == 0) & (abs(values) < 2**53)).all()
    return values.astype(np.int64) if whole else values


def subgroups(labels: Any) -> dict[Any, np.ndarray]:
    """For each distinct label, the mask of its rows."""
    codes, groups = pd.factorize(labels, sort=True)
    if not 0 < len(groups) <= 100:
        raise InputError(f"by gives {len(groups):,} subgroups, and may give 100. Try pd.cut on it.")
    return {group: codes == k for k, group in enumerate(as_typed(pd.Index(groups)))}
