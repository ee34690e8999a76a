"""Tables of saved fields. Each field's name, type and bounds are given once, for both ways."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from operator import attrgetter, itemgetter
from typing import Any, Generic, Self, TypeVar

import numpy as np

from .fields import Fields, Record

Value = TypeVar("Value")


@dataclass(frozen=True)
class Field:
    read: Callable[[Fields, str], Any]
    write: Callable[[Any], Any] = lambda value: value
    attribute: str = ""  # if it is not the saved name
    get: Callable[[Any], Any] | None = None  # if the value is no attribute
    inline: bool = False  # whether its own fields stand in the record that holds it

    def named(self, attribute: str) -> Self:
        return replace(self, attribute=attribute)

    def of(self, get: Callable[[Any], Any] | str) -> Self:
        return replace(self, get=attrgetter(get) if isinstance(get, str) else get)

    def where(self, holds: Callable[[Any], Any], otherwise: str) -> Self:
        def read(fields: Fields, name: str) -> Any:
            fields.require(holds(value := self.read(fields, name)), f"has {name} {otherwise}")
            return value

        return replace(self, read=read)

    def optional(self, default: Any = None) -> Self:
        return replace(
            self,
            read=lambda fields, name: self.read(fields, name) if name in fields else default,
            write=lambda value: None if value is None else self.write(value),
        )

    def then(self, convert: Callable[[Any], Any]) -> Self:
        return replace(self, read=lambda fields, name: convert(self.read(fields, name)))


class Layout(Generic[Value]):
    """Writes an object's attributes or a mapping's items, and reads them back into `make`."""

    def __init__(self, make: Callable[..., Value], /, **fields: Field) -> None:
        self._make, self._fields = make, fields

    def write(self, value: Value) -> Record:
        record: Record = {}
        for name, field in self._fields.items():
            key = field.attribute or name
            if field.get is not None:
                own = field.get(value)
            else:
                own = value[key] if isinstance(value, Mapping) else getattr(value, key)
            record |= field.write(own) if field.inline else {name: field.write(own)}
        return record

    def read(self, fields: Fields) -> Value:
        found = {f.attribute or name: f.read(fields, name) for name, f in self._fields.items()}
        return self._make(**found)

    def part(self) -> Field:
        return Field(lambda fields, name: self.read(fields.part(name)), self.write)

    def inline(self) -> Field:
        return Field(lambda fields, _: self.read(fields), self.write, inline=True)

    def each(self, least: int = 1) -> Field:
        return Field(
            lambda fields, name: list(map(self.read, fields.parts(name))),
            lambda values: list(map(self.write, values)),
        ).where(lambda values: len(values) >= least, "that are too few")


def whole(least: int = 0, most: float = 2**60) -> Field:
    return Field(lambda fields, name: fields.whole(name, least, most), int)


def real(least: float = -math.inf, most: float = math.inf) -> Field:
    return Field(lambda fields, name: fields.real(name, least, most), float)


def one_of(options: Collection[str]) -> Field:
    return Field(lambda fields, name: fields.one_of(name, options))


def array(dtype: str, *shape: int | str | None) -> Field:
    """A length that is given by a name must be the same throughout the record."""
    return Field(
        lambda fields, name: fields.array(name, dtype, *shape), lambda v: np.asarray(v, dtype)
    )


def finite(*shape: int | str | None) -> Field:
    return array("f8", *shape).where(lambda v: np.isfinite(v).all(), "that are not finite")


def positive(*shape: int | str | None) -> Field:
    return finite(*shape).where(lambda v: (v > 0).all(), "that are not positive")


def texts(length: str) -> Field:
    def read(fields: Fields, name: str) -> list[str]:
        values = fields.texts(name)
        fields.require(fields.agrees(length, len(values)), f"has {name} of the wrong length")
        return list(values)

    return Field(read, list)


def pairs(**fields: Field) -> Field:
    """A dict, as a list of records with two fields."""
    own = {name: field.of(itemgetter(k)) for k, (name, field) in enumerate(fields.items())}
    each = Layout(lambda **found: tuple(found.values()), **own).each(0)
    return Field(each.read, lambda mapping: each.write(mapping.items())).then(dict)


FIGURE, TEXT, FLAG = Field(Fields.figure, float), Field(Fields.text), Field(Fields.flag)
SHARE, SEED = real(float(np.finfo(float).tiny), 1), whole(0, math.inf)
