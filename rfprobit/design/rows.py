"""Arguments that have one value a row: `subset`, `weights` and `groups`."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .sample import Sample
from .table import Table, by_name, has_names, known_as, listed, vector
from .values import Values, as_floats, is_missing, kind_of, tidy
from .variable import Variable

_LEAST_SUMMED = 10  # among fewer rows, one may be the others' sum by chance


def aligned(argument: Any, table: Table, what: str) -> Any:
    """A column name, a Series or an array, as an array in the order of the table's rows."""
    if isinstance(argument, str):
        return table[argument]
    if isinstance(argument, pd.Series) and not argument.index.equals(table.index):
        unique = argument.index.is_unique and argument.index.nlevels == table.index.nlevels
        rows = argument.index.get_indexer(table.index) if unique else None
        if rows is None or (rows < 0).any():
            raise InputError(
                f"The index of {what} does not match the data's. Align them, or pass "
                f"{what}.to_numpy() to match the rows by position."
            )
        argument = argument.iloc[rows]
    values = vector(argument, what)
    if len(values) != len(table):
        if all(isinstance(name, str) and name in table for name in values[:9]):
            raise InputError(
                f"{what} takes one column, not {list(values[:9])}. To cross several, pass "
                "data.groupby(names).ngroup()."
            )
        raise InputError(
            f"{what} has {len(values):,} values, but the data have {len(table):,} rows."
        )
    return values


def column_behind(argument: Any, table: Table) -> str | None:
    """The column that an argument names, or that it is, as `data["w"]` is."""
    name = argument.name if isinstance(argument, pd.Series) else argument
    return known_as(name, table.names) if isinstance(name, str) and name in table else None


def choose(table: Table, subset: Any, weights: Any, groups: Any) -> tuple[np.ndarray, Any, Any]:
    """A mask of the rows in the subset whose weight is not zero, and their weights and groups."""
    used = np.ones(len(table), bool) if subset is None else _select(subset, table)
    if weights is not None:
        weights = read_weights(aligned(weights, table, "weights")[used])
        used[used] = weights != 0
        weights = weights[weights != 0]
    if groups is not None:
        groups = tidy(aligned(groups, table, "groups")[used], "groups")
    return used, weights, groups


def matched_as(arrays: Iterable[Any], *arguments: Any) -> list[Any]:
    """The arguments, without their index if the `arrays` have none to align it with."""
    has_index = any(isinstance(array, pd.Series | pd.DataFrame) for array in arrays)
    return [a.array if isinstance(a, pd.Series) and not has_index else a for a in arguments]


def _select(subset: Any, table: Table) -> np.ndarray:
    """A mask over the table's rows, from a mask or from index labels."""
    if not pd.api.types.is_list_like(subset):
        raise InputError("subset must be a boolean mask or a list of index labels.")
    labels = subset if hasattr(subset, "dtype") else list(subset)
    if pd.api.types.infer_dtype(labels, skipna=True) == "boolean" or (
        str(getattr(labels, "dtype", "")) == "Boolean"
    ):
        return as_floats(tidy(aligned(labels, table, "subset"), "subset")) == 1
    labels = labels if isinstance(labels, pd.Index) else pd.Index(labels)
    index = (
        table.index if labels.nlevels == table.index.nlevels else table.index.get_level_values(0)
    )
    unknown = labels[~labels.isin(index)]
    if len(unknown):
        raise InputError(f"subset has labels that are not in the data's index: {listed(unknown)}.")
    if labels.has_duplicates and index.is_unique:
        raise InputError("subset repeats index labels. If it is a 0/1 mask, use .astype(bool).")
    return index.isin(labels)


def subgroup_labels(labels: Any, sample: Sample) -> Values:
    """A label for each estimation row, from labels for those rows or for all of the input's."""
    if not pd.api.types.is_list_like(labels):
        raise InputError(f"by must be a variable's name or a label for each row, not {labels!r}.")
    of_input = len(labels) == len(sample.input_index)
    table = Table([], lambda _: None, sample.input_index if of_input else sample.index)
    return tidy(aligned(labels, table, "by")[sample.used if of_input else slice(None)], "by")


def weights_in(data: Any, name: str | None) -> np.ndarray | None:
    """The column of weights in new data, if they have it."""
    if name is None or not has_names(data) or name not in (table := by_name(data)):
        return None
    return read_weights(table[name])


def read_weights(raw: Any) -> np.ndarray:
    table = Table(["weights"], lambda _: raw, pd.RangeIndex(len(raw)))
    try:
        weights = as_floats(Variable("weights", "number").read(table))
    except InputError:
        raise InputError(f"weights must be numbers, but they begin {listed(raw[:3])}.") from None
    bad = (weights < 0) | np.isinf(weights)
    if bad.any():
        raise InputError(
            f"weights must be finite and not negative, but {bad.sum():,} are not: "
            f"{listed(weights[bad][:3])}."
        )
    return weights


def check_totals(cells: Mapping[str, Values], last: int, index: pd.Index) -> None:
    """Refuse a last row that dwarfs the rows above it and is their sum, in some variable."""
    for name, values in cells.items() if last >= _LEAST_SUMMED else ():
        if kind_of(values) != "number":
            continue
        numbers = as_floats(values[: last + 1])
        above, total = numbers[:-1], float(numbers[-1])
        size = abs(total) / 3
        if not 0 < size < np.inf or abs(above[-1]) >= size or (abs(above) >= size).any():
            continue
        if abs(np.nansum(above / total) - 1) < 1e-4:
            raise InputError(
                f"Row {listed(index[[last]])} looks like a row of totals: its {name!r}, "
                f"{total:.12g}, is the sum of the rows above. Drop it, or read with skipfooter=1."
            )


class Gaps:
    """Which rows are complete so far, and what made the others incomplete."""

    def __init__(self, n_rows: int) -> None:
        self.incomplete = np.zeros(n_rows, dtype=bool)
        self.counts: dict[str, int] = {}

    def add(self, name: str, values: Values, rows: Any = ...) -> None:
        missing = is_missing(values)
        count = int(np.count_nonzero(missing))
        if count:
            self.counts[name] = count
            self.incomplete[rows] |= missing

    def check(self, missing: str) -> None:
        if missing == "raise" and self.counts:
            raise InputError(
                f"There are missing values in {self._worst()}. Fill them, or pass "
                "missing='drop' or 'keep'."
            )
        if self.incomplete.all():
            raise InputError(
                f"No complete row is left: values are missing in {self._worst()}. Leave out empty "
                "columns or, for covariates, pass missing='keep'."
            )

    def _worst(self) -> str:
        worst = sorted(self.counts.items(), key=lambda item: -item[1])[:8]
        return ", ".join(f"{name!r} ({n:,} row{'s' * (n > 1)})" for name, n in worst)
