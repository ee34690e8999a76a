"""The bridge from users' data, through a sample's recipe, to the learners' arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..design import Sample
from ..errors import InputError
from ..inference.importance import Variable
from ..learners.data import Data, Rows


def _n_levels(sample: Sample) -> np.ndarray:
    columns = sample.design.columns
    return np.array([len(c.levels or ()) if c.nominal else 0 for c in columns], np.int64)


def sample_data(sample: Sample) -> Data:
    return Data(sample.x, sample.y, _n_levels(sample))


def new_rows(sample: Sample, exog: Any) -> tuple[Rows, np.ndarray, pd.Index]:
    """The complete rows of `exog`, a mask that picks them out, and its index."""
    x, index = sample.design.matrix(exog)
    complete = ~np.isnan(x).any(axis=0)
    return Rows(x if complete.all() else x.compress(complete, axis=1)), complete, index


def held_out_data(sample: Sample, data: Any) -> Data:
    """The complete rows of a frame that holds the outcome too, or of a pair (endog, exog)."""
    endog, exog = data if isinstance(data, tuple) and len(data) == 2 else (data, data)
    if isinstance(endog, np.ndarray) and endog is exog:
        raise InputError("Give the outcome too: a frame that holds it, or a pair (endog, exog).")
    rows, complete, _ = new_rows(sample, exog)
    y = sample.outcome.read(endog)
    if len(y) != len(complete):
        raise InputError(f"There are {len(y):,} outcomes for {len(complete):,} rows of covariates.")
    known = ~np.isnan(y[complete])
    if not known.any():
        raise InputError("No row of the data has both the outcome and every covariate.")
    return Data(rows.x.compress(known, axis=1), y[complete][known], _n_levels(sample))


def on_all_rows(values: np.ndarray, complete: np.ndarray) -> np.ndarray:
    """Values for the complete rows, spread out with NaN for the others."""
    spread = np.full((len(complete), *values.shape[1:]), np.nan)
    spread[complete] = values
    return spread


def user_variables(sample: Sample) -> dict[str, Variable]:
    design = sample.design
    readers: dict[str, list[int]] = {name: [] for name in design.variables}
    for j, column in enumerate(design.columns):
        for name in column.variables:
            readers[name].append(j)

    def recompute(name: str) -> Callable[[np.ndarray], np.ndarray] | None:
        if all(len(design.columns[j].variables) == 1 for j in readers[name]):
            return None

        def reordered(order: np.ndarray) -> np.ndarray:
            frame = sample.frame
            frame[name] = frame[name].array.take(order)
            return design.evaluate(frame, readers[name])

        return reordered

    return {name: Variable(columns, recompute(name)) for name, columns in readers.items()}
