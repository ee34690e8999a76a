"""What an average effect is: a linear functional of the mean outcome.

A row's effect is the sum, over some counterfactuals, of a factor times the mean outcome there. The
estimand is the average of that over a population of rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..frame import Columns


@dataclass(frozen=True, eq=False)
class Treatment:
    """One of the user's variables, whose effects are wanted. Its estimands share this object."""

    name: str
    columns: Sequence[int]  # those that read it
    values: np.ndarray  # in each row its number or the position of its level; NaN if missing
    discrete: bool


class Counterfactual(NamedTuple):
    """The treatment set to a value in each row, and what the mean outcome there counts for."""

    value: np.ndarray | float  # on the scale of `Treatment.values`
    columns: Callable[[], Columns]  # computed on demand, as they are as long as the sample
    factor: np.ndarray | float


class Label(NamedTuple):
    """What an estimand measures, as tables show it."""

    name: str
    variable: str
    change: str  # in words
    ends: tuple[Any, ...] = ()  # the values before and after a discrete change
    step: float = np.nan  # how far a slope looks either way
    remark: str = ""  # what a reader of the table might not expect


class Estimand(NamedTuple):
    label: Label
    treatment: Treatment
    counterfactuals: Sequence[Counterfactual]


class Population(NamedTuple):
    """The rows over which effects are averaged, less those that lack the treatment."""

    subgroups: Sequence[np.ndarray]  # masks
    log: bool = False  # whether the effects are on the logarithm of the mean outcome
    trim: float | None = None
