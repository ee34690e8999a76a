"""Reading a record that cannot be trusted: each field is checked as it is taken."""

import math
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

from ..errors import InputError

Record: TypeAlias = dict[str, Any]

_DAMAGED = "The saved file is damaged or was altered: "


def damaged(cause: str) -> InputError:
    return InputError(f"{_DAMAGED}{cause}.")


@contextmanager
def distrusting() -> Iterator[None]:
    """A field of the right type may still be refused by the library that it is handed to."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise damaged(f"a value in it cannot be used ({error!r})") from None


@contextmanager
def trying_out() -> Iterator[None]:
    """For reading a new record back: it is better refused now than when the data are gone."""
    try:
        with distrusting():
            yield
    except InputError as error:
        cause = str(error).removeprefix(_DAMAGED)
        raise InputError(f"These results do not fit the format of saved files: {cause}") from None


class Fields:
    def __init__(self, record: Any, place: str = "") -> None:
        self._record, self._place = record, place
        self.require(isinstance(record, dict), "is not a record")
        self.sizes: dict[str, int] = {}

    def agrees(self, wanted: int | str | None, length: int) -> bool:
        """A length that is `wanted` by a name is whatever the first field with that name has."""
        if isinstance(wanted, str):
            wanted = self.sizes.setdefault(wanted, length)
        return wanted in (None, length)

    def __contains__(self, name: str) -> bool:
        return self._record.get(name) is not None

    def require(self, holds: Any, otherwise: str) -> None:
        if not holds:
            raise damaged(f"{self._place.rstrip('.') or 'its content'} {otherwise}")

    def part(self, name: str) -> "Fields":
        return Fields(self.raw(name), f"{self._place}{name}.")

    def parts(self, name: str) -> list["Fields"]:
        records = enumerate(self.items(name))
        return [Fields(record, f"{self._place}{name}[{k}].") for k, record in records]

    def raw(self, name: str) -> Any:
        self.require(name in self._record, f"has no {name}")
        return self._record[name]

    def items(self, name: str) -> list[Any]:
        return self._checked(name, lambda v: isinstance(v, list), "a list")

    def flag(self, name: str) -> bool:
        return self._checked(name, lambda v: isinstance(v, bool), "true or false")

    def text(self, name: str) -> str:
        return self._checked(name, lambda v: isinstance(v, str), "text")

    def optional_text(self, name: str) -> str | None:
        return self.text(name) if name in self else None

    def texts(self, name: str) -> tuple[str, ...]:
        self.items(name)
        return tuple(self._checked(name, lambda v: all(type(s) is str for s in v), "texts"))

    def one_of(self, name: str, options: Collection[str]) -> Any:
        value = self.text(name)
        self.require(value in options, f"has the unknown {name} {value!r}")
        return value

    def whole(self, name: str, least: int = 0, most: float = 2**60) -> int:
        return self._checked(
            name, lambda v: type(v) is int and least <= v <= most, f"from {least} to {most}"
        )

    def figure(self, name: str) -> float:
        """Any number, NaN included."""
        return float(self._checked(name, lambda v: isinstance(v, int | float), "a number"))

    def real(self, name: str, least: float = -math.inf, most: float = math.inf) -> float:
        value = self.figure(name)
        self.require(math.isfinite(value) and least <= value <= most, f"has {name} out of range")
        return value

    def array(self, name: str, dtype: str, *shape: int | str | None) -> np.ndarray:
        """An array of that type and shape, where None is any length."""

        def fits(value: Any) -> bool:
            return (
                isinstance(value, np.ndarray)
                and (value.dtype, value.ndim) == (dtype, len(shape))
                and all(map(self.agrees, shape, value.shape))
            )

        return self._checked(name, fits, f"an array of {dtype} with shape {shape}")

    def finite(self, name: str, *shape: int | None) -> np.ndarray:
        values = self.array(name, "f8", *shape)
        self.require(np.isfinite(values).all(), f"has {name} that are not finite")
        return values

    def _checked(self, name: str, holds: Callable[[Any], bool], expected: str) -> Any:
        if not holds(value := self.raw(name)):
            raise damaged(f"{self._place}{name} must be {expected}")
        return value
