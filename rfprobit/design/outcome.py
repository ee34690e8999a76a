"""The left side of a model: numbers, or classes held as positions."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..limits import MAX_LEVELS
from .column import positions
from .expression import Expression
from .table import Table, by_name, has_names, listed, vector
from .text import interpret
from .values import Values, as_floats, check_finite, factorize, kind_of, tidy
from .variable import Variable

_MAX_SPELT_CLASSES = 20


@dataclass(frozen=True, eq=False)
class Outcome:
    name: str
    classes: tuple[Any, ...] | None
    source: Variable | Expression = field(repr=False)
    readers: tuple[Variable, ...] = field(repr=False)
    row_wise: bool = field(default=True, repr=False)
    # The user's own categorical type, to give labels back in.
    dtype: pd.CategoricalDtype | None = field(default=None, repr=False)

    def read(self, data: Any) -> np.ndarray:
        """Values or class positions, NaN where missing, from a frame or from the column itself."""
        if isinstance(self.source, Expression) and not self.row_wise:
            raise self.source.not_row_wise()
        is_row = isinstance(data, pd.Series) and self.readers[0].name in data.index
        if has_names(data) or is_row or len(self.readers) > 1:
            table = by_name(data)
        else:
            column = vector(data, "The outcome")
            table = Table([self.readers[0].name], lambda _: column, pd.RangeIndex(len(column)))
        cells = {reader.name: reader.read(table) for reader in self.readers}
        return self.encode(self.source.evaluate(cells)[0])

    def encode(self, values: Values) -> np.ndarray:
        if self.classes is not None:
            return positions(values, {label: i for i, label in enumerate(self.classes)}, self.name)
        y = as_floats(values).copy()
        check_finite(y, self.name)
        return y

    def labels(self, codes: np.ndarray, index: pd.Index) -> pd.Series:
        """Class positions, with NaN for none, as the user's labels."""
        if self.classes is None:
            return pd.Series(codes, index=index, name=self.name)
        classes = pd.Series(list(self.classes), dtype=self.dtype)
        taken = classes.array.take(np.nan_to_num(codes, nan=-1).astype(np.intp), allow_fill=True)
        return pd.Series(taken, index=index, name=self.name)


def keeps_text(raw: Any, name: str, kind: str) -> bool:
    """Whether an outcome such as "1", "2", "3" names classes, and is not numbers read as text."""
    if kind in ("binary", "numeric") or isinstance(raw, pd.Categorical):
        return kind == "binary"
    values = tidy(raw, name)
    if not isinstance(values, pd.Categorical):
        return False
    interpret(values, name)  # for its errors: a stray "n/a" among numbers is no class
    return kind == "classes" or len(values.categories) <= _MAX_SPELT_CLASSES


def find_classes(
    name: str, values: Values, kind: str, *, categorical: bool, has_regressors: bool
) -> list[Any] | None:
    """The classes of a complete outcome, or None if it is to be treated as a number."""
    is_number = kind_of(values) == "number" and not categorical
    if is_number and values.dtype.kind == "f":
        check_finite(values, name)
    if kind == "numeric":
        if not is_number:
            raise InputError(
                f"The outcome {name!r} must be numeric for a regression, but has the values "
                f"{listed(factorize(values)[1])}. Convert it, or fit a classification."
            )
        return None
    if kind == "auto" and kind_of(values) in ("date", "duration") and not categorical:
        raise InputError(f"The outcome {name!r} holds {kind_of(values)}s. Convert it to numbers.")
    may_be_numeric = kind == "auto" and is_number and values.dtype.kind != "b"
    if may_be_numeric and (has_regressors or len(pd.unique(values)) != 2):
        return None
    classes = factorize(values)[1]
    if len(classes) < 2 or (kind == "binary" and len(classes) > 2):
        need = "exactly" if kind == "binary" else "at least"
        raise InputError(
            f"The outcome {name!r} must have {need} two values, but has {len(classes):,} in the "
            f"estimation rows: {listed(classes)}. Recode it, or check which rows are used."
        )
    if len(classes) > MAX_LEVELS:
        raise InputError(f"The outcome {name!r} has {len(classes):,} classes. Fit a regression.")
    return classes
