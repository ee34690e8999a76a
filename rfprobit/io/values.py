"""Python values as JSON: levels, classes, and the constants that a formula borrows."""

import datetime as dt
import decimal
import fractions
import uuid
import zoneinfo
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError
from .fields import Fields, Record

_NUMBER_TYPES = ["bool", "float32", "float64"]
_NUMBER_TYPES += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_DTYPES = {name: np.dtype(name) for name in (*_NUMBER_TYPES, "object")}


class NoSavedForm(InputError):
    """A value of a type that the format lacks."""


def write_value(value: Any) -> Any:
    value = str(value) if type(value) is np.str_ else value
    if value is None or type(value) in (bool, int, float, str):
        return value
    for name, form in _FORMS.items():
        # Not a subclass, which may behave otherwise.
        if type(value) is form.type:
            return {"type": name, "parts": write_values(form.parts(value))}
    raise _no_form(value)


def read_value(saved: Any) -> Any:
    if saved is None or type(saved) in (bool, int, float, str):
        return saved
    fields = Fields(saved, "a value.")
    return _FORMS[fields.one_of("type", _FORMS)].join(*read_values(fields.items("parts")))


def write_values(values: Iterable[Any]) -> list[Any]:
    return [write_value(value) for value in values]


def read_values(saved: list[Any]) -> tuple[Any, ...]:
    return tuple(map(read_value, saved))


def count_values(value: Any) -> int:
    if isinstance(value, dict):
        return count_values(list(value.values()))
    if isinstance(value, list | tuple | set | frozenset):
        return sum(map(count_values, value))
    return int(getattr(value, "size", 1))


def write_zone(zone: Any) -> str | float | None:
    """A name in the IANA database, or a fixed offset in seconds."""
    if zone is None:
        return None
    # zoneinfo, pytz and dateutil each keep the name in their own way.
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    name = name or getattr(zone, "_filename", "").partition("zoneinfo/")[2]
    if not name and zone.utcoffset(None) is None:
        raise _no_form(zone)
    return name or zone.utcoffset(None).total_seconds()


def read_zone(saved: Any) -> dt.tzinfo | None:
    if isinstance(saved, str):
        return zoneinfo.ZoneInfo(saved)
    return None if saved is None else dt.timezone(dt.timedelta(seconds=saved))


def write_categories(dtype: pd.CategoricalDtype) -> Record:
    return {"categories": write_values(_index_parts(dtype.categories)), "ordered": dtype.ordered}


def read_categories(fields: Fields) -> pd.CategoricalDtype:
    categories = _index(*read_values(fields.items("categories")))
    return pd.CategoricalDtype(categories, fields.flag("ordered"))


def _no_form(value: Any) -> NoSavedForm:
    return NoSavedForm(
        f"{value!r} cannot be saved: the file has no form for a {type(value).__name__}. Give the "
        "data's levels as text, numbers or dates, or use pickle."
    )


def _index_parts(values: Any) -> list[Any]:
    return [values.dtype.name if values.dtype.name in _DTYPES else None, *values]


def _index(dtype: Any, *values: Any) -> pd.Index:
    return pd.Index(list(values), _DTYPES.get(dtype), tupleize_cols=False)


def _array_parts(array: np.ndarray) -> list[Any]:
    if array.dtype.name in _DTYPES:
        return [array.shape, array.dtype.name, *array.ravel().tolist()]
    return [array.shape, None, *array.flat]


def _array(shape: tuple[int, ...], dtype: Any, *values: Any) -> np.ndarray:
    flat = np.array(values) if dtype is None else np.fromiter(values, _DTYPES[dtype])
    return flat.reshape(shape)


def _ticks(value: Any) -> list[Any]:
    return [int(value.astype(np.int64)), np.datetime_data(value.dtype)[0]]


def _timestamp(ticks: int, unit: Any, zone: Any) -> pd.Timestamp:
    moment = pd.Timestamp(np.datetime64(ticks, unit))
    return moment if zone is None else moment.tz_localize("UTC").tz_convert(read_zone(zone))


class _Form(NamedTuple):
    type: type
    parts: Callable[[Any], Iterable[Any]]
    join: Callable[..., Any]


def _collection(kind: type, parts: Callable[[Any], Iterable[Any]] = list) -> _Form:
    return _Form(kind, parts, lambda *items: kind(items))


def _spelt(kind: type, parse: Callable[[str], Any]) -> _Form:
    return _Form(kind, lambda value: [str(value)], parse)


def _on_a_clock(kind: Any) -> _Form:
    return _Form(
        kind,
        lambda value: [value.replace(tzinfo=None).isoformat(), write_zone(value.tzinfo)],
        lambda text, zone: kind.fromisoformat(text).replace(tzinfo=read_zone(zone)),
    )


_FORMS = {
    **{
        f"numpy.{name}": _Form(_DTYPES[name].type, lambda v: [v.item()], _DTYPES[name].type)
        for name in _NUMBER_TYPES
    },
    "list": _collection(list),
    "tuple": _collection(tuple),
    "set": _collection(set, lambda items: sorted(items, key=repr)),
    "frozenset": _collection(frozenset, lambda items: sorted(items, key=repr)),
    "dict": _collection(dict, dict.items),
    "bytes": _Form(bytes, lambda value: [value.hex()], bytes.fromhex),
    "complex": _Form(complex, lambda value: [value.real, value.imag], complex),
    "decimal": _spelt(decimal.Decimal, decimal.Decimal),
    "fraction": _Form(
        fractions.Fraction, lambda v: v.as_integer_ratio(), lambda a, b: fractions.Fraction(a, b)
    ),
    "uuid": _spelt(uuid.UUID, uuid.UUID),
    "date": _spelt(dt.date, dt.date.fromisoformat),
    "time": _on_a_clock(dt.time),
    "datetime": _on_a_clock(dt.datetime),
    "timedelta": _Form(dt.timedelta, lambda v: [v.days, v.seconds, v.microseconds], dt.timedelta),
    "datetime64": _Form(np.datetime64, _ticks, np.datetime64),
    "timedelta64": _Form(np.timedelta64, _ticks, np.timedelta64),
    "timestamp": _Form(pd.Timestamp, lambda v: [*_ticks(v.asm8), write_zone(v.tz)], _timestamp),
    "duration": _Form(
        pd.Timedelta, lambda v: _ticks(v.asm8), lambda *ticks: pd.Timedelta(np.timedelta64(*ticks))
    ),
    "period": _Form(
        pd.Period, lambda v: [v.ordinal, v.freqstr], lambda n, freq: pd.Period(ordinal=n, freq=freq)
    ),
    "interval": _Form(pd.Interval, lambda v: [v.left, v.right, v.closed], pd.Interval),
    "array": _Form(np.ndarray, _array_parts, _array),
    "series": _Form(
        pd.Series,
        lambda v: [_index_parts(v), _index_parts(v.index)],
        lambda values, index: pd.Series(_index(*values), _index(*index)),
    ),
}
