"""The recipe that turns data into a matrix. It holds no data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .column import Column
from .expression import Expression
from .table import Table, for_prediction
from .values import Values, as_floats, check_finite
from .variable import Variable


class Part(NamedTuple):
    """One of the columns that a factor gives."""

    source: Variable | Expression
    position: int


@dataclass(frozen=True, eq=False)
class Design:
    """Columns, and for each the parts whose product it is."""

    columns: tuple[Column, ...]
    formula: str | None
    recipes: tuple[tuple[Part, ...], ...] = field(repr=False)
    readers: Mapping[str, Variable] = field(repr=False)
    positions: tuple[str, ...] = field(repr=False)
    keeps_missing: bool = False

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """The user's variables, in order of first use."""
        return tuple(dict.fromkeys(name for column in self.columns for name in column.variables))

    def matrix(self, data: Any) -> tuple[np.ndarray, pd.Index]:
        """A new float64 array with a row for each column and NaN for gaps, and the data's index."""
        table = for_prediction(data, self.positions)
        return self._from_table(table, range(len(self.columns))), table.index

    def evaluate(self, frame: Any, columns: Sequence[int]) -> np.ndarray:
        """The given rows of `matrix`, reading only the variables that they need."""
        return self._from_table(for_prediction(frame, self.positions), columns)

    def assemble(
        self, cells: Mapping[str, Values], columns: Sequence[int], n_rows: int, rows: Any = ...
    ) -> np.ndarray:
        """The matrix from variables already read, on the `n_rows` rows that `rows` selects."""
        matrix = np.empty((len(columns), n_rows))
        computed: dict[Expression, list[Values]] = {}

        def values_of(part: Part) -> Values:
            source = part.source
            if isinstance(source, Variable):
                return cells[source.name][rows]
            if source not in computed:
                selected = {name: cells[name][rows] for name in source.code.variables}
                computed[source] = source.evaluate(selected)
            return computed[source][part.position]

        for out, j in zip(matrix, columns, strict=True):
            column, (first, *others) = self.columns[j], self.recipes[j]
            out[:] = np.nan if column.empty else column.encode(values_of(first))
            for part in others:
                with np.errstate(over="ignore", invalid="ignore"):
                    out *= as_floats(values_of(part))
        if np.isinf(matrix).any():
            for out, j in zip(matrix, columns, strict=True):
                check_finite(out, self.columns[j].name)
        return matrix

    def _from_table(self, table: Table, columns: Sequence[int]) -> np.ndarray:
        names = dict.fromkeys(name for j in columns for name in self.columns[j].variables)
        cells = {name: self.readers[name].read(table) for name in names}
        return self.assemble(cells, columns, len(table))
