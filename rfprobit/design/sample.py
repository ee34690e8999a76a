"""The estimation sample."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .design import Design
from .outcome import Outcome
from .values import Values, factorize, tidy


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


class Found(NamedTuple):
    """What was read on the rows that the subset and the weights leave."""

    cells: Mapping[str, Values]
    complete: Any  # picks out those that are used
    y: Values  # on those alone
    weights: np.ndarray | None
    groups: Values | None


def make_sample(
    design: Design,
    outcome: Outcome,
    regressors: Design | None,
    constant: bool,
    found: Found,
    used: np.ndarray,
    input_index: pd.Index,
    n_missing: int,
) -> Sample:
    cells, rows, y, weights, groups = found

    def matrix(of: Design) -> np.ndarray:
        return of.assemble(cells, range(len(of.columns)), len(y), rows)

    in_matrix = {
        column.variables[0]: j
        for j, column in enumerate(design.columns)
        if column.is_variable and column.kind == "number" and not column.origin
    }
    return Sample(
        design=design,
        outcome=outcome,
        x=matrix(design),
        y=outcome.encode(y),
        index=input_index if used.all() else input_index[used],
        used=used,
        input_index=input_index,
        n_missing=n_missing,
        weights=None if weights is None else _mean_one(weights[rows]),
        groups=None if groups is None else factorize(groups[rows])[0],
        regressors=regressors,
        z=None if regressors is None else matrix(regressors),
        constant=constant,
        cells={
            name: in_matrix[name] if name in in_matrix else tidy(cells[name][rows], name).copy()
            for name in design.variables + (regressors.variables if regressors else ())
        },
    )


def _mean_one(weights: np.ndarray) -> np.ndarray:
    weights = weights / weights.max()  # so that the sum cannot overflow
    return weights / weights.mean()
