"""Reduce the many types that a column can have to numbers, labels, dates and durations."""

import datetime
import decimal
import numbers
import unicodedata
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from ..errors import InputError
from .table import trimmed

# A numeric ndarray, or a pandas array: categorical, datetime, timedelta, or (only when it has
# gaps) nullable integer or boolean.
Values: TypeAlias = Any
Kind: TypeAlias = Literal["number", "label", "date", "duration"]

EXACT_INTEGERS = 2**53
MOST_SCALE = 1e65
_NULLABLE = {"i": "Int64", "u": "UInt64", "b": "boolean"}
_NUMBER_TYPES = (numbers.Real, decimal.Decimal, np.bool_)


def tidy(raw: Any, name: str) -> Values:
    """Give a column one of the types in `Values`. Text becomes a categorical."""
    dtype = raw.dtype
    if isinstance(raw, np.ndarray) and dtype.kind in "fiub":
        return raw if dtype.isnative else raw.astype(dtype.newbyteorder())
    if isinstance(raw, pd.arrays.NumpyExtensionArray) and dtype.kind != "O":
        return tidy(np.asarray(raw), name)
    if isinstance(raw, pd.Categorical):
        return _categorical(raw.codes, [_label(v) for v in raw.categories], bool(raw.ordered))
    if isinstance(dtype, pd.PeriodDtype):
        return raw.to_timestamp()
    if dtype.kind == "M":
        return pd.DatetimeIndex(raw if isinstance(raw, np.ndarray) else _unwrapped(raw)).array
    if dtype.kind == "m":
        return pd.TimedeltaIndex(raw if isinstance(raw, np.ndarray) else _unwrapped(raw)).array
    if dtype.kind == "f":
        return raw.to_numpy(dtype=float, na_value=np.nan)
    if dtype.kind in _NULLABLE:
        if raw.isna().any():
            return raw.astype(_NULLABLE[dtype.kind])
        return raw.to_numpy(dtype=_NULLABLE[dtype.kind].lower().removesuffix("ean"))
    if dtype.kind == "c":
        raise InputError(f"{name!r} holds complex numbers. Use its real part or its modulus.")
    arrow_type = getattr(dtype, "pyarrow_dtype", None)
    if hasattr(arrow_type, "ordered"):
        return tidy(raw.__arrow_array__().to_pandas().array, name)
    return _from_objects(raw, name)


def kind_of(values: Values) -> Kind:
    if isinstance(values, np.ndarray):
        return "number"
    if isinstance(values, pd.Categorical):
        return "label"
    if values.dtype.kind == "M":
        return "date"
    return "duration" if values.dtype.kind == "m" else "number"


def is_missing(values: Values) -> np.ndarray:
    return values != values if isinstance(values, np.ndarray) else np.asarray(values.isna())


def as_floats(values: Values) -> np.ndarray:
    if isinstance(values, np.ndarray):
        return values.astype(float, copy=False)
    return values.to_numpy(dtype=float, na_value=np.nan)


def is_huge(values: Values) -> bool:
    """Whether these are integers that float64 would round."""
    if values.dtype.kind not in "iu" or not len(values):
        return False
    return max(int(values.max()), -int(values.min())) > EXACT_INTEGERS


def spread(values: Values, codes: np.ndarray) -> Values:
    """`values[codes]`, missing where a code is -1."""
    if isinstance(values, np.ndarray):
        if not (codes < 0).any():
            return values[codes]
        if values.dtype.kind == "f":
            return np.append(values, np.nan)[codes]
        values = pd.array(values, dtype=_NULLABLE[values.dtype.kind])
    return values.take(codes, allow_fill=True)


def factorize(values: Values) -> tuple[np.ndarray, list[Any]]:
    """Codes (-1 where missing) and, in order, the plain Python labels that occur."""
    codes, labels = pd.factorize(values, sort=True)
    return codes, [_label(label) for label in labels.tolist()]


def check_finite(values: np.ndarray, name: str) -> None:
    count = np.count_nonzero(np.isinf(values))
    if count:
        raise InputError(
            f"{name!r} is infinite in {count:,} row{'s' * (int(count) > 1)}, as from a log of zero "
            "or a division by zero. Change the term, or drop those rows or set them to NaN."
        )


def check_scale(values: np.ndarray, name: str) -> None:
    """Least squares takes fourth powers, for the errors of its errors."""
    size = np.abs(values).max()
    if size and not 1 / MOST_SCALE <= size <= MOST_SCALE:
        raise InputError(
            f"The largest value of {name!r} is {size:.3g} in size, and a regression needs it "
            f"between {1 / MOST_SCALE:g} and {MOST_SCALE:g}. Change its units."
        )


def _unwrapped(raw: Any) -> Any:
    return raw.__arrow_array__().to_pandas() if isinstance(raw.dtype, pd.ArrowDtype) else raw


def _label(value: Any) -> Any:
    """A plain Python value without outer spaces; None for empty text."""
    if isinstance(value, np.generic) and value.dtype.kind not in "Mm":
        value = value.item()
    if isinstance(value, bytes):
        value = value.decode("ascii", "backslashreplace")
    return (trimmed(value) or None) if isinstance(value, str) else value


def _categorical(
    codes: np.ndarray, labels: list[Any], ordered: bool = False, sort: bool = False
) -> pd.Categorical:
    """Merge equal labels and drop those that are None."""
    levels = [label for label in dict.fromkeys(labels) if label is not None]
    if sort:
        levels.sort(key=_numbers_then_text)
    position = {level: i for i, level in enumerate(levels)}
    recode = np.array([*(position.get(label, -1) for label in labels), -1])
    dtype = pd.CategoricalDtype(pd.Index(levels, dtype=object, tupleize_cols=False), ordered)
    return pd.Categorical.from_codes(recode[codes], dtype=dtype)


def _numbers_then_text(label: Any) -> tuple[int, Any]:
    if isinstance(label, _NUMBER_TYPES):
        return 0, label
    return 1, unicodedata.normalize("NFC", str(label))


def _from_objects(raw: Any, name: str) -> Values:
    try:
        codes, uniques = pd.factorize(raw)
    except (TypeError, NotImplementedError):
        odd = next((value for value in raw if not pd.api.types.is_hashable(value)), raw[0])
        raise InputError(
            f"{name!r} must hold one number, label or date in each row, not {odd!r}."
        ) from None
    labels = [_label(value) for value in uniques]
    present = [label for label in labels if label is not None]
    typed = _typed(present)
    if typed is None:
        return _categorical(codes, labels, sort=True)
    is_present = np.array([*(label is not None for label in labels), False])
    return spread(typed, np.where(is_present, is_present.cumsum() - 1, -1)[codes])


def _typed(items: list[Any]) -> Values | None:
    """Objects as numbers, dates or durations, if all are of one such kind."""

    def all_are(*types: Any) -> bool:
        return all(isinstance(item, types) for item in items)

    if all_are(*_NUMBER_TYPES) and not (items and all_are(np.timedelta64)):
        array = np.array(items)
        return array.astype(float) if array.dtype.kind == "O" else array
    if all(type(item) is datetime.date for item in items):
        # In seconds, as nanoseconds reach back only to 1677.
        return pd.DatetimeIndex(np.array(items, "M8[s]")).array
    if all_are(datetime.date, np.datetime64):
        zones = {getattr(item, "tzinfo", None) for item in items}
        if zones == {None} and not all(1677 < pd.Timestamp(item).year < 2262 for item in items):
            return pd.DatetimeIndex(np.array(items, "M8[us]")).array  # such as 9999-12-31
        return pd.to_datetime(items, utc=len(zones) > 1).array
    if all_are(datetime.timedelta, np.timedelta64):
        return pd.to_timedelta(items).array
    if all_are(datetime.time):
        return pd.to_timedelta([item.replace(tzinfo=None).isoformat() for item in items]).array
    return None
