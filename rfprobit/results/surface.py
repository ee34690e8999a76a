"""Partial dependence in two variables."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from .. import arguments
from ..learners.data import Data
from .arrays import Arrays
from .causes import UserVariable, as_typed

_GRID_POINTS = 15


def grid_of(variable: UserVariable, grid: Any, weights: np.ndarray) -> pd.Index:
    """A variable's values, from a number of them, or from a mapping that may hold either."""
    own = grid.get(variable.name) if isinstance(grid, Mapping) else grid
    if own is None or np.ndim(own) == 0:
        own = variable.grid(
            _GRID_POINTS if own is None else arguments.whole("grid", own, 2), weights
        )
    elif not isinstance(grid, Mapping):
        raise arguments.refuse("grid", grid, "a number of points, or a dict of values by variable")
    values = arguments.candidates("grid", own, lambda value: variable.place(value)[0])
    return as_typed(pd.Index(values, name=variable.name))


def mean_surface(
    arrays: Arrays,
    population: Data,
    rows: np.ndarray,
    grids: Sequence[pd.Index],
    means: Callable[[np.ndarray], np.ndarray],
) -> np.ndarray:
    """The average over `rows` of `means`, at each pair of values; the second varies fastest."""
    names = [grid.name for grid in grids]
    columns = sorted({j for name in names for j in arrays.readers[name]})
    frame, x = arrays.sample.frame.iloc[rows].copy(), population.x.take(rows, axis=1)
    found = []
    for values in product(*grids):
        for name, value in zip(names, values, strict=True):
            frame[name] = value
        x[columns] = arrays.evaluate(frame, columns)
        found.append(np.average(means(x), axis=0, weights=population.weights[rows]))
    return np.array(found)
