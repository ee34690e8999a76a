"""One row of the design matrix: how values become float64, and how to show them again."""

import datetime
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..limits import MAX_LEVELS
from .table import listed
from .text import look
from .values import (
    EXACT_INTEGERS,
    Kind,
    Values,
    as_floats,
    factorize,
    is_huge,
    is_missing,
    kind_of,
)

_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_DAY = 86_400 * 10**9


@dataclass(frozen=True)
class Column:
    """A splitting variable or a regressor.

    The matrix holds a categorical's position in `levels`, a number less `origin`, and a date or
    a duration in days since `origin`, which is then in nanoseconds (from 1970, for a date).
    A column that had no value in fitting is a categorical without levels.
    """

    name: str
    variables: tuple[str, ...]
    levels: tuple[Any, ...] | None = None
    ordered: bool = False
    is_variable: bool = False
    origin: int = 0
    kind: Kind = "number"
    timezone: datetime.tzinfo | None = None
    keeps_missing: bool = False  # whether a row may lack it, and be routed by the trees

    @property
    def nominal(self) -> bool:
        return self.levels is not None and not self.ordered

    @property
    def empty(self) -> bool:
        return self.levels == ()

    def show(self, value: float) -> str:
        """A matrix value or threshold for people. A cut between levels shows the lower one."""
        value = float(value)
        if not math.isfinite(value):
            return str(value)
        if self.levels is not None:
            return str(self.levels[min(max(math.floor(value), 0), len(self.levels) - 1)])
        if self.kind != "number":
            return self._show_time(value)
        if self.origin:
            whole = self.origin + math.floor(value)
            return str(whole) if value.is_integer() else f"{whole + (whole < 0)}.5"
        return str(int(value)) if value.is_integer() and abs(value) < 1e16 else f"{value:.15g}"

    def encode(self, values: Values) -> np.ndarray:
        """Matrix values, NaN where missing. The result may share memory with `values`."""
        if self.levels is not None:
            return positions(values, self._positions, self.name)
        if self.kind == "number" and not self.origin:
            return as_floats(values)
        missing = is_missing(values)
        if missing.all():
            return np.full(len(values), np.nan)
        if self.kind != "number":
            if self.timezone is not None and values.tz is None:
                values = values.tz_localize(self.timezone, ambiguous="NaT", nonexistent="NaT")
                missing = is_missing(values)
            tick = _NANOSECONDS[values.unit]
            ticks, rest = divmod(self.origin, tick)
            encoded = (_difference(values.view("i8"), ticks) * tick - rest) / _DAY
        elif values.dtype.kind in "iu":
            filled = values if isinstance(values, np.ndarray) else values.fillna(0)
            encoded = _difference(np.asarray(filled, f"{values.dtype.kind}8"), self.origin)
        else:
            encoded = (
                as_floats(values) - float(self.origin) - (self.origin - int(float(self.origin)))
            )
        return np.where(missing, np.nan, encoded)

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return {level: i for i, level in enumerate(self.levels or ())}

    def _show_time(self, days: float) -> str:
        offset = days * _DAY
        # Digits below float64's resolution at this distance from the origin are noise.
        step = 10 ** max(0, math.ceil(math.log10(4 * math.ulp(offset))))
        nanoseconds = self.origin + round(offset / step) * step
        unit = next(unit for unit, tick in _NANOSECONDS.items() if nanoseconds % tick == 0)
        if abs(nanoseconds) >= 2**63 and unit == "ns":
            unit = "us"
        ticks = nanoseconds // _NANOSECONDS[unit]
        if self.kind == "duration":
            return str(pd.Timedelta(np.array(ticks, f"m8[{unit}]")[()]))
        moment = pd.Timestamp(np.array(ticks, f"M8[{unit}]")[()])
        if self.timezone is not None:
            return str(moment.tz_localize("UTC").tz_convert(self.timezone))
        return str(moment).removesuffix(" 00:00:00")


def describe(
    name: str,
    variables: tuple[str, ...],
    values: Values,
    *,
    is_variable: bool = False,
    categorical: bool = False,
    order: Sequence[Any] | None = None,
    reference: Any = None,
) -> Column:
    """The column that `values` make. `order` and `reference` are C()'s."""
    kind, missing = kind_of(values), is_missing(values)
    if missing.all():
        return Column(name, variables, (), False, is_variable, kind="label")
    values = values[~missing] if missing.any() else values
    if categorical or kind == "label":
        ordered = bool(getattr(values, "ordered", False))
        levels = _arrange(name, factorize(values)[1], order, None if ordered else reference)
        if len(levels) > MAX_LEVELS and not ordered:
            raise InputError(
                f"{name!r} has {len(levels):,} levels, and a categorical may have {MAX_LEVELS:,}. "
                "Leave it out if it identifies rows; otherwise merge levels or make it numeric."
            )
        return Column(name, variables, tuple(levels), ordered, is_variable, kind="label")
    origin = 0
    if kind != "number":
        origin = int(values.view("i8").min()) * _NANOSECONDS[values.unit]
    elif is_huge(values):
        origin = int(values.min())
        if int(values.max()) - origin > EXACT_INTEGERS:
            origin = int(np.sort(np.asarray(values))[len(values) // 2])
    timezone = values.tz if kind == "date" else None
    return Column(name, variables, None, False, is_variable, origin, kind, timezone)


def positions(values: Values, known: dict[Any, int], name: str) -> np.ndarray:
    """Each value's position among the known levels, NaN where it is missing."""
    codes, labels = factorize(values)
    found = [known.get(label) for label in labels]
    for i, label in enumerate(labels):
        if found[i] is None:
            found[i] = _respelt(label, known)
        if found[i] is not None:
            continue
        unseen = [other for other in labels[i:] if other not in known]
        raise InputError(
            f"{name!r} has values that were not seen in fitting: {listed(unseen)}. "
            f"Drop or recode those rows; the known levels are {listed(known)}."
        )
    return np.array([*found, np.nan], dtype=float)[codes]


def _respelt(label: Any, known: dict[Any, int]) -> int | None:
    """Match 1 with "1": a file reader makes either of the same cell, by what else is there."""
    matches = [
        i
        for level, i in known.items()
        if _spells(label, level) or _spells(level, label) or look(label) == look(level)
    ]
    return matches[0] if len(matches) == 1 else None


def _spells(text: Any, value: Any) -> bool:
    if not isinstance(text, str) or isinstance(value, str):
        return False
    try:
        if isinstance(value, bool) and text.isalpha():
            return text.lower() == str(value).lower()
        if isinstance(value, pd.Timestamp):
            return pd.Timestamp(text) == value
        return (int(text) if text.isdecimal() else float(text)) == value
    except ValueError:
        return False


def _arrange(
    name: str, levels: list[Any], order: Sequence[Any] | None, reference: Any
) -> list[Any]:
    if order is not None:
        rank = {level: i for i, level in enumerate(order)}
        unlisted = [level for level in levels if level not in rank]
        if unlisted:
            raise InputError(f"{name!r} has values that levels= does not list: {listed(unlisted)}.")
        levels = sorted(levels, key=rank.__getitem__)
    if reference is None:
        return levels
    if reference not in levels:
        if not isinstance(reference, int) or not -len(levels) <= reference < len(levels):
            raise InputError(f"{name!r} has no level {reference!r}; it has {listed(levels)}.")
        reference = levels[reference]
    return sorted(levels, key=lambda level: level != reference)


def _difference(integers: np.ndarray, origin: int) -> np.ndarray:
    """`integers - origin`, rounded once. Taken in halves, so that nothing can overflow."""
    high, low = divmod(origin, 2**32)
    return ((integers >> 32).astype(float) - high) * 2**32 + (
        (integers & (2**32 - 1)).astype(float) - low
    )
