"""One view of every container that data come in: named columns of equal length, and an index."""

import difflib
import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError

_UNSEEN = "\x00\u200b\ufeff"  # padding, a space without width, and a byte order mark
_UNNAMED = re.compile(r"Unnamed: \d+")


def trimmed(text: str) -> str:
    return text.strip().strip(_UNSEEN).strip()


@lru_cache(maxsize=8)
def _named(written: tuple[str, ...]) -> tuple[tuple[str, ...], dict[str, int]]:
    """The names in use, and their positions. Loops of predictions meet the same ones again."""
    short = tuple(map(trimmed, written))
    names = short if short == written or len(set(short)) == len(short) else written
    return names, {name: i for i, name in enumerate(names)}


class Table:
    """Columns by name, fetched on demand and never copied.

    Spaces round a name are dropped, unless they tell two columns apart.
    """

    def __init__(self, names: Iterable[Any], fetch: Callable[[int], Any], index: pd.Index) -> None:
        self.names, self._positions = _named(tuple(map(str, names)))
        self.index = index
        self._fetch = fetch

    def __len__(self) -> int:
        return len(self.index)

    def __contains__(self, name: str) -> bool:
        return known_as(name, self._positions) in self._positions

    def __getitem__(self, name: str) -> Any:
        name = known_as(name, self._positions)
        if name not in self._positions:
            raise no_such_column(name, self.names)
        if len(self._positions) < len(self.names) and self.names.count(name) > 1:
            raise InputError(f"The data have several columns named {name!r}. Rename or drop one.")
        return self._fetch(self._positions[name])

    @property
    def blank(self) -> tuple[str, ...]:
        """Columns with neither header nor values, as a separator at each line's end leaves."""
        return tuple(n for n in self.names if _UNNAMED.fullmatch(n) and pd.isna(self[n]).all())

    def take(self, rows: np.ndarray) -> "Table":
        return Table(self.names, lambda i: self._fetch(i)[rows], self.index[rows])


def known_as(name: str, names: Container[str]) -> str:
    return name if name in names else trimmed(name)


def by_name(data: Any) -> Table:
    """Read a frame, a mapping, a record array, or a Series that holds one row."""
    if isinstance(data, pd.DataFrame):
        # Building a Series for each column would cost more than all else on a small frame.
        fetch = getattr(data, "_get_column_array", None) or (lambda i: data.iloc[:, i].array)
        return Table(data.columns.tolist(), fetch, data.index)
    if isinstance(data, pd.Series):
        index = pd.Index([0 if data.name is None else data.name])
        return Table(data.index, lambda i: vector([data.iloc[i]], "The row"), index)
    if isinstance(data, Mapping):
        return _from_mapping(data)
    if _is_polars(data) and hasattr(data, "columns"):
        return Table(data.columns, lambda i: _from_polars(data[:, i]), pd.RangeIndex(len(data)))
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _from_mapping({name: data[name] for name in data.dtype.names})
    raise InputError(
        f"The data must be a DataFrame or a dict of named columns, not {type(data).__name__}."
    )


def has_names(data: Any) -> bool:
    if isinstance(data, np.ndarray):
        return data.dtype.names is not None
    return isinstance(data, Mapping) or hasattr(data, "columns")


def by_position(data: Any, what: str, names: Sequence[str] = (), prefix: str = "x") -> Table:
    """Read an array or a list. Without `names`, the columns are numbered from one."""
    array = _array(data)
    if array.ndim == 0 and len(names) == 1:
        array = array.reshape(1)
    if array.ndim == 1 and len(names) > 1:
        array = array.reshape(1, -1) if array.size else array.reshape(0, len(names))
    elif array.ndim == 1:
        array = array.reshape(-1, 1)
    if array.ndim != 2:
        raise InputError(f"{what} must be a frame or a dense array with one or two dimensions.")
    if names and array.shape[1] != len(names):
        raise InputError(
            f"{what} has {array.shape[1]} columns, but the model has {len(names)}: {listed(names)}."
        )
    names = names or [f"{prefix}{j + 1}" for j in range(array.shape[1])]
    is_frame = isinstance(data, pd.DataFrame)
    return Table(
        names, lambda j: array[:, j], data.index if is_frame else pd.RangeIndex(len(array))
    )


def for_prediction(data: Any, positions: Sequence[str]) -> Table:
    """Read new data. `positions` names an array's columns; it is empty for a formula's model."""
    if not positions:
        return by_name(data)
    if isinstance(data, pd.Series) and len(positions) == 1 and positions[0] not in data.index:
        return Table(positions, lambda _: data.array, data.index)
    if isinstance(data, pd.Series | pd.DataFrame):
        table, labels = by_name(data), data.axes[-1]
        if positions[0] in table or not labels.equals(pd.RangeIndex(len(labels))):
            return table
    elif has_names(data):
        return by_name(data)
    return by_position(data, "exog", positions)


def vector(data: Any, what: str) -> Any:
    """One column as a one-dimensional numpy or pandas array."""
    if isinstance(data, pd.DataFrame) and data.shape[1] == 1:
        data = data.iloc[:, 0]
    if isinstance(data, pd.Series | pd.Index):
        return (
            data.array if isinstance(data.dtype, pd.api.extensions.ExtensionDtype) else data.values
        )
    if isinstance(data, pd.api.extensions.ExtensionArray):
        return data
    if _is_polars(data) and not hasattr(data, "columns"):
        return _from_polars(data)
    array = _array(data)
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{what} must be one column of values, but has shape {array.shape}.")
    return array


def listed(values: Iterable[Any], limit: int = 8) -> str:
    """A few values for a message."""
    values = list(values)
    shown = ", ".join(repr(v.item() if isinstance(v, np.generic) else v) for v in values[:limit])
    return shown + (f", ... ({len(values):,} in all)" if len(values) > limit else "")


def no_such_column(name: str, names: Sequence[str]) -> InputError:
    close = [other for other in names if other.casefold() == name.casefold()]
    close = close or difflib.get_close_matches(name, names, n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"The columns are: {listed(names)}."
    if not close and len(names) == 1:
        hint += " If that is a title or a whole header, read with skiprows=, sheet_name= or sep=."
    elif not close and 2 * sum(bool(re.fullmatch(r"-?\d[\d.]*", n)) for n in names) > len(names):
        hint += " If the file has no header, read it with names=."
    return InputError(f"The data have no column {name!r}. {misread_hint(names) or hint}")


def misread_hint(names: Sequence[str]) -> str | None:
    """The likely cause, if the column names look like those of a badly read file."""
    separator = re.search(r"[;\t|,]", names[0]) if len(names) == 1 else None
    if separator:
        return (
            f"The only column is {names[0]!r}: the file was probably read with the wrong "
            f"separator (delimiter). Read it with sep={separator[0]!r}."
        )
    unnamed = [name for name in names if _UNNAMED.fullmatch(name) and name != "Unnamed: 0"]
    if unnamed:
        return (
            f"Columns such as {unnamed[0]!r} have no header: the file probably has a title row "
            "above its header. Read it with skiprows= or header=, or drop those columns."
        )
    return None


def _array(data: Any) -> np.ndarray:
    if isinstance(data, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(data), np.array(None), data.data)
    # As objects, so that a list of numbers, text and None keeps each value's own type.
    return np.asarray(data, dtype=object if isinstance(data, list | tuple) else None)


def _from_mapping(data: Mapping[Any, Any]) -> Table:
    values = list(data.values())
    columns = {name: v for name, v in data.items() if pd.api.types.is_list_like(v)}
    lengths = {len(v): name for name, v in columns.items()}
    if len(lengths) > 1:
        sizes = ", ".join(f"{name!r} has {n}" for n, name in lengths.items())
        raise InputError(f"The columns differ in length: {sizes}.")
    indexes = [v.index for v in values if isinstance(v, pd.Series)]
    if not all(index.equals(indexes[0]) for index in indexes[1:]):
        raise InputError("The Series have different indexes. Join them in one DataFrame first.")
    index = indexes[0] if indexes else pd.RangeIndex(next(iter(lengths), 1))
    return Table(data, partial(_broadcast, list(data.items()), len(index)), index)


def _broadcast(items: list[tuple[Any, Any]], n_rows: int, i: int) -> Any:
    name, value = items[i]
    if pd.api.types.is_list_like(value):
        return vector(value, f"Column {name!r}")
    return np.full(n_rows, value, dtype=object if isinstance(value, str) else None)


def _is_polars(data: Any) -> bool:
    return type(data).__module__.startswith("polars")


def _from_polars(series: Any) -> Any:
    if type(series.dtype).__name__ == "Enum":
        return pd.Categorical(series.to_list(), series.dtype.categories.to_list(), ordered=True)
    if series.dtype.is_float() or (series.dtype.is_integer() and not series.null_count()):
        return series.to_numpy()
    if series.dtype.is_temporal() and getattr(series.dtype, "time_zone", None) is None:
        return series.to_numpy()
    return np.fromiter(series.to_list(), dtype=object, count=len(series))
