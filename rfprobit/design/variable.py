"""One column of the user's data, read from new data as it was read in fitting."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError
from . import text
from .table import Table, listed
from .values import Kind, Values, is_missing, kind_of, tidy


class Variable(NamedTuple):
    name: str
    kind: Kind

    def read(self, table: Table) -> Values:
        values = tidy(table[self.name], self.name)
        if self.kind == "label" or kind_of(values) == self.kind:
            return values
        if is_missing(values).all():
            return np.full(len(values), np.nan)
        parsed = text.parse(values) if isinstance(values, pd.Categorical) else None
        if parsed is not None and kind_of(parsed) == self.kind:
            return parsed
        distinct = pd.Series(values).dropna().drop_duplicates()
        odd = distinct[pd.to_numeric(distinct.astype(object), errors="coerce").isna()]
        raise InputError(
            f"{self.name!r} held {self.kind}s in fitting, but now holds values such as "
            f"{listed((odd if len(odd) else distinct).iloc[:3])}. Convert it to {self.kind}s."
        )

    def evaluate(self, cells: Mapping[str, Values]) -> list[Values]:
        return [cells[self.name]]


def first_reading(table: Table, name: str, keep_text: bool = False) -> Values:
    """Read a column for fitting, when what it holds is still to be decided."""
    raw = table[name]
    values = tidy(raw, name)
    if isinstance(values, pd.Categorical) and not isinstance(raw, pd.Categorical):
        values = values if keep_text else text.interpret(values, name)
        if isinstance(values, pd.Categorical):
            text.check_spellings(values, name)
    return values
