"""Join `endog`, `exog` and an array of regressors in one table."""

from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .table import Table, by_name, by_position, has_names, misread_hint, trimmed, vector


def join_arrays(
    endog: Any, exog: Any, regressors: Any
) -> tuple[Table, str, tuple[str, ...], tuple[str, ...]]:
    """The table, and in it the names of the outcome, of exog's columns and of the regressors."""
    if isinstance(endog, str):
        raise InputError("endog must be the outcome's values. For a formula, use from_formula.")
    y = vector(endog, "endog")
    covariates = _table(exog, "exog", "x")
    linear = None if regressors is None else _table(regressors, "regressors", "z")
    for what, table in (("exog", covariates), ("regressors", linear)):
        if table is not None and len(table) != len(y):
            raise InputError(f"endog has {len(y):,} rows, but {what} has {len(table):,}.")
    index = _shared_index(endog=endog, exog=exog, regressors=regressors)
    hint = misread_hint(sorted(set(covariates.names).difference(covariates.blank)))
    if hint and (len(covariates.names) > 1 or covariates[covariates.names[0]].dtype.kind == "O"):
        raise InputError(hint)

    columns = {name: covariates[name] for name in covariates.names}
    extra = () if linear is None else tuple(_place(linear, name, columns) for name in linear.names)
    label = endog.columns[0] if isinstance(endog, pd.DataFrame) else getattr(endog, "name", None)
    label = trimmed(label) if isinstance(label, str) else None
    outcome = label or "y"
    if outcome == label and outcome in columns and _same(y, columns[outcome]):
        raise InputError(
            f"The outcome {outcome!r} is also among the covariates, where it would predict "
            "itself. Drop that column."
        )
    while outcome in columns:
        outcome += "_"
    arrays = [*columns.values(), y]
    table = Table(
        [*columns, outcome], arrays.__getitem__, covariates.index if index is None else index
    )
    return table, outcome, covariates.names, extra


def _table(data: Any, what: str, prefix: str) -> Table:
    if isinstance(data, pd.Series):
        return by_name({f"{prefix}1" if data.name is None else data.name: data})
    if isinstance(data, pd.api.extensions.ExtensionArray):
        return by_name({f"{prefix}1": data})
    return by_name(data) if has_names(data) else by_position(data, what, prefix=prefix)


def _shared_index(**arguments: Any) -> pd.Index | None:
    indexes = [
        (k, v.index) for k, v in arguments.items() if isinstance(v, pd.Series | pd.DataFrame)
    ]
    for what, index in indexes[1:]:
        if not index.equals(indexes[0][1]):
            raise InputError(
                f"{indexes[0][0]} and {what} have different indexes. Align them, or pass "
                ".to_numpy() to match the rows by position."
            )
    return indexes[0][1] if indexes else None


def _place(regressors: Table, name: str, columns: dict[str, Any]) -> str:
    """Find a regressor among the columns, so that exog alone is enough to predict, or add it."""
    values = regressors[name]
    if name in columns:
        if not _same(values, columns[name]):
            raise InputError(f"exog and regressors have different columns named {name!r}.")
        return name
    for other, column in columns.items():
        if _same(values, column):
            return other
    columns[name] = values
    return name


def _same(a: Any, b: Any) -> bool:
    return pd.Index(np.asarray(a)).equals(pd.Index(np.asarray(b)))
