"""The estimation sample."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from .design import Design
from .outcome import Outcome
from .values import Values


class Counts(NamedTuple):
    rows: int
    dropped: int  # for their missing values
    incomplete: int  # kept, though they lack a splitting variable
    clusters: int | None
    weighted: bool  # by weights that are not all equal


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """Complete, checked arrays on the estimation rows; none shares memory with the user's data."""

    design: Design
    outcome: Outcome
    x: np.ndarray
    y: np.ndarray
    index: pd.Index
    used: np.ndarray
    input_index: pd.Index
    n_missing: int
    weights: np.ndarray | None
    groups: np.ndarray | None
    regressors: Design | None
    z: np.ndarray | None
    constant: bool
    # Each variable's values or, where `x` holds them as they are, the number of that row of `x`.
    cells: Mapping[str, Values | int] = field(default_factory=dict)

    @cached_property
    def counts(self) -> Counts:
        return Counts(
            len(self.y),
            self.n_missing,
            int(np.isnan(self.x).any(axis=0).sum()) if self.design.keeps_missing else 0,
            None if self.groups is None else int(self.groups.max()) + 1,
            self.weights is not None and bool(np.ptp(self.weights)),
        )

    @property
    def frame(self) -> pd.DataFrame:
        """The user's variables, cleaned. Assign whole columns only: it holds views of `x`."""
        columns = {name: self.x[v] if isinstance(v, int) else v for name, v in self.cells.items()}
        return pd.DataFrame(columns, index=self.index, copy=False)
