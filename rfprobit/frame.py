"""The model frame: the user's variables as the learners' arrays, for the sample or for new rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .design import Column, Design, Outcome, Sample, weights_in
from .design.schema import Schema
from .errors import InputError
from .learners.data import Data
from .report.numbers import show
from .sampling import SamplingDesign

Columns = Mapping[int, np.ndarray]  # new values for some of the learner's columns


class Permutable(NamedTuple):
    """One of the user's variables, as importance permutes it."""

    columns: Sequence[int]
    # Where a column also reads other variables: the columns' values once this one is reordered.
    recompute: Callable[[np.ndarray], np.ndarray] | None = None


def needs_sample() -> InputError:
    return InputError(
        "This needs the estimation sample, which is not kept in a saved file or after "
        "remove_data(). Give it again, with rfprobit.load(path, data=...)."
    )


@dataclass(frozen=True, eq=False)
class ModelFrame:
    """With only a schema, it still reads new data, and `sample` and `data` are refused."""

    source: Sample | Schema
    weights_name: str | None  # new data are weighted by this column, if they have it

    @property
    def has_rows(self) -> bool:
        return isinstance(self.source, Sample)

    @property
    def sample(self) -> Sample:
        if not isinstance(self.source, Sample):
            raise needs_sample()
        return self.source

    @property
    def schema(self) -> Schema:
        return self.source if isinstance(self.source, Schema) else Schema.of(self.source)

    def without_rows(self) -> "ModelFrame":
        return ModelFrame(self.schema, self.weights_name)

    @property
    def design(self) -> Design:
        """Of the splitting columns."""
        return self.source.design

    @property
    def outcome(self) -> Outcome:
        return self.source.outcome

    @property
    def classes(self) -> tuple[Any, ...]:
        """The outcome's values in order, or none if it is a number."""
        return self.outcome.classes or ()

    @property
    def mean_name(self) -> str:
        """What the mean outcome is, as on an axis."""
        if len(self.classes) == 2:
            return f"Pr({self.outcome.name} = {show(self.classes[1])})"
        return "Probability" if self.classes else f"Mean of {self.outcome.name}"

    @property
    def n_rows(self) -> int:
        return self.source.counts.rows

    @property
    def n_levels(self) -> np.ndarray:
        columns = self.design.columns
        return np.array([len(c.levels or ()) if c.nominal else 0 for c in columns], np.int64)

    @property
    def designs(self) -> list[Design]:
        return [d for d in (self.design, self.source.regressors) if d is not None]

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """The splitting columns, and then the regressors."""
        return tuple(column for design in self.designs for column in design.columns)

    @property
    def regressor_names(self) -> list[str]:
        return [column.name for column in self.columns[len(self.design.columns) :]]

    @cached_property
    def readers(self) -> dict[str, list[int]]:
        """For each of the user's variables, the columns that read it."""
        readers: dict[str, list[int]] = {}
        for j, column in enumerate(self.columns):
            for name in column.variables:
                readers.setdefault(name, []).append(j)
        return readers

    @cached_property
    def data(self) -> Data:
        sample = self.sample
        x = _stack([sample.x] if sample.z is None else [sample.x, sample.z])
        weights = sample.weights if sample.counts.weighted else None
        return Data(x, sample.y, self.n_levels, SamplingDesign(self.n_rows, weights, sample.groups))

    def summary_rows(self) -> dict[str, str]:
        """What a summary says of the sample."""
        counts = self.source.counts
        rows = {
            "No. Observations": counts.rows,
            "Dropped (missing)": counts.dropped or None,
            "Kept (missing)": counts.incomplete if self.design.keeps_missing else None,
            "No. Clusters": counts.clusters,
            "Weights": self.weights_name or "given" if counts.weighted else None,
        }
        return {label: str(value) for label, value in rows.items() if value is not None}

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
        y = self.outcome.read(endog)
        if len(y) != len(complete):
            raise InputError(
                f"There are {len(y):,} outcomes for {len(complete):,} rows of covariates."
            )
        weights = weights_in(exog, self.weights_name)
        known = complete & ~np.isnan(y) & (True if weights is None else weights > 0)
        if not known.any():
            raise InputError("No row of the data has both the outcome and every covariate.")
        weights = None if weights is None else weights[known] / weights[known].mean()
        return Data.of(x.compress(known[complete], axis=1), y[known], self.n_levels, weights)

    def evaluate(self, variables: pd.DataFrame, columns: Sequence[int]) -> np.ndarray:
        """Some of `columns`, in rising order, on a frame of the user's variables."""
        start, parts = 0, []
        for design in self.designs:
            own = [j - start for j in columns if 0 <= j - start < len(design.columns)]
            parts.append(design.evaluate(variables, own))
            start += len(design.columns)
        return _stack(parts)

    def columns_under(self, variables: pd.DataFrame, changed: Mapping[str, Any]) -> Columns:
        """The columns that read the `changed` variables, once those take their new values."""
        columns = sorted({j for name in changed for j in self.readers[name]})
        others = {name for j in columns for name in self.columns[j].variables} - changed.keys()
        cells = {name: variables[name].array for name in others} | dict(changed)
        variables = pd.DataFrame(cells, index=pd.RangeIndex(len(variables)), copy=False)
        return dict(zip(columns, self.evaluate(variables, columns), strict=True))

    def without(self, names: Sequence[str]) -> "ModelFrame":
        """The same columns, but with these variables at their median in every row."""
        sample, variables, cells = self.sample, self.sample.frame, dict(self.sample.cells)
        for name in names:
            positions = pd.factorize(variables[name], sort=True)[0]
            seen = positions[positions >= 0]
            median = np.sort(seen)[len(seen) // 2] if len(seen) else -1
            rows = np.full(self.n_rows, np.argmax(positions == median))
            variables[name] = variables[name].array.take(rows)
            cells[name] = cell if isinstance(cell := cells[name], int) else cell[rows]
        columns = self.columns_under(variables, {name: variables[name].array for name in names})
        x, z = np.split(with_columns(self.data.x, columns), [len(self.design.columns)])
        source = replace(sample, x=x, z=None if sample.z is None else z, cells=cells)
        return ModelFrame(source, self.weights_name)

    def permutables(self) -> list[Permutable]:
        def reordered(name: str, order: np.ndarray) -> np.ndarray:
            variables = self.sample.frame
            variables[name] = variables[name].array.take(order)
            return self.evaluate(variables, self.readers[name])

        return [
            Permutable(columns, partial(reordered, name))
            if any(len(self.columns[j].variables) > 1 for j in columns)
            else Permutable(columns)
            for name, columns in self.readers.items()
        ]


def _stack(parts: Sequence[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.vstack(parts)


def with_columns(x: np.ndarray, columns: Columns) -> np.ndarray:
    changed = x.copy()
    for column, values in columns.items():
        changed[column] = values
    return changed


def on_all_rows(values: np.ndarray, complete: np.ndarray) -> np.ndarray:
    """Values for the complete rows, spread out with NaN for the others."""
    if complete.all():
        return values
    spread = np.full((len(complete), *values.shape[1:]), np.nan)
    spread[complete] = values
    return spread
