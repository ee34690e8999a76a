"""A factor that is computed from the data, such as `np.log(x)` or `bs(x, df=4)`."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from ..errors import InputError
from .code import Code
from .column import positions
from .table import vector
from .values import (
    Kind,
    Values,
    as_floats,
    factorize,
    is_huge,
    is_missing,
    kind_of,
    spread,
    tidy,
)


class Expression:
    """Code with what it learnt in fitting. A row with a missing input has a missing result."""

    def __init__(self, code: Code, cells: Mapping[str, Values]) -> None:
        self.code = code
        self.dtypes = [cells[name].dtype for name in code.variables]
        self.width = 0
        # What its columns must hold, where its functions were given anew and so may be others.
        self.kinds: dict[int, Kind] = {}

    @classmethod
    def restored(cls, code: Code, dtypes: list[Any], width: int) -> Self:
        expression = cls.__new__(cls)
        vars(expression).update(code=code, dtypes=dtypes, width=width, kinds={})
        return expression

    def evaluate(self, cells: Mapping[str, Values]) -> list[Values]:
        """The factor's columns."""
        inputs = [cells[name] for name in self.code.variables]
        complete = ~np.any([is_missing(values) for values in inputs], axis=0)
        if self.code.handles_missing:
            complete[:] = True
        if not complete.any():
            return [np.full(len(complete), np.nan)] * self.width
        if complete.all():
            outputs = self._compute(inputs)
        else:
            codes = np.where(complete, complete.cumsum() - 1, -1)
            outputs = [spread(v, codes) for v in self._compute([v[complete] for v in inputs])]
        self.width = self.width or len(outputs)
        # A transform that was given no finite value returns one column of gaps.
        outputs = outputs * self.width if len(outputs) == 1 else outputs
        if len(outputs) != self.width or not all(
            kind_of(outputs[j]) == kind or is_missing(outputs[j]).all()
            for j, kind in self.kinds.items()
        ):
            raise InputError(f"{self.code.text!r} does not give the columns it gave in fitting.")
        return outputs

    def is_row_wise(self, cells: Mapping[str, Values], outputs: list[Values]) -> bool:
        """Whether rows get the same result alone as they got in the sample."""
        present = np.flatnonzero(~is_missing(outputs[0]))
        if not len(present):
            return True
        first = outputs[0][present]
        ranks = first.codes if isinstance(first, pd.Categorical) else first
        singles = {0, len(present) - 1, int(ranks.argmin()), int(ranks.argmax())}
        for name in self.code.variables:
            # A filled gap may be the only row to show it, as in x.fillna(x.mean()).
            singles.add(int(is_missing(cells[name])[present].argmax()))
        for rows in [*(present[[i]] for i in singles), present[:200][::-2]]:
            try:
                alone = self.evaluate({name: cells[name][rows] for name in self.code.variables})
            except InputError:
                return False
            if len(alone) != len(outputs) or not all(
                _agree(part, whole[rows]) for part, whole in zip(alone, outputs, strict=True)
            ):
                return False
        return True

    def not_row_wise(self) -> InputError:
        return InputError(
            f"{self.code.text!r} depends on the other rows of the data, so new data would get "
            "wrong values. Use center() or standardize(), which remember the estimation sample, "
            "or compute it as a column first."
        )

    def _compute(self, inputs: list[Values]) -> list[Values]:
        described = list(zip(inputs, self.dtypes, self.code.variables, strict=True))
        columns = [_widened(*column) for column in described]
        try:
            result = self.code.run(columns)
        except Exception as error:
            # `~flag`, `table[i]` and `g.cat.codes` need the column's own type.
            try:
                result = self.code.run(list(map(_narrowed, columns, self.dtypes)))
            except Exception:
                raise InputError(f"{self.code.text!r} cannot be evaluated: {error}") from error
        n_rows, text = len(inputs[0]), self.code.text
        if np.shape(result)[:1] != (n_rows,) or np.ndim(result) > 2:
            raise InputError(f"{text!r} must give one value for each row, from that row's columns.")
        parts = list(np.asarray(result).T) if np.ndim(result) == 2 else [result]
        return [tidy(vector(part, repr(text)), text) for part in parts]


def _widened(values: Values, dtype: Any, name: str) -> pd.Series:
    """Numbers as float64, which cannot overflow as int8 does; labels as they were in fitting."""
    if isinstance(dtype, pd.CategoricalDtype):
        known = {level: i for i, level in enumerate(dtype.categories)}
        codes = np.nan_to_num(positions(values, known, name), nan=-1).astype(int)
        labels = pd.Series(pd.Categorical.from_codes(codes, dtype=dtype))
        return labels if dtype.ordered else labels.astype(object).infer_objects()
    if kind_of(values) == "number" and not is_huge(values):
        values = as_floats(values)
    return pd.Series(values, copy=True)


def _narrowed(column: pd.Series, dtype: Any) -> pd.Series:
    if isinstance(dtype, pd.CategoricalDtype):
        return column.astype(object).astype(dtype)
    if dtype.kind not in "iub":
        return column
    narrow = column.astype(bool if dtype.kind == "b" else np.int64)
    return narrow if (narrow == column).all() else column


def _agree(a: Values, b: Values) -> bool:
    if kind_of(a) == kind_of(b) == "number":
        return bool(np.allclose(as_floats(a), as_floats(b), 1e-9, 1e-12, equal_nan=True))
    (a_codes, a_labels), (b_codes, b_labels) = factorize(a), factorize(b)
    return [[*a_labels, None][i] for i in a_codes] == [[*b_labels, None][i] for i in b_codes]
