"""What an average effect is, in arrays."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

Columns = Mapping[int, np.ndarray]  # new values for some of the columns


class Setting(NamedTuple):
    """The variable set to a value in each row, and what that counts for in the effect."""

    value: np.ndarray | float  # its number, or the position of its level
    columns: Callable[[], Columns]
    factor: np.ndarray | float


Comparison = Sequence[Setting]  # a row's effect sums the mean outcome at each, times its factor


class Cause(NamedTuple):
    """One of the user's variables, and the comparisons wanted of it."""

    columns: Sequence[int]  # those that read it
    values: np.ndarray  # its number in each row, or the position of its level
    discrete: bool
    comparisons: Sequence[Comparison]


class Population(NamedTuple):
    """The rows over which effects are averaged."""

    subgroups: Sequence[np.ndarray]  # masks
    log: bool = False  # whether the effects are on the logarithm of the mean outcome
    trim: float | None = None


class Predictions(Protocol):
    """A learner's outputs for the sample, each from a fit that left the row out."""

    outputs: np.ndarray

    def under(self, columns: Columns) -> np.ndarray:
        """The same, with some columns changed."""


class Estimates(NamedTuple):
    """Effects, by cause, comparison, subgroup and response; the last varies fastest."""

    values: np.ndarray
    covariance: np.ndarray
    overlap: np.ndarray  # the share of rows that have it; for a number, of its variance left free
    problems: list[str]  # why an effect is not identified, or ""
    n_rows: np.ndarray
