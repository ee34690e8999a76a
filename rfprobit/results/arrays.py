"""The bridge from users' data, through a sample's recipe, to the learners' arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from ..design import Column, Design, Sample, weights_in
from ..design.outline import Outline, WithoutRows
from ..errors import InputError
from ..inference.importance import Variable
from ..learners.data import Data
from ..sampling import SamplingDesign


@dataclass(frozen=True, eq=False)
class Arrays:
    sample: Sample
    weights_name: str | None  # new data are weighted by this column, if they have it

    has_rows = True

    @property
    def outline(self) -> Outline:
        return Outline.of(self.sample)

    @property
    def n_levels(self) -> np.ndarray:
        columns = self.sample.design.columns
        return np.array([len(c.levels or ()) if c.nominal else 0 for c in columns], np.int64)

    @property
    def designs(self) -> list[Design]:
        return [d for d in (self.sample.design, self.sample.regressors) if d is not None]

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """The splitting columns, and then the regressors."""
        return tuple(column for design in self.designs for column in design.columns)

    @cached_property
    def data(self) -> Data:
        sample = self.sample
        x = _stack([sample.x] if sample.z is None else [sample.x, sample.z])
        weights = sample.weights if sample.counts.weighted else None
        return Data(
            x, sample.y, self.n_levels, SamplingDesign(len(sample.y), weights, sample.groups)
        )

    def new_rows(self, exog: Any) -> tuple[np.ndarray, np.ndarray, pd.Index]:
        """The rows of `exog` that can be predicted, a mask that picks them out, and its index."""
        parts, indexes = zip(*(design.matrix(exog) for design in self.designs), strict=True)
        x = _stack(parts)
        complete = ~np.isnan(x).any(axis=0, where=self._needed)
        return x if complete.all() else x.compress(complete, axis=1), complete, indexes[0]

    @cached_property
    def _needed(self) -> np.ndarray:
        return np.array([[not column.keeps_missing] for column in self.columns])

    def held_out(self, data: Any) -> Data:
        """The complete rows of a frame that holds the outcome too, or of a pair (endog, exog)."""
        endog, exog = data if isinstance(data, tuple) and len(data) == 2 else (data, data)
        if isinstance(endog, np.ndarray) and endog is exog and not endog.dtype.names:
            raise InputError(
                "Give the outcome too: a frame that holds it, or a pair (endog, exog)."
            )
        x, complete, _ = self.new_rows(exog)
        y = self.sample.outcome.read(endog)
        if len(y) != len(complete):
            raise InputError(
                f"There are {len(y):,} outcomes for {len(complete):,} rows of covariates."
            )
        weights = weights_in(exog, self.weights_name)
        known = complete & ~np.isnan(y) & (True if weights is None else weights > 0)
        if not known.any():
            raise InputError("No row of the data has both the outcome and every covariate.")
        weights = None if weights is None else weights[known] / weights[known].mean()
        return Data.of(x.compress(known[complete], axis=1), y[known], self.data.n_levels, weights)

    def evaluate(self, frame: pd.DataFrame, columns: Sequence[int]) -> np.ndarray:
        """Some of `columns`, in rising order, on a frame of the user's variables."""
        start, parts = 0, []
        for design in self.designs:
            own = [j - start for j in columns if 0 <= j - start < len(design.columns)]
            parts.append(design.evaluate(frame, own))
            start += len(design.columns)
        return _stack(parts)

    @cached_property
    def readers(self) -> dict[str, list[int]]:
        """For each of the user's variables, the columns that read it."""
        readers: dict[str, list[int]] = {}
        for j, column in enumerate(self.columns):
            for name in column.variables:
                readers.setdefault(name, []).append(j)
        return readers

    def variables(self) -> list[Variable]:
        def recompute(name: str) -> Callable[[np.ndarray], np.ndarray] | None:
            if all(len(self.columns[j].variables) == 1 for j in self.readers[name]):
                return None

            def reordered(order: np.ndarray) -> np.ndarray:
                frame = self.sample.frame
                frame[name] = frame[name].array.take(order)
                return self.evaluate(frame, self.readers[name])

            return reordered

        return [Variable(columns, recompute(name)) for name, columns in self.readers.items()]


class ArraysWithoutRows(Arrays):
    """Reads new data as the sample's arrays do. Whatever asks for the sample's rows is refused."""

    has_rows = False

    def __init__(self, outline: Outline, weights_name: str | None) -> None:
        super().__init__(cast(Sample, outline), weights_name)

    @property
    def outline(self) -> Outline:
        return cast(Outline, self.sample)

    @cached_property
    def data(self) -> Data:
        counts, n_levels = self.sample.counts, self.n_levels
        sizes = _Sizes(counts.rows, counts.clusters or counts.rows, len(n_levels), n_levels)
        return cast(Data, sizes)


@dataclass(frozen=True, eq=False)
class _Sizes(WithoutRows):
    n_rows: int
    n_units: int
    n_splitting: int
    n_levels: np.ndarray


def _stack(parts: Sequence[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.vstack(parts)


def on_all_rows(values: np.ndarray, complete: np.ndarray) -> np.ndarray:
    """Values for the complete rows, spread out with NaN for the others."""
    if complete.all():
        return values
    spread = np.full((len(complete), *values.shape[1:]), np.nan)
    spread[complete] = values
    return spread
